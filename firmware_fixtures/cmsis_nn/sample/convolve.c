/* Convolution: each window is copied to scratch as one column, which every filter then meets. */
#include "arithmetic.h"

typedef struct {
    const cmsis_nn_conv_params *params;
    const cmsis_nn_dims *input_dims, *filter_dims, *output_dims;
    const void *input;
    element_type input_type;
    int32_t input_offset;
} convolution;

static int32_t column_length(const cmsis_nn_dims *filter_dims)
{
    return filter_dims->h * filter_dims->w * filter_dims->c;
}

static int32_t column_bytes(const cmsis_nn_dims *filter_dims)
{
    return column_length(filter_dims) * (int32_t)sizeof(int16_t);
}

/* The offset is added here, so padding is 0. */
static void fill_column(int16_t *column, const convolution *layer, int32_t pixel, int32_t group)
{
    const cmsis_nn_conv_params *params = layer->params;
    const cmsis_nn_dims corner =
        window_corner(layer->output_dims, pixel, params->stride, params->padding);
    const int32_t depth = layer->filter_dims->c;
    for (int32_t down = 0; down < layer->filter_dims->h; down++) {
        const int32_t y = corner.h + down * params->dilation.h;
        for (int32_t across = 0; across < layer->filter_dims->w; across++) {
            const int32_t x = corner.w + across * params->dilation.w;
            if (within(y, layer->input_dims->h) && within(x, layer->input_dims->w)) {
                const int32_t first = index_of(layer->input_dims, corner.n, y, x) + group * depth;
                for (int32_t i = 0; i < depth; i++) {
                    const int32_t value = load(layer->input, layer->input_type, first + i);
                    column[i] = (int16_t)(value + layer->input_offset);
                }
            } else {
                memset(column, 0, (size_t)depth * sizeof *column);
            }
            column += depth;
        }
    }
}

/* Call this for a pixel's channels in order, since the first of each group fills the column. */
static int64_t window_total(int16_t *column, const convolution *layer, const int8_t *filter,
                            element_type filter_type, int32_t pixel, int32_t channel)
{
    const int32_t groups = layer->input_dims->c / layer->filter_dims->c;
    const int32_t group_size = layer->output_dims->c / groups;
    if (channel % group_size == 0) {
        fill_column(column, layer, pixel, channel / group_size);
    }
    const int32_t length = column_length(layer->filter_dims);
    int64_t total = 0;
    for (int32_t i = 0; i < length; i++) {
        total += column[i] * load(filter, filter_type, channel * length + i);
    }
    return total;
}

static void convolve_to_s8(int16_t *column, const convolution *layer,
                           const cmsis_nn_per_channel_quant_params *quant, const int8_t *filter,
                           element_type filter_type, const int32_t *bias, int8_t *output)
{
    for (int32_t pixel = 0; pixel < pixel_count(layer->output_dims); pixel++) {
        for (int32_t channel = 0; channel < layer->output_dims->c; channel++) {
            int64_t total = window_total(column, layer, filter, filter_type, pixel, channel);
            total += bias_s32(bias, channel);
            *output++ = to_s8(total, quant->multiplier[channel], quant->shift[channel],
                              layer->params->output_offset, layer->params->activation);
        }
    }
}

static int32_t dot_by_fours(const int8_t *values, int32_t offset, const int8_t *weights,
                            int32_t left)
{
    int32_t sum = 0;
    for (; left > 3; left -= 4, values += 4, weights += 4) {
        sum += (values[0] + offset) * weights[0] + (values[1] + offset) * weights[1];
        sum += (values[2] + offset) * weights[2] + (values[3] + offset) * weights[3];
    }
    while (left--) {
        sum += (values[left] + offset) * weights[left];
    }
    return sum;
}

int32_t arm_convolve_1x1_s8_fast_get_buffer_size(const cmsis_nn_dims *input_dims)
{
    return 0;
}

arm_cmsis_nn_status arm_convolve_1x1_s8_fast(
    const cmsis_nn_context *ctx, const cmsis_nn_conv_params *params,
    const cmsis_nn_per_channel_quant_params *quant, const cmsis_nn_dims *input_dims,
    const int8_t *input, const cmsis_nn_dims *filter_dims, const int8_t *filter,
    const cmsis_nn_dims *bias_dims, const int32_t *bias, const cmsis_nn_dims *output_dims,
    int8_t *output)
{
    const int32_t depth = input_dims->c;
    for (int32_t pixel = 0; pixel < pixel_count(input_dims); pixel++, input += depth) {
        for (int32_t row = 0; row < output_dims->c; row++) {
            int64_t sum = bias_s32(bias, row);
            sum += dot_by_fours(input, params->input_offset, filter + row * depth, depth);
            *output++ = to_s8(sum, quant->multiplier[row], quant->shift[row],
                              params->output_offset, params->activation);
        }
    }
    return ARM_CMSIS_NN_SUCCESS;
}

