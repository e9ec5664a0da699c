/* The float types and functions that npucheck uses. arm_nnfunctions.h includes this once for each
 * type, with ARM_NN_TYPED to put _f32 or _f16 into a name. */
#ifndef ARM_NNFUNCTIONS_FLT_H
#define ARM_NNFUNCTIONS_FLT_H

typedef enum { ARM_NN_LAYOUT_NHWC = 0 } arm_nn_tensor_layout;

typedef enum {
    ARM_NN_FLT_ACT_NONE = 32,
    ARM_NN_FLT_ACT_SIGMOID,
    ARM_NN_FLT_ACT_TANH,
    ARM_NN_FLT_ACT_RELU,
    ARM_NN_FLT_ACT_RELU6,
    ARM_NN_FLT_ACT_HARDSWISH,
    ARM_NN_FLT_ACT_LEAKY_RELU,
} arm_nn_activation_type_flt;

/* Packed weights are [block, depth, lane], with 16 bytes of output channels in a block. */
typedef enum {
    ARM_NN_WEIGHT_FORMAT_STANDARD = 0,
    ARM_NN_WEIGHT_FORMAT_NT_N_PACKED = 1,
} arm_nn_weight_format_flt;

#endif

#define ARM_NN_NAME(name) ARM_NN_TYPED(name, )

typedef struct {
    ARM_NN_REAL min, max;
} ARM_NN_NAME(cmsis_nn_activation);

typedef struct {
    cmsis_nn_tile stride, padding, dilation;
    ARM_NN_NAME(cmsis_nn_activation) activation;
    arm_nn_weight_format_flt weight_format;
} ARM_NN_NAME(cmsis_nn_conv_params);

typedef struct {
    int32_t ch_mult;
    cmsis_nn_tile stride, padding, dilation;
    ARM_NN_NAME(cmsis_nn_activation) activation;
} ARM_NN_NAME(cmsis_nn_dw_conv_params);

typedef struct {
    cmsis_nn_tile stride, padding, padding_offsets, dilation;
    ARM_NN_NAME(cmsis_nn_activation) activation;
} ARM_NN_NAME(cmsis_nn_transpose_conv_params);

typedef struct {
    cmsis_nn_tile stride, padding;
    ARM_NN_NAME(cmsis_nn_activation) activation;
} ARM_NN_NAME(cmsis_nn_pool_params);

typedef struct {
    ARM_NN_NAME(cmsis_nn_activation) activation;
    arm_nn_weight_format_flt weight_format;
} ARM_NN_NAME(cmsis_nn_fc_params);

/* A side's dims have its rows in c and the depth in w. With its flag, it is stored depth first. */
typedef struct {
    const bool adj_x, adj_y;
    ARM_NN_NAME(cmsis_nn_activation) activation;
    arm_nn_weight_format_flt rhs_format;
} ARM_NN_NAME(cmsis_nn_bmm_params);

typedef struct {
    int32_t num_dims, perm[4];
    arm_nn_tensor_layout layout;
} ARM_NN_NAME(cmsis_nn_transpose_params);

typedef struct {
    int32_t rank;
    ARM_NN_NAME(cmsis_nn_activation) input_activation, output_activation;
} ARM_NN_NAME(cmsis_nn_svdf_params);

typedef struct {
    const ARM_NN_REAL *input_weights, *hidden_weights, *bias;
    arm_nn_activation_type_flt activation_type;
} ARM_NN_NAME(cmsis_nn_lstm_gate);

typedef struct {
    int32_t time_major, batch_size, time_steps, input_size, hidden_size;
    ARM_NN_REAL cell_clip;
    ARM_NN_NAME(cmsis_nn_lstm_gate) forget_gate, input_gate, cell_gate, output_gate;
} ARM_NN_NAME(cmsis_nn_lstm_params);

