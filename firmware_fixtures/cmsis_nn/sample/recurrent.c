/* SVDF and the LSTM, one unit at a time. */
#include "arithmetic.h"

static const cmsis_nn_activation WORD = {INT16_MIN, INT16_MAX};

static int64_t dot(const void *data, element_type type, int32_t first, const int8_t *weights,
                   int32_t count)
{
    int64_t total = 0;
    for (int32_t i = 0; i < count; i++) {
        total += load(data, type, first + i) * weights[i];
    }
    return total;
}

typedef struct {
    const cmsis_nn_svdf_params *params;
    const cmsis_nn_per_tensor_quant_params *state_quant, *output_quant;
    int32_t batches, depth, filters, memory;
    element_type type;
} svdf;

/* Moves a filter's memory on, and returns its weighted total. */
static int32_t remember(const svdf *layer, int64_t sum, void *state, int32_t first,
                        const void *times, int32_t filter)
{
    const cmsis_nn_activation holds = layer->type == S8 ? (cmsis_nn_activation){-128, 127} : WORD;
    const cmsis_nn_per_tensor_quant_params *scale = layer->state_quant;
    const int64_t scaled = requantize(sum, scale->multiplier, scale->shift);
    const int32_t newest = clamp(clamp(scaled, layer->params->input_activation), holds);
    int32_t total = 0;
    for (int32_t age = 0; age < layer->memory; age++) {
        const bool is_last = age == layer->memory - 1;
        const int32_t value = is_last ? newest : load(state, layer->type, first + age + 1);
        store(state, layer->type, first + age, value);
        total += value * load(times, layer->type, filter * layer->memory + age);
    }
    return total;
}

static void run_svdf(const svdf *layer, const int8_t *input, void *state, const int8_t *features,
                     const void *times, const int32_t *bias, int8_t *output)
{
    const cmsis_nn_svdf_params *params = layer->params;
    const int32_t rank = params->rank;
    for (int32_t batch = 0; batch < layer->batches; batch++, input += layer->depth) {
        for (int32_t unit = 0; unit < layer->filters / rank; unit++) {
            int32_t total = bias_s32(bias, unit);
            for (int32_t filter = unit * rank; filter < (unit + 1) * rank; filter++) {
                int64_t sum = 0;
                for (int32_t i = 0; i < layer->depth; i++) {
                    sum += (input[i] - params->input_offset) * features[filter * layer->depth + i];
                }
                const int32_t first = (batch * layer->filters + filter) * layer->memory;
                total += remember(layer, sum, state, first, times, filter);
            }
            *output++ = to_s8(total, layer->output_quant->multiplier, layer->output_quant->shift,
                              params->output_offset, params->output_activation);
        }
    }
}

arm_cmsis_nn_status arm_svdf_s8(
    const cmsis_nn_context *ctx, const cmsis_nn_context *by_filter, const cmsis_nn_context *by_unit,
    const cmsis_nn_svdf_params *params, const cmsis_nn_per_tensor_quant_params *state_quant,
    const cmsis_nn_per_tensor_quant_params *output_quant, const cmsis_nn_dims *input_dims,
    const int8_t *input, const cmsis_nn_dims *state_dims, int8_t *state,
    const cmsis_nn_dims *feature_dims, const int8_t *features, const cmsis_nn_dims *time_dims,
    const int8_t *times, const cmsis_nn_dims *bias_dims, const int32_t *bias,
    const cmsis_nn_dims *output_dims, int8_t *output)
{
    const svdf layer = {params, state_quant, output_quant, input_dims->n, input_dims->h,
                        feature_dims->n, time_dims->h, S8};
    run_svdf(&layer, input, state, features, times, bias, output);
    return ARM_CMSIS_NN_SUCCESS;
}

arm_cmsis_nn_status arm_svdf_state_s16_s8(
    const cmsis_nn_context *by_filter, const cmsis_nn_context *by_unit,
    const cmsis_nn_svdf_params *params, const cmsis_nn_per_tensor_quant_params *state_quant,
    const cmsis_nn_per_tensor_quant_params *output_quant, const cmsis_nn_dims *input_dims,
    const int8_t *input, const cmsis_nn_dims *state_dims, int16_t *state,
    const cmsis_nn_dims *feature_dims, const int8_t *features, const cmsis_nn_dims *time_dims,
    const int16_t *times, const cmsis_nn_dims *bias_dims, const int32_t *bias,
    const cmsis_nn_dims *output_dims, int8_t *output)
{
    const svdf layer = {params, state_quant, output_quant, input_dims->n, input_dims->h,
                        feature_dims->n, time_dims->h, S16};
    run_svdf(&layer, input, state, features, times, bias, output);
    return ARM_CMSIS_NN_SUCCESS;
}

