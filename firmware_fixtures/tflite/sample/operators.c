/* The operators: each turns a layer's tensors and options into a call of a kernel. */
#include <math.h>

#include "arm_nnfunctions.h"
#include "interpreter.h"

enum { NO_ACTIVATION, RELU, RELU_N1_TO_1, RELU6 };
enum { ADD_HEADROOM = 20, SOFTMAX_WHOLE_BITS = 5 };

typedef cmsis_nn_per_tensor_quant_params fixed_point;

static const char *const not_int8 = "only int8 is supported";

static void *take_scratch(layer *each, size_t bytes)
{
    void *taken = each->scratch ? each->scratch + each->scratch_taken : NULL;
    each->scratch_taken += aligned(bytes);
    return taken;
}

static bool is_int8(const layer *each, int32_t input_count)
{
    for (int32_t i = 0; i < input_count; i++) {
        if (each->inputs[i]->type != TYPE_INT8) {
            return false;
        }
    }
    return each->output->type == TYPE_INT8;
}

static const void *data_of(const tensor *optional)
{
    return optional ? optional->data : NULL;
}

/* Counted from the last axis, which is 1. */
static int32_t length_from_end(const tensor *of, int32_t axis)
{
    return axis > of->shape.length ? 1 : int_at(of->shape, of->shape.length - axis);
}

static cmsis_nn_dims dims_of(const tensor *of)
{
    return (cmsis_nn_dims){length_from_end(of, 4), length_from_end(of, 3), length_from_end(of, 2),
                           length_from_end(of, 1)};
}

static double scale_of(const tensor *of, int32_t channel)
{
    return float_at(of->scales, of->scales.length > 1 ? channel : 0);
}

static fixed_point to_fixed_point(double scale)
{
    int exponent;
    const int64_t fraction = llround(ldexp(frexp(scale, &exponent), 31));
    const bool carries = fraction > INT32_MAX;
    if (exponent + carries < -31) {
        return (fixed_point){0, 0};
    }
    return (fixed_point){(int32_t)(fraction >> carries), exponent + carries};
}

static int32_t to_int8(double value)
{
    return value < INT8_MIN ? INT8_MIN : value > INT8_MAX ? INT8_MAX : (int32_t)value;
}

static int32_t quantize(float real, const tensor *as)
{
    return to_int8((double)roundf(real / (float)scale_of(as, 0)) + as->zero_point);
}

static cmsis_nn_activation activation_of(const layer *each, int field)
{
    const tensor *output = each->output;
    switch (byte_in(each->options, field)) {
    case RELU:
        return (cmsis_nn_activation){quantize(0, output), INT8_MAX};
    case RELU_N1_TO_1:
        return (cmsis_nn_activation){quantize(-1, output), quantize(1, output)};
    case RELU6:
        return (cmsis_nn_activation){quantize(0, output), quantize(6, output)};
    default:
        return (cmsis_nn_activation){INT8_MIN, INT8_MAX};
    }
}

/* One multiplier for each output channel. */
static cmsis_nn_per_channel_quant_params channel_scales(layer *each)
{
    const int32_t channels = length_from_end(each->output, 1);
    cmsis_nn_per_channel_quant_params scales;

    scales.multiplier = take_scratch(each, (size_t)channels * sizeof(int32_t));
    scales.shift = take_scratch(each, (size_t)channels * sizeof(int32_t));
    for (int32_t channel = 0; channel < channels && each->scratch; channel++) {
        const double product = scale_of(each->inputs[0], 0) * scale_of(each->inputs[1], channel);
        const fixed_point scale = to_fixed_point(product / scale_of(each->output, 0));
        scales.multiplier[channel] = scale.multiplier;
        scales.shift[channel] = scale.shift;
    }
    return scales;
}

static int32_t padding_before(int32_t input, int32_t output, int32_t stride, int32_t reach)
{
    const int32_t total = (output - 1) * stride + reach - input;
    return total > 0 ? total / 2 : 0;
}