typedef struct {
    ARM_NN_REAL *temp1, *temp2, *cell_state;
} ARM_NN_NAME(cmsis_nn_lstm_context);

/* Runs of parameters that several functions have. The sample's definitions use them too. */
#define ARM_NN_PARAMS(kind) const ARM_NN_NAME(cmsis_nn_##kind##_params) *params
#define ARM_NN_IN(name) const cmsis_nn_dims *name##_dims, const ARM_NN_REAL *name
#define ARM_NN_OUT(name) const cmsis_nn_dims *name##_dims, ARM_NN_REAL *name
#define ARM_NN_LAYER ARM_NN_IN(input), ARM_NN_IN(filter), ARM_NN_IN(bias), ARM_NN_OUT(output)
#define ARM_NN_SHAPES \
    const cmsis_nn_dims *input_dims, const cmsis_nn_dims *filter_dims, \
        const cmsis_nn_dims *output_dims
#define ARM_NN_POOL \
    const cmsis_nn_context *ctx, ARM_NN_PARAMS(pool), ARM_NN_IN(input), \
        const cmsis_nn_dims *filter_dims, ARM_NN_OUT(output)
#define ARM_NN_VECTORS \
    const ARM_NN_REAL *one, const ARM_NN_REAL *other, ARM_NN_REAL *output, ARM_NN_REAL min, \
        ARM_NN_REAL max, int32_t size
#define ARM_NN_BROADCAST \
    const cmsis_nn_context *ctx, const ARM_NN_REAL *one, const cmsis_nn_dims *one_dims, \
        const ARM_NN_REAL *other, const cmsis_nn_dims *other_dims, ARM_NN_REAL *output, \
        const cmsis_nn_dims *output_dims
#define ARM_NN_PIECE \
    const ARM_NN_REAL *input, int32_t x, int32_t y, int32_t z, int32_t w, ARM_NN_REAL *output

arm_cmsis_nn_status ARM_NN_NAME(arm_convolve_wrapper)(const cmsis_nn_context *ctx,
                                                      ARM_NN_PARAMS(conv), ARM_NN_LAYER);
int32_t ARM_NN_TYPED(arm_convolve_wrapper, _get_buffer_size)(ARM_NN_PARAMS(conv), ARM_NN_SHAPES);
arm_cmsis_nn_status ARM_NN_NAME(arm_depthwise_conv_wrapper)(const cmsis_nn_context *ctx,
                                                            ARM_NN_PARAMS(dw_conv), ARM_NN_LAYER);
int32_t ARM_NN_TYPED(arm_depthwise_conv_wrapper, _get_buffer_size)(ARM_NN_PARAMS(dw_conv),
                                                                   ARM_NN_SHAPES);
arm_cmsis_nn_status ARM_NN_NAME(arm_transpose_conv_wrapper)(
    const cmsis_nn_context *ctx, const cmsis_nn_context *reverse_ctx, ARM_NN_PARAMS(transpose_conv),
    ARM_NN_LAYER, arm_nn_tensor_layout layout);
int32_t ARM_NN_TYPED(arm_transpose_conv, _get_buffer_size)(ARM_NN_PARAMS(transpose_conv),
                                                           ARM_NN_SHAPES);
int32_t ARM_NN_TYPED(arm_transpose_conv, _get_reverse_conv_buffer_size)(
    ARM_NN_PARAMS(transpose_conv), const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims);
arm_cmsis_nn_status ARM_NN_NAME(arm_fully_connected)(const cmsis_nn_context *ctx, ARM_NN_PARAMS(fc),
                                                     ARM_NN_LAYER, arm_nn_tensor_layout layout);
int32_t ARM_NN_TYPED(arm_fully_connected, _get_buffer_size)(ARM_NN_PARAMS(fc), ARM_NN_SHAPES,
                                                            arm_nn_tensor_layout layout);