arm_cmsis_nn_status arm_vector_sum_s8_s64(int64_t *sums, int32_t depth, int32_t rows,
                                          const int8_t *filter, int32_t input_offset,
                                          const int64_t *bias)
{
    for (int32_t row = 0; row < rows; row++) {
        sums[row] = bias_s64(bias, row);
        for (int32_t i = 0; i < depth; i++) {
            sums[row] += *filter++ * input_offset;
        }
    }
    return ARM_CMSIS_NN_SUCCESS;
}

/* One time step of one batch. `earlier` is the place of the step before, or -1. */
typedef struct {
    const cmsis_nn_lstm_params *params;
    element_type type;
    const void *input, *output;
    int32_t place, earlier;
} lstm_step;

static int32_t gate_part(element_type type, int64_t sum, const void *kernel_sums, int32_t unit,
                         int32_t multiplier, int32_t shift)
{
    if (type == S8) {
        return clamp(requantize(sum + bias_s32(kernel_sums, unit), multiplier, shift), WORD);
    }
    return clamp(requantize_wide(sum + bias_s64(kernel_sums, unit), multiplier, shift), WORD);
}

static int16_t squash(int32_t value, int32_t left_shift, arm_nn_activation_type type)
{
    int16_t word = (int16_t)clamp(value, WORD);
    arm_nn_activation_s16(&word, &word, 1, left_shift, type);
    return word;
}

static int32_t gate_value(const lstm_step *step, const cmsis_nn_lstm_gate *gate, int32_t unit)
{
    const int32_t depth = step->params->input_size, units = step->params->hidden_size;
    const int8_t *row = (const int8_t *)gate->input_weights + unit * depth;
    int64_t sum = dot(step->input, step->type, step->place * depth, row, depth);
    int32_t total = gate_part(step->type, sum, gate->input_effective_bias, unit,
                              gate->input_multiplier, gate->input_shift);
    if (step->earlier >= 0) {
        row = (const int8_t *)gate->hidden_weights + unit * units;
        sum = dot(step->output, step->type, step->earlier * units, row, units);
        total += gate_part(step->type, sum, gate->hidden_effective_bias, unit,
                           gate->hidden_multiplier, gate->hidden_shift);
    }
    return squash(total, 0, gate->activation_type);
}

/* Moves the unit's cell on, and returns its hidden state. */
static int64_t run_unit(const lstm_step *step, int32_t unit, int16_t *cell)
{
    const cmsis_nn_lstm_params *params = step->params;
    const cmsis_nn_activation clip = {-params->cell_clip, params->cell_clip};
    const int32_t kept = gate_value(step, &params->forget_gate, unit) * *cell;
    const int32_t added =
        gate_value(step, &params->input_gate, unit) * gate_value(step, &params->cell_gate, unit);
    const int64_t total =
        requantize(kept, params->forget_to_cell_multiplier, params->forget_to_cell_shift) +
        requantize(added, params->input_to_cell_multiplier, params->input_to_cell_shift);
    *cell = (int16_t)clamp(total, params->cell_clip > 0 ? clip : WORD);
    const int32_t shown = gate_value(step, &params->output_gate, unit) *
                          squash(*cell, params->cell_scale_power + 12, ARM_TANH);
    return requantize(shown, params->output_multiplier, params->output_shift) +
           params->output_offset;
}

static void run_lstm(element_type type, const void *input, void *output,
                     const cmsis_nn_lstm_params *params, int16_t *cells)
{
    const cmsis_nn_activation range = type == S8 ? (cmsis_nn_activation){INT8_MIN, INT8_MAX} : WORD;
    const int32_t units = params->hidden_size;
    for (int32_t batch = 0; batch < params->batch_size; batch++) {
        lstm_step step = {params, type, input, output, .earlier = -1};
        memset(cells, 0, (size_t)units * sizeof *cells);
        for (int32_t time = 0; time < params->time_steps; time++, step.earlier = step.place) {
            step.place = params->time_major ? time * params->batch_size + batch
                                            : batch * params->time_steps + time;
            for (int32_t unit = 0; unit < units; unit++) {
                const int64_t hidden = run_unit(&step, unit, cells + unit);
                store(output, type, step.place * units + unit, clamp(hidden, range));
            }
        }
    }
}

arm_cmsis_nn_status arm_lstm_unidirectional_s8(const int8_t *input, int8_t *output,
                                               const cmsis_nn_lstm_params *params,
                                               cmsis_nn_lstm_context *buffers)
{
    run_lstm(S8, input, output, params, buffers->cell_state);
    return ARM_CMSIS_NN_SUCCESS;
}

arm_cmsis_nn_status arm_lstm_unidirectional_s16(const int16_t *input, int16_t *output,
                                                const cmsis_nn_lstm_params *params,
                                                cmsis_nn_lstm_context *buffers)
{
    run_lstm(S16, input, output, params, buffers->cell_state);
    return ARM_CMSIS_NN_SUCCESS;
}
