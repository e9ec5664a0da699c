/* Global average pooling, a channel at a time, in 32-bit arithmetic that never overflows. */
#include <stddef.h>

#include "nn_pooling.h"

#if defined CONFIG_SYMMETRIC_SATURATION_GLOBAL && \
    !defined CONFIG_SYMMETRIC_SATURATION_avgpool2d_global
#define CONFIG_SYMMETRIC_SATURATION_avgpool2d_global CONFIG_SYMMETRIC_SATURATION_GLOBAL
#endif

#if CONFIG_SYMMETRIC_SATURATION_avgpool2d_global
#define OUTPUT_FLOOR (-INT8_MAX)
#else
#define OUTPUT_FLOOR INT8_MIN
#endif

static int32_t saturating_add(int32_t total, int32_t term)
{
    if (term > 0) {
        return total > INT32_MAX - term ? INT32_MAX : total + term;
    }
    return total < -INT32_MAX - term ? -INT32_MAX : total + term;
}

/* The last bit shifted out says whether the fraction is a half or more. */
static int32_t rounding_shift(int32_t total, unsigned shift)
{
    if (shift == 0) {
        return total;
    }
    return (total >> shift) + ((total >> (shift - 1)) & 1);
}

static int8_t saturate(int32_t value)
{
    if (value > INT8_MAX) {
        return INT8_MAX;
    }
    return value < OUTPUT_FLOOR ? OUTPUT_FLOOR : (int8_t)value;
}

void avgpool2d_global_ext(nn_image_t *Y, const nn_image_t *X, int32_t bias, int8_t scale,
                          uint16_t shift, const nn_image_params_t *x_params, unsigned chan_start,
                          unsigned chan_count, nn_avgpool2d_global_flags_e flags)
{
    (void)flags;
    const size_t pixels = (size_t)x_params->height * x_params->width;

    for (size_t channel = chan_start; channel < chan_start + chan_count; channel++) {
        int32_t total = bias;
        for (size_t pixel = 0; pixel < pixels; pixel++) {
            total = saturating_add(total, scale * X[pixel * x_params->channels + channel]);
        }
        Y[channel] = saturate(rounding_shift(total, shift));
    }
}
