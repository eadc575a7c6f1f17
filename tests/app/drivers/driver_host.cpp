// A host for the C driver of a core named `dut`. Samples stream round and round at the full rate,
// during the driver's transfers too, and every result is printed.
//
// Usage: SAMPLES STEP ARGUMENT ...   SAMPLES is a file of doubles.
//   results N    wait for N more results      load FILE, read_back FILE   call the driver
//   scale FILE   use this image's scaling     reset N   reset the core before the Nth next write
//   posted 0|1   hide the errors of writes
#include <cstdio>
#include <deque>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "Vtop.h"
#include "dut_driver.h"

static Vtop *core;
static std::vector<uint8_t> samples;
static std::deque<size_t> in_flight;
static dut_image scaling;
static size_t next_sample, in_at, out_at, clocks, results;
static long writes_to_reset;
static bool posted;

static std::vector<uint8_t> content(const char *path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

static void print(const uint8_t *frame) {
    dut_result result;
    dut_unpack(frame, &result);
    printf("result %zu %zu", in_flight.front(), clocks);
#ifdef DUT_OUTPUTS
    for (auto value : result.values) printf(" %lld", (long long)value);
#else
    printf(" %u %u %lld %llu", result.class_index, result.member, (long long)result.score,
           (unsigned long long)result.margin);
#endif
    puts("");
    in_flight.pop_front();
    results++;
}

static void tick() {
    static uint8_t frame[DUT_FRAME_BYTES], result[DUT_RESULT_BYTES];
    if (!in_at) {
        dut_feature features[DUT_FEATURES];
        const double *values = (const double *)samples.data() + next_sample * DUT_FEATURES;
        if (dut_scale(scaling.bytes ? &scaling : nullptr, values, features)) abort();
        dut_pack(features, frame);
    }
    memcpy(&core->s_axis_tdata, frame + in_at, DUT_INPUT_BEAT_BYTES);
    core->s_axis_tlast = in_at + DUT_INPUT_BEAT_BYTES == DUT_FRAME_BYTES;
    core->s_axis_tvalid = core->m_axis_tready = core->aresetn;
    core->aclk = 0;
    core->eval();
    if (!core->aresetn) {
        in_flight.clear();
        in_at = out_at = 0;
    } else {
        if (core->s_axis_tready && !(in_at = (in_at + DUT_INPUT_BEAT_BYTES) % DUT_FRAME_BYTES)) {
            in_flight.push_back(next_sample);
            next_sample = (next_sample + 1) % (samples.size() / sizeof(double) / DUT_FEATURES);
        }
        if (core->m_axis_tvalid) {
            memcpy(result + out_at, &core->m_axis_tdata, DUT_OUTPUT_BEAT_BYTES);
            out_at = core->m_axis_tlast ? 0 : out_at + DUT_OUTPUT_BEAT_BYTES;
            if (!out_at) print(result);
        }
    }
    bool read = core->s_axil_arready, written = core->s_axil_awready;
    core->aclk = 1;
    core->eval();
    if (read) core->s_axil_arvalid = 0;
    if (written) core->s_axil_awvalid = core->s_axil_wvalid = 0;
    if (++clocks > 1000000) abort();
}

static void reset() {
    core->aresetn = 0;
    tick();
    core->aresetn = 1;
}

static int bus_read(void *, uint32_t address, uint32_t *word) {
    core->s_axil_araddr = address;
    core->s_axil_arvalid = core->s_axil_rready = 1;
    do tick(); while (!core->s_axil_rvalid);
    *word = core->s_axil_rdata;
    return core->s_axil_rresp;
}

static int bus_write(void *, uint32_t address, uint32_t word) {
    if (!--writes_to_reset) reset();
    core->s_axil_awaddr = address;
    core->s_axil_wdata = word;
    core->s_axil_wstrb = 15;
    core->s_axil_awvalid = core->s_axil_wvalid = core->s_axil_bready = 1;
    do tick(); while (!core->s_axil_bvalid);
    return posted ? 0 : core->s_axil_bresp;
}

int main(int count, char **arguments) {
    const dut_bus bus = {bus_read, bus_write, nullptr};
    std::deque<std::vector<uint8_t>> files;
    core = new Vtop;
    samples = content(arguments[1]);
    reset();
    for (int n = 2; n < count; n += 2) {
        std::string step = arguments[n];
        long number = atol(arguments[n + 1]);
        dut_image image;
        dut_status status = DUT_OK;
        if (step == "results") {
            for (size_t goal = results + number; results < goal;) tick();
        } else if (step == "reset") {
            writes_to_reset = number;
        } else if (step == "posted") {
            posted = number;
        } else {
            auto &file = files.emplace_back(content(arguments[n + 1]));
            status = dut_open_image(&image, file.data(), file.size());
            if (!status && step == "load") status = dut_load(&bus, &image);
            if (!status && step == "read_back") status = dut_read_back(&bus, &image);
            if (!status && step == "scale") scaling = image;
        }
        printf("status %d\n", status);
    }
}
