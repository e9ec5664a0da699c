/* An NPU HAL that runs only converted models: those with 16 bytes of 'N' in front. */
#include <errno.h>
#include <string.h>
#include <synaptic/syn_hal_npu.h>

#include "acme.h"

enum { HEADER = 16 };

static acme_net net;
static _Alignas(16) char memory[1 << 18];

int syn_hal_npu_init(void)
{
    return 0;
}

void syn_hal_npu_deinit(void)
{
    net.is_open = 0;
}

int syn_hal_npu_load_model(const uint8_t *model, size_t size)
{
    if (memcmp(model, "NNNNNNNNNNNNNNNN", HEADER) != 0) {
        return -EINVAL;
    }
    return acme_open(&net, model + HEADER, size - HEADER, memory, sizeof memory) ? -ENOTSUP : 0;
}

int syn_hal_npu_set_input(uint8_t index, const void *data, size_t size)
{
    return acme_write(&net, index, data, size) ? -EINVAL : 0;
}

int syn_hal_npu_invoke(void)
{
    return acme_run(&net) ? -EIO : 0;
}

int syn_hal_npu_get_output(uint8_t index, void *data, size_t *size)
{
    return acme_read(&net, index, data, *size) ? -EINVAL : 0;
}
