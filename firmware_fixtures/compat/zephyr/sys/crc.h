/* A stand-in for Zephyr's checksums. */
#ifndef NPUCHECK_ZEPHYR_SYS_CRC_H
#define NPUCHECK_ZEPHYR_SYS_CRC_H

#include <stddef.h>
#include <stdint.h>

static inline uint32_t crc32_ieee(const uint8_t *data, size_t size)
{
    uint32_t crc = UINT32_MAX;
    size_t bit;

    for (bit = 0; bit < 8 * size; bit++) {
        crc = crc >> 1 ^ ((crc ^ data[bit / 8] >> bit % 8) & 1 ? 0xEDB88320u : 0);
    }
    return ~crc;
}

#endif
