/* Pooling over the part of each window that is inside the image. Averages total in scratch. */
#include "arithmetic.h"

typedef struct {
    const cmsis_nn_pool_params *params;
    const cmsis_nn_dims *input_dims, *filter_dims, *output_dims;
    element_type type;
} pooling;

/* `bottom` and `right` are just outside. */
typedef struct {
    int32_t batch, top, bottom, left, right;
} window;

static window window_of(const pooling *layer, int32_t pixel)
{
    const cmsis_nn_dims corner =
        window_corner(layer->output_dims, pixel, layer->params->stride, layer->params->padding);
    return (window){
        .batch = corner.n,
        .top = (int32_t)larger(corner.h, 0),
        .bottom = (int32_t)smaller(corner.h + layer->filter_dims->h, layer->input_dims->h),
        .left = (int32_t)larger(corner.w, 0),
        .right = (int32_t)smaller(corner.w + layer->filter_dims->w, layer->input_dims->w),
    };
}

static int32_t divide_ties_away(int32_t total, int32_t count)
{
    return (total < 0 ? total - count / 2 : total + count / 2) / count;
}

static void average(const pooling *layer, int32_t *totals, const void *input, void *output)
{
    const int32_t channels = layer->input_dims->c;
    for (int32_t pixel = 0; pixel < pixel_count(layer->output_dims); pixel++) {
        const window area = window_of(layer, pixel);
        memset(totals, 0, (size_t)channels * sizeof *totals);
        for (int32_t y = area.top; y < area.bottom; y++) {
            for (int32_t x = area.left; x < area.right; x++) {
                const int32_t first = index_of(layer->input_dims, area.batch, y, x);
                for (int32_t channel = 0; channel < channels; channel++) {
                    totals[channel] += load(input, layer->type, first + channel);
                }
            }
        }
        const int32_t count = (area.bottom - area.top) * (area.right - area.left);
        for (int32_t channel = 0; channel < channels; channel++) {
            const int32_t mean = divide_ties_away(totals[channel], count);
            store(output, layer->type, pixel * channels + channel,
                  clamp(mean, layer->params->activation));
        }
    }
}

static void maximum(const pooling *layer, const void *input, void *output)
{
    const int32_t channels = layer->input_dims->c;
    for (int32_t pixel = 0; pixel < pixel_count(layer->output_dims); pixel++) {
        const window area = window_of(layer, pixel);
        for (int32_t channel = 0; channel < channels; channel++) {
            int64_t best = INT16_MIN;
            for (int32_t y = area.top; y < area.bottom; y++) {
                for (int32_t x = area.left; x < area.right; x++) {
                    const int32_t at = index_of(layer->input_dims, area.batch, y, x) + channel;
                    best = larger(best, load(input, layer->type, at));
                }
            }
            store(output, layer->type, pixel * channels + channel,
                  clamp(best, layer->params->activation));
        }
    }
}

int32_t arm_avgpool_s8_get_buffer_size(int output_width, int channels)
{
    return channels * (int32_t)sizeof(int32_t);
}

arm_cmsis_nn_status arm_avgpool_s8(const cmsis_nn_context *ctx, const cmsis_nn_pool_params *params,
                                   const cmsis_nn_dims *input_dims, const int8_t *input,
                                   const cmsis_nn_dims *filter_dims,
                                   const cmsis_nn_dims *output_dims, int8_t *output)
{
    const pooling layer = {params, input_dims, filter_dims, output_dims, S8};
    average(&layer, ctx->buf, input, output);
    return ARM_CMSIS_NN_SUCCESS;
}

arm_cmsis_nn_status arm_max_pool_s8(const cmsis_nn_context *ctx, const cmsis_nn_pool_params *params,
                                    const cmsis_nn_dims *input_dims, const int8_t *input,
                                    const cmsis_nn_dims *filter_dims,
                                    const cmsis_nn_dims *output_dims, int8_t *output)
{
    const pooling layer = {params, input_dims, filter_dims, output_dims, S8};
    maximum(&layer, input, output);
    return ARM_CMSIS_NN_SUCCESS;
}

int32_t arm_avgpool_s16_get_buffer_size(int output_width, int channels)
{
    return channels * (int32_t)sizeof(int32_t);
}

arm_cmsis_nn_status arm_avgpool_s16(const cmsis_nn_context *ctx, const cmsis_nn_pool_params *params,
                                    const cmsis_nn_dims *input_dims, const int16_t *input,
                                    const cmsis_nn_dims *filter_dims,
                                    const cmsis_nn_dims *output_dims, int16_t *output)
{
    const pooling layer = {params, input_dims, filter_dims, output_dims, S16};
    average(&layer, ctx->buf, input, output);
    return ARM_CMSIS_NN_SUCCESS;
}

arm_cmsis_nn_status arm_max_pool_s16(const cmsis_nn_context *ctx,
                                     const cmsis_nn_pool_params *params,
                                     const cmsis_nn_dims *input_dims, const int16_t *input,
                                     const cmsis_nn_dims *filter_dims,
                                     const cmsis_nn_dims *output_dims, int16_t *output)
{
    const pooling layer = {params, input_dims, filter_dims, output_dims, S16};
    maximum(&layer, input, output);
    return ARM_CMSIS_NN_SUCCESS;
}

/* The queries for a host. This code is the same on every core. */
int32_t arm_avgpool_s8_get_buffer_size_dsp(int output_width, int channels)
{
    return arm_avgpool_s8_get_buffer_size(output_width, channels);
}

int32_t arm_avgpool_s8_get_buffer_size_mve(int output_width, int channels)
{
    return arm_avgpool_s8_get_buffer_size(output_width, channels);
}

int32_t arm_avgpool_s16_get_buffer_size_dsp(int output_width, int channels)
{
    return arm_avgpool_s16_get_buffer_size(output_width, channels);
}

int32_t arm_avgpool_s16_get_buffer_size_mve(int output_width, int channels)
{
    return arm_avgpool_s16_get_buffer_size(output_width, channels);
}
