/* Fully connected layers. The s8 ones take the bias and the input offset from the kernel sums. */
#include "arithmetic.h"

/* A sum may wrap where the layer's whole total does not, so both are added without a sign. */
arm_cmsis_nn_status arm_vector_sum_s8(int32_t *sums, int32_t depth, int32_t rows,
                                      const int8_t *filter, int32_t input_offset,
                                      int32_t filter_offset, const int32_t *bias)
{
    for (int32_t row = 0; row < rows; row++) {
        int32_t weights = 0;
        for (int32_t i = 0; i < depth; i++) {
            weights += *filter++ + filter_offset;
        }
        sums[row] = (int32_t)((uint32_t)bias_s32(bias, row) + (uint32_t)(weights * input_offset));
    }
    return ARM_CMSIS_NN_SUCCESS;
}

int32_t arm_fully_connected_s8_get_buffer_size(const cmsis_nn_dims *filter_dims)
{
    return filter_dims->c * (int32_t)sizeof(int32_t);
}

arm_cmsis_nn_status arm_fully_connected_wrapper_s8(
    const cmsis_nn_context *ctx, const cmsis_nn_fc_params *params,
    const cmsis_nn_quant_params *quant, const cmsis_nn_dims *input_dims, const int8_t *input,
    const cmsis_nn_dims *filter_dims, const int8_t *filter, const cmsis_nn_dims *bias_dims,
    const int32_t *bias, const cmsis_nn_dims *output_dims, int8_t *output)
{
    const int32_t *sums = ctx->buf;
    const int32_t depth = filter_dims->n;
    for (int32_t batch = 0; batch < input_dims->n; batch++) {
        const int8_t *weights = filter;
        for (int32_t row = 0; row < output_dims->c; row++) {
            uint32_t total = (uint32_t)sums[row];
            for (int32_t i = 0; i < depth; i++) {
                total += (uint32_t)(input[i] * (*weights++ + params->filter_offset));
            }
            const int32_t scale = quant->is_per_channel ? row : 0;
            *output++ = to_s8((int32_t)total, quant->multiplier[scale], quant->shift[scale],
                              params->output_offset, params->activation);
        }
        input += depth;
    }
    return ARM_CMSIS_NN_SUCCESS;
}

arm_cmsis_nn_status arm_fully_connected_s8(const cmsis_nn_context *ctx,
                                           const cmsis_nn_fc_params *params,
                                           const cmsis_nn_per_tensor_quant_params *quant,
                                           const cmsis_nn_dims *input_dims, const int8_t *input,
                                           const cmsis_nn_dims *filter_dims, const int8_t *filter,
                                           const cmsis_nn_dims *bias_dims, const int32_t *bias,
                                           const cmsis_nn_dims *output_dims, int8_t *output)
{
    cmsis_nn_per_tensor_quant_params scale = *quant;
    const cmsis_nn_quant_params per_tensor = {&scale.multiplier, &scale.shift, false};
    return arm_fully_connected_wrapper_s8(ctx, params, &per_tensor, input_dims, input, filter_dims,
                                          filter, bias_dims, bias, output_dims, output);
}

arm_cmsis_nn_status arm_fully_connected_s4(const cmsis_nn_context *ctx,
                                           const cmsis_nn_fc_params *params,
                                           const cmsis_nn_per_tensor_quant_params *quant,
                                           const cmsis_nn_dims *input_dims, const int8_t *input,
                                           const cmsis_nn_dims *filter_dims, const int8_t *filter,
                                           const cmsis_nn_dims *bias_dims, const int32_t *bias,
                                           const cmsis_nn_dims *output_dims, int8_t *output)
{
    const int32_t depth = filter_dims->n;
    for (int32_t batch = 0; batch < input_dims->n; batch++, input += depth) {
        for (int32_t row = 0; row < output_dims->c; row++) {
            int64_t total = bias_s32(bias, row);
            for (int32_t i = 0; i < depth; i++) {
                total += (input[i] + params->input_offset) * load(filter, S4, row * depth + i);
            }
            *output++ = to_s8(total, quant->multiplier, quant->shift, params->output_offset,
                              params->activation);
        }
    }
    return ARM_CMSIS_NN_SUCCESS;
}

int32_t arm_fully_connected_s16_get_buffer_size(const cmsis_nn_dims *filter_dims)
{
    return 0;
}

arm_cmsis_nn_status arm_fully_connected_s16(const cmsis_nn_context *ctx,
                                            const cmsis_nn_fc_params *params,
                                            const cmsis_nn_per_tensor_quant_params *quant,
                                            const cmsis_nn_dims *input_dims, const int16_t *input,
                                            const cmsis_nn_dims *filter_dims, const int8_t *filter,
                                            const cmsis_nn_dims *bias_dims, const int64_t *bias,
                                            const cmsis_nn_dims *output_dims, int16_t *output)
{
    const int32_t depth = filter_dims->n;
    for (int32_t batch = 0; batch < input_dims->n; batch++, input += depth) {
        for (int32_t row = 0; row < output_dims->c; row++) {
            int64_t total = bias_s64(bias, row);
            for (int32_t i = 0; i < depth; i++) {
                total += input[i] * filter[row * depth + i];
            }
            total = requantize_wide(total, quant->multiplier, quant->shift);
            *output++ = (int16_t)clamp(total, params->activation);
        }
    }
    return ARM_CMSIS_NN_SUCCESS;
}

/* The queries for a host. This code is the same on every core. */
int32_t arm_fully_connected_s8_get_buffer_size_dsp(const cmsis_nn_dims *filter_dims)
{
    return arm_fully_connected_s8_get_buffer_size(filter_dims);
}

int32_t arm_fully_connected_s8_get_buffer_size_mve(const cmsis_nn_dims *filter_dims)
{
    return arm_fully_connected_s8_get_buffer_size(filter_dims);
}

int32_t arm_fully_connected_s16_get_buffer_size_dsp(const cmsis_nn_dims *filter_dims)
{
    return arm_fully_connected_s16_get_buffer_size(filter_dims);
}

int32_t arm_fully_connected_s16_get_buffer_size_mve(const cmsis_nn_dims *filter_dims)
{
    return arm_fully_connected_s16_get_buffer_size(filter_dims);
}

int32_t arm_svdf_s8_get_buffer_size(const cmsis_nn_dims *filter_dims)
{
    return filter_dims->n * (int32_t)sizeof(int32_t);
}

int32_t arm_svdf_s8_get_buffer_size_dsp(const cmsis_nn_dims *filter_dims)
{
    return arm_svdf_s8_get_buffer_size(filter_dims);
}

int32_t arm_svdf_s8_get_buffer_size_mve(const cmsis_nn_dims *filter_dims)
{
    return arm_svdf_s8_get_buffer_size(filter_dims);
}
