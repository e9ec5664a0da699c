/* Depthwise convolution, straight from the input, with a path for 3x3 windows inside the image. */
#include "arithmetic.h"

typedef struct {
    const cmsis_nn_dw_conv_params *params;
    const cmsis_nn_dims *input_dims, *filter_dims, *output_dims;
    const void *input;
    const int8_t *filter;
    element_type input_type;
    int32_t input_offset;
} depthwise;

static int64_t window_total(const depthwise *layer, cmsis_nn_dims corner, int32_t channel)
{
    const int32_t source = channel / layer->params->ch_mult;
    int32_t weight = channel;
    int64_t total = 0;
    for (int32_t down = 0; down < layer->filter_dims->h; down++) {
        const int32_t y = corner.h + down * layer->params->dilation.h;
        for (int32_t across = 0; across < layer->filter_dims->w; across++) {
            const int32_t x = corner.w + across * layer->params->dilation.w;
            if (within(y, layer->input_dims->h) && within(x, layer->input_dims->w)) {
                const int32_t at = index_of(layer->input_dims, corner.n, y, x) + source;
                const int32_t value = load(layer->input, layer->input_type, at);
                total += (value + layer->input_offset) * layer->filter[weight];
            }
            weight += layer->output_dims->c;
        }
    }
    return total;
}

static bool is_inner_3x3(const depthwise *layer, cmsis_nn_dims corner)
{
    const cmsis_nn_dw_conv_params *params = layer->params;
    const bool is_3x3 = layer->filter_dims->h == 3 && layer->filter_dims->w == 3;
    const bool dense = params->dilation.h == 1 && params->dilation.w == 1;
    return is_3x3 && dense && params->ch_mult == 1 && within(corner.h, layer->input_dims->h - 2) &&
           within(corner.w, layer->input_dims->w - 2);
}

static int32_t inner_3x3_total(const depthwise *layer, cmsis_nn_dims corner, int32_t channel)
{
    const int32_t step = layer->input_dims->c, offset = layer->input_offset;
    int32_t sum = 0;
    for (int32_t row = 0; row < 3; row++) {
        const int32_t first = index_of(layer->input_dims, corner.n, corner.h + row, corner.w);
        const int8_t *values = (const int8_t *)layer->input + first + channel;
        const int8_t *weights = layer->filter + 3 * row * step + channel;
        sum += (values[0] + offset) * weights[0];
        sum += (values[step] + offset) * weights[step];
        sum += (values[2 * step] + offset) * weights[2 * step];
    }
    return sum;
}

int32_t arm_depthwise_conv_wrapper_s8_get_buffer_size(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return 0;
}

arm_cmsis_nn_status arm_depthwise_conv_wrapper_s8(
    const cmsis_nn_context *ctx, const cmsis_nn_dw_conv_params *params,
    const cmsis_nn_per_channel_quant_params *quant, const cmsis_nn_dims *input_dims,
    const int8_t *input, const cmsis_nn_dims *filter_dims, const int8_t *filter,
    const cmsis_nn_dims *bias_dims, const int32_t *bias, const cmsis_nn_dims *output_dims,
    int8_t *output)
{
    const depthwise layer = {
        params, input_dims, filter_dims, output_dims, input, filter, S8, params->input_offset,
    };
    for (int32_t pixel = 0; pixel < pixel_count(output_dims); pixel++) {
        const cmsis_nn_dims corner =
            window_corner(output_dims, pixel, params->stride, params->padding);
        const bool inner = is_inner_3x3(&layer, corner);
        for (int32_t channel = 0; channel < output_dims->c; channel++) {
            int64_t total = inner ? inner_3x3_total(&layer, corner, channel)
                                  : window_total(&layer, corner, channel);
            total += bias_s32(bias, channel);
            *output++ = to_s8(total, quant->multiplier[channel], quant->shift[channel],
                              params->output_offset, params->activation);
        }
    }
    return ARM_CMSIS_NN_SUCCESS;
}

static int32_t weight_count(const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return filter_dims->h * filter_dims->w * output_dims->c;
}

