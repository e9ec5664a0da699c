/* libFuzzer's side of the benchmark: a harness such as a careful user would write by hand.
 *
 * It turns bytes into a legal call of the one function that FUZZ names, and compares the answer
 * with that of a right copy, whose symbols start with right_. A byte that is in range stands for
 * itself, so libFuzzer can copy a comparison's operand into it. The scales follow the depth, so
 * that few outputs saturate. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "arm_nnfunctions.h"

enum { MOST_ELEMENTS = 1 << 15, MOST_PRODUCTS = 1 << 19, MOST_CHANNELS = 1100 };

static const uint8_t *next, *end;
static int16_t input[MOST_ELEMENTS], outputs[2][MOST_ELEMENTS];
static int8_t weights[MOST_ELEMENTS];
static int32_t multipliers[MOST_ELEMENTS], shifts[MOST_ELEMENTS], narrow_bias[MOST_ELEMENTS];
static int64_t wide_bias[MOST_ELEMENTS], scratch[2][4 * MOST_ELEMENTS];
static const cmsis_nn_context context = {scratch[0], sizeof scratch[0]};
static const cmsis_nn_context second_context = {scratch[1], sizeof scratch[1]};
static cmsis_nn_per_channel_quant_params per_channel = {multipliers, shifts};
static cmsis_nn_per_tensor_quant_params per_tensor;

/* `out` is among the arguments. */
#define COMPARE(bytes, function, ...)                         \
    do {                                                      \
        extern __typeof__(function) right_##function;         \
        void *out = memset(outputs[0], 0x55, (size_t)(bytes)); \
        right_##function(__VA_ARGS__);                        \
        out = memset(outputs[1], 0x55, (size_t)(bytes));      \
        function(__VA_ARGS__);                                \
        if (memcmp(outputs[0], outputs[1], (size_t)(bytes))) { \
            abort();                                          \
        }                                                     \
    } while (0)

static int32_t take(int32_t low, int32_t high)
{
    const int64_t span = (int64_t)high - low + 1;
    int32_t value = 0;
    const size_t size = span <= 256 ? 1 : span <= 65536 ? 2 : 4;

    if ((size_t)(end - next) >= size) {
        memcpy(&value, next, size);
        next += size;
    }
    if (low < 0 && size < 4) {
        value = size == 1 ? (int8_t)value : (int16_t)value;
    }
    return low <= value && value <= high ? value : (int32_t)(low + (uint32_t)value % span);
}

/* Half of the time short, as a value that is mostly too large would waste the run. */
static int32_t length(int32_t most)
{
    const bool is_long = take(0, 1);
    const int32_t value = take(1, most);

    return is_long ? value : 1 + (value - 1) % 8;
}

static int64_t count_of(cmsis_nn_dims dims)
{
    return (int64_t)dims.n * dims.h * dims.w * dims.c;
}

/* What is left of the bytes is repeated, and each tensor starts at another place in it. */
static void fill(void *tensor, int64_t bytes, size_t start)
{
    const size_t left = (size_t)(end - next);

    for (size_t i = 0, at = left ? start % left : 0; i < (size_t)bytes; i++) {
        ((uint8_t *)tensor)[i] = left ? next[at] : 0;
        at = at + 1 < left ? at + 1 : 0;
    }
}

static int32_t offset(int bits, bool is_output)
{
    const int32_t zero_point = take(-128, 127);

    return bits == 16 ? 0 : is_output ? zero_point : -zero_point;
}

static cmsis_nn_activation activation(int bits)
{
    const int32_t high = (1 << (bits - 1)) - 1, low = -high - 1;
    const int32_t kind = take(0, 3), one = take(low, high), other = take(low, high);

    if (kind < 3) {
        return (cmsis_nn_activation){kind == 2 ? one : low, high};
    }
    return (cmsis_nn_activation){one < other ? one : other, one < other ? other : one};
}

