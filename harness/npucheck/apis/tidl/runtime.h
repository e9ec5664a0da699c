#include "npucheck_tidl.h"

typedef struct npucheck_tidl_tensor tensor;

/* What is asked for. The layer's own parameters decide what is given. */
struct layout {
    int32_t pad[2], output_pad[2]; /* padH, padW */
    bool has_output_pad, in_place;
    int32_t extra_pitch[2], extra_batch_pitch[2]; /* of the input, of the output */
    int beyond, fill; /* the bytes beyond the declared padding, and in the output */
    int32_t offset[2]; /* how far past an aligned address the input and the output start */
    int32_t reserved;
};

struct outcome {
    bool ran, input_changed, reserved_changed, x_padding_missed;
    int32_t status;
    tensor out;
    char *active; /* the output without its padding */
    size_t active_size;
};

static inline const struct npucheck_tidl_layer *layer_named(const char *name)
{
    const struct npucheck_tidl_layer *layer = npucheck_tidl_layers();
    while (layer->name && strcmp(layer->name, name) != 0) {
        layer++;
    }
    if (!layer->name) {
        fprintf(stderr, "there is no layer %s\n", name);
        exit(2);
    }
    return layer;
}

static inline int32_t larger(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

static inline int32_t output_size(struct npucheck_tidl_size rule, int32_t size)
{
    return rule.over ? (size * rule.times + rule.plus) / rule.over : size;
}

/* Sets the padding and the pitches, and returns the buffer's size in bytes. */
static inline size_t lay_out(tensor *t, const int32_t pad[2], int32_t extra_pitch, int32_t batch_gap)
{
    t->element_size =
        t->type == NPUCHECK_TIDL_FLOAT32 ? 4 : t->type >= NPUCHECK_TIDL_UINT16 ? 2 : 1;
    t->pad_h = pad[0];
    t->pad_w = pad[1];
    t->line_pitch = t->width + t->pad_w;
    t->channel_pitch = (t->height + 2 * t->pad_h + (t->pad_w > 0)) * t->line_pitch + extra_pitch;
    t->batch_pitch = t->channels * t->channel_pitch + batch_gap;
    return (size_t)t->batch * t->batch_pitch * t->element_size;
}

static inline char *cell(char *buffer, const tensor *t, int32_t plane, int32_t y, int32_t x)
{
    const int32_t start = plane / t->channels * t->batch_pitch + plane % t->channels * t->channel_pitch;
    const int32_t index = start + (t->pad_h + y) * t->line_pitch + t->pad_w + x;
    return buffer + index * t->element_size;
}

static inline void pack(char *buffer, const tensor *in, const char *data, int pad_h, int pad_w)
{
    const size_t row = (size_t)in->width * in->element_size;
    for (int32_t plane = 0; plane < in->batch * in->channels; plane++) {
        for (int32_t y = -pad_h; y < in->height + pad_h; y++) {
            memset(cell(buffer, in, plane, y, -pad_w), 0, row + 2 * pad_w * in->element_size);
            if (y >= 0 && y < in->height) {
                memcpy(cell(buffer, in, plane, y, 0), data + (plane * in->height + y) * row, row);
            }
        }
    }
}

static inline void unpack(struct outcome *outcome, char *buffer, bool fills_x_padding)
{
    const tensor *out = &outcome->out;
    const size_t row = (size_t)out->width * out->element_size;
    outcome->active_size = row * out->height * out->channels * out->batch;
    outcome->active = filled(0, outcome->active_size);
    for (int32_t line = 0; line < out->batch * out->channels * out->height; line++) {
        const char *start = cell(buffer, out, line / out->height, line % out->height, 0);
        memcpy(outcome->active + line * row, start, row);
        for (int32_t x = 0; fills_x_padding && x < out->pad_w; x++) {
            uint32_t bits = 0;
            memcpy(&bits, start + row + x * out->element_size, out->element_size);
            outcome->x_padding_missed |= (bits & 0x7FFFFFFF) != 0;
        }
    }
}

/* One call of a layer, with buffers as TIDL would lay them out. */
static inline struct outcome run(const char *name, tensor in, const void *data, struct layout asked)
{
    const struct npucheck_tidl_layer *layer = layer_named(name);
    sTIDL_CustomParams_t params = layer->params;
    tensor out = in;
    out.type = layer->output_type ? (enum npucheck_tidl_type)layer->output_type : in.type;
    out.channels = output_size(layer->output_channels, in.channels);
    out.height = output_size(layer->output_height, in.height);
    out.width = output_size(layer->output_width, in.width);
    if (out.channels < 1 || out.height < 1 || out.width < 1 ||
        (layer->input_types && !(layer->input_types & in.type))) {
        return (struct outcome){.ran = false};
    }

    const bool in_place = (asked.in_place && params.memOverlapType == 1) ||
                          NPUCHECK_TIDL_FORCES_IN_PLACE(&params);
    const bool repads = asked.has_output_pad && params.doesLayerChangePadding == 1 && !in_place;
    const int32_t pad[] = {larger(asked.pad[0], params.padH), larger(asked.pad[1], params.padW)};
    const size_t in_size = lay_out(&in, pad, asked.extra_pitch[0], asked.extra_batch_pitch[0]);
    const size_t out_size = lay_out(&out, repads ? asked.output_pad : pad,
                                    asked.extra_pitch[!in_place], asked.extra_batch_pitch[!in_place]);
    const int32_t align = in_place ? larger(in.element_size, out.element_size) : in.element_size;
    char *input = filled_at(asked.offset[0] & -align, asked.fill,
                            in_place && out_size > in_size ? out_size : in_size);
    char *output =
        in_place ? input : filled_at(asked.offset[1] & -out.element_size, asked.fill, out_size);
    memset(input, asked.beyond, in_size);
    pack(input, &in, data, larger(params.padH, 0), larger(params.padW, 0));
    char *input_before = copy_of(input, in_size);

    params.rsvdPassThrough = asked.reserved;
    sTIDL_CustomParams_t given = params;
    tensor sides[2] = {in, out}, sides_before[2];
    memcpy(sides_before, sides, sizeof sides);
    struct outcome outcome = {.ran = true, .out = out};
    fill_stack();
    outcome.status = layer->process(input, output, &sides[0], &sides[1], &given);

    outcome.reserved_changed = given.rsvdPassThrough != asked.reserved;
    given.rsvdPassThrough = asked.reserved;
    outcome.input_changed = memcmp(&given, &params, sizeof params) != 0 ||
                            memcmp(sides, sides_before, sizeof sides) != 0 ||
                            (params.memOverlapType != 1 && !in_place &&
                             memcmp(input, input_before, in_size));
    /* A layer may copy its x cells from the input's, so garbage there excuses it. */
    unpack(&outcome, output, params.doesLayerFillOutXPadding == 1 && !asked.beyond);
    return outcome;
}

/* `leeway` is how far each float may lie from the expected one. Without it they have to be equal. */
static inline void check_output(const struct outcome *got, const void *expected, size_t size,
                                const double *leeway)
{
    CHECK(got->status == 0, "the layer returned %d", (int)got->status);
    CHECK(got->active_size == size, "the output has %zu bytes, not %zu", got->active_size, size);
    size_t same = 0;
    for (; same < size && same < got->active_size; same++) {
        const size_t i = same / sizeof(float);
        if (got->active[same] == ((const char *)expected)[same]) {
            continue;
        }
        /* As numbers, so that the two zeros are equal. */
        if (got->out.type != NPUCHECK_TIDL_FLOAT32 ||
            !(fabs((double)((float *)got->active)[i] - ((const float *)expected)[i]) <= (leeway ? leeway[i] : 0))) {
            break;
        }
    }
    CHECK(same == size, "active output element %zu differs", same / got->out.element_size);
}
