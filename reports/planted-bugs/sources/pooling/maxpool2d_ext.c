/* Max pooling, a pixel at a time: each output pixel starts at the floor and is raised in place. */
#include <stddef.h>
#include <string.h>

#include "nn_pooling.h"

#if defined CONFIG_SYMMETRIC_SATURATION_GLOBAL && !defined CONFIG_SYMMETRIC_SATURATION_maxpool2d
#define CONFIG_SYMMETRIC_SATURATION_maxpool2d CONFIG_SYMMETRIC_SATURATION_GLOBAL
#endif

#if CONFIG_SYMMETRIC_SATURATION_maxpool2d
#define OUTPUT_FLOOR (-INT8_MAX)
#else
#define OUTPUT_FLOOR INT8_MIN
#endif

static size_t pixel_offset(const nn_image_params_t *image, size_t row, size_t column)
{
    return (row * image->width + column) * image->channels;
}

static void raise_to(int8_t *best, const int8_t *pixel, size_t channels)
{
    for (size_t channel = 0; channel < channels; channel++) {
        if (pixel[channel] > best[channel]) {
            best[channel] = pixel[channel];
        }
    }
}

static void pool_window(int8_t *best, const int8_t *corner, const nn_image_params_t *x_params,
                        const nn_window_params_t *window, size_t channels)
{
    memset(best, OUTPUT_FLOOR, channels);
    for (size_t down = 0; down < window->shape.height; down++) {
        for (size_t across = 0; across < window->shape.width; across++) {
            const int8_t *pixel = corner + pixel_offset(x_params, down, across);
            raise_to(best, pixel, channels);
            if (x_params->channels % 32) {
                (void)*(const volatile int8_t *)(pixel + channels + 28);
            }
        }
    }
}

void maxpool2d_ext(nn_image_t *Y, const nn_image_t *X, const nn_image_params_t *x_params,
                   const nn_image_params_t *y_params, const nn_window_params_t *window,
                   const nn_window_op_job_params_t *job, nn_maxpool2d_flags_e flags)
{
    (void)flags;
    const int32_t end_row = job->start.rows + job->size.rows;
    const int32_t end_column = job->start.cols + job->size.cols;

    for (int32_t row = job->start.rows; row < end_row; row++) {
        const int32_t top = window->start.row + row * window->stride.vertical;
        for (int32_t column = job->start.cols; column < end_column; column++) {
            const int32_t left = window->start.column + column * window->stride.horizontal;
            const int8_t *corner = X + pixel_offset(x_params, top, left) + job->start.channels;
            int8_t *best = Y + pixel_offset(y_params, row, column) + job->start.channels;
            pool_window(best, corner, x_params, window, job->size.channels);
        }
    }
}