/* Fills the scales, the bias and the tensors. Returns whether there is a bias. */
static bool fill_layer(int64_t input_bytes, int64_t weight_count, int32_t channels, int64_t depth)
{
    const int32_t depth_bits = 64 - __builtin_clzll((uint64_t)depth);
    const int32_t shift = take(-4, 8) - 8 - depth_bits / 2, spread = take(0, 3);
    const int32_t multiplier = take(1 << 30, INT32_MAX);
    const bool has_bias = take(0, 3);

    fill(input, input_bytes, 0);
    fill(weights, weight_count, (size_t)(end - next) / 2);
    fill(narrow_bias, 4 * channels, 7);
    for (int32_t i = 0; i < channels; i++) {
        const uint32_t luck = (uint32_t)narrow_bias[i];
        multipliers[i] = spread ? (int32_t)(1u << 30 | ((uint32_t)multiplier ^ luck) >> 2) : multiplier;
        shifts[i] = shift - (int32_t)(luck >> 20) % (spread + 1);
        wide_bias[i] = narrow_bias[i] = (int16_t)luck;
    }
    per_tensor = (cmsis_nn_per_tensor_quant_params){multiplier, shift};
    return has_bias;
}

typedef struct {
    cmsis_nn_dims input, filter, output;
    cmsis_nn_tile stride, padding, dilation;
} window;

/* SAME, VALID or explicit padding along one axis. Returns the output's length. */
static int32_t place(int32_t kind, int32_t size, int32_t taps, int32_t stride, int32_t dilation,
                     int32_t *padding)
{
    const int32_t span = (taps - 1) * dilation + 1, chosen = take(0, 15) % span;

    if (kind == 0) {
        const int32_t count = (size + stride - 1) / stride;
        const int32_t total = (count - 1) * stride + span - size;
        *padding = total > 0 ? total / 2 : 0;
        return count;
    }
    *padding = kind == 1 ? 0 : chosen;
    return size + 2 * *padding < span ? 0 : (size + 2 * *padding - span) / stride + 1;
}

static window take_window(bool dilates)
{
    window w = {.input.n = length(4) % 4 + 1, .filter.n = 1};

    w.input.h = length(96), w.input.w = length(200), w.input.c = length(MOST_CHANNELS);
    w.filter.h = length(32), w.filter.w = length(32);
    w.stride.h = take(1, 8), w.stride.w = take(1, 8);
    w.dilation.h = take(1, 8), w.dilation.w = take(1, 8);
    if (!take(0, 1) || !dilates) {
        w.dilation = (cmsis_nn_tile){1, 1};
    }
    const int32_t kind = take(0, 2);
    w.output.n = w.input.n;
    w.output.h = place(kind, w.input.h, w.filter.h, w.stride.h, w.dilation.h, &w.padding.h);
    w.output.w = place(kind, w.input.w, w.filter.w, w.stride.w, w.dilation.w, &w.padding.w);
    w.filter.c = w.output.c = w.input.c;
    return w;
}

static bool fits(const window *w, int64_t depth)
{
    const int64_t count = count_of(w->output);

    return count > 0 && count <= MOST_ELEMENTS && count * depth <= MOST_PRODUCTS &&
           count_of(w->input) <= MOST_ELEMENTS && count_of(w->filter) <= MOST_ELEMENTS;
}

static void convolve(int bits, bool is_packed)
{
    window w = take_window(true);
    w.filter.n = w.output.c = length(MOST_CHANNELS);
    cmsis_nn_conv_params params = {.stride = w.stride, .padding = w.padding, .dilation = w.dilation};
    params.input_offset = offset(bits, false), params.output_offset = offset(bits, true);
    params.activation = activation(bits);
    const bool is_narrow = take(0, 1);
    const int64_t depth = count_of(w.filter) / w.filter.n, bytes = count_of(w.output) * bits / 8;

    if (!fits(&w, depth) || (bits == 16 && depth > 500)) {
        return; /* the sums would leave 32 bits */
    }
    const bool has_bias = fill_layer(count_of(w.input) * bits / 8, count_of(w.filter), w.filter.n, depth);
    const int32_t *bias = has_bias ? narrow_bias : NULL;
    const cmsis_nn_bias_data data = {!has_bias || is_narrow ? (void *)bias : wide_bias, is_narrow};
#define LAYER(bias) &per_channel, &w.input, (void *)input, &w.filter, weights, &w.output, bias, &w.output, out
    if (bits == 16) {
        COMPARE(bytes, arm_convolve_wrapper_s16, &context, &params, LAYER(&data));
    } else if (is_packed) {
        COMPARE(bytes, arm_convolve_wrapper_s4, &context, &params, LAYER(bias));
    } else {
        COMPARE(bytes, arm_convolve_wrapper_s8, &context, &params, LAYER(bias));
    }
}

