/* Runs on the SoC's CPU, and reports each figure as a word. test_litex.py writes inputs.h. */
#include "birdwing_litex.h"
#include "inputs.h"
#include "mem.h"
#include "first_driver.h"
#include "second_driver.h"

#define PORT ((volatile uint32_t *)REPORT_BASE)
#define REPORT(word) (PORT[0] = (uint32_t)(word))
#define COUNT(array) (sizeof array / sizeof *array)

/* Send the first `size` bytes of a sample's frame, and report the flag and the result. */
#define CLASSIFY(name, NAME, sample, size) \
    do { \
        uint8_t frame[NAME##_FRAME_BYTES], reply[NAME##_RESULT_BYTES]; \
        name##_result result; \
        name##_pack(sample, frame); \
        birdwing_litex_send(NAME##_FRAMES_BASE, frame, size); \
        REPORT(birdwing_litex_receive(NAME##_FRAMES_BASE, reply, sizeof reply)); \
        name##_unpack(reply, &result); \
        REPORT(result.class_index), REPORT(result.member); \
        REPORT(result.score), REPORT(result.margin); \
    } while (0)

static void classify_all(void)
{
    for (unsigned n = 0; n < COUNT(samples); n++)
        CLASSIFY(first, FIRST, samples[n], sizeof frame);
}

void run(void)
{
    first_bus bus = BIRDWING_LITEX_BUS(FIRST_BASE);
    first_image image;

    REPORT(birdwing_litex_has_result(FIRST_FRAMES_BASE));
    classify_all();
    REPORT(first_open_image(&image, image_bytes, sizeof image_bytes));
    REPORT(first_load(&bus, &image));
    REPORT(first_read_back(&bus, &image));
    CLASSIFY(first, FIRST, samples[0], FIRST_INPUT_BEAT_BYTES);
    classify_all();
    for (unsigned n = 0; n < COUNT(samples); n++)
        CLASSIFY(second, SECOND, samples[n], sizeof frame);
    PORT[1] = 0;
}

__attribute__((naked, section(".start"))) void _start(void)
{
    __asm__("li sp, %0\n j run" : : "i"(SRAM_BASE + SRAM_SIZE));
}
