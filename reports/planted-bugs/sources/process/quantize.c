#include <math.h>

#include "stage.h"

/* No int32 zero point brings a quotient of this size back into range. */
#define FAR 0x1p32f

static int8_t quantized(float value, const syn_quantize_config_t *by)
{
    /* Clamped as a float, since converting one that is out of range is undefined. */
    const float quotient = rintf(value / by->scale);
    const float steps = fabsf(quotient) < FAR ? quotient : copysignf(FAR, quotient);
    const int64_t level = (int64_t)steps + by->zero_point;
    if (level < INT8_MIN)
        return INT8_MIN;
    return level > INT8_MAX ? INT8_MAX : (int8_t)level;
}

static int quantize(const syn_tensor_t *in, syn_tensor_t *out, const void *config)
{
    const syn_quantize_config_t *by = config;
    if (!has_buffers(in, out) || by == NULL || in->dtype != SYN_NPU_DTYPE_FLOAT32)
        return -EINVAL;
    if (by->scale == 0.0f)
        return -EINVAL;
    const size_t count = in->size / sizeof(float);
    if (out->size < count)
        return -ENOMEM;

    const float *values = in->data;
    int8_t *levels = out->data;
    for (size_t i = 0; i < count; i++)
        levels[i] = quantized(values[i], by);

    shape_like(out, in);
    out->dtype = SYN_NPU_DTYPE_INT8;
    out->size = count;
    return 0;
}

syn_preprocess_fn_t syn_preprocess_quantize_int8 = quantize;
