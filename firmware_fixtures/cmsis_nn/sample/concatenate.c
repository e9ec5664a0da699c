/* Concatenation and reshaping, which only copy. */
#include "concatenate.h"

void arm_concatenation_s8_x(const int8_t *input, uint16_t x, uint16_t y, uint16_t z, uint16_t w,
                            int8_t *output, uint16_t length, uint32_t offset)
{
    insert(input, output, (size_t)y * z * w, x, 1, length, offset);
}

void arm_concatenation_s8_y(const int8_t *input, uint16_t x, uint16_t y, uint16_t z, uint16_t w,
                            int8_t *output, uint16_t length, uint32_t offset)
{
    insert(input, output, (size_t)z * w, y, x, length, offset);
}

void arm_concatenation_s8_z(const int8_t *input, uint16_t x, uint16_t y, uint16_t z, uint16_t w,
                            int8_t *output, uint16_t length, uint32_t offset)
{
    insert(input, output, w, z, (size_t)x * y, length, offset);
}

void arm_concatenation_s8_w(const int8_t *input, uint16_t x, uint16_t y, uint16_t z, uint16_t w,
                            int8_t *output, uint32_t offset)
{
    insert(input, output, 1, w, (size_t)x * y * z, 0, offset);
}

void arm_reshape_s8(const int8_t *input, int8_t *output, uint32_t size)
{
    memcpy(output, input, size);
}
