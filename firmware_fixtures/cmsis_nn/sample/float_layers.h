/* The float kernels that compute, for the type ARM_NN_REAL. They add up in floats, and need no
 * scratch. */
#include <math.h>

typedef ARM_NN_REAL real;
typedef float sum_type;
typedef ARM_NN_NAME(cmsis_nn_activation) limits;

static real limit(float value, limits range)
{
    return value < range.min ? range.min : value > range.max ? range.max : (real)value;
}

static sum_type dot(const real *one, int32_t one_step, const real *other, int32_t other_step,
                    int32_t count)
{
    sum_type total = 0;
    for (int32_t i = 0; i < count; i++) {
        total += (sum_type)one[i * one_step] * other[i * other_step];
    }
    return total;
}

static sum_type bias_of(const real *bias, int32_t channel)
{
    return bias ? bias[channel] : 0;
}

/* How many output channels have their weights side by side. */
static int32_t lanes_of(arm_nn_weight_format_flt format)
{
    return format == ARM_NN_WEIGHT_FORMAT_NT_N_PACKED ? 16 / (int32_t)sizeof(real) : 1;
}

static const real *row_of(const real *weights, int32_t lanes, int32_t depth, int32_t channel)
{
    return weights + channel / lanes * lanes * depth + channel % lanes;
}

/* An output's tap at the place o reads the input at (o * stride + tap * step - padding) / spread,
 * if that is whole and inside. A depthwise layer has a `ch_mult`. */
typedef struct {
    cmsis_nn_tile stride, step, padding, spread;
    int32_t ch_mult, lanes;
    limits range;
} filtering;

static int32_t source(int32_t position, int32_t spread)
{
    return position % spread ? -1 : position / spread;
}

static arm_cmsis_nn_status run_filters(const filtering *how, ARM_NN_LAYER)
{
    const int32_t taps = filter_dims->h * filter_dims->w, depth = input_dims->c;
    for (int32_t pixel = 0; pixel < pixel_count(output_dims); pixel++) {
        const cmsis_nn_dims corner = window_corner(output_dims, pixel, how->stride, how->padding);
        for (int32_t channel = 0; channel < output_dims->c; channel++) {
            sum_type total = bias_of(bias, channel);
            for (int32_t tap = 0; tap < taps; tap++) {
                const int32_t down = tap / filter_dims->w, across = tap % filter_dims->w;
                const int32_t y = source(corner.h + down * how->step.h, how->spread.h);
                const int32_t x = source(corner.w + across * how->step.w, how->spread.w);
                if (!within(y, input_dims->h) || !within(x, input_dims->w)) {
                    continue;
                }
                const real *cell = input + index_of(input_dims, corner.n, y, x);
                if (how->ch_mult) {
                    const sum_type weight = filter[tap * output_dims->c + channel];
                    total += cell[channel / how->ch_mult] * weight;
                } else {
                    const real *row = row_of(filter, how->lanes, taps * depth, channel);
                    total += dot(cell, 1, row + tap * depth * how->lanes, how->lanes, depth);
                }
            }
            *output++ = limit(total, how->range);
        }
    }
    return ARM_CMSIS_NN_SUCCESS;
}

#define THE_LAYER input_dims, input, filter_dims, filter, bias_dims, bias, output_dims, output

arm_cmsis_nn_status ARM_NN_NAME(arm_convolve_wrapper)(const cmsis_nn_context *ctx,
                                                      ARM_NN_PARAMS(conv), ARM_NN_LAYER)
{
    const filtering how = {params->stride, params->dilation, params->padding, {1, 1},
                           0, lanes_of(params->weight_format), params->activation};
    return run_filters(&how, THE_LAYER);
}

arm_cmsis_nn_status ARM_NN_NAME(arm_depthwise_conv_wrapper)(const cmsis_nn_context *ctx,
                                                            ARM_NN_PARAMS(dw_conv), ARM_NN_LAYER)
{
    const filtering how = {params->stride, params->dilation, params->padding, {1, 1},
                           params->ch_mult, 1, params->activation};
    return run_filters(&how, THE_LAYER);
}

