/* Correct copies, with paths that depend on values which are awkward to compute with. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static volatile int sink;

static void detour(size_t n)
{
    for (size_t i = 0; i < n; i++) {
        if (i & 1) {
            sink++;
        }
    }
}

void with_any_gain(const float *x, float *y, size_t n, float gain, int k)
{
    if ((float)(k * k % 1009) * gain == 777.25f || gain > (float)k * (float)n * 3e9f) {
        detour(n);
    }
    memcpy(y, x, n * sizeof *x);
}

void with_a_wide_total(const uint16_t *x, uint16_t *y, size_t n)
{
    uint64_t total = 0;

    for (size_t i = 0; i < n; i++) {
        total += x[i];
    }
    if (total == 0x123456789u) {
        detour(n);
    }
    memcpy(y, x, n * sizeof *x);
}

void with_any_double(const double *x, double *y, size_t n)
{
    if (n > 3 && x[0] == 0 && x[1] == 0 && x[2] == 0) {
        detour(n);
    }
    memcpy(y, x, n * sizeof *x);
}
