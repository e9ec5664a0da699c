/* The SynapticOS NPU HAL. Each call is one step of a sequence, and reports the state after it. */
#include <string.h>

#include "npu_hal-step.h"
#include "npucheck_hooks.h"

#ifdef NPUCHECK_MODEL_BYTES
extern const unsigned char npucheck_hal_model[];
#else
#define NPUCHECK_MODEL_BYTES 0
#define NPUCHECK_MODEL_CRC 0
#define npucheck_hal_model NULL
#endif

enum note { OTHER_USER_DATA = 1 << 8, DATA_CHANGED = 1 << 9, NO_NAME = 1 << 10 };

enum { SLOT_BYTES = 32, FULL_ALIGNMENT = 64, UNSET = 0x4D };
enum { CALLBACK_WAIT_MS = 1000, LONGEST_LINGER_MS = 100 };

/* A call's buffers end with it. Small data goes here, so that a HAL may keep a pointer to it. */
typedef uint8_t slot_t[2 * FULL_ALIGNMENT];
static _Alignas(FULL_ALIGNMENT) slot_t input_slot, model_slots[2];
static const uint8_t *model;
static size_t model_size;

static bool used_since_boot, fault_may_be_armed;
static volatile uint32_t callbacks, callback_notes;

static size_t misalignment(const uint8_t *data)
{
    return (uintptr_t)data % FULL_ALIGNMENT;
}

/* The copy is no better aligned than the host chose. */
static uint8_t *in_slot(uint8_t *slot, const uint8_t *data, size_t size)
{
    const struct npucheck_port *port = npucheck_the_port();

    if (port->poison) {
        port->poison(slot, sizeof(slot_t), true);
        port->poison(slot + misalignment(data), size, false);
    }
    return memcpy(slot + misalignment(data), data, size);
}

static void take_payload(struct step *step, struct npucheck_buffer **buffers, bool nested)
{
    if (step->flags & (FROM_READABLE | FROM_FILE)) {
        step->data = step->flags & FROM_FILE ? npucheck_hal_model : npucheck_the_port()->readable;
    } else if (!(step->flags & NULL_POINTER)) {
        step->own = (*buffers)++->data;
        if (step->flags & PADDED) {
            const struct npucheck_buffer *tail = (*buffers)++;
            memset(step->own, step->fill, step->size);
            memcpy(step->own + step->size - tail->size, tail->data, tail->size);
        }
        if (step->operation == LOAD_MODEL) {
            bool first_is_in_use = (uintptr_t)model - (uintptr_t)model_slots[0] < sizeof(slot_t);
            step->own = in_slot(model_slots[first_is_in_use], step->own, step->size);
        } else if (step->size <= SLOT_BYTES && !nested) {
            step->own = in_slot(input_slot, step->own, step->size);
        }
        step->data = step->own;
    }
}

struct step npucheck_hal_take_step(uint8_t operation, struct npucheck_buffer **buffers,
                                   bool nested)
{
    uint32_t packed = npucheck_take();
    struct step step = {.operation = operation, .flags = (uint8_t)packed,
                        .index = (uint8_t)(packed >> 8), .fill = (uint8_t)(packed >> 16),
                        .mark = (uint8_t)(packed >> 24), .size = npucheck_take()};

    if (operation == LOAD_MODEL || operation == SET_INPUT) {
        take_payload(&step, buffers, nested);
    } else if (operation == GET_CAPS || operation == GET_OUTPUT) {
        step.buffer = (*buffers)++;
        step.buffer->used = 0;
    }
    return step;
}

void npucheck_hal_give_answer(const struct step *step)
{
    npucheck_give((uint32_t)step->status);
    npucheck_give(step->state);
    npucheck_give(step->notes | callback_notes | (callbacks < 255 ? callbacks : 255));
    callbacks = callback_notes = 0;
    for (size_t i = 0; i < step->value_count; i++) {
        npucheck_give(step->values[i]);
    }
}