typedef struct {
    cmsis_nn_dims input, filter, output;
    cmsis_nn_tile stride, padding, dilation;
} window;

/* Every such operator has its strides in the same fields. */
static window window_of(const layer *each, cmsis_nn_dims filter, cmsis_nn_tile dilation)
{
    const cmsis_nn_dims input = dims_of(each->inputs[0]), output = dims_of(each->output);
    const cmsis_nn_tile stride = {int_in(each->options, 1, 0), int_in(each->options, 2, 0)};
    const cmsis_nn_tile padding = {
        padding_before(input.w, output.w, stride.w, (filter.w - 1) * dilation.w + 1),
        padding_before(input.h, output.h, stride.h, (filter.h - 1) * dilation.h + 1),
    };
    return (window){input, filter, output, stride, padding, dilation};
}

static cmsis_nn_tile dilation_of(const layer *each, int field)
{
    return (cmsis_nn_tile){int_in(each->options, field, 1), int_in(each->options, field + 1, 1)};
}

static const char *conv_2d(layer *each)
{
    if (!is_int8(each, 2)) {
        return not_int8;
    }
    const window w = window_of(each, dims_of(each->inputs[1]), dilation_of(each, 4));
    const cmsis_nn_conv_params params = {
        -each->inputs[0]->zero_point, each->output->zero_point, w.stride, w.padding, w.dilation,
        activation_of(each, 3),
    };
    const cmsis_nn_per_channel_quant_params scales = channel_scales(each);
    const int32_t bytes =
        arm_convolve_wrapper_s8_get_buffer_size(&params, &w.input, &w.filter, &w.output);
    const cmsis_nn_context column = {take_scratch(each, (size_t)bytes), bytes};
    if (each->scratch) {
        arm_convolve_wrapper_s8(&column, &params, &scales, &w.input, each->inputs[0]->data,
                                &w.filter, each->inputs[1]->data, NULL, data_of(each->inputs[2]),
                                &w.output, each->output->data);
    }
    return NULL;
}

static const char *depthwise_conv_2d(layer *each)
{
    if (!is_int8(each, 2)) {
        return not_int8;
    }
    const window w = window_of(each, dims_of(each->inputs[1]), dilation_of(each, 5));
    const cmsis_nn_dw_conv_params params = {
        -each->inputs[0]->zero_point, each->output->zero_point, w.output.c / w.input.c,
        w.stride, w.padding, w.dilation, activation_of(each, 4),
    };
    const cmsis_nn_per_channel_quant_params scales = channel_scales(each);
    if (each->scratch) {
        arm_depthwise_conv_wrapper_s8(&(cmsis_nn_context){NULL, 0}, &params, &scales, &w.input,
                                      each->inputs[0]->data, &w.filter, each->inputs[1]->data, NULL,
                                      data_of(each->inputs[2]), &w.output, each->output->data);
    }
    return NULL;
}

static const char *fully_connected(layer *each)
{
    if (!is_int8(each, 2)) {
        return not_int8;
    }
    const tensor *input = each->inputs[0], *weights = each->inputs[1];
    const int32_t depth = length_from_end(weights, 1), units = length_from_end(weights, 2);
    const cmsis_nn_fc_params params = {-input->zero_point, -weights->zero_point,
                                       each->output->zero_point, activation_of(each, 0)};
    const cmsis_nn_per_channel_quant_params scales = channel_scales(each);
    int32_t *sums = take_scratch(each, (size_t)units * sizeof *sums);
    if (each->scratch) {
        const cmsis_nn_dims rows = {.n = input->count / depth}, filter = {.n = depth, .c = units};
        arm_vector_sum_s8(sums, depth, units, weights->data, params.input_offset,
                          params.filter_offset, data_of(each->inputs[2]));
        arm_fully_connected_wrapper_s8(
            &(cmsis_nn_context){sums, 0}, &params,
            &(cmsis_nn_quant_params){scales.multiplier, scales.shift, true}, &rows, input->data,
            &filter, weights->data, NULL, NULL, &filter, each->output->data);
    }
    return NULL;
}