arm_cmsis_nn_status ARM_NN_NAME(arm_transpose_conv_wrapper)(
    const cmsis_nn_context *ctx, const cmsis_nn_context *reverse_ctx, ARM_NN_PARAMS(transpose_conv),
    ARM_NN_LAYER, arm_nn_tensor_layout layout)
{
    const cmsis_nn_tile cut = {-params->padding.w, -params->padding.h};
    const filtering how = {{1, 1}, {-1, -1}, cut, params->stride, 0, 1, params->activation};
    return run_filters(&how, THE_LAYER);
}

arm_cmsis_nn_status ARM_NN_NAME(arm_fully_connected)(const cmsis_nn_context *ctx, ARM_NN_PARAMS(fc),
                                                     ARM_NN_LAYER, arm_nn_tensor_layout layout)
{
    const int32_t depth = filter_dims->n, lanes = lanes_of(params->weight_format);
    for (int32_t batch = 0; batch < input_dims->n; batch++, input += depth) {
        for (int32_t unit = 0; unit < output_dims->c; unit++) {
            const sum_type total = dot(input, 1, row_of(filter, lanes, depth, unit), lanes, depth);
            *output++ = limit(total + bias_of(bias, unit), params->activation);
        }
    }
    return ARM_CMSIS_NN_SUCCESS;
}

arm_cmsis_nn_status ARM_NN_NAME(arm_batch_matmul)(const cmsis_nn_context *ctx, ARM_NN_PARAMS(bmm),
                                                  ARM_NN_IN(lhs), ARM_NN_IN(rhs),
                                                  ARM_NN_OUT(output))
{
    const int32_t depth = rhs_dims->w, rows = lhs_dims->c, columns = rhs_dims->c;
    const int32_t lanes = params->adj_y ? columns : lanes_of(params->rhs_format);
    cmsis_nn_dims stored = *rhs_dims;
    stored.c = (columns + lanes - 1) / lanes * lanes;
    for (int32_t matrix = 0; matrix < output_dims->n * output_dims->h; matrix++) {
        const int32_t outer = matrix / output_dims->h, inner = matrix % output_dims->h;
        const real *left = lhs + index_of(lhs_dims, outer % lhs_dims->n, inner % lhs_dims->h, 0);
        const real *right = rhs + index_of(&stored, outer % stored.n, inner % stored.h, 0);
        const int32_t step = params->adj_x ? rows : 1;
        for (int32_t at = 0; at < rows * columns; at++) {
            const sum_type total = dot(row_of(left, step, depth, at / columns), step,
                                       row_of(right, lanes, depth, at % columns), lanes, depth);
            *output++ = limit(total, params->activation);
        }
    }
    return ARM_CMSIS_NN_SUCCESS;
}

#define NO_SCRATCH(name, query, ...) \
    int32_t ARM_NN_TYPED(name, query)(__VA_ARGS__) \
    { \
        return 0; \
    }

NO_SCRATCH(arm_convolve_wrapper, _get_buffer_size, ARM_NN_PARAMS(conv), ARM_NN_SHAPES)
NO_SCRATCH(arm_depthwise_conv_wrapper, _get_buffer_size, ARM_NN_PARAMS(dw_conv), ARM_NN_SHAPES)
NO_SCRATCH(arm_transpose_conv, _get_buffer_size, ARM_NN_PARAMS(transpose_conv), ARM_NN_SHAPES)
NO_SCRATCH(arm_transpose_conv, _get_reverse_conv_buffer_size, ARM_NN_PARAMS(transpose_conv),
           const cmsis_nn_dims *input_dims, const cmsis_nn_dims *filter_dims)
NO_SCRATCH(arm_fully_connected, _get_buffer_size, ARM_NN_PARAMS(fc), ARM_NN_SHAPES,
           arm_nn_tensor_layout layout)
