/* Runs npucheck's models through the SynapticOS NPU HAL, which has memory of its own. */
#include <errno.h>
#include <stdio.h>

#include <synaptic/syn_hal_npu.h>

#include "npucheck_runtime.h"

static char reason[64];

static int status_of(const char *function, int result)
{
    if (result == 0) {
        return NPUCHECK_RUNTIME_OK;
    }
    snprintf(reason, sizeof reason, "syn_hal_npu_%s returned %d", function, result);
    if (result == -ENOTSUP || result == -ENOSYS) {
        return NPUCHECK_RUNTIME_UNSUPPORTED;
    }
    return result == -ENOMEM ? NPUCHECK_RUNTIME_OUT_OF_MEMORY : NPUCHECK_RUNTIME_ERROR;
}

int npucheck_runtime_load(const void *model, size_t size, void *arena, size_t arena_size)
{
    (void)arena;
    (void)arena_size;
    /* A set-up hook may have started the HAL already. */
    syn_hal_npu_deinit();
    const int status = status_of("init", syn_hal_npu_init());
    return status ? status : status_of("load_model", syn_hal_npu_load_model(model, size));
}

int npucheck_runtime_set_input(unsigned index, const void *data, size_t size)
{
    const int result = index > UINT8_MAX ? -ENOTSUP : syn_hal_npu_set_input((uint8_t)index, data, size);
    return status_of("set_input", result);
}

int npucheck_runtime_invoke(void)
{
    return status_of("invoke", syn_hal_npu_invoke());
}

int npucheck_runtime_get_output(unsigned index, void *data, size_t size)
{
    size_t given = size;
    const int result = index > UINT8_MAX ? -ENOTSUP : syn_hal_npu_get_output((uint8_t)index, data, &given);

    if (result == 0 && given != size) {
        snprintf(reason, sizeof reason, "an output has %u bytes, and not %u", (unsigned)given,
                 (unsigned)size);
        return NPUCHECK_RUNTIME_ERROR;
    }
    return status_of("get_output", result);
}

void npucheck_runtime_unload(void)
{
    syn_hal_npu_deinit();
}

const char *npucheck_runtime_reason(void)
{
    return reason;
}
