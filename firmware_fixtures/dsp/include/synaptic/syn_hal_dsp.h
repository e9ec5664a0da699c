/* npucheck's version of the SynapticOS header. Each function returns 0 or a negative errno. */
#ifndef SYNAPTIC_SYN_HAL_DSP_H
#define SYNAPTIC_SYN_HAL_DSP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

int syn_hal_dsp_init(void);

int syn_hal_dsp_normalize_int8(const uint8_t *x, int8_t *out, size_t n, float scale,
                               int32_t zero_point);

/* `out` may be `x`. */
int syn_hal_dsp_softmax_f32(const float *x, float *out, size_t n);

int syn_hal_dsp_argmax(const int8_t *x, size_t n, uint32_t *index);

/* `n` complex points, each a real and then an imaginary part. `out` may be `x`. */
int syn_hal_dsp_fft_f32(const float *x, float *out, size_t n);

/* A matrix of `rows` by `cols`, times a vector of `cols`. */
int syn_hal_dsp_mat_mult_q15(const int16_t *a, const int16_t *b, int16_t *out, uint16_t rows,
                             uint16_t cols);

#ifdef __cplusplus
}
#endif

#endif