static bool is_pointwise(const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
                         const cmsis_nn_dims *filter_dims)
{
    const bool one_tap = filter_dims->h == 1 && filter_dims->w == 1;
    const bool every_pixel = params->stride.h == 1 && params->stride.w == 1;
    const bool padded = params->padding.h || params->padding.w;
    return one_tap && every_pixel && !padded && filter_dims->c == input_dims->c;
}

int32_t arm_convolve_wrapper_s8_get_buffer_size(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    if (is_pointwise(params, input_dims, filter_dims)) {
        return arm_convolve_1x1_s8_fast_get_buffer_size(input_dims);
    }
    return column_bytes(filter_dims);
}

arm_cmsis_nn_status arm_convolve_wrapper_s8(const cmsis_nn_context *ctx,
                                            const cmsis_nn_conv_params *params,
                                            const cmsis_nn_per_channel_quant_params *quant,
                                            const cmsis_nn_dims *input_dims, const int8_t *input,
                                            const cmsis_nn_dims *filter_dims, const int8_t *filter,
                                            const cmsis_nn_dims *bias_dims, const int32_t *bias,
                                            const cmsis_nn_dims *output_dims, int8_t *output)
{
    if (is_pointwise(params, input_dims, filter_dims)) {
        return arm_convolve_1x1_s8_fast(ctx, params, quant, input_dims, input, filter_dims, filter,
                                        bias_dims, bias, output_dims, output);
    }
    const convolution layer = {
        params, input_dims, filter_dims, output_dims, input, S8, params->input_offset,
    };
    convolve_to_s8(ctx->buf, &layer, quant, filter, S8, bias, output);
    return ARM_CMSIS_NN_SUCCESS;
}

int32_t arm_convolve_wrapper_s4_get_buffer_size(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return column_bytes(filter_dims);
}

arm_cmsis_nn_status arm_convolve_wrapper_s4(const cmsis_nn_context *ctx,
                                            const cmsis_nn_conv_params *params,
                                            const cmsis_nn_per_channel_quant_params *quant,
                                            const cmsis_nn_dims *input_dims, const int8_t *input,
                                            const cmsis_nn_dims *filter_dims, const int8_t *filter,
                                            const cmsis_nn_dims *bias_dims, const int32_t *bias,
                                            const cmsis_nn_dims *output_dims, int8_t *output)
{
    const convolution layer = {
        params, input_dims, filter_dims, output_dims, input, S8, params->input_offset,
    };
    convolve_to_s8(ctx->buf, &layer, quant, filter, S4, bias, output);
    return ARM_CMSIS_NN_SUCCESS;
}

int32_t arm_convolve_wrapper_s16_get_buffer_size(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return column_bytes(filter_dims);
}

arm_cmsis_nn_status arm_convolve_wrapper_s16(
    const cmsis_nn_context *ctx, const cmsis_nn_conv_params *params,
    const cmsis_nn_per_channel_quant_params *quant, const cmsis_nn_dims *input_dims,
    const int16_t *input, const cmsis_nn_dims *filter_dims, const int8_t *filter,
    const cmsis_nn_dims *bias_dims, const cmsis_nn_bias_data *bias,
    const cmsis_nn_dims *output_dims, int16_t *output)
{
    const convolution layer = {params, input_dims, filter_dims, output_dims, input, S16, 0};
    for (int32_t pixel = 0; pixel < pixel_count(output_dims); pixel++) {
        for (int32_t channel = 0; channel < output_dims->c; channel++) {
            const int32_t multiplier = quant->multiplier[channel], shift = quant->shift[channel];
            int64_t value = window_total(ctx->buf, &layer, filter, S8, pixel, channel);
            if (bias->is_int32_bias) {
                value = requantize(value + bias_s32(bias->data, channel), multiplier, shift);
            } else {
                value = requantize_wide(value + bias_s64(bias->data, channel), multiplier, shift);
            }
            *output++ = (int16_t)clamp(value, params->activation);
        }
    }
    return ARM_CMSIS_NN_SUCCESS;
}

/* The queries for a host. This code is the same on every core. */
int32_t arm_convolve_wrapper_s8_get_buffer_size_dsp(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return arm_convolve_wrapper_s8_get_buffer_size(params, input_dims, filter_dims, output_dims);
}

int32_t arm_convolve_wrapper_s8_get_buffer_size_mve(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return arm_convolve_wrapper_s8_get_buffer_size(params, input_dims, filter_dims, output_dims);
}

int32_t arm_convolve_wrapper_s4_get_buffer_size_dsp(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return arm_convolve_wrapper_s4_get_buffer_size(params, input_dims, filter_dims, output_dims);
}

int32_t arm_convolve_wrapper_s4_get_buffer_size_mve(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return arm_convolve_wrapper_s4_get_buffer_size(params, input_dims, filter_dims, output_dims);
}

int32_t arm_convolve_wrapper_s16_get_buffer_size_dsp(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return arm_convolve_wrapper_s16_get_buffer_size(params, input_dims, filter_dims, output_dims);
}

int32_t arm_convolve_wrapper_s16_get_buffer_size_mve(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return arm_convolve_wrapper_s16_get_buffer_size(params, input_dims, filter_dims, output_dims);
}