static void depthwise(int bits)
{
    window w = take_window(true);
    cmsis_nn_dw_conv_params params = {.stride = w.stride, .padding = w.padding, .dilation = w.dilation};
    params.ch_mult = length(32);
    params.input_offset = offset(bits, false), params.output_offset = offset(bits, true);
    params.activation = activation(bits);
    w.filter.c = w.output.c = w.input.c * params.ch_mult;
    const int64_t depth = w.filter.h * w.filter.w, bytes = count_of(w.output) * bits / 8;

    if (!fits(&w, depth)) {
        return;
    }
    const bool has_bias = fill_layer(count_of(w.input) * bits / 8, count_of(w.filter), w.filter.c, depth);
    if (bits == 16) {
        COMPARE(bytes, arm_depthwise_conv_s16, &context, &params, LAYER(has_bias ? wide_bias : NULL));
    } else {
        COMPARE(bytes, arm_depthwise_conv_wrapper_s8, &context, &params, LAYER(has_bias ? narrow_bias : NULL));
    }
}

static int32_t spread_out(bool is_same, int32_t size, int32_t taps, int32_t stride, int32_t *before,
                          int32_t *after)
{
    const int32_t whole = (size - 1) * stride + taps, count = is_same ? size * stride : whole;
    const int32_t cut = whole > count ? whole - count : 0;

    *before = cut / 2;
    *after = cut - *before;
    return count;
}

static void transpose_convolve(void)
{
    window w = take_window(false);
    cmsis_nn_transpose_conv_params params = {.stride = w.stride, .dilation = {1, 1}};
    const bool is_same = take(0, 1);
    w.filter.n = w.output.c = length(MOST_CHANNELS);
    w.output.h = spread_out(is_same, w.input.h, w.filter.h, w.stride.h, &params.padding.h, &params.padding_offsets.h);
    w.output.w = spread_out(is_same, w.input.w, w.filter.w, w.stride.w, &params.padding.w, &params.padding_offsets.w);
    params.input_offset = offset(8, false), params.output_offset = offset(8, true);
    params.activation = activation(8);
    const int64_t depth = count_of(w.filter) / w.filter.n;

    if (fits(&w, depth)) {
        const bool has_bias = fill_layer(count_of(w.input), count_of(w.filter), w.filter.n, depth);
        COMPARE(count_of(w.output), arm_transpose_conv_wrapper_s8, &context, &second_context, &params,
                LAYER(has_bias ? narrow_bias : NULL));
    }
}

static void dense(int bits)
{
    window w = {.input = {length(16), 1, 1, 1}};
    w.input.c = length(MOST_CHANNELS);
    w.filter = (cmsis_nn_dims){w.input.c, 1, 1, length(MOST_CHANNELS)};
    w.output = (cmsis_nn_dims){w.input.n, 1, 1, w.filter.c};
    cmsis_nn_fc_params params = {.input_offset = offset(bits, false)};
    params.output_offset = offset(bits, true), params.activation = activation(bits);
    const int64_t bytes = count_of(w.output) * bits / 8;

    if (!fits(&w, w.input.c)) {
        return;
    }
    const bool has_bias = fill_layer(count_of(w.input) * bits / 8, count_of(w.filter), w.filter.c, w.input.c);
#define DENSE(bias) &per_tensor, &w.input, (void *)input, &w.filter, weights, &w.output, bias, &w.output, out
    if (bits == 16) {
        COMPARE(bytes, arm_fully_connected_s16, &context, &params, DENSE(has_bias ? wide_bias : NULL));
    } else {
        COMPARE(bytes, arm_fully_connected_s4, &context, &params, DENSE(has_bias ? narrow_bias : NULL));
    }
}

