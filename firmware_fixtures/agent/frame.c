#include "frame.h"

#include <string.h>

enum { MAGIC = 0xA5, HEADER_SIZE = 8, CRC_SIZE = 4, FULL_BLOCK = 0xFF };

static uint32_t crc_table[256];

uint32_t npucheck_crc32(uint32_t crc, const uint8_t *data, size_t size)
{
    if (crc_table[1] == 0) {
        for (uint32_t byte = 0; byte < 256; byte++) {
            uint32_t entry = byte;
            for (int bit = 0; bit < 8; bit++) {
                entry = entry >> 1 ^ (entry & 1 ? 0xEDB88320u : 0);
            }
            crc_table[byte] = entry;
        }
    }
    crc = ~crc;
    for (const uint8_t *end = data + size; data != end; data++) {
        crc = crc >> 8 ^ crc_table[(uint8_t)crc ^ *data];
    }
    return ~crc;
}

static void keep(struct npucheck_frame_reader *reader, const uint8_t *data, size_t size)
{
    if (size > reader->capacity - reader->size) {
        reader->overflowed = true;
        return;
    }
    memcpy(reader->data + reader->size, data, size);
    reader->size += size;
}

static enum npucheck_frame_event finish(struct npucheck_frame_reader *reader,
                                        struct npucheck_frame *frame)
{
    const struct npucheck_frame_reader read = *reader;

    *reader = (struct npucheck_frame_reader){.data = read.data, .capacity = read.capacity};
    if (read.overflowed || read.block_left != 0 || read.size < HEADER_SIZE + CRC_SIZE) {
        return NPUCHECK_FRAME_DAMAGED;
    }
    size_t size = read.size - CRC_SIZE;
    if (read.data[0] != MAGIC ||
        npucheck_crc32(0, read.data, size) != npucheck_load32(read.data + size)) {
        return NPUCHECK_FRAME_DAMAGED;
    }
    *frame = (struct npucheck_frame){
        .kind = read.data[1],
        .sequence = (uint16_t)(read.data[2] | (unsigned)read.data[3] << 8),
        .boot_id = npucheck_load32(read.data + 4),
        .body = read.data + HEADER_SIZE,
        .size = size - HEADER_SIZE,
    };
    return NPUCHECK_FRAME_WHOLE;
}

enum npucheck_frame_event npucheck_frame_read(struct npucheck_frame_reader *reader,
                                              const uint8_t **next, const uint8_t *end,
                                              struct npucheck_frame *frame)
{
    while (*next != end) {
        const uint8_t *start = *next;
        if (*start == 0) {
            ++*next;
            if (reader->started) {
                return finish(reader, frame);
            }
        } else if (reader->block_left == 0) {
            if (reader->zero_is_due) {
                keep(reader, (const uint8_t *)"", 1);
            }
            reader->started = true;
            reader->block_left = (uint8_t)(*start - 1);
            reader->zero_is_due = *start != FULL_BLOCK;
            ++*next;
        } else {
            size_t run = (size_t)(end - start);
            run = run < reader->block_left ? run : reader->block_left;
            const uint8_t *zero = memchr(start, 0, run);
            run = zero ? (size_t)(zero - start) : run;
            keep(reader, start, run);
            reader->block_left = (uint8_t)(reader->block_left - run);
            *next += run;
        }
    }
    return NPUCHECK_FRAME_NONE;
}

/* Static, since a fault handler may have little stack. */
static uint8_t outgoing[1024];

struct writer {
    void (*write)(const uint8_t *, size_t);
    uint8_t *block; /* where the open block's length will go */
    uint8_t *next;
};

static void encode(struct writer *writer, const uint8_t *data, size_t size)
{
    uint8_t *block = writer->block, *next = writer->next;

    for (const uint8_t *end = data + size; data != end; data++) {
        uint8_t byte = *data;
        if (byte != 0) {
            *next++ = byte;
            if (next - block != FULL_BLOCK) {
                continue;
            }
        }
        *block = (uint8_t)(next - block);
        if (next >= outgoing + sizeof outgoing - FULL_BLOCK - 1) {
            writer->write(outgoing, (size_t)(next - outgoing));
            next = outgoing;
        }
        block = next++;
    }
    writer->block = block;
    writer->next = next;
}

void npucheck_frame_write(void (*write)(const uint8_t *, size_t),
                          const struct npucheck_frame *frame, uint32_t word)
{
    uint8_t head[HEADER_SIZE + 4] = {MAGIC, frame->kind, (uint8_t)frame->sequence,
                                     (uint8_t)(frame->sequence >> 8)};
    uint8_t crc[CRC_SIZE];
    struct writer writer = {write, outgoing + 1, outgoing + 2};

    npucheck_store32(npucheck_store32(head + 4, frame->boot_id), word);
    npucheck_store32(crc, npucheck_crc32(npucheck_crc32(0, head, sizeof head), frame->body, frame->size));
    outgoing[0] = 0;
    encode(&writer, head, sizeof head);
    encode(&writer, frame->body, frame->size);
    encode(&writer, crc, sizeof crc);
    *writer.block = (uint8_t)(writer.next - writer.block);
    *writer.next++ = 0;
    write(outgoing, (size_t)(writer.next - outgoing));
}
