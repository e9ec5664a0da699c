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
    for (; size >= 4; data += 4, size -= 4) {
        crc ^= npucheck_load32(data);
        crc = crc >> 8 ^ crc_table[crc & 0xFF];
        crc = crc >> 8 ^ crc_table[crc & 0xFF];
        crc = crc >> 8 ^ crc_table[crc & 0xFF];
        crc = crc >> 8 ^ crc_table[crc & 0xFF];
    }
    for (; size != 0; data++, size--) {
        crc = crc >> 8 ^ crc_table[(uint8_t)crc ^ *data];
    }
    return ~crc;
}

/* Returns how many bytes came before a zero. The runs are too short for the C library to pay. */
static inline size_t copy_until_zero(uint8_t *to, const uint8_t *from, size_t most)
{
    size_t count = 0;

    for (uint32_t word; most - count >= sizeof word; count += sizeof word) {
        memcpy(&word, from + count, sizeof word);
        if ((word - 0x01010101u) & ~word & 0x80808080u) {
            break;
        }
        memcpy(to + count, &word, sizeof word);
    }
    for (; count != most && from[count] != 0; count++) {
        to[count] = from[count];
    }
    return count;
}

/* COBS turns a run of zeros into one of ones. Returns the length of the run of `was`. */
static inline size_t replace_run(uint8_t *to, uint8_t becomes, const uint8_t *from, uint8_t was,
                                 size_t most)
{
    const uint32_t replacement = becomes * 0x01010101u;
    size_t count = 0;

    for (uint32_t word; most - count >= sizeof word; count += sizeof word) {
        memcpy(&word, from + count, sizeof word);
        if (word != was * 0x01010101u) {
            break;
        }
        memcpy(to + count, &replacement, sizeof word);
    }
    for (; count != most && from[count] == was; count++) {
        to[count] = becomes;
    }
    return count;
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
    const uint8_t *from = *next;
    uint8_t *to = reader->data + reader->size, *const limit = reader->data + reader->capacity;
    size_t block_left = reader->block_left;
    bool zero_is_due = reader->zero_is_due;

    while (!reader->started && from != end && *from == 0) {
        from++;
    }
    reader->started |= from != end;
    while (from != end && *from != 0) {
        const bool starts_block = block_left == 0;
        if (starts_block && zero_is_due && *from == 1) {
            const size_t most = (size_t)(end - from < limit - to ? end - from : limit - to);
            const size_t zeros = replace_run(to, 0, from, 1, most);
            from += zeros;
            to += zeros;
            if (zeros) {
                continue;
            }
        }
        block_left = starts_block ? *from++ - 1u : block_left;
        if (block_left + (starts_block && zero_is_due) > (size_t)(limit - to)) {
            reader->overflowed = true;
            to = reader->data;
        }
        if (starts_block) {
            if (zero_is_due) {
                *to++ = 0;
            }
            zero_is_due = block_left != FULL_BLOCK - 1;
        }
        const size_t most = (size_t)(end - from) < block_left ? (size_t)(end - from) : block_left;
        const size_t run = copy_until_zero(to, from, most);
        from += run;
        to += run;
        block_left -= run;
    }
    reader->size = (size_t)(to - reader->data);
    reader->block_left = (uint8_t)block_left;
    reader->zero_is_due = zero_is_due;
    *next = from + (from != end);
    return from == end ? NPUCHECK_FRAME_NONE : finish(reader, frame);
}

_Static_assert(NPUCHECK_CHUNK > 2 * FULL_BLOCK, "NPUCHECK_CHUNK must be at least 512");

/* Static, since a fault handler may have little stack. */
static uint8_t outgoing[NPUCHECK_CHUNK];

struct writer {
    void (*write)(const uint8_t *, size_t);
    uint8_t *block; /* where the open block's length will go */
    uint8_t *next;
};

static void encode(struct writer *writer, const uint8_t *data, size_t size)
{
    uint8_t *block = writer->block, *next = writer->next;

    for (const uint8_t *end = data + size; data != end;) {
        const size_t room = (size_t)(block + FULL_BLOCK - next), left = (size_t)(end - data);
        const size_t run = copy_until_zero(next, data, left < room ? left : room);
        data += run;
        next += run;
        if (run != room) {
            if (run == left) {
                break;
            }
            data++;
        }
        *block = (uint8_t)(next - block);
        if (next >= outgoing + sizeof outgoing - FULL_BLOCK - 1) {
            writer->write(outgoing, (size_t)(next - outgoing));
            next = outgoing;
        }
        const size_t spare = (size_t)(outgoing + sizeof outgoing - FULL_BLOCK - 1 - next);
        const size_t rest = (size_t)(end - data);
        const size_t zeros = replace_run(next, 1, data, 0, rest < spare ? rest : spare - 1);
        data += zeros;
        block = next + zeros;
        next = block + 1;
    }
    writer->block = block;
    writer->next = next;
}

static void append(struct writer *writer, const uint8_t *data, size_t size)
{
    if (size <= (size_t)(outgoing + sizeof outgoing - writer->next)) {
        writer->next = (uint8_t *)memcpy(writer->next, data, size) + size;
        return;
    }
    writer->write(outgoing, (size_t)(writer->next - outgoing));
    writer->write(data, size);
    writer->next = outgoing;
}

void npucheck_frame_write(void (*write)(const uint8_t *, size_t),
                          const struct npucheck_frame *frame, uint32_t word)
{
    uint8_t head[HEADER_SIZE + 4] = {MAGIC, frame->kind, (uint8_t)frame->sequence,
                                     (uint8_t)(frame->sequence >> 8)};
    uint8_t crc[CRC_SIZE];
    struct writer writer = {write, outgoing + 1, outgoing + 2};
    const size_t framed = frame->kind & NPUCHECK_BARE ? 0 : frame->size;

    npucheck_store32(npucheck_store32(head + 4, frame->boot_id), word);
    const uint32_t heads_crc = npucheck_crc32(0, head, sizeof head);
    npucheck_store32(crc, npucheck_crc32(heads_crc, frame->body, framed));
    outgoing[0] = 0;
    encode(&writer, head, sizeof head);
    encode(&writer, frame->body, framed);
    encode(&writer, crc, sizeof crc);
    *writer.block = (uint8_t)(writer.next - writer.block);
    *writer.next++ = 0;
    if (frame->kind & NPUCHECK_BARE) {
        append(&writer, frame->body, frame->size);
        append(&writer, head + 4, 4);
    }
    write(outgoing, (size_t)(writer.next - outgoing));
}