arm_cmsis_nn_status ARM_NN_NAME(arm_batch_matmul)(const cmsis_nn_context *ctx, ARM_NN_PARAMS(bmm),
                                                  ARM_NN_IN(lhs), ARM_NN_IN(rhs),
                                                  ARM_NN_OUT(output));
int32_t ARM_NN_TYPED(arm_batch_matmul, _get_buffer_size)(ARM_NN_PARAMS(bmm), ARM_NN_SHAPES);
arm_cmsis_nn_status ARM_NN_NAME(arm_max_pool)(ARM_NN_POOL);
arm_cmsis_nn_status ARM_NN_NAME(arm_avg_pool)(ARM_NN_POOL);
arm_cmsis_nn_status ARM_NN_NAME(arm_elementwise_add)(ARM_NN_VECTORS);
arm_cmsis_nn_status ARM_NN_NAME(arm_elementwise_mul)(ARM_NN_VECTORS);
arm_cmsis_nn_status ARM_NN_NAME(arm_minimum)(ARM_NN_BROADCAST);
arm_cmsis_nn_status ARM_NN_NAME(arm_maximum)(ARM_NN_BROADCAST);
arm_cmsis_nn_status ARM_NN_NAME(arm_nn_activation)(const ARM_NN_REAL *input, ARM_NN_REAL *output,
                                                   int32_t size, arm_nn_activation_type_flt type,
                                                   ARM_NN_REAL slope);
arm_cmsis_nn_status ARM_NN_NAME(arm_softmax)(const ARM_NN_REAL *input, int32_t rows,
                                             int32_t columns, ARM_NN_REAL *output);
arm_cmsis_nn_status ARM_NN_NAME(arm_batch_norm)(const ARM_NN_REAL *input, ARM_NN_REAL *output,
                                                const ARM_NN_REAL *scale, const ARM_NN_REAL *bias,
                                                const cmsis_nn_dims *dims,
                                                arm_nn_tensor_layout layout);
arm_cmsis_nn_status ARM_NN_NAME(arm_svdf)(
    const cmsis_nn_context *ctx, const cmsis_nn_context *by_filter, const cmsis_nn_context *by_unit,
    ARM_NN_PARAMS(svdf), ARM_NN_IN(input), ARM_NN_OUT(state), ARM_NN_IN(features), ARM_NN_IN(times),
    ARM_NN_IN(bias), ARM_NN_OUT(output));
arm_cmsis_nn_status ARM_NN_NAME(arm_lstm_unidirectional)(
    const ARM_NN_REAL *input, ARM_NN_REAL *output, ARM_NN_PARAMS(lstm),
    ARM_NN_NAME(cmsis_nn_lstm_context) *buffers);
arm_cmsis_nn_status ARM_NN_NAME(arm_pad)(const ARM_NN_REAL *input, ARM_NN_REAL *output,
                                         ARM_NN_REAL value, const cmsis_nn_dims *input_dims,
                                         const cmsis_nn_dims *before, const cmsis_nn_dims *after);
arm_cmsis_nn_status ARM_NN_NAME(arm_transpose)(const cmsis_nn_context *ctx,
                                               ARM_NN_PARAMS(transpose), ARM_NN_IN(input),
                                               ARM_NN_OUT(output));
void ARM_NN_TYPED(arm_concatenation, _x)(ARM_NN_PIECE, int32_t length, uint32_t offset);
void ARM_NN_TYPED(arm_concatenation, _y)(ARM_NN_PIECE, int32_t length, uint32_t offset);
void ARM_NN_TYPED(arm_concatenation, _z)(ARM_NN_PIECE, int32_t length, uint32_t offset);
void ARM_NN_TYPED(arm_concatenation, _w)(ARM_NN_PIECE, uint32_t offset);
void ARM_NN_NAME(arm_reshape)(const ARM_NN_REAL *input, ARM_NN_REAL *output, uint32_t size);

#undef ARM_NN_REAL
#undef ARM_NN_TYPED
