/* npucheck's stand-in for the XMOS lib_nn header of this name.
 *
 * X and Y are word-aligned and always point at whole images. Channel counts, and a job's first
 * channel, are multiples of 4. */
#ifndef NPUCHECK_NN_POOLING_H
#define NPUCHECK_NN_POOLING_H

#include "nn_conv2d_structs.h"
#include "nn_image.h"
#include "nn_types.h"
#include "nn_window_params.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef nn_window_op_job_params_t nn_conv2d_job_params_t;

typedef enum { MAXPOOL2D_FLAG_NONE = 0 } nn_maxpool2d_flags_e;
typedef enum { AVGPOOL2D_FLAG_NONE = 0 } nn_avgpool2d_flags_e;
typedef enum { AVGPOOL2D_GLOBAL_FLAG_NONE = 0 } nn_avgpool2d_global_flags_e;

/* The maximum of each channel over each window. Every window lies inside X. */
void maxpool2d(nn_image_t *Y, const nn_image_t *X, const nn_image_params_t *x_params,
               const nn_image_params_t *y_params, const nn_window_params_t *pooling_window);

/* The same, for one box of Y. */
void maxpool2d_ext(nn_image_t *Y, const nn_image_t *X, const nn_image_params_t *x_params,
                   const nn_image_params_t *y_params, const nn_window_params_t *window_config,
                   const nn_window_op_job_params_t *job_params, nn_maxpool2d_flags_e flags);

/* For each channel, (bias + scale * the sum of its pixels) / 2^shift, rounded and saturated. */
void avgpool2d_global(nn_image_t *Y, const nn_image_t *X, int32_t bias, int8_t scale,
                      uint16_t shift, const nn_image_params_t *x_params);

/* The same, for a run of channels. */
void avgpool2d_global_ext(nn_image_t *Y, const nn_image_t *X, int32_t bias, int8_t scale,
                          uint16_t shift, const nn_image_params_t *x_params, unsigned chan_start,
                          unsigned chan_count, nn_avgpool2d_global_flags_e flags);

#ifdef __cplusplus
}
#endif

#endif
