/* A LiteX CPU's way to the cores that birdwing.litex.add_core has added. For a core NAME, `base`
 * is NAME_BASE and `frames` is NAME_FRAMES_BASE, both from LiteX's generated/mem.h. */
#ifndef BIRDWING_LITEX_H
#define BIRDWING_LITEX_H

#include <stddef.h>
#include <stdint.h>

/* The two transfers of a driver's NAME_bus. A plain load or store cannot report an error response;
 * the driver finds a failed load by reading the model's registers back. */
static inline int birdwing_litex_read(void *base, uint32_t address, uint32_t *word)
{
    *word = *(volatile uint32_t *)((uintptr_t)base + address);
    return 0;
}

static inline int birdwing_litex_write(void *base, uint32_t address, uint32_t word)
{
    *(volatile uint32_t *)((uintptr_t)base + address) = word;
    return 0;
}

#define BIRDWING_LITEX_BUS(base) {birdwing_litex_read, birdwing_litex_write, (void *)(base)}

/* The frame port: its words, the bits of its status, and the flag above a byte. */
enum { BIRDWING_LITEX_STATUS = 0, BIRDWING_LITEX_SEND = 0, BIRDWING_LITEX_RECEIVE = 1 };
enum { BIRDWING_LITEX_HAS_ROOM = 1, BIRDWING_LITEX_HAS_BYTE = 2, BIRDWING_LITEX_FLAG = 0x100 };

/* Send a frame or, to a core for signals, some samples. `last` ends the frame or the recording.
 * This waits while the core holds its input back, as when results are left unread. */
static inline void birdwing_litex_send(uintptr_t frames, const uint8_t *bytes, size_t size, int last)
{
    volatile uint32_t *port = (volatile uint32_t *)frames;
    while (size--) {
        while (!(port[BIRDWING_LITEX_STATUS] & BIRDWING_LITEX_HAS_ROOM))
            ;
        port[BIRDWING_LITEX_SEND] = *bytes++ | (last && !size ? (uint32_t)BIRDWING_LITEX_FLAG : 0u);
    }
}

/* Whether a result is waiting. */
static inline int birdwing_litex_has_result(uintptr_t frames)
{
    return (((volatile uint32_t *)frames)[BIRDWING_LITEX_STATUS] & BIRDWING_LITEX_HAS_BYTE) != 0;
}

/* Wait for the next result. Returns 0, or 1 if its frame had the wrong length. */
static inline int birdwing_litex_receive(uintptr_t frames, uint8_t *reply, size_t size)
{
    uint32_t word = 0;
    while (size--) {
        while (!birdwing_litex_has_result(frames))
            ;
        word = ((volatile uint32_t *)frames)[BIRDWING_LITEX_RECEIVE];
        *reply++ = (uint8_t)word;
    }
    return (word & BIRDWING_LITEX_FLAG) != 0;
}

#endif
