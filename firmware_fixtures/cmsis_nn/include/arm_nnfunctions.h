/* The functions of CMSIS-NN v7 that npucheck calls. Tensors are [n, h, w, c], and a bias may be
 * null. A build of Arm's library uses Arm's header. */
#ifndef ARM_NNFUNCTIONS_H
#define ARM_NNFUNCTIONS_H

#include "arm_nn_types.h"

/* The release whose signatures are wanted. npucheck sets it from the profile. */
#ifndef NPUCHECK_CMSIS_NN
#define NPUCHECK_CMSIS_NN 7
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Convolution. Filters are [output c, h, w, input c / groups]. An s4 filter has two weights to a
 * byte, the low half first. */
arm_cmsis_nn_status arm_convolve_wrapper_s8(const cmsis_nn_context *ctx,
                                            const cmsis_nn_conv_params *params,
                                            const cmsis_nn_per_channel_quant_params *quant,
                                            const cmsis_nn_dims *input_dims, const int8_t *input,
                                            const cmsis_nn_dims *filter_dims, const int8_t *filter,
                                            const cmsis_nn_dims *bias_dims, const int32_t *bias,
                                            const cmsis_nn_dims *output_dims, int8_t *output);
int32_t arm_convolve_wrapper_s8_get_buffer_size(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
#if NPUCHECK_CMSIS_NN >= 6
arm_cmsis_nn_status arm_convolve_wrapper_s16(
    const cmsis_nn_context *ctx, const cmsis_nn_conv_params *params,
    const cmsis_nn_per_channel_quant_params *quant, const cmsis_nn_dims *input_dims,
    const int16_t *input, const cmsis_nn_dims *filter_dims, const int8_t *filter,
    const cmsis_nn_dims *bias_dims, const cmsis_nn_bias_data *bias,
    const cmsis_nn_dims *output_dims, int16_t *output);
#else
arm_cmsis_nn_status arm_convolve_wrapper_s16(
    const cmsis_nn_context *ctx, const cmsis_nn_conv_params *params,
    const cmsis_nn_per_channel_quant_params *quant, const cmsis_nn_dims *input_dims,
    const int16_t *input, const cmsis_nn_dims *filter_dims, const int8_t *filter,
    const cmsis_nn_dims *bias_dims, const int64_t *bias,
    const cmsis_nn_dims *output_dims, int16_t *output);
#endif
int32_t arm_convolve_wrapper_s16_get_buffer_size(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
arm_cmsis_nn_status arm_convolve_wrapper_s4(const cmsis_nn_context *ctx,
                                            const cmsis_nn_conv_params *params,
                                            const cmsis_nn_per_channel_quant_params *quant,
                                            const cmsis_nn_dims *input_dims, const int8_t *input,
                                            const cmsis_nn_dims *filter_dims, const int8_t *filter,
                                            const cmsis_nn_dims *bias_dims, const int32_t *bias,
                                            const cmsis_nn_dims *output_dims, int8_t *output);
int32_t arm_convolve_wrapper_s4_get_buffer_size(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);

/* Only for a 1x1 filter, with stride 1, no padding and one group. */
arm_cmsis_nn_status arm_convolve_1x1_s8_fast(
    const cmsis_nn_context *ctx, const cmsis_nn_conv_params *params,
    const cmsis_nn_per_channel_quant_params *quant, const cmsis_nn_dims *input_dims,
    const int8_t *input, const cmsis_nn_dims *filter_dims, const int8_t *filter,
    const cmsis_nn_dims *bias_dims, const int32_t *bias, const cmsis_nn_dims *output_dims,
    int8_t *output);
int32_t arm_convolve_1x1_s8_fast_get_buffer_size(const cmsis_nn_dims *input_dims);

/* Depthwise convolution. Filters are [1, h, w, output c]. */
arm_cmsis_nn_status arm_depthwise_conv_wrapper_s8(
    const cmsis_nn_context *ctx, const cmsis_nn_dw_conv_params *params,
    const cmsis_nn_per_channel_quant_params *quant, const cmsis_nn_dims *input_dims,
    const int8_t *input, const cmsis_nn_dims *filter_dims, const int8_t *filter,
    const cmsis_nn_dims *bias_dims, const int32_t *bias, const cmsis_nn_dims *output_dims,
    int8_t *output);
int32_t arm_depthwise_conv_wrapper_s8_get_buffer_size(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
arm_cmsis_nn_status arm_depthwise_conv_wrapper_s4(
    const cmsis_nn_context *ctx, const cmsis_nn_dw_conv_params *params,
    const cmsis_nn_per_channel_quant_params *quant, const cmsis_nn_dims *input_dims,
    const int8_t *input, const cmsis_nn_dims *filter_dims, const int8_t *filter,
    const cmsis_nn_dims *bias_dims, const int32_t *bias, const cmsis_nn_dims *output_dims,
    int8_t *output);
int32_t arm_depthwise_conv_wrapper_s4_get_buffer_size(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
arm_cmsis_nn_status arm_depthwise_conv_s16(const cmsis_nn_context *ctx,
                                           const cmsis_nn_dw_conv_params *params,
                                           const cmsis_nn_per_channel_quant_params *quant,
                                           const cmsis_nn_dims *input_dims, const int16_t *input,
                                           const cmsis_nn_dims *filter_dims, const int8_t *filter,
                                           const cmsis_nn_dims *bias_dims, const int64_t *bias,
                                           const cmsis_nn_dims *output_dims, int16_t *output);

/* Transpose convolution. It takes two scratch buffers, and each has its own query. */
arm_cmsis_nn_status arm_transpose_conv_wrapper_s8(
    const cmsis_nn_context *ctx, const cmsis_nn_context *reverse_ctx,
    const cmsis_nn_transpose_conv_params *params, const cmsis_nn_per_channel_quant_params *quant,
    const cmsis_nn_dims *input_dims, const int8_t *input, const cmsis_nn_dims *filter_dims,
    const int8_t *filter, const cmsis_nn_dims *bias_dims, const int32_t *bias,
    const cmsis_nn_dims *output_dims, int8_t *output);
int32_t arm_transpose_conv_s8_get_buffer_size(
    const cmsis_nn_transpose_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
int32_t arm_transpose_conv_s8_get_reverse_conv_buffer_size(
    const cmsis_nn_transpose_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims);

/* Fully connected. Filters are [output c, depth], and filter_dims has the depth in n. If the s8
 * query gives more than 0, the caller fills that buffer with arm_vector_sum_s8. */
arm_cmsis_nn_status arm_fully_connected_wrapper_s8(
    const cmsis_nn_context *ctx, const cmsis_nn_fc_params *params,
    const cmsis_nn_quant_params *quant, const cmsis_nn_dims *input_dims, const int8_t *input,
    const cmsis_nn_dims *filter_dims, const int8_t *filter, const cmsis_nn_dims *bias_dims,
    const int32_t *bias, const cmsis_nn_dims *output_dims, int8_t *output);
arm_cmsis_nn_status arm_fully_connected_s8(const cmsis_nn_context *ctx,
                                           const cmsis_nn_fc_params *params,
                                           const cmsis_nn_per_tensor_quant_params *quant,
                                           const cmsis_nn_dims *input_dims, const int8_t *input,
                                           const cmsis_nn_dims *filter_dims, const int8_t *filter,
                                           const cmsis_nn_dims *bias_dims, const int32_t *bias,
                                           const cmsis_nn_dims *output_dims, int8_t *output);
int32_t arm_fully_connected_s8_get_buffer_size(const cmsis_nn_dims *filter_dims);
arm_cmsis_nn_status arm_fully_connected_s16(const cmsis_nn_context *ctx,
                                            const cmsis_nn_fc_params *params,
                                            const cmsis_nn_per_tensor_quant_params *quant,
                                            const cmsis_nn_dims *input_dims, const int16_t *input,
                                            const cmsis_nn_dims *filter_dims, const int8_t *filter,
                                            const cmsis_nn_dims *bias_dims, const int64_t *bias,
                                            const cmsis_nn_dims *output_dims, int16_t *output);
int32_t arm_fully_connected_s16_get_buffer_size(const cmsis_nn_dims *filter_dims);
arm_cmsis_nn_status arm_fully_connected_s4(const cmsis_nn_context *ctx,
                                           const cmsis_nn_fc_params *params,
                                           const cmsis_nn_per_tensor_quant_params *quant,
                                           const cmsis_nn_dims *input_dims, const int8_t *input,
                                           const cmsis_nn_dims *filter_dims, const int8_t *filter,
                                           const cmsis_nn_dims *bias_dims, const int32_t *bias,
                                           const cmsis_nn_dims *output_dims, int8_t *output);
#if NPUCHECK_CMSIS_NN >= 7
arm_cmsis_nn_status arm_vector_sum_s8(int32_t *sums, int32_t depth, int32_t rows,
                                      const int8_t *filter, int32_t input_offset,
                                      int32_t filter_offset, const int32_t *bias);
#elif NPUCHECK_CMSIS_NN == 6
arm_cmsis_nn_status arm_vector_sum_s8(int32_t *sums, int32_t depth, int32_t rows,
                                      const int8_t *filter, int32_t input_offset,
                                      const int32_t *bias);
#elif NPUCHECK_CMSIS_NN == 5
arm_cmsis_nn_status arm_vector_sum_s8(int32_t *sums, int32_t depth, int32_t rows,
                                      const int8_t *filter);
#endif

/* Batch matrix product. Both operands are [n, h, rows, depth], and broadcast in n and h. */
arm_cmsis_nn_status arm_batch_matmul_s8(const cmsis_nn_context *ctx,
                                        const cmsis_nn_bmm_params *params,
                                        const cmsis_nn_per_tensor_quant_params *quant,
                                        const cmsis_nn_dims *lhs_dims, const int8_t *lhs,
                                        const cmsis_nn_dims *rhs_dims, const int8_t *rhs,
                                        const cmsis_nn_dims *output_dims, int8_t *output);
arm_cmsis_nn_status arm_batch_matmul_s16(const cmsis_nn_context *ctx,
                                         const cmsis_nn_bmm_params *params,
                                         const cmsis_nn_per_tensor_quant_params *quant,
                                         const cmsis_nn_dims *lhs_dims, const int16_t *lhs,
                                         const cmsis_nn_dims *rhs_dims, const int16_t *rhs,
                                         const cmsis_nn_dims *output_dims, int16_t *output);

/* Pooling. Padding counts towards neither the average nor the maximum. */
arm_cmsis_nn_status arm_avgpool_s8(const cmsis_nn_context *ctx, const cmsis_nn_pool_params *params,
                                   const cmsis_nn_dims *input_dims, const int8_t *input,
                                   const cmsis_nn_dims *filter_dims,
                                   const cmsis_nn_dims *output_dims, int8_t *output);
int32_t arm_avgpool_s8_get_buffer_size(int output_width, int channels);
arm_cmsis_nn_status arm_avgpool_s16(const cmsis_nn_context *ctx, const cmsis_nn_pool_params *params,
                                    const cmsis_nn_dims *input_dims, const int16_t *input,
                                    const cmsis_nn_dims *filter_dims,
                                    const cmsis_nn_dims *output_dims, int16_t *output);
int32_t arm_avgpool_s16_get_buffer_size(int output_width, int channels);
arm_cmsis_nn_status arm_max_pool_s8(const cmsis_nn_context *ctx, const cmsis_nn_pool_params *params,
                                    const cmsis_nn_dims *input_dims, const int8_t *input,
                                    const cmsis_nn_dims *filter_dims,
                                    const cmsis_nn_dims *output_dims, int8_t *output);
arm_cmsis_nn_status arm_max_pool_s16(const cmsis_nn_context *ctx,
                                     const cmsis_nn_pool_params *params,
                                     const cmsis_nn_dims *input_dims, const int16_t *input,
                                     const cmsis_nn_dims *filter_dims,
                                     const cmsis_nn_dims *output_dims, int16_t *output);

/* Softmax of each row. */
void arm_softmax_s8(const int8_t *input, int32_t rows, int32_t length, int32_t multiplier,
                    int32_t shift, int32_t diff_min, int8_t *output);
void arm_softmax_s8_s16(const int8_t *input, int32_t rows, int32_t length, int32_t multiplier,
                        int32_t shift, int32_t diff_min, int16_t *output);
arm_cmsis_nn_status arm_softmax_s16(const int16_t *input, int32_t rows, int32_t length,
                                    int32_t multiplier, int32_t shift,
                                    const cmsis_nn_softmax_lut_s16 *tables, int16_t *output);

/* Element by element. Minimum and maximum broadcast, and the s16 functions ignore the offsets. */
arm_cmsis_nn_status arm_elementwise_add_s8(const int8_t *a, const int8_t *b, int32_t a_offset,
                                           int32_t a_multiplier, int32_t a_shift, int32_t b_offset,
                                           int32_t b_multiplier, int32_t b_shift,
                                           int32_t left_shift, int8_t *output,
                                           int32_t output_offset, int32_t output_multiplier,
                                           int32_t output_shift, int32_t min, int32_t max,
                                           int32_t length);
arm_cmsis_nn_status arm_elementwise_add_s16(const int16_t *a, const int16_t *b, int32_t a_offset,
                                            int32_t a_multiplier, int32_t a_shift, int32_t b_offset,
                                            int32_t b_multiplier, int32_t b_shift,
                                            int32_t left_shift, int16_t *output,
                                            int32_t output_offset, int32_t output_multiplier,
                                            int32_t output_shift, int32_t min, int32_t max,
                                            int32_t length);
arm_cmsis_nn_status arm_elementwise_mul_s8(const int8_t *a, const int8_t *b, int32_t a_offset,
                                           int32_t b_offset, int8_t *output, int32_t output_offset,
                                           int32_t output_multiplier, int32_t output_shift,
                                           int32_t min, int32_t max, int32_t length);
arm_cmsis_nn_status arm_elementwise_mul_s16(const int16_t *a, const int16_t *b, int32_t a_offset,
                                            int32_t b_offset, int16_t *output,
                                            int32_t output_offset, int32_t output_multiplier,
                                            int32_t output_shift, int32_t min, int32_t max,
                                            int32_t length);
arm_cmsis_nn_status arm_minimum_s8(const cmsis_nn_context *ctx, const int8_t *a,
                                   const cmsis_nn_dims *a_dims, const int8_t *b,
                                   const cmsis_nn_dims *b_dims, int8_t *output,
                                   const cmsis_nn_dims *output_dims);
arm_cmsis_nn_status arm_maximum_s8(const cmsis_nn_context *ctx, const int8_t *a,
                                   const cmsis_nn_dims *a_dims, const int8_t *b,
                                   const cmsis_nn_dims *b_dims, int8_t *output,
                                   const cmsis_nn_dims *output_dims);

/* Moving data. A transpose of fewer than four axes has their sizes from n onwards. */
arm_cmsis_nn_status arm_pad_s8(const int8_t *input, int8_t *output, int8_t value,
                               const cmsis_nn_dims *input_dims, const cmsis_nn_dims *before,
                               const cmsis_nn_dims *after);
arm_cmsis_nn_status arm_transpose_s8(const int8_t *input, int8_t *output,
                                     const cmsis_nn_dims *input_dims,
                                     const cmsis_nn_dims *output_dims,
                                     const cmsis_nn_transpose_params *params);

/* Optional. A planner on a host calls the _dsp or _mve form of a query to learn what the query
 * itself gives on such a core. */
int32_t arm_convolve_wrapper_s8_get_buffer_size_dsp(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
int32_t arm_convolve_wrapper_s8_get_buffer_size_mve(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
int32_t arm_convolve_wrapper_s4_get_buffer_size_dsp(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
int32_t arm_convolve_wrapper_s4_get_buffer_size_mve(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
int32_t arm_convolve_wrapper_s16_get_buffer_size_dsp(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
int32_t arm_convolve_wrapper_s16_get_buffer_size_mve(
    const cmsis_nn_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
int32_t arm_depthwise_conv_wrapper_s8_get_buffer_size_dsp(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
int32_t arm_depthwise_conv_wrapper_s8_get_buffer_size_mve(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
int32_t arm_depthwise_conv_wrapper_s4_get_buffer_size_dsp(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
int32_t arm_depthwise_conv_wrapper_s4_get_buffer_size_mve(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
int32_t arm_depthwise_conv_wrapper_s16_get_buffer_size(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
int32_t arm_depthwise_conv_wrapper_s16_get_buffer_size_dsp(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
int32_t arm_depthwise_conv_wrapper_s16_get_buffer_size_mve(
    const cmsis_nn_dw_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
int32_t arm_transpose_conv_s8_get_buffer_size_mve(
    const cmsis_nn_transpose_conv_params *params, const cmsis_nn_dims *input_dims,
    const cmsis_nn_dims *filter_dims, const cmsis_nn_dims *output_dims);
int32_t arm_fully_connected_s8_get_buffer_size_dsp(const cmsis_nn_dims *filter_dims);
int32_t arm_fully_connected_s8_get_buffer_size_mve(const cmsis_nn_dims *filter_dims);
int32_t arm_fully_connected_s16_get_buffer_size_dsp(const cmsis_nn_dims *filter_dims);
int32_t arm_fully_connected_s16_get_buffer_size_mve(const cmsis_nn_dims *filter_dims);
int32_t arm_svdf_s8_get_buffer_size(const cmsis_nn_dims *filter_dims);
int32_t arm_svdf_s8_get_buffer_size_dsp(const cmsis_nn_dims *filter_dims);
int32_t arm_svdf_s8_get_buffer_size_mve(const cmsis_nn_dims *filter_dims);
int32_t arm_avgpool_s8_get_buffer_size_dsp(int output_width, int channels);
int32_t arm_avgpool_s8_get_buffer_size_mve(int output_width, int channels);
int32_t arm_avgpool_s16_get_buffer_size_dsp(int output_width, int channels);
int32_t arm_avgpool_s16_get_buffer_size_mve(int output_width, int channels);

/* SVDF. x is [n, h], the feature weights [filters, h] and the time weights [filters, memory]. The
 * state is [n, filters, memory], with the newest last. `ctx` holds the kernel sums. */
arm_cmsis_nn_status arm_svdf_s8(
    const cmsis_nn_context *ctx, const cmsis_nn_context *by_filter, const cmsis_nn_context *by_unit,
    const cmsis_nn_svdf_params *params, const cmsis_nn_per_tensor_quant_params *state_quant,
    const cmsis_nn_per_tensor_quant_params *output_quant, const cmsis_nn_dims *input_dims,
    const int8_t *input, const cmsis_nn_dims *state_dims, int8_t *state,
    const cmsis_nn_dims *feature_dims, const int8_t *features, const cmsis_nn_dims *time_dims,
    const int8_t *times, const cmsis_nn_dims *bias_dims, const int32_t *bias,
    const cmsis_nn_dims *output_dims, int8_t *output);
arm_cmsis_nn_status arm_svdf_state_s16_s8(
    const cmsis_nn_context *by_filter, const cmsis_nn_context *by_unit,
    const cmsis_nn_svdf_params *params, const cmsis_nn_per_tensor_quant_params *state_quant,
    const cmsis_nn_per_tensor_quant_params *output_quant, const cmsis_nn_dims *input_dims,
    const int8_t *input, const cmsis_nn_dims *state_dims, int16_t *state,
    const cmsis_nn_dims *feature_dims, const int8_t *features, const cmsis_nn_dims *time_dims,
    const int16_t *times, const cmsis_nn_dims *bias_dims, const int32_t *bias,
    const cmsis_nn_dims *output_dims, int8_t *output);

/* The LSTM, which starts each call from a state of zeros. */
arm_cmsis_nn_status arm_lstm_unidirectional_s8(const int8_t *input, int8_t *output,
                                               const cmsis_nn_lstm_params *params,
                                               cmsis_nn_lstm_context *buffers);
arm_cmsis_nn_status arm_lstm_unidirectional_s16(const int16_t *input, int16_t *output,
                                                const cmsis_nn_lstm_params *params,
                                                cmsis_nn_lstm_context *buffers);
arm_cmsis_nn_status arm_vector_sum_s8_s64(int64_t *sums, int32_t depth, int32_t rows,
                                          const int8_t *filter, int32_t input_offset,
                                          const int64_t *bias);

/* Activations. A curve's input has 12 - left_shift bits of fraction, and its output 15. */
arm_cmsis_nn_status arm_nn_activation_s16(const int16_t *input, int16_t *output, int32_t size,
                                          int32_t left_shift, arm_nn_activation_type type);
void arm_relu_q7(int8_t *data, uint16_t size);
void arm_relu_q15(int16_t *data, uint16_t size);
void arm_relu6_s8(int8_t *data, uint16_t size);

/* Each copies one input into its place in the output. Here x is the innermost axis, and w the
 * outermost. `length` is the output's along that axis. */
void arm_concatenation_s8_x(const int8_t *input, uint16_t x, uint16_t y, uint16_t z, uint16_t w,
                            int8_t *output, uint16_t length, uint32_t offset);
void arm_concatenation_s8_y(const int8_t *input, uint16_t x, uint16_t y, uint16_t z, uint16_t w,
                            int8_t *output, uint16_t length, uint32_t offset);
void arm_concatenation_s8_z(const int8_t *input, uint16_t x, uint16_t y, uint16_t z, uint16_t w,
                            int8_t *output, uint16_t length, uint32_t offset);
void arm_concatenation_s8_w(const int8_t *input, uint16_t x, uint16_t y, uint16_t z, uint16_t w,
                            int8_t *output, uint32_t offset);
void arm_reshape_s8(const int8_t *input, int8_t *output, uint32_t size);

/* The float kernels are declared once, for both types. */
#if ARM_NN_ENABLE_F32
#define ARM_NN_REAL float
#define ARM_NN_TYPED(name, rest) name##_f32##rest
#include "arm_nnfunctions_flt.h"
#endif

#if ARM_NN_ENABLE_F16
#ifdef __ARM_FP16_FORMAT_IEEE
typedef __fp16 float16_t;
#else
__extension__ typedef _Float16 float16_t;
#endif
#define ARM_NN_REAL float16_t
#define ARM_NN_TYPED(name, rest) name##_f16##rest
#include "arm_nnfunctions_flt.h"
#endif

#ifdef __cplusplus
}
#endif

#endif
