/* The float kernels that only choose or move values. It follows float_layers.h. */
#include "concatenate.h"

/* The element for an output's place, in a tensor whose axes of size 1 are repeated. */
static real repeated(const real *data, const cmsis_nn_dims *dims, cmsis_nn_dims at)
{
    return data[index_of(dims, at.n % dims->n, at.h % dims->h, at.w % dims->w) + at.c % dims->c];
}

static arm_cmsis_nn_status choose(float (*of_two)(float, float), ARM_NN_BROADCAST)
{
    for (int32_t pixel = 0; pixel < pixel_count(output_dims); pixel++) {
        for (cmsis_nn_dims at = place_of(output_dims, pixel); at.c < output_dims->c; at.c++) {
            *output++ = (real)of_two(repeated(one, one_dims, at), repeated(other, other_dims, at));
        }
    }
    return ARM_CMSIS_NN_SUCCESS;
}

arm_cmsis_nn_status ARM_NN_NAME(arm_minimum)(ARM_NN_BROADCAST)
{
    return choose(fminf, ctx, one, one_dims, other, other_dims, output, output_dims);
}

arm_cmsis_nn_status ARM_NN_NAME(arm_maximum)(ARM_NN_BROADCAST)
{
    return choose(fmaxf, ctx, one, one_dims, other, other_dims, output, output_dims);
}

arm_cmsis_nn_status ARM_NN_NAME(arm_pad)(const real *input, real *output, real value,
                                         const cmsis_nn_dims *input_dims,
                                         const cmsis_nn_dims *before, const cmsis_nn_dims *after)
{
    const cmsis_nn_dims padded = {
        before->n + input_dims->n + after->n,
        before->h + input_dims->h + after->h,
        before->w + input_dims->w + after->w,
        before->c + input_dims->c + after->c,
    };
    for (int32_t pixel = 0; pixel < pixel_count(&padded); pixel++) {
        const cmsis_nn_dims at = place_of(&padded, pixel);
        const bool is_inside = within(at.n - before->n, input_dims->n) &&
                               within(at.h - before->h, input_dims->h) &&
                               within(at.w - before->w, input_dims->w);
        for (int32_t channel = 0; channel < padded.c; channel++) {
            *output++ = is_inside && within(channel - before->c, input_dims->c) ? *input++ : value;
        }
    }
    return ARM_CMSIS_NN_SUCCESS;
}

/* Output axis k is input axis perm[k]. */
arm_cmsis_nn_status ARM_NN_NAME(arm_transpose)(const cmsis_nn_context *ctx,
                                               ARM_NN_PARAMS(transpose), ARM_NN_IN(input),
                                               ARM_NN_OUT(output))
{
    const int32_t sizes[] = {input_dims->n, input_dims->h, input_dims->w, input_dims->c};
    int32_t strides[sizeof sizes / sizeof *sizes];
    int32_t count = 1;
    for (int32_t axis = params->num_dims; axis--;) {
        strides[params->perm[axis]] = count;
        count *= sizes[params->perm[axis]];
    }
    for (int32_t from = 0; from < count; from++) {
        int32_t to = 0, rest = from;
        for (int32_t axis = params->num_dims; axis--; rest /= sizes[axis]) {
            to += rest % sizes[axis] * strides[axis];
        }
        output[to] = input[from];
    }
    return ARM_CMSIS_NN_SUCCESS;
}

void ARM_NN_TYPED(arm_concatenation, _x)(ARM_NN_PIECE, int32_t length, uint32_t offset)
{
    insert(input, output, y * z * w, x, sizeof(real), length, offset);
}

void ARM_NN_TYPED(arm_concatenation, _y)(ARM_NN_PIECE, int32_t length, uint32_t offset)
{
    insert(input, output, z * w, y, x * sizeof(real), length, offset);
}

void ARM_NN_TYPED(arm_concatenation, _z)(ARM_NN_PIECE, int32_t length, uint32_t offset)
{
    insert(input, output, w, z, x * y * sizeof(real), length, offset);
}

void ARM_NN_TYPED(arm_concatenation, _w)(ARM_NN_PIECE, uint32_t offset)
{
    insert(input, output, 1, w, x * y * z * sizeof(real), 0, offset);
}

void ARM_NN_NAME(arm_reshape)(const real *input, real *output, uint32_t size)
{
    memcpy(output, input, size * sizeof *input);
}
