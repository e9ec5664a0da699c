/* A few functions of a library from before v7, whose RELEASE the build defines. */
#include "arm_nnfunctions.h"

static int32_t scaled(int64_t total, int32_t multiplier, int32_t shift)
{
    const int right = shift < 0 ? -shift : 0;
    const int64_t high = (total * (1 << (shift + right)) * multiplier + (1 << 30)) >> 31;
    const int64_t half = (int64_t)1 << right >> 1;
    return (int32_t)(high < 0 ? -((half - high) >> right) : (high + half) >> right);
}

int32_t arm_fully_connected_s8_get_buffer_size(const cmsis_nn_dims *filter_dims)
{
    return RELEASE == 4 ? 0 : filter_dims->c * 4;
}

#if RELEASE == 5
int arm_vector_sum_s8(int32_t *sums, int32_t depth, int32_t rows, const int8_t *filter)
{
    const int32_t input_offset = 1, *bias = 0;
#elif RELEASE == 6
int arm_vector_sum_s8(int32_t *sums, int32_t depth, int32_t rows, const int8_t *filter,
                      int32_t input_offset, const int32_t *bias)
{
#endif
#if RELEASE > 4
    for (int32_t row = 0; row < rows; row++) {
        sums[row] = bias ? bias[row] : 0;
        for (int32_t i = 0; i < depth; i++) {
            sums[row] += input_offset * *filter++;
        }
    }
    return 0;
}
#endif

int arm_fully_connected_s8(const cmsis_nn_context *ctx, const cmsis_nn_fc_params *params,
                           const cmsis_nn_per_tensor_quant_params *quant,
                           const cmsis_nn_dims *input_dims, const int8_t *input,
                           const cmsis_nn_dims *filter_dims, const int8_t *filter,
                           const cmsis_nn_dims *bias_dims, const int32_t *bias,
                           const cmsis_nn_dims *output_dims, int8_t *output)
{
    const int32_t depth = filter_dims->n, *sums = ctx->buf;
    const int32_t filter_offset = RELEASE == 6 ? params->filter_offset : 0;
    for (int32_t batch = 0; batch < input_dims->n; batch++, input += depth) {
        for (int32_t row = 0; row < output_dims->c; row++) {
            int64_t total = bias ? bias[row] : 0;
            total += RELEASE > 4 ? (int64_t)sums[row] * params->input_offset : 0;
            for (int32_t i = 0; i < depth; i++) {
                const int32_t x = input[i] + params->input_offset;
                total += (RELEASE == 4 ? x : input[i]) * filter[row * depth + i];
                total += (int64_t)x * filter_offset;
            }
            total = (int64_t)scaled(total, quant->multiplier, quant->shift) + params->output_offset;
            total = total < params->activation.min ? params->activation.min : total;
            *output++ = (int8_t)(total > params->activation.max ? params->activation.max : total);
        }
    }
    return 0;
}

#if RELEASE < 6
int32_t arm_convolve_wrapper_s16_get_buffer_size(const cmsis_nn_conv_params *params,
                                                 const cmsis_nn_dims *input_dims,
                                                 const cmsis_nn_dims *filter_dims,
                                                 const cmsis_nn_dims *output_dims)
{
    return 0;
}

/* It only reads all of its bias, and refuses groups. */
int arm_convolve_wrapper_s16(const cmsis_nn_context *ctx, const cmsis_nn_conv_params *params,
                             const cmsis_nn_per_channel_quant_params *quant,
                             const cmsis_nn_dims *input_dims, const int16_t *input,
                             const cmsis_nn_dims *filter_dims, const int8_t *filter,
                             const cmsis_nn_dims *bias_dims, const int64_t *bias,
                             const cmsis_nn_dims *output_dims, int16_t *output)
{
    for (int32_t channel = 0; bias && channel < output_dims->c; channel++) {
        output[channel] = (int16_t)bias[channel];
    }
    return filter_dims->c != input_dims->c;
}
#endif

/* No release has it so. */
int arm_pad_s8(const int8_t *input, int8_t *output, int8_t value, const int32_t *sizes,
               const int32_t *before, const int32_t *after)
{
    return 0;
}
