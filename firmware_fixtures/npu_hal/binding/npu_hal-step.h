/* One call of the NPU HAL, as the host asks for it and as it turned out. */
#ifndef NPUCHECK_NPU_HAL_STEP_H
#define NPUCHECK_NPU_HAL_STEP_H

#include <synaptic/syn_hal_npu.h>

#include "npucheck_binding.h"

#define HAS(function) NPUCHECK_HAS_syn_hal_npu_##function
#define HAS_LIFECYCLE (HAS(init) && HAS(deinit))
#define HAS_INFERENCE (HAS(load_model) && HAS(set_input) && HAS(invoke))
#define CAN_MEET_BUSY (HAS_INFERENCE && HAS(get_state))

enum operation {
    INIT,
    DEINIT,
    GET_CAPS,
    GET_STATE,
    LOAD_MODEL,
    SET_INPUT,
    INVOKE,
    INVOKE_ASYNC,
    GET_OUTPUT,
    SUSPEND,
    RESUME,
    START,
    DESCRIBE_MODEL,
    INTERRUPTED_INVOKE,
};

enum flag {
    NULL_POINTER = 1,
    NULL_SIZE = 2,
    FAULT = 4,
    KEEP = 8,
    AWAIT = 16,
    THROUGHOUT = AWAIT, /* on the input of an interrupted invoke */
    PADDED = 32,
    FROM_READABLE = 64,
    FROM_FILE = 128,
};

struct step {
    uint8_t operation, flags, index, fill;
    uint8_t mark; /* differs from step to step, to overwrite with */
    size_t size;
    const uint8_t *data;
    struct npucheck_buffer *buffer;
    uint8_t *own; /* `data`, where that is ours to write */

    int status;
    uint32_t state, notes, values[4];
    size_t value_count;
};

static inline uint32_t current_state(void)
{
#if HAS(get_state)
    return (uint32_t)syn_hal_npu_get_state();
#else
    return UINT32_MAX;
#endif
}

/* Takes the step's words, and moves `buffers` past its own. A `nested` one runs inside another. */
struct step npucheck_hal_take_step(uint8_t operation, struct npucheck_buffer **buffers,
                                   bool nested);
/* Returns false if the HAL lacks the step's function. */
bool npucheck_hal_run(struct step *step);
void npucheck_hal_give_answer(const struct step *step);

void npucheck_hal_interrupted_invoke(struct npucheck_buffer *buffers);

#endif
