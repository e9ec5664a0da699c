/* A port with one layer. Its macros plant bugs. */
#include "arithmetic.h"

#ifndef HOST_BYTES
#define HOST_BYTES 4
#endif

int32_t arm_fully_connected_s8_get_buffer_size(const cmsis_nn_dims *filter_dims)
{
    return filter_dims->c * 4;
}

#ifndef NO_HOST_QUERIES
int32_t arm_fully_connected_s8_get_buffer_size_dsp(const cmsis_nn_dims *filter_dims)
{
    return filter_dims->c * HOST_BYTES;
}

int32_t arm_fully_connected_s8_get_buffer_size_mve(const cmsis_nn_dims *filter_dims)
{
    return filter_dims->c * HOST_BYTES;
}
#endif

arm_cmsis_nn_status arm_vector_sum_s8(int32_t *sums, int32_t depth, int32_t rows,
                                      const int8_t *filter, int32_t input_offset,
                                      int32_t filter_offset, const int32_t *bias)
{
    for (int32_t row = 0; row < rows; row++) {
        int64_t total = bias_s32(bias, row);
        for (int32_t i = 0; i < depth; i++) {
            total += input_offset * (*filter++ + filter_offset);
        }
        sums[row] = (int32_t)total;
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
#ifdef IGNORES_FILTER_OFFSET
    const int32_t offset = 0;
#else
    const int32_t offset = params->filter_offset;
#endif
#ifdef TRUSTS_SIZE
    if (ctx->size < arm_fully_connected_s8_get_buffer_size(filter_dims)) {
        return ARM_CMSIS_NN_ARG_ERROR;
    }
#endif
    const int32_t depth = filter_dims->n;
    for (int32_t batch = 0; batch < input_dims->n; batch++, input += depth) {
        for (int32_t row = 0; row < output_dims->c; row++) {
            int64_t total = bias_s32(bias, row);
            for (int32_t i = 0; i < depth; i++) {
                total += (input[i] + params->input_offset) * (filter[row * depth + i] + offset);
            }
            *output++ = to_s8(total, quant->multiplier, quant->shift, params->output_offset,
                              params->activation);
        }
    }
    return ARM_CMSIS_NN_SUCCESS;
}
