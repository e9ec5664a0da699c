/* Loads a model and invokes it. The other end is apis/tflite/_client.py.
 *
 * Words in:  whether the model is the one in flash, its offset and size, whether to guard its
 *            tensors, and the numbers of invokes, inputs and outputs.
 * Words out: the last step and its status, the invokes completed, the arena in use, and the
 *            guard bytes that changed.
 * Buffers:   as in `enum buffer`. INPUTS starts with the size of each input and each output. */
#include <string.h>

#include "npucheck_runtime.h"

#include "npucheck_binding.h"

enum operation { RUN, DESCRIBE_FLASH };
enum buffer { MODEL, ARENA, INPUTS, OUTPUTS, REASON, BUFFER_COUNT };
enum step { LOAD, SET_INPUT, INVOKE, GET_OUTPUT };
enum { TENSOR_ALIGNMENT = 8 };

#define CAN_GUARD \
    (NPUCHECK_HAS_npucheck_runtime_guard_tensors && NPUCHECK_HAS_npucheck_runtime_guards_changed)
#define HAS_ALL_FOUR                                                                  \
    (NPUCHECK_HAS_npucheck_runtime_load && NPUCHECK_HAS_npucheck_runtime_set_input && \
     NPUCHECK_HAS_npucheck_runtime_invoke && NPUCHECK_HAS_npucheck_runtime_get_output)

#ifdef NPUCHECK_FLASH_BYTES
extern const unsigned char npucheck_flash_model[];
#else
#define NPUCHECK_FLASH_BYTES 0
#define NPUCHECK_FLASH_CRC 0
#define npucheck_flash_model NULL
#endif

#if HAS_ALL_FOUR
struct progress {
    enum step step;
    const uint8_t *sizes;
    uint32_t input_count, output_count;
    const uint8_t *input;
    uint8_t *output;
};

static size_t padded(size_t size)
{
    return (size + TENSOR_ALIGNMENT - 1) / TENSOR_ALIGNMENT * TENSOR_ALIGNMENT;
}

static size_t size_of_tensor(const struct progress *at, uint32_t number)
{
    uint32_t size;

    memcpy(&size, at->sizes + number * sizeof size, sizeof size);
    return size;
}

static int invoke_once(struct progress *at)
{
    int status = NPUCHECK_RUNTIME_OK;

    for (uint32_t i = 0; i < at->input_count && !status; i++) {
        const size_t size = size_of_tensor(at, i);
        const uint8_t *const data = at->input;
        at->step = SET_INPUT;
        at->input += padded(size);
        status = NPUCHECK_ENTER(npucheck_runtime_set_input)(i, data, size);
        npucheck_leave();
    }
    if (!status) {
        at->step = INVOKE;
        npucheck_still_alive();
        npucheck_forget_cost();
        status = NPUCHECK_ENTER(npucheck_runtime_invoke)();
        npucheck_leave();
    }
    for (uint32_t i = 0; i < at->output_count && !status; i++) {
        const size_t size = size_of_tensor(at, at->input_count + i);
        uint8_t *const data = at->output;
        at->step = GET_OUTPUT;
        at->output += padded(size);
        status = NPUCHECK_ENTER(npucheck_runtime_get_output)(i, data, size);
        npucheck_leave();
    }
    return status;
}

static void copy_reason(struct npucheck_buffer *reason, int status)
{
    const char *text = NULL;

#if NPUCHECK_HAS_npucheck_runtime_reason
    text = status ? npucheck_runtime_reason() : NULL;
#endif
    for (reason->used = 0; status && text && text[reason->used] && reason->used < reason->size;) {
        reason->data[reason->used] = (uint8_t)text[reason->used];
        reason->used++;
    }
}

static void run(struct npucheck_buffer *buffers)
{
    const uint8_t *model = npucheck_take() ? npucheck_flash_model : buffers[MODEL].data;
    const uint32_t offset = npucheck_take(), size = npucheck_take();
    const bool is_guarded = npucheck_take() && CAN_GUARD;
    const uint32_t invokes = npucheck_take();
    struct progress at = {LOAD, buffers[INPUTS].data, 0, 0, NULL, buffers[OUTPUTS].data};
    uint32_t completed = 0;
    size_t used = 0, changed = 0;

    at.input_count = npucheck_take();
    at.output_count = npucheck_take();
    at.input = at.sizes + padded((at.input_count + at.output_count) * sizeof(uint32_t));
    if (is_guarded) {
#if CAN_GUARD
        npucheck_runtime_guard_tensors();
#endif
    }
    int status = NPUCHECK_ENTER(npucheck_runtime_load)(model + offset, size, buffers[ARENA].data,
                                                       buffers[ARENA].size);
    npucheck_leave();
    const bool is_loaded = !status;
#if NPUCHECK_HAS_npucheck_runtime_arena_used
    used = is_loaded ? npucheck_runtime_arena_used() : 0;
#endif
    while (!status && completed < invokes) {
        status = invoke_once(&at);
        completed += !status;
    }
    if (is_guarded && is_loaded) {
#if CAN_GUARD
        changed = npucheck_runtime_guards_changed();
#endif
    }
    copy_reason(&buffers[REASON], status);
#if NPUCHECK_HAS_npucheck_runtime_unload
    npucheck_runtime_unload();
#endif
    buffers[OUTPUTS].used = status ? 0 : buffers[OUTPUTS].size;
    npucheck_give(at.step);
    npucheck_give((uint32_t)status);
    npucheck_give(completed);
    npucheck_give((uint32_t)used);
    npucheck_give((uint32_t)changed);
}
#endif

bool npucheck_bind_tflite(struct npucheck_call *call)
{
    if (call->operation == DESCRIBE_FLASH) {
        npucheck_give(NPUCHECK_FLASH_BYTES);
        npucheck_give(NPUCHECK_FLASH_CRC);
        return true;
    }
#if HAS_ALL_FOUR
    if (call->operation == RUN && call->buffer_count == BUFFER_COUNT) {
        run(call->buffers);
        return true;
    }
#endif
    return false;
}
