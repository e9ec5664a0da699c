/* Reading and writing TIDL's padded buffers. Every pitch and padding is taken as it is given. */
#include "layers.h"

static struct plane plane_of(void *buffer, const tensor *layout, int32_t image, int32_t channel)
{
    const int32_t start = image * layout->batch_pitch + channel * layout->channel_pitch;
    const int32_t first_active = layout->pad_h * layout->line_pitch + layout->pad_w;
    return (struct plane){.buffer = buffer, .layout = layout, .origin = start + first_active};
}

static int32_t index_of(const struct plane *plane, int32_t y, int32_t x)
{
    return plane->origin + y * plane->layout->line_pitch + x;
}

static float clamp(float value, float lowest, float highest)
{
    return value < lowest ? lowest : value > highest ? highest : value;
}

float plane_load(const struct plane *plane, int32_t y, int32_t x)
{
    const int32_t at = index_of(plane, y, x);
    switch (plane->layout->type) {
    case NPUCHECK_TIDL_UINT8:
        return ((const uint8_t *)plane->buffer)[at];
    case NPUCHECK_TIDL_INT8:
        return ((const int8_t *)plane->buffer)[at];
    case NPUCHECK_TIDL_UINT16:
        return ((const uint16_t *)plane->buffer)[at];
    case NPUCHECK_TIDL_INT16:
        return ((const int16_t *)plane->buffer)[at];
    default:
        return ((const float *)plane->buffer)[at];
    }
}

void plane_store(const struct plane *plane, int32_t y, int32_t x, float value)
{
    const int32_t at = index_of(plane, y, x);
    switch (plane->layout->type) {
    case NPUCHECK_TIDL_UINT8:
        ((uint8_t *)plane->buffer)[at] = (uint8_t)clamp(value, 0, UINT8_MAX);
        break;
    case NPUCHECK_TIDL_INT8:
        ((int8_t *)plane->buffer)[at] = (int8_t)clamp(value, INT8_MIN, INT8_MAX);
        break;
    case NPUCHECK_TIDL_UINT16:
        ((uint16_t *)plane->buffer)[at] = (uint16_t)clamp(value, 0, UINT16_MAX);
        break;
    case NPUCHECK_TIDL_INT16:
        ((int16_t *)plane->buffer)[at] = (int16_t)clamp(value, INT16_MIN, INT16_MAX);
        break;
    default:
        ((float *)plane->buffer)[at] = value;
    }
}

/* A row has no right padding of its own: the cells after it are the next row's left padding. */
static void zero_x_padding(const struct plane *target)
{
    const tensor *layout = target->layout;
    for (int32_t y = 0; y < layout->height - 1; y++) {
        for (int32_t cell = 0; cell < layout->pad_w; cell++) {
            plane_store(target, y, layout->width + cell, 0);
        }
    }
}

void compute_output(element_function *element, void *input, void *output, const tensor *in,
                    const tensor *out, const sTIDL_CustomParams_t *params)
{
    for (int32_t image = 0; image < out->batch; image++) {
        for (int32_t channel = 0; channel < out->channels; channel++) {
            const struct plane source = plane_of(input, in, image, channel);
            const struct plane target = plane_of(output, out, image, channel);
            for (int32_t y = 0; y < out->height; y++) {
                for (int32_t x = 0; x < out->width; x++) {
                    plane_store(&target, y, x, element(&source, y, x));
                }
            }
            if (params->doesLayerFillOutXPadding) {
                zero_x_padding(&target);
            }
        }
    }
}
