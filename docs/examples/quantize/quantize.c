/* One SynapticOS processor, which turns floats into int8. It has a bug for the manual to find. */
#include <errno.h>
#include <math.h>

#include <synaptic/syn_infer.h>
#include <synaptic/syn_process.h>

static int8_t saturated(double level)
{
    return (int8_t)fmin(127, fmax(-128, level));
}

static int quantize(const syn_tensor_t *in, syn_tensor_t *out, const void *config)
{
    const syn_quantize_config_t *by = config;
    if (!in || !out || !in->data || !out->data || !by)
        return -EINVAL;
    if (in->dtype != SYN_NPU_DTYPE_FLOAT32 || by->scale == 0)
        return -EINVAL;
    const size_t count = in->size / sizeof(float);
    if (out->size < count)
        return -ENOMEM;

    const float *values = in->data;
    int8_t *levels = out->data;
    const double zero_point = by->zero_point;
    size_t i = 0;
    for (; i < count / 4 * 4; i++) /* Whole groups of four, as a vector loop takes them. */
        levels[i] = saturated(roundf(values[i] / by->scale) + zero_point);
    for (; i < count; i++) /* The bug: the rest round 2.5 to 2, where 3 is right. */
        levels[i] = saturated(rintf(values[i] / by->scale) + zero_point);

    *out = *in;
    out->data = levels;
    out->dtype = SYN_NPU_DTYPE_INT8;
    out->size = count;
    return 0;
}

syn_preprocess_fn_t syn_preprocess_quantize_int8 = quantize;
