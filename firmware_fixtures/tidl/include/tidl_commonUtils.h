/* A stand-in for TIDL's private helpers, whose real header needs MMALIB and TI's compiler.
 * It has that header's guard, so after `-include tidl_commonUtils.h` the real one is skipped. */
#ifndef ITIDL_COMMON_UTILS_H
#define ITIDL_COMMON_UTILS_H

#include <stdint.h>

/* Whether (y, x) lies outside the columns [left, right) or the rows [top, bottom). */
static __inline__ int32_t TIDL_checkPixelInPadRegion(int32_t y, int32_t x, int32_t left,
                                                     int32_t right, int32_t top, int32_t bottom)
{
    return !(left <= x && x < right && top <= y && y < bottom);
}

/* No DMA runs here, so no cache needs writing back. */
static __inline__ void TIDL_L1DandL2CacheWbInv(void)
{
}

#endif
