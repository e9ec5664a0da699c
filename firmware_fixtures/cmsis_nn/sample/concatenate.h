/* Concatenation of any type, in bytes. */
#include "arithmetic.h"

/* The input is `outer` runs, of `count` slices each. The output's runs have `length` slices. */
static inline void insert(const void *input, void *output, size_t outer, size_t count, size_t slice,
                          size_t length, size_t offset)
{
    for (size_t run = 0; run < outer; run++) {
        char *place = (char *)output + (run * length + offset) * slice;
        memcpy(place, (const char *)input + run * count * slice, count * slice);
    }
}