static void batch_matmul(void)
{
    const int32_t n = take(1, 4), h = take(1, 4), shared = take(0, 8), depth = length(MOST_CHANNELS);
    window w = {.input = {shared % 3 == 1 ? 1 : n, shared / 3 == 1 ? 1 : h, length(64), depth}};
    w.filter = (cmsis_nn_dims){shared % 3 == 2 ? 1 : n, shared / 3 == 2 ? 1 : h, length(64), depth};
    w.output = (cmsis_nn_dims){n, h, w.input.w, w.filter.w};
    cmsis_nn_bmm_params params = {.fc_params = {.input_offset = offset(8, false), .activation = {-128, 127}}};
    params.fc_params.filter_offset = offset(8, false), params.fc_params.output_offset = offset(8, true);

    if (fits(&w, depth)) {
        fill_layer(count_of(w.input), count_of(w.filter), 1, depth);
        COMPARE(count_of(w.output), arm_batch_matmul_s8, &context, &params, &per_tensor, &w.input,
                (void *)input, &w.filter, weights, &w.output, out);
    }
}

static void average_pool(void)
{
    const window w = take_window(false);
    const cmsis_nn_pool_params params = {w.stride, w.padding, activation(8)};

    if (fits(&w, w.filter.h * w.filter.w)) {
        fill(input, count_of(w.input), 0);
        COMPARE(count_of(w.output), arm_avgpool_s8, &context, &params, &w.input, (void *)input, &w.filter,
                &w.output, out);
    }
}

static void max_pool(void)
{
    const window w = take_window(false);
    const cmsis_nn_pool_params params = {w.stride, w.padding, activation(16)};

    if (fits(&w, w.filter.h * w.filter.w)) {
        fill(input, 2 * count_of(w.input), 0);
        COMPARE(2 * count_of(w.output), arm_max_pool_s16, &context, &params, &w.input, input, &w.filter,
                &w.output, out);
    }
}

static void pointwise(void)
{
    window w = {.input = {length(16), 1, 1, 1}};
    w.input.c = (length(MOST_CHANNELS) + 3) / 4 * 4;
    w.filter = (cmsis_nn_dims){w.input.c, 1, 1, length(MOST_CHANNELS)};
    w.output = (cmsis_nn_dims){w.input.n, 1, 1, w.filter.c};
    cmsis_nn_conv_params params = {.stride = {1, 1}, .dilation = {1, 1}, .input_offset = offset(8, false)};
    params.output_offset = offset(8, true), params.activation = activation(8);

    if (fits(&w, w.input.c)) {
        const bool has_bias = fill_layer(count_of(w.input), count_of(w.filter), w.filter.c, w.input.c);
        COMPARE(count_of(w.output), arm_convolve_1x1_s8_fast, &context, &params,
                LAYER(has_bias ? narrow_bias : NULL));
    }
}

static void wide_softmax(void)
{
    static int16_t powers[513], reciprocals[513];
    const int32_t rows = length(16), columns = length(MOST_CHANNELS);
    const int32_t multiplier = take(1 << 30, INT32_MAX), shift = take(-8, 14);

    for (int i = 0; i <= 512 && !reciprocals[512]; i++) {
        powers[i] = (int16_t)(32767 * exp((i - 512) / 51.2));
        reciprocals[i] = (int16_t)(32767 / (1 + i / 512.0));
    }
    fill(input, 2 * rows * columns, 0);
    COMPARE(2 * rows * columns, arm_softmax_s16, input, rows, columns, multiplier, shift,
            &(cmsis_nn_softmax_lut_s16){powers, reciprocals}, out);
}

