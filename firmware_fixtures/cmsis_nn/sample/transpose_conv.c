/* Transpose convolution, an output row at a time. One scratch buffer holds the row's totals, and
 * the other an input pixel with its offset added. */
#include "arithmetic.h"

typedef struct {
    const cmsis_nn_transpose_conv_params *params;
    const cmsis_nn_dims *input_dims, *filter_dims, *output_dims;
    const int8_t *filter;
    int32_t *totals;
    int16_t *pixel;
} transposed;

/* Adds the pixel, times one tap of every filter, to the totals of one output pixel. */
static void add_tap(const transposed *layer, int32_t down, int32_t across, int32_t *totals)
{
    for (int32_t channel = 0; channel < layer->output_dims->c; channel++) {
        const int8_t *weights = layer->filter + index_of(layer->filter_dims, channel, down, across);
        for (int32_t i = 0; i < layer->input_dims->c; i++) {
            totals[channel] += layer->pixel[i] * weights[i];
        }
    }
}

static void add_row(const transposed *layer, const int8_t *values, int32_t down)
{
    const cmsis_nn_transpose_conv_params *params = layer->params;
    for (int32_t column = 0; column < layer->input_dims->w; column++) {
        for (int32_t i = 0; i < layer->input_dims->c; i++) {
            layer->pixel[i] = (int16_t)(*values++ + params->input_offset);
        }
        for (int32_t across = 0; across < layer->filter_dims->w; across++) {
            const int32_t x = column * params->stride.w - params->padding.w + across;
            if (within(x, layer->output_dims->w)) {
                add_tap(layer, down, across, layer->totals + x * layer->output_dims->c);
            }
        }
    }
}

int32_t arm_transpose_conv_s8_get_buffer_size(
    const cmsis_nn_transpose_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return output_dims->w * output_dims->c * (int32_t)sizeof(int32_t);
}

int32_t arm_transpose_conv_s8_get_reverse_conv_buffer_size(
    const cmsis_nn_transpose_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims)
{
    return input_dims->c * (int32_t)sizeof(int16_t);
}

arm_cmsis_nn_status arm_transpose_conv_wrapper_s8(
    const cmsis_nn_context *ctx, const cmsis_nn_context *reverse_ctx,
    const cmsis_nn_transpose_conv_params *params, const cmsis_nn_per_channel_quant_params *quant,
    const cmsis_nn_dims *input_dims, const int8_t *input, const cmsis_nn_dims *filter_dims,
    const int8_t *filter, const cmsis_nn_dims *bias_dims, const int32_t *bias,
    const cmsis_nn_dims *output_dims, int8_t *output)
{
    const transposed layer = {
        params, input_dims, filter_dims, output_dims, filter, ctx->buf, reverse_ctx->buf,
    };
    const int32_t row_length = output_dims->w * output_dims->c;
    for (int32_t batch = 0; batch < output_dims->n; batch++) {
        for (int32_t y = 0; y < output_dims->h; y++) {
            memset(layer.totals, 0, (size_t)row_length * sizeof *layer.totals);
            for (int32_t down = 0; down < filter_dims->h; down++) {
                const int32_t spread = y + params->padding.h - down;
                const int32_t row = spread / params->stride.h;
                if (spread % params->stride.h == 0 && within(row, input_dims->h)) {
                    add_row(&layer, input + index_of(input_dims, batch, row, 0), down);
                }
            }
            for (int32_t i = 0; i < row_length; i++) {
                const int32_t channel = i % output_dims->c;
                const int64_t total = (int64_t)layer.totals[i] + bias_s32(bias, channel);
                *output++ = to_s8(total, quant->multiplier[channel], quant->shift[channel],
                                  params->output_offset, params->activation);
            }
        }
    }
    return ARM_CMSIS_NN_SUCCESS;
}

/* The queries for a host. This code is the same on every core. */
int32_t arm_transpose_conv_s8_get_buffer_size_mve(
    const cmsis_nn_transpose_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return arm_transpose_conv_s8_get_buffer_size(params, input_dims, filter_dims, output_dims);
}
