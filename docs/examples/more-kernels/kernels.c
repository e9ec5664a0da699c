#include "kernels.h"

#include <math.h>
#include <string.h>

int fir_init(fir_t *fir, const int16_t *taps, size_t count, int16_t *line)
{
    if (count == 0) {
        return -1;
    }
    *fir = (fir_t){taps, count, line};
    memset(line, 0, (count - 1) * sizeof *line);
    return 0;
}

void fir_run(fir_t *fir, const int16_t *x, int16_t *y, size_t n)
{
    const size_t past = fir->count - 1;

    memcpy(fir->line + past, x, n * sizeof *x);
    for (size_t i = 0; i < n; i++) {
        int64_t sum = 0;
        for (size_t tap = 0; tap <= past; tap++) {
            sum += (int32_t)fir->taps[tap] * fir->line[past + i - tap];
        }
        sum >>= 15;
        y[i] = (int16_t)(sum < INT16_MIN ? INT16_MIN : sum > INT16_MAX ? INT16_MAX : sum);
    }
    memmove(fir->line, fir->line + n, past * sizeof *x);
}

/* Of a finite one. */
static float from_float16(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float size = ldexpf((float)(exponent ? 1024 + fraction : 2 * fraction), exponent - 25);

    return bits >> 15 ? -size : size;
}

static float from_bfloat16(uint16_t bits)
{
    const uint32_t wide = (uint32_t)bits << 16;
    float value;

    memcpy(&value, &wide, sizeof value);
    return value;
}

float dot_groups(const group_t *groups, const uint16_t *x, size_t count)
{
    float total = 0;

    for (size_t group = 0; group < count; group++) {
        float sum = 0;
        for (size_t i = 0; i < 6; i++) {
            sum += groups[group].weights[i] * from_bfloat16(x[6 * group + i]);
        }
        total += sum * from_float16(groups[group].scale);
    }
    return total;
}

uint32_t keep_above(const int16_t *x, int16_t *kept, size_t n, int16_t threshold)
{
    uint32_t count = 0;

    for (size_t i = 0; i < n; i++) {
        kept[count] = x[i];
        count += x[i] > threshold;
    }
    return count;
}
