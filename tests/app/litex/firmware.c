/* Runs on the SoC's CPU, and reports each figure as a word. test_litex.py writes inputs.h. */
#include "birdwing_litex.h"
#include "inputs.h"
#include "mem.h"
#include "first_driver.h"
#include "frozen_driver.h"
#include "sensor_driver.h"

#define PORT ((volatile uint32_t *)REPORT_BASE)
#define REPORT(word) (PORT[0] = (uint32_t)(word))
#define COUNT(array) (sizeof array / sizeof *array)

/* Wait for a result, and report its flag and its fields. */
#define RECEIVE(name, NAME) \
    do { \
        uint8_t reply[NAME##_RESULT_BYTES]; \
        name##_result result; \
        REPORT(birdwing_litex_receive(NAME##_FRAMES_BASE, reply, sizeof reply)); \
        name##_unpack(reply, &result); \
        REPORT(result.class_index), REPORT(result.member); \
        REPORT(result.score), REPORT(result.margin); \
    } while (0)

/* Send the first `size` bytes of a sample's frame. */
#define CLASSIFY(name, NAME, sample, size) \
    do { \
        uint8_t frame[NAME##_FRAME_BYTES]; \
        name##_pack(sample, frame); \
        birdwing_litex_send(NAME##_FRAMES_BASE, frame, size, 1); \
        RECEIVE(name, NAME); \
    } while (0)

static void stream(void)
{
    for (unsigned count = 1; count <= COUNT(recording); count++) {
        uint8_t beat[SENSOR_FRAME_BYTES];
        sensor_pack(recording[count - 1], beat);
        birdwing_litex_send(SENSOR_FRAMES_BASE, beat, sizeof beat, 0);
        if (count >= SENSOR_WINDOW && (count - SENSOR_WINDOW) % SENSOR_HOP == 0)
            RECEIVE(sensor, SENSOR);
    }
}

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
        CLASSIFY(frozen, FROZEN, samples[n], sizeof frame);
    stream();
    PORT[1] = 0;
}

__attribute__((naked, section(".start"))) void _start(void)
{
    __asm__("li sp, %0\n j run" : : "i"(SRAM_BASE + SRAM_SIZE));
}
