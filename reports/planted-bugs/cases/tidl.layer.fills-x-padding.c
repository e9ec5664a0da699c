/* npucheck: a stand-alone failure of tidl.layer.fills-x-padding.
 *
 *   MUST: With doesLayerFillOutXPadding, the padding after each active output row is zero.
 *   Seen: box_sum leaves 85 in output[0, 0, 0, 1], the padding after row 0 (1 of 1 cells are not zero)
 *
 * Build it with the code under test, from the configuration's folder:
 *
 *   cc -g -fsanitize=address THIS_FILE.c -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32 -std=gnu11 YOUR_SOURCES $(npucheck cflags) -lm -ffunction-sections -Wl,--gc-sections,-z,muldefs
 *
 * The program fails while the bug is there, and exits 0 once it is mended.
 * But the failure was seen on another target. If it needs that compiler or core, this program
 * passes regardless: use `npucheck replay` on the .jsonl file beside it.
 */
#define _DEFAULT_SOURCE
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int misses;

#define CHECK(condition, ...) \
    ((condition) ? (void)0 : (void)(misses++, printf(__VA_ARGS__), putchar('\n')))

/* The hooks, if the code under test has them. */
__attribute__((weak)) void npucheck_setup(void);
__attribute__((weak)) void npucheck_reset(void);

/* Stand-ins for Zephyr, and settings for the sanitizer. */
#include <npucheck_turns.h>

__attribute__((weak)) int32_t k_msleep(int32_t milliseconds)
{
    return npucheck_thread_sleep(milliseconds) ? 0 : usleep(1000 * milliseconds);
}

__attribute__((weak)) void k_busy_wait(uint32_t microseconds)
{
    if (npucheck_this_thread) {
        npucheck_thread_sleep(microseconds / 1000);
    } else {
        usleep(microseconds);
    }
}

__attribute__((weak)) void printk(const char *format, ...)
{
    (void)format;
}

__attribute__((weak)) void npucheck_log_line(const char *level, const char *format, ...)
{
    printf("%s%s\n", level, format);
}

const char *__asan_default_options(void)
{
    return "detect_leaks=0:detect_stack_use_after_return=0:"
           "malloc_fill_byte=255:max_malloc_fill_size=1048576";
}

/* To end the program is no way to pass. */
static bool finished;

void _exit(int status)
{
    printf("the code under test ended the program, with status %d\n", status);
    fflush(stdout);
    abort();
}

static void refuse_to_exit(void)
{
    if (!finished) {
        _exit(0);
    }
}

/* What a variable holds if it is never set. */
static int garbage = 255;

__attribute__((noinline, no_sanitize("address"))) static void fill_stack(void)
{
    volatile char *stack = __builtin_frame_address(0);

    for (register int depth = 32768; depth > 16; depth--) {
        stack[-depth] = (char)garbage;
    }
}

static inline void reset(void)
{
    if (npucheck_reset) {
        npucheck_reset();
    }
    fill_stack();
}

/* Buffers have their exact size, so that the sanitizer sees any access beside them. */
static inline void *filled(int byte, size_t size)
{
    void *buffer = NULL;

    CHECK(posix_memalign(&buffer, 64, size) == 0, "%s", "out of memory");
    memset(buffer, byte, size);
    fill_stack();
    return buffer;
}

static inline void *copy_of(const void *data, size_t size)
{
    void *buffer = memcpy(filled(0, size), data, size);

    fill_stack();
    return buffer;
}

/* The bytes before a buffer that starts past an aligned address, which nothing may write. */
static struct { const unsigned char *start; size_t size; } gaps[256];
static int gap_count;

static inline void *filled_at(size_t offset, int byte, size_t size)
{
    unsigned char *start = filled(0x9D, offset + size);

    gaps[gap_count % 256].start = start;
    gaps[gap_count++ % 256].size = offset;
    return memset(start + offset, byte, size);
}

static inline void *copy_at(size_t offset, const void *data, size_t size)
{
    return memcpy(filled_at(offset, 0, size), data, size);
}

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
        if (got->active[same] != ((const char *)expected)[same] &&
            !(leeway && fabs((double)((float *)got->active)[i] - ((const float *)expected)[i]) <= leeway[i])) {
            break;
        }
    }
    CHECK(same == size, "active output element %zu differs", same / got->out.element_size);
}

static const uint8_t input[] = {0};

int main(void)
{
    alarm(25); /* a hang ends the program */
    atexit(refuse_to_exit);
    if (npucheck_setup) {
        npucheck_setup();
    }

    reset();
    const tensor in = {.type = NPUCHECK_TIDL_UINT8,
                       .batch = 1, .channels = 1, .height = 1, .width = 1};
    struct outcome runs[1];
    runs[0] = run("box_sum", in, input,
                  (struct layout){.fill = 85, .reserved = 6720});
    for (size_t i = 0; i < sizeof runs / sizeof *runs && runs[i].ran; i++) {
        CHECK(!runs[i].x_padding_missed, "run %zu: the x padding is not all zero", i);
    }

    for (int gap = 0; gap < gap_count && gap < 256; gap++) {
        for (size_t at = 0; at < gaps[gap].size; at++) {
            CHECK(gaps[gap].start[at] == 0x9D, "%s", "a byte before a buffer was written");
        }
    }

    puts(misses ? "FAILED" : "passed");
    finished = true;
    return misses != 0;
}
