/* Frames: COBS between zero bytes, around a header, a body and a CRC-32. */
#ifndef NPUCHECK_FRAME_H
#define NPUCHECK_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The most that is read or written at once. For an emulator, each time is a system call. */
#ifndef NPUCHECK_CHUNK
#define NPUCHECK_CHUNK 1024
#endif

/* Added to a kind: the body follows the frame as it is, and the frame's word is its size. On a pipe,
 * which loses nothing, that spares an emulated core COBS and the CRC. */
enum { NPUCHECK_BARE = 0x40 };

struct npucheck_frame {
    uint8_t kind;
    uint16_t sequence;
    uint32_t boot_id;
    const uint8_t *body;
    size_t size;
};

/* Set `data` and `capacity`, and zero the rest. */
struct npucheck_frame_reader {
    uint8_t *data;
    size_t capacity;
    size_t size;
    uint8_t block_left;
    bool zero_is_due;
    bool started;
    bool overflowed;
};

enum npucheck_frame_event { NPUCHECK_FRAME_NONE, NPUCHECK_FRAME_WHOLE, NPUCHECK_FRAME_DAMAGED };

/* Take bytes from `*next`, up to `end` or the end of a frame. The frame's body lasts until the
 * next call. */
enum npucheck_frame_event npucheck_frame_read(struct npucheck_frame_reader *reader,
                                              const uint8_t **next, const uint8_t *end,
                                              struct npucheck_frame *frame);

/* The body on the wire is `word`, then the frame's own. A bare one is followed by the boot id, which
 * is out of place if anything was printed into it. */
void npucheck_frame_write(void (*write)(const uint8_t *, size_t),
                          const struct npucheck_frame *frame, uint32_t word);

/* The CRC-32 of zlib, carried on from `crc`. */
uint32_t npucheck_crc32(uint32_t crc, const uint8_t *data, size_t size);

static inline uint32_t npucheck_load32(const uint8_t *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static inline uint8_t *npucheck_store32(uint8_t *bytes, uint32_t word)
{
    for (int shift = 0; shift < 32; shift += 8) {
        *bytes++ = (uint8_t)(word >> shift);
    }
    return bytes;
}

#endif
