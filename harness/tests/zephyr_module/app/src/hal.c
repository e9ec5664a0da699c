/* Half of an NPU HAL. It is BUSY for one instruction, whose place the input's size chooses, or
 * never if the input starts with 0xFF. */
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { IDLE, BUSY };

static volatile uint8_t state;
static size_t turns;
static bool hides;

int syn_hal_npu_init(void)
{
    return 0;
}

void syn_hal_npu_deinit(void)
{
}

uint8_t syn_hal_npu_get_state(void)
{
    return state;
}

int syn_hal_npu_load_model(const uint8_t *model, size_t size)
{
    return model && size ? 0 : -EINVAL;
}

int syn_hal_npu_set_input(uint8_t index, const void *data, size_t size)
{
    turns = size + index;
    hides = *(const uint8_t *)data == 0xFF;
    return 0;
}

int syn_hal_npu_invoke(void)
{
    for (volatile size_t turn = 0; turn < turns; turn++) {
    }
    __asm__ volatile("strb %1, [%0]\n strb %2, [%0]" ::"r"(&state), "r"(hides ? IDLE : BUSY),
                     "r"(IDLE)
                     : "memory");
    return 0;
}
