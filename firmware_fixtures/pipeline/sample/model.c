/* A registry with room for one model, which runs on the NPU HAL. */
#include "pipeline.h"

enum { HANDLE = 1 };

static syn_model_info_t entry;
static bool is_registered;

int syn_model_register(const syn_model_info_t *info, syn_model_handle_t *handle)
{
    if (is_registered)
        return -ENOMEM;
    entry = *info;
    is_registered = true;
    *handle = HANDLE;
    return 0;
}

const syn_model_info_t *sample_model(syn_model_handle_t handle)
{
    return is_registered && handle == HANDLE ? &entry : NULL;
}

int syn_model_unregister(syn_model_handle_t handle)
{
    if (!sample_model(handle))
        return -EINVAL;
    is_registered = false;
    return 0;
}

int sample_run_model(const syn_tensor_t *in, syn_tensor_t *out, const void *config)
{
    const syn_model_info_t *info = config;
    int status = syn_hal_npu_set_input(0, in->data, in->size);

    status = status ? status : syn_hal_npu_invoke();
    status = status ? status : syn_hal_npu_get_output(0, out->data, &out->size);
    out->dtype = info->output_dtype;
    out->ndim = 1;
    out->shape[0] = (uint32_t)out->size;
    return status;
}