int32_t arm_depthwise_conv_wrapper_s4_get_buffer_size(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return weight_count(filter_dims, output_dims);
}

/* Unpacks the weights into scratch, a byte to each. */
arm_cmsis_nn_status arm_depthwise_conv_wrapper_s4(
    const cmsis_nn_context *ctx, const cmsis_nn_dw_conv_params *params,
    const cmsis_nn_per_channel_quant_params *quant, const cmsis_nn_dims *input_dims,
    const int8_t *input, const cmsis_nn_dims *filter_dims, const int8_t *filter,
    const cmsis_nn_dims *bias_dims, const int32_t *bias, const cmsis_nn_dims *output_dims,
    int8_t *output)
{
    int8_t *unpacked = ctx->buf;
    for (int32_t i = 0; i < weight_count(filter_dims, output_dims); i++) {
        unpacked[i] = (int8_t)load(filter, S4, i);
    }
    const cmsis_nn_context no_scratch = {.buf = NULL};
    return arm_depthwise_conv_wrapper_s8(&no_scratch, params, quant, input_dims, input, filter_dims,
                                         unpacked, bias_dims, bias, output_dims, output);
}

arm_cmsis_nn_status arm_depthwise_conv_s16(const cmsis_nn_context *ctx,
                                           const cmsis_nn_dw_conv_params *params,
                                           const cmsis_nn_per_channel_quant_params *quant,
                                           const cmsis_nn_dims *input_dims, const int16_t *input,
                                           const cmsis_nn_dims *filter_dims, const int8_t *filter,
                                           const cmsis_nn_dims *bias_dims, const int64_t *bias,
                                           const cmsis_nn_dims *output_dims, int16_t *output)
{
    const depthwise layer = {params, input_dims, filter_dims, output_dims, input, filter, S16, 0};
    for (int32_t pixel = 0; pixel < pixel_count(output_dims); pixel++) {
        const cmsis_nn_dims corner =
            window_corner(output_dims, pixel, params->stride, params->padding);
        for (int32_t channel = 0; channel < output_dims->c; channel++) {
            int64_t value = window_total(&layer, corner, channel) + bias_s64(bias, channel);
            value = requantize_wide(value, quant->multiplier[channel], quant->shift[channel]);
            *output++ = (int16_t)clamp(value, params->activation);
        }
    }
    return ARM_CMSIS_NN_SUCCESS;
}

/* The queries for a host. This code is the same on every core. */
int32_t arm_depthwise_conv_wrapper_s8_get_buffer_size_dsp(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return arm_depthwise_conv_wrapper_s8_get_buffer_size(
        params, input_dims, filter_dims, output_dims);
}

int32_t arm_depthwise_conv_wrapper_s8_get_buffer_size_mve(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return arm_depthwise_conv_wrapper_s8_get_buffer_size(
        params, input_dims, filter_dims, output_dims);
}

int32_t arm_depthwise_conv_wrapper_s4_get_buffer_size_dsp(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return arm_depthwise_conv_wrapper_s4_get_buffer_size(
        params, input_dims, filter_dims, output_dims);
}

int32_t arm_depthwise_conv_wrapper_s4_get_buffer_size_mve(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return arm_depthwise_conv_wrapper_s4_get_buffer_size(
        params, input_dims, filter_dims, output_dims);
}

int32_t arm_depthwise_conv_wrapper_s16_get_buffer_size(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return arm_depthwise_conv_wrapper_s8_get_buffer_size(
        params, input_dims, filter_dims, output_dims);
}

int32_t arm_depthwise_conv_wrapper_s16_get_buffer_size_dsp(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return arm_depthwise_conv_wrapper_s16_get_buffer_size(
        params, input_dims, filter_dims, output_dims);
}

int32_t arm_depthwise_conv_wrapper_s16_get_buffer_size_mve(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims)
{
    return arm_depthwise_conv_wrapper_s16_get_buffer_size(
        params, input_dims, filter_dims, output_dims);
}