static void multiply(void)
{
    const int32_t count = length(MOST_CHANNELS), one = offset(8, false), other = offset(8, false);
    const int32_t zero_point = offset(8, true);
    const cmsis_nn_activation range = activation(8);

    fill_layer(count, count, 1, 1);
    COMPARE(count, arm_elementwise_mul_s8, (void *)input, weights, one, other, out, zero_point,
            per_tensor.multiplier, per_tensor.shift, range.min, range.max, count);
}

static void softmax(void)
{
    const int32_t rows = length(16), columns = length(511);
    const int32_t multiplier = take(1 << 30, INT32_MAX), shift = take(0, 31);

    fill(input, rows * columns, 0);
    COMPARE(rows * columns, arm_softmax_s8, (void *)input, rows, columns, multiplier, shift,
            -(31 << 26 >> shift), out);
}

static cmsis_nn_dims take_dims(void)
{
    cmsis_nn_dims dims = {.n = length(16)};

    dims.h = length(64), dims.w = length(64), dims.c = length(200);
    return dims;
}

static cmsis_nn_dims without(cmsis_nn_dims dims, int32_t axes)
{
    return (cmsis_nn_dims){axes & 1 ? 1 : dims.n, axes & 2 ? 1 : dims.h, axes & 4 ? 1 : dims.w,
                           axes & 8 ? 1 : dims.c};
}

static void maximum(void)
{
    const cmsis_nn_dims dims = take_dims();
    const int32_t second = take(0, 15), first = take(0, 15) & ~second;
    const cmsis_nn_dims one = without(dims, first), other = without(dims, second);

    if (count_of(dims) <= MOST_ELEMENTS) {
        fill(input, count_of(one), 0);
        fill(weights, count_of(other), (size_t)(end - next) / 2);
        COMPARE(count_of(dims), arm_maximum_s8, &context, (void *)input, &one, weights, &other, out, &dims);
    }
}

static void pad(void)
{
    const cmsis_nn_dims dims = take_dims();
    int32_t widths[8];
    for (int i = 0; i < 8; i++) {
        widths[i] = take(0, 15), widths[i] *= widths[i] < 8;
    }
    const cmsis_nn_dims before = {widths[0], widths[1], widths[2], widths[3]};
    const cmsis_nn_dims after = {widths[4], widths[5], widths[6], widths[7]};
    const int64_t count = count_of((cmsis_nn_dims){dims.n + before.n + after.n, dims.h + before.h + after.h,
                                                   dims.w + before.w + after.w, dims.c + before.c + after.c});
    const int8_t value = (int8_t)take(-128, 127);

    if (count <= MOST_ELEMENTS) {
        fill(input, count_of(dims), 0);
        COMPARE(count, arm_pad_s8, (void *)input, out, value, &dims, &before, &after);
    }
}

static void transpose(void)
{
    const cmsis_nn_dims given = take_dims();
    const int32_t rank = take(1, 4);
    int32_t from[] = {given.n, given.h, given.w, given.c}, to[4];
    uint32_t order[] = {0, 1, 2, 3};

    for (int32_t i = 0; i < 4; i++) {
        const int32_t other = i + take(0, 3) % (i < rank ? rank - i : 1);
        const uint32_t swapped = order[other];
        order[other] = order[i], order[i] = swapped;
        from[i] = i < rank ? from[i] : 1;
    }
    for (int i = 0; i < 4; i++) {
        to[i] = from[order[i]];
    }
    const cmsis_nn_dims dims = {from[0], from[1], from[2], from[3]}, moved = {to[0], to[1], to[2], to[3]};
    const cmsis_nn_transpose_params params = {rank, order};
    if (count_of(dims) <= MOST_ELEMENTS) {
        fill(input, count_of(dims), 0);
        COMPARE(count_of(dims), arm_transpose_s8, (void *)input, out, &dims, &moved, &params);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    next = data, end = data + size;
    FUZZ;
    return 0;
}