/* `result` is the start of an assignment, or nothing. */
#define CALL(result, function, ...) (result NPUCHECK_ENTER(function)(__VA_ARGS__), npucheck_leave())

#if HAS(get_caps)
static void get_caps(struct step *step)
{
    syn_npu_caps_t caps = {.max_ops_per_sec = UNSET, .supported_dtypes = UNSET,
                           .supports_async = step->mark & 1};
    struct npucheck_buffer *name = step->buffer;

    CALL(step->status =, syn_hal_npu_get_caps, step->flags & NULL_POINTER ? NULL : &caps);
    while (step->status == 0 && caps.name && name->used < name->size && caps.name[name->used]) {
        name->data[name->used] = (uint8_t)caps.name[name->used];
        name->used++;
    }
    step->notes |= caps.name ? 0 : NO_NAME;
    step->values[step->value_count++] = caps.max_ops_per_sec;
    step->values[step->value_count++] = caps.scratch_size;
    step->values[step->value_count++] = caps.supported_dtypes;
    step->values[step->value_count++] = caps.supports_async;
}
#endif

#if HAS(invoke_async)
static volatile int callback_status;

static void on_done(int status, void *user_data)
{
    callback_status = status;
    callback_notes |= user_data == model_slots ? 0 : OTHER_USER_DATA;
    callbacks++;
}

static void pause_a_millisecond(void)
{
    npucheck_still_alive();
    if (npucheck_the_port()->delay) {
        npucheck_the_port()->delay(1000);
    } else {
        for (volatile uint32_t turns = 0; turns < 50000; turns++) {
        }
    }
}

static void invoke_async(struct step *step)
{
    callback_status = 0;
    CALL(step->status =, syn_hal_npu_invoke_async, on_done, model_slots);
    if (step->status == 0 && step->flags & AWAIT) {
        int ms = 0;
        while (ms < CALLBACK_WAIT_MS && (callbacks == 0 || current_state() == SYN_NPU_STATE_BUSY)) {
            pause_a_millisecond();
            ms++;
        }
        /* As long again, since an interrupt that was not turned off would call back once more. */
        for (ms = ms < LONGEST_LINGER_MS ? ms + 1 : LONGEST_LINGER_MS; ms > 0; ms--) {
            pause_a_millisecond();
        }
    }
    step->values[step->value_count++] = (uint32_t)callback_status;
}
#endif

#if HAS(get_output)
static void get_output(struct step *step)
{
    size_t size = step->size;

    memset(step->buffer->data, step->fill, step->buffer->size);
    CALL(step->status =, syn_hal_npu_get_output, step->index,
         step->flags & NULL_POINTER ? NULL : step->buffer->data,
         step->flags & NULL_SIZE ? NULL : &size);
    step->buffer->used = step->status == 0 ? size : 0;
    step->values[step->value_count++] = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
}
#endif

static bool call_hal(struct step *step)
{
    switch (step->operation) {
#if HAS_LIFECYCLE
    case INIT:
        CALL(step->status =, syn_hal_npu_init, );
        return true;
    case DEINIT:
        CALL(, syn_hal_npu_deinit, );
        return true;
#endif
#if HAS(get_caps)
    case GET_CAPS:
        get_caps(step);
        return true;
#endif
#if HAS(get_state)
    case GET_STATE:
        CALL(, syn_hal_npu_get_state, );
        return true;
#endif
#if HAS(load_model)
    case LOAD_MODEL:
        CALL(step->status =, syn_hal_npu_load_model, step->data, step->size);
        return true;
#endif
#if HAS(set_input)
    case SET_INPUT:
        CALL(step->status =, syn_hal_npu_set_input, step->index, step->data, step->size);
        return true;
#endif
#if HAS(invoke)
    case INVOKE:
        CALL(step->status =, syn_hal_npu_invoke, );
        return true;
#endif
#if HAS(invoke_async)
    case INVOKE_ASYNC:
        invoke_async(step);
        return true;
#endif
#if HAS(get_output)
    case GET_OUTPUT:
        get_output(step);
        return true;
#endif
#if HAS(suspend)
    case SUSPEND:
        CALL(step->status =, syn_hal_npu_suspend, );
        return true;
#endif
#if HAS(resume)
    case RESUME:
        CALL(step->status =, syn_hal_npu_resume, );
        return true;
#endif
    default:
        return false;
    }
}

