/* npucheck's version of the SynapticOS header: only what gives a pipeline its model. */
#ifndef SYNAPTIC_SYN_MODEL_H
#define SYNAPTIC_SYN_MODEL_H

#include <stdint.h>

#include <synaptic/syn_hal_npu.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef uint32_t syn_model_handle_t;
#define SYN_MODEL_INVALID ((syn_model_handle_t)0)

typedef struct {
    char name[32];
    char version[16];
    uint32_t input_size, output_size; /* in bytes */
    uint32_t flash_offset, flash_size;
    uint32_t sram_required;
    uint32_t crc32;
    syn_npu_dtype_t input_dtype, output_dtype;
    uint8_t input_shape[4], output_shape[4];
} syn_model_info_t;

int syn_model_register(const syn_model_info_t *info, syn_model_handle_t *handle);
int syn_model_unregister(syn_model_handle_t handle);
int syn_model_get_info(syn_model_handle_t handle, syn_model_info_t *info);

#ifdef __cplusplus
}
#endif

#endif
