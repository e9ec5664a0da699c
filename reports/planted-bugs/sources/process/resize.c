/* Bilinear resizing in integers: positions are exact fractions, so the only rounding is the last. */
#include "stage.h"

/* A position between two input pixels, with their weights out of `span`. */
struct tap {
    size_t near, far;
    int64_t near_weight, far_weight, span;
};

static struct tap tap_at(uint32_t index, uint32_t in_length, uint32_t out_length)
{
    const uint32_t span = out_length == 1 ? 1 : out_length - 1;
    const uint64_t position = (uint64_t)index * (in_length - 1);
    const size_t near = (size_t)(position / span);
    const uint32_t past = (uint32_t)(position % span);
    return (struct tap){near, near + (past != 0), span - past, past, span};
}

static int64_t blend_row(const syn_tensor_t *in, size_t row, const struct tap *x, size_t channel)
{
    const size_t start = row * in->shape[2], channels = in->shape[3];
    return x->near_weight * (uint8_t)pixel_at(in, (start + x->near) * channels + channel) +
           x->far_weight * (uint8_t)pixel_at(in, (start + x->far) * channels + channel);
}

static int64_t nearest_quotient(int64_t sum, int64_t divisor)
{
    return sum < 0 ? (sum - divisor / 2) / divisor : (sum + divisor / 2) / divisor;
}

static int resize(const syn_tensor_t *in, syn_tensor_t *out, const void *config)
{
    const syn_resize_config_t *to = config;
    if (!has_buffers(in, out) || to == NULL || !is_byte_image(in))
        return -EINVAL;
    if (in->size == 0 || to->w == 0 || to->h == 0)
        return -EINVAL;
    const uint32_t channels = in->shape[3];
    const uint64_t size = (uint64_t)to->w * to->h * channels;
    if (out->size < size)
        return -ENOMEM;

    uint8_t *next = out->data;
    for (uint32_t row = 0; row < to->h; row++) {
        const struct tap y = tap_at(row, in->shape[1], to->h);
        for (uint32_t column = 0; column < to->w; column++) {
            const struct tap x = tap_at(column, in->shape[2], to->w);
            for (size_t channel = 0; channel < channels; channel++) {
                const int64_t sum = y.near_weight * blend_row(in, y.near, &x, channel) +
                                    y.far_weight * blend_row(in, y.far, &x, channel);
                *next++ = (uint8_t)nearest_quotient(sum, x.span * y.span);
            }
        }
    }

    shape_like(out, in);
    out->shape[1] = to->h;
    out->shape[2] = to->w;
    out->dtype = in->dtype;
    out->size = (size_t)size;
    return 0;
}

syn_preprocess_fn_t syn_preprocess_image_resize = resize;