/* The agent cannot check data for change that is overwritten afterwards, or is in a slot. */
static uint32_t digest(const struct step *step)
{
    uint32_t hash = 0;

    for (size_t i = 0; step->own && i < step->size; i++) {
        hash = hash * 257 + step->own[i];
    }
    return hash;
}

bool npucheck_hal_run(struct step *step)
{
    uint32_t before = digest(step);

#if NPUCHECK_HAS_npucheck_fail_next_invoke
    if (step->flags & FAULT) {
        npucheck_fail_next_invoke();
    }
#endif
    used_since_boot = true;
    bool known = call_hal(step);
    step->state = current_state();
    step->notes |= digest(step) == before ? 0 : DATA_CHANGED;
    if (step->flags & FAULT) {
        fault_may_be_armed = step->state != SYN_NPU_STATE_ERROR;
    }
    if (step->operation == LOAD_MODEL && step->status == 0) {
        model = step->data;
        model_size = step->size;
    }
    if (step->operation == SET_INPUT && step->own && !(step->flags & KEEP)) {
        memset(step->own, step->mark, step->size);
    }
    return known;
}

#if HAS_LIFECYCLE
/* Leaves the HAL uninitialised, whatever ran before. The init in the middle proves that deinit
 * works. With `as_booted`, a HAL that nothing has called yet is left so. */
static void start(bool as_booted)
{
    bool untouched = as_booted && !used_since_boot;
    int status = 0;

    if (!untouched) {
        if (!used_since_boot) {
            syn_hal_npu_init();
        }
        used_since_boot = true;
        syn_hal_npu_deinit();
        status = syn_hal_npu_init();
#if HAS_INFERENCE
        if (fault_may_be_armed && model) {
            syn_hal_npu_load_model(model, model_size);
            syn_hal_npu_set_input(0, model, 1);
            syn_hal_npu_invoke();
        }
#endif
        syn_hal_npu_deinit();
    }
    fault_may_be_armed = false;
    callbacks = callback_notes = 0;
    npucheck_give((uint32_t)status);
    npucheck_give(untouched);
}
#endif

/* As far as the range has room, its data is as ill aligned as the empty buffer `like`. */
static size_t offset_into_readable(const uint8_t *like, size_t size)
{
    size_t offset = misalignment(like);

    return offset + size <= npucheck_the_port()->readable_size ? offset : 0;
}

bool npucheck_bind_npu_hal(struct npucheck_call *call)
{
    struct npucheck_buffer *buffers = call->buffers;

    npucheck_calls_a_driver();
    switch (call->operation) {
#if HAS_LIFECYCLE
    case START:
        start(npucheck_take());
        return true;
#endif
#if CAN_MEET_BUSY
    case INTERRUPTED_INVOKE:
        npucheck_hal_interrupted_invoke(buffers);
        return true;
#endif
    case DESCRIBE_MODEL:
        npucheck_give(NPUCHECK_MODEL_BYTES);
        npucheck_give(NPUCHECK_MODEL_CRC);
        return true;
    default: {
        struct step step = npucheck_hal_take_step(call->operation, &buffers, false);
        if (step.flags & FROM_READABLE && call->buffer_count > 0) {
            step.data += offset_into_readable(buffers->data, step.size);
        }
        /* Protection takes time, and is of no use if the HAL gets no address in the arena. */
        if (step.operation != GET_OUTPUT && (!step.own || step.own != call->buffers->data)) {
            npucheck_keep_writable();
        }
        bool known = npucheck_hal_run(&step);
        npucheck_hal_give_answer(&step);
        return known;
    }
    }
}