NO_SCRATCH(arm_batch_matmul, _get_buffer_size, ARM_NN_PARAMS(bmm), ARM_NN_SHAPES)

static arm_cmsis_nn_status pool(bool averages, ARM_NN_POOL)
{
    for (int32_t at = 0; at < pixel_count(output_dims) * input_dims->c; at++) {
        const cmsis_nn_dims corner =
            window_corner(output_dims, at / input_dims->c, params->stride, params->padding);
        const int64_t bottom = smaller(corner.h + filter_dims->h, input_dims->h);
        const int64_t right = smaller(corner.w + filter_dims->w, input_dims->w);
        sum_type total = 0;
        float best = -INFINITY;
        int32_t cells = 0;
        for (int32_t y = (int32_t)larger(corner.h, 0); y < bottom; y++) {
            for (int32_t x = (int32_t)larger(corner.w, 0); x < right; x++, cells++) {
                const real value = input[index_of(input_dims, corner.n, y, x) + at % input_dims->c];
                total += value;
                best = fmaxf(best, value);
            }
        }
        output[at] = limit(averages ? total / (float)cells : best, params->activation);
    }
    return ARM_CMSIS_NN_SUCCESS;
}

arm_cmsis_nn_status ARM_NN_NAME(arm_max_pool)(ARM_NN_POOL)
{
    return pool(false, ctx, params, input_dims, input, filter_dims, output_dims, output);
}

arm_cmsis_nn_status ARM_NN_NAME(arm_avg_pool)(ARM_NN_POOL)
{
    return pool(true, ctx, params, input_dims, input, filter_dims, output_dims, output);
}

arm_cmsis_nn_status ARM_NN_NAME(arm_elementwise_add)(ARM_NN_VECTORS)
{
    for (int32_t i = 0; i < size; i++) {
        output[i] = limit((float)one[i] + other[i], (limits){min, max});
    }
    return ARM_CMSIS_NN_SUCCESS;
}

arm_cmsis_nn_status ARM_NN_NAME(arm_elementwise_mul)(ARM_NN_VECTORS)
{
    for (int32_t i = 0; i < size; i++) {
        output[i] = limit((float)one[i] * other[i], (limits){min, max});
    }
    return ARM_CMSIS_NN_SUCCESS;
}

static float activate(float x, arm_nn_activation_type_flt type, float slope)
{
    switch (type) {
    case ARM_NN_FLT_ACT_SIGMOID:
        return 1 / (1 + expf(-x));
    case ARM_NN_FLT_ACT_TANH:
        return tanhf(x);
    case ARM_NN_FLT_ACT_RELU:
        return fmaxf(x, 0);
    case ARM_NN_FLT_ACT_RELU6:
        return fminf(fmaxf(x, 0), 6);
    case ARM_NN_FLT_ACT_HARDSWISH:
        return x * fminf(fmaxf(x + 3, 0), 6) / 6;
    case ARM_NN_FLT_ACT_LEAKY_RELU:
        return x < 0 ? x * slope : x;
    default:
        return x;
    }
}

arm_cmsis_nn_status ARM_NN_NAME(arm_nn_activation)(const real *input, real *output, int32_t size,
                                                   arm_nn_activation_type_flt type, real slope)
{
    for (int32_t i = 0; i < size; i++) {
        output[i] = (real)activate(input[i], type, slope);
    }
    return ARM_CMSIS_NN_SUCCESS;
}

arm_cmsis_nn_status ARM_NN_NAME(arm_softmax)(const real *input, int32_t rows, int32_t columns,
                                             real *output)
{
    for (int32_t row = 0; row < rows; row++, input += columns) {
        float greatest = input[0];
        sum_type total = 0;
        for (int32_t i = 1; i < columns; i++) {
            greatest = fmaxf(greatest, input[i]);
        }
        for (int32_t i = 0; i < columns; i++) {
            total += expf(input[i] - greatest);
        }
        for (int32_t i = 0; i < columns; i++) {
            *output++ = (real)(expf(input[i] - greatest) / total);
        }
    }
    return ARM_CMSIS_NN_SUCCESS;
}

