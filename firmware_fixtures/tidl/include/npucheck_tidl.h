/* How npucheck finds and calls TIDL custom layers: define npucheck_tidl_layers().
 * This header is npucheck's own. It plays the runtime, and TIDL itself is not run. */
#ifndef NPUCHECK_TIDL_H
#define NPUCHECK_TIDL_H

#include <stddef.h>
#include <stdint.h>

/* Put NPUCHECK_TIDL_VENDOR_HEADER in `defines` to take the struct from TI's header. */
#ifdef NPUCHECK_TIDL_VENDOR_HEADER
#include "itidl_ti.h"
#else
typedef struct {
    int32_t customLayerType;
    int32_t padW;                     /* the input padding that the layer needs, in elements */
    int32_t padH;
    int32_t memOverlapType;           /* 1: the output may overwrite the input */
    int32_t doesLayerChangePadding;   /* 1: the output's padding may differ from the input's */
    int32_t doesLayerFillOutXPadding; /* 1: the layer zeroes the padding after each output row */
    int32_t rsvdPassThrough;          /* the runtime's: leave it alone */
} sTIDL_CustomParams_t;
#endif

/* Release 12.00 of TI's struct has forceInPlace after memOverlapType. Earlier ones do not. */
#define NPUCHECK_TIDL_FORCES_IN_PLACE(params)                                   \
    (offsetof(sTIDL_CustomParams_t, doesLayerChangePadding) > 4 * sizeof(int32_t) && \
     ((const int32_t *)(params))[4] == 1)

/* Each is 1 << TIDL's number for the type, so that `|` makes a set of them. */
enum npucheck_tidl_type {
    NPUCHECK_TIDL_UINT8 = 1 << 0,
    NPUCHECK_TIDL_INT8 = 1 << 1,
    NPUCHECK_TIDL_UINT16 = 1 << 2,
    NPUCHECK_TIDL_INT16 = 1 << 3,
    NPUCHECK_TIDL_FLOAT32 = 1 << 6,
};

/* A padded buffer. Pitches and padding are in elements, and element (n, c, y, x) is at
 *     n * batch_pitch + c * channel_pitch + (pad_h + y) * line_pitch + pad_w + x
 * The padding is the buffer's, which may be more than the layer asked for. */
struct npucheck_tidl_tensor {
    enum npucheck_tidl_type type;
    int32_t element_size; /* in bytes */
    int32_t batch, channels, height, width;
    int32_t batch_pitch, channel_pitch, line_pitch;
    int32_t pad_h, pad_w;
};

/* An output size: (the input's size * times + plus) / over, rounded down. */
struct npucheck_tidl_size {
    int32_t times, plus, over;
};

/* The output size of a sliding window, with `pad` cells on each side of the input. */
#define NPUCHECK_TIDL_WINDOW(size, stride, pad) {1, 2 * (pad) - (size) + (stride), (stride)}

struct npucheck_tidl_layer {
    const char *name; /* at most 63 bytes */
    sTIDL_CustomParams_t params;
    /* Returns 0 for success. `input` and `output` point at the start of the padded buffers, and
     * `params` at the runtime's copy of the struct above, with rsvdPassThrough in use. */
    int32_t (*process)(void *input, void *output, const struct npucheck_tidl_tensor *in,
                       const struct npucheck_tidl_tensor *out, sTIDL_CustomParams_t *params);

    /* The rest may be left out. */
    const char *computes; /* "relu", "box_sum", "max_pool" or "max_pool_padded" */
    uint32_t input_types; /* all five by default */
    uint32_t output_type; /* the input's by default, like each of the output's sizes */
    struct npucheck_tidl_size output_channels, output_height, output_width;
    int32_t max_batch, max_channels, max_height, max_width; /* of the input; 0 is no limit */
};

/* At most 64 layers, followed by an entry with no name. */
#ifdef __cplusplus
extern "C"
#endif
const struct npucheck_tidl_layer *npucheck_tidl_layers(void);

#endif