static const char *pool(layer *each, bool is_average)
{
    if (!is_int8(each, 1)) {
        return not_int8;
    }
    const cmsis_nn_dims filter = {.w = int_in(each->options, 3, 0), .h = int_in(each->options, 4, 0)};
    const window w = window_of(each, filter, (cmsis_nn_tile){1, 1});
    const cmsis_nn_pool_params params = {w.stride, w.padding, activation_of(each, 5)};
    const int32_t bytes = is_average ? arm_avgpool_s8_get_buffer_size(w.output.w, w.input.c) : 0;
    const cmsis_nn_context totals = {take_scratch(each, (size_t)bytes), bytes};
    if (each->scratch) {
        (is_average ? arm_avgpool_s8 : arm_max_pool_s8)(&totals, &params, &w.input,
                                                        each->inputs[0]->data, &w.filter, &w.output,
                                                        each->output->data);
    }
    return NULL;
}

static const char *average_pool_2d(layer *each)
{
    return pool(each, true);
}

static const char *max_pool_2d(layer *each)
{
    return pool(each, false);
}

/* The element of `operand` that goes into that one of the output. */
static const int8_t *broadcast(const tensor *operand, const tensor *output, int32_t index)
{
    int32_t at = 0, step = 1;
    for (int32_t axis = 1; axis <= operand->shape.length; axis++) {
        const int32_t length = length_from_end(operand, axis);
        at += index % length_from_end(output, axis) % length * step;
        index /= length_from_end(output, axis);
        step *= length;
    }
    return (const int8_t *)operand->data + at;
}

static const char *add(layer *each)
{
    if (!is_int8(each, 2)) {
        return not_int8;
    }
    const tensor *a = each->inputs[0], *b = each->inputs[1], *sum = each->output;
    const double shared = 2 * fmax(scale_of(a, 0), scale_of(b, 0));
    const fixed_point of_a = to_fixed_point(scale_of(a, 0) / shared);
    const fixed_point of_b = to_fixed_point(scale_of(b, 0) / shared);
    const fixed_point of_sum = to_fixed_point(ldexp(shared / scale_of(sum, 0), -ADD_HEADROOM));
    const cmsis_nn_activation range = activation_of(each, 0);
    for (int32_t i = 0; i < sum->count && each->scratch; i++) {
        arm_elementwise_add_s8(broadcast(a, sum, i), broadcast(b, sum, i), -a->zero_point,
                               of_a.multiplier, of_a.shift, -b->zero_point, of_b.multiplier,
                               of_b.shift, ADD_HEADROOM, (int8_t *)sum->data + i, sum->zero_point,
                               of_sum.multiplier, of_sum.shift, range.min, range.max, 1);
    }
    return NULL;
}

static const char *softmax(layer *each)
{
    if (!is_int8(each, 1)) {
        return not_int8;
    }
    const tensor *input = each->inputs[0];
    const int fraction_bits = 31 - SOFTMAX_WHOLE_BITS;
    const double step = float_in(each->options, 0) * scale_of(input, 0);
    const fixed_point scale = to_fixed_point(fmin(ldexp(step, fraction_bits), INT32_MAX));
    if (scale.shift < 0) {
        return "beta times the input's scale is too small";
    }
    const double radius = ldexp((1 << SOFTMAX_WHOLE_BITS) - 1, fraction_bits - scale.shift);
    const int32_t length = length_from_end(input, 1);
    if (each->scratch) {
        arm_softmax_s8(input->data, input->count / length, length, scale.multiplier, scale.shift,
                       -(int32_t)radius, each->output->data);
    }
    return NULL;
}

