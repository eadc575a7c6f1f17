// Joins a simulated top level's UART to standard input and output. wrapper.v gives it the ports
// clk, rx and tx. Usage: CLOCKS_A_BIT_IN CLOCKS_A_BIT_OUT, which may be off by a little.
#include <poll.h>
#include <unistd.h>

#include <cstdlib>
#include <deque>

#include "Vtop.h"

int main(int, char **arguments) {
    const double in_bit = atof(arguments[1]), out_bit = atof(arguments[2]);
    const long QUIET = 4000;  // After so many silent clocks, the design can only be waiting.
    Vtop top;
    std::deque<uint8_t> waiting;
    double in_at = 0, out_at = -1;
    unsigned heard = 0, bits = 0;
    for (long clock = 0, quiet = 0;; clock++, quiet++) {
        pollfd input = {0, POLLIN};
        if (waiting.empty() && clock % 64 == 63 && poll(&input, 1, quiet > QUIET ? -1 : 0)) {
            uint8_t bytes[4096];
            long count = read(0, bytes, sizeof bytes);
            if (count <= 0) return 0;
            waiting.assign(bytes, bytes + count);
        }
        top.rx = 1;
        if (!waiting.empty() && clock > QUIET / 2) {
            top.rx = (0x200 | waiting.front() << 1) >> int(in_at / in_bit) & 1;
            if (++in_at >= 10 * in_bit) in_at -= 10 * in_bit, waiting.pop_front();
            quiet = 0;
        }
        top.clk = 0, top.eval();
        top.clk = 1, top.eval();
        if (out_at < 0 && !top.tx) out_at = bits = heard = 0;
        if (out_at >= 0 && ++out_at > (bits + 0.5) * out_bit) {
            heard |= top.tx << bits++;
            quiet = 0;
            if (bits == 10) {
                uint8_t byte = heard >> 1;
                if (!(heard >> 9) || write(1, &byte, 1) != 1) return 1;
                out_at = -1;
            }
        }
    }
}