arm_cmsis_nn_status ARM_NN_NAME(arm_batch_norm)(const real *input, real *output, const real *scale,
                                                const real *bias, const cmsis_nn_dims *dims,
                                                arm_nn_tensor_layout layout)
{
    for (int32_t i = 0; i < pixel_count(dims) * dims->c; i++) {
        output[i] = (real)((sum_type)input[i] * scale[i % dims->c] + bias[i % dims->c]);
    }
    return ARM_CMSIS_NN_SUCCESS;
}

arm_cmsis_nn_status ARM_NN_NAME(arm_svdf)(
    const cmsis_nn_context *ctx, const cmsis_nn_context *by_filter, const cmsis_nn_context *by_unit,
    ARM_NN_PARAMS(svdf), ARM_NN_IN(input), ARM_NN_OUT(state), ARM_NN_IN(features), ARM_NN_IN(times),
    ARM_NN_IN(bias), ARM_NN_OUT(output))
{
    const int32_t depth = input_dims->h, memory = times_dims->h, rank = params->rank;
    for (int32_t batch = 0; batch < input_dims->n; batch++, input += depth) {
        for (int32_t unit = 0; unit < features_dims->n / rank; unit++) {
            sum_type total = bias_of(bias, unit);
            for (int32_t filter = unit * rank; filter < (unit + 1) * rank; filter++) {
                const sum_type newest = dot(input, 1, features + filter * depth, 1, depth);
                memmove(state, state + 1, (size_t)(memory - 1) * sizeof *state);
                state[memory - 1] = limit(newest, params->input_activation);
                total += dot(state, 1, times + filter * memory, 1, memory);
                state += memory;
            }
            *output++ = limit(total, params->output_activation);
        }
    }
    return ARM_CMSIS_NN_SUCCESS;
}

static float gate_value(const ARM_NN_NAME(cmsis_nn_lstm_gate) *gate, ARM_NN_PARAMS(lstm),
                        const real *x, const real *hidden, int32_t unit)
{
    const int32_t depth = params->input_size, units = params->hidden_size;
    sum_type total = bias_of(gate->bias, unit);
    total += dot(x, 1, gate->input_weights + unit * depth, 1, depth);
    if (hidden) {
        total += dot(hidden, 1, gate->hidden_weights + unit * units, 1, units);
    }
    return activate(total, gate->activation_type, 0);
}

arm_cmsis_nn_status ARM_NN_NAME(arm_lstm_unidirectional)(
    const real *input, real *output, ARM_NN_PARAMS(lstm),
    ARM_NN_NAME(cmsis_nn_lstm_context) *buffers)
{
    const float clip = params->cell_clip > 0 ? params->cell_clip : INFINITY;
    real *cells = buffers->cell_state;
    for (int32_t batch = 0; batch < params->batch_size; batch++) {
        const real *hidden = NULL;
        for (int32_t time = 0; time < params->time_steps; time++) {
            const int32_t place = params->time_major ? time * params->batch_size + batch
                                                     : batch * params->time_steps + time;
            const real *x = input + place * params->input_size;
            real *next = output + place * params->hidden_size;
            for (int32_t unit = 0; unit < params->hidden_size; unit++) {
                float cell = gate_value(&params->input_gate, params, x, hidden, unit) *
                             gate_value(&params->cell_gate, params, x, hidden, unit);
                if (hidden) {
                    cell += gate_value(&params->forget_gate, params, x, hidden, unit) * cells[unit];
                }
                cells[unit] = (real)fminf(fmaxf(cell, -clip), clip);
                const float shown = gate_value(&params->output_gate, params, x, hidden, unit);
                next[unit] = (real)(shown * tanhf(cells[unit]));
            }
            hidden = next;
        }
    }
    return ARM_CMSIS_NN_SUCCESS;
}