static const char *dequantize(layer *each)
{
    const tensor *input = each->inputs[0];
    if (input->type != TYPE_INT8 || input->scales.length != 1) {
        return "only int8 with one scale is supported";
    }
    for (int32_t i = 0; i < input->count && each->scratch; i++) {
        const int32_t steps = ((const int8_t *)input->data)[i] - input->zero_point;
        ((float *)each->output->data)[i] = (float)(scale_of(input, 0) * steps);
    }
    return NULL;
}

static const char *reshape(layer *each)
{
    if (!is_int8(each, 1)) {
        return not_int8;
    }
    if (each->scratch) {
        memcpy(each->output->data, each->inputs[0]->data, (size_t)each->output->bytes);
    }
    return NULL;
}

/* It rounds twice, as the kernels do. */
static int64_t rescale(int64_t total, fixed_point scale)
{
    const int left = scale.shift > 0 ? scale.shift : 0, right = left - scale.shift;
    const int64_t product = (total * ((int64_t)1 << left) * scale.multiplier + (1 << 30)) >> 31;
    const int64_t half = ((int64_t)1 << right) / 2;
    return product < 0 ? -((half - product) >> right) : (product + half) >> right;
}

static int64_t dot(const int8_t *values, int32_t zero_point, const int8_t *weights, int32_t length)
{
    int64_t total = 0;
    for (int32_t i = 0; i < length; i++) {
        total += (values[i] - zero_point) * weights[i];
    }
    return total;
}

/* Each filter remembers its last few features, oldest first, and weighs them by their age. */
static const char *svdf(layer *each)
{
    const tensor *input = each->inputs[0], *by_feature = each->inputs[1], *by_age = each->inputs[2];
    const tensor *state = each->inputs[4], *output = each->output;
    if (!is_int8(each, 2) || state->type != TYPE_INT16) {
        return "only int8 with a state of int16 is supported";
    }
    const int32_t depth = length_from_end(input, 1), memory = length_from_end(by_age, 1);
    const int32_t rank = int_in(each->options, 0, 0), units = length_from_end(output, 1);
    const fixed_point to_state =
        to_fixed_point(scale_of(input, 0) * scale_of(by_feature, 0) / scale_of(state, 0));
    const fixed_point to_output =
        to_fixed_point(scale_of(state, 0) * scale_of(by_age, 0) / scale_of(output, 0));
    const cmsis_nn_activation range = activation_of(each, 1);
    const int32_t *bias = data_of(each->inputs[3]);
    int16_t *past = state->data;
    for (int32_t i = 0; i < output->count && each->scratch; i++) {
        const int8_t *values = (const int8_t *)input->data + i / units * depth;
        int64_t total = bias ? bias[i % units] : 0;
        for (int32_t filter = i % units * rank; filter < (i % units + 1) * rank; filter++) {
            const int8_t *weights = (const int8_t *)by_feature->data + filter * depth;
            const int64_t feature = rescale(dot(values, input->zero_point, weights, depth), to_state);
            memmove(past, past + 1, (size_t)(memory - 1) * sizeof *past);
            past[memory - 1] = (int16_t)fmax(INT16_MIN, fmin(INT16_MAX, (double)feature));
            for (int32_t age = 0; age < memory; age++) {
                total += *past++ * ((const int16_t *)by_age->data)[filter * memory + age];
            }
        }
        const double value = (double)(rescale(total, to_output) + output->zero_point);
        ((int8_t *)output->data)[i] = (int8_t)fmax(range.min, fmin(range.max, value));
    }
    return NULL;
}

operator_function *find_operator(int32_t code)
{
    static operator_function *const by_code[] = {
        [0] = add,        [1] = average_pool_2d, [3] = conv_2d,      [4] = depthwise_conv_2d,
        [6] = dequantize, [9] = fully_connected, [17] = max_pool_2d, [22] = reshape,
        [25] = softmax,   [27] = svdf,
    };
    return (size_t)code < sizeof by_code / sizeof *by_code ? by_code[code] : NULL;
}
