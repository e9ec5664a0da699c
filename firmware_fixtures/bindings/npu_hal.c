/* The SynapticOS NPU HAL. Each call is one step of a sequence, and reports the state after it. */
#include <string.h>

#include <synaptic/syn_hal_npu.h>

#include "npucheck_binding.h"
#include "npucheck_hooks.h"

#ifndef NPUCHECK_MODEL_BYTES
#define NPUCHECK_MODEL_BYTES 0
#endif

#define HAS(function) NPUCHECK_HAS_syn_hal_npu_##function
#define HAS_LIFECYCLE (HAS(init) && HAS(deinit))
#define HAS_INFERENCE (HAS(load_model) && HAS(set_input) && HAS(invoke))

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
    UPLOAD,
    INTERRUPTED_INVOKE,
};

enum flag {
    NULL_POINTER = 1,
    NULL_SIZE = 2,
    FAULT = 4,
    KEEP = 8,
    AWAIT = 16,
    PADDED = 32,
    FROM_READABLE = 64,
    FROM_FILE = 128,
};

enum note { OTHER_USER_DATA = 1 << 8, DATA_CHANGED = 1 << 9, NO_NAME = 1 << 10 };
enum sighting { MISSED, SEEN, SWEPT };

enum { SLOT_BYTES = 32, CALLBACK_WAIT_MS = 1000, UNSET = 0x4D };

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

/* A call's buffers end with it. Small data goes here, so that a HAL may keep a pointer to it. */
static _Alignas(8) uint8_t input_slot[SLOT_BYTES], model_slots[2][SLOT_BYTES];
static _Alignas(64) uint8_t model_file[NPUCHECK_MODEL_BYTES + 1];
static const uint8_t *model;
static size_t model_size;

static bool used_since_boot, fault_may_be_armed;
static volatile uint32_t callbacks, callback_notes;
static volatile int callback_status;

static uint8_t *in_slot(uint8_t *slot, const uint8_t *data, size_t size)
{
    const struct npucheck_port *port = npucheck_the_port();

    if (port->poison) {
        port->poison(slot, SLOT_BYTES, true);
        port->poison(slot, size, false);
    }
    return memcpy(slot, data, size);
}

static void take_payload(struct step *step, struct npucheck_buffer **buffers, bool nested)
{
    if (step->flags & (FROM_READABLE | FROM_FILE)) {
        step->data = step->flags & FROM_FILE ? model_file : npucheck_the_port()->readable;
    } else if (!(step->flags & NULL_POINTER)) {
        step->own = (*buffers)++->data;
        if (step->flags & PADDED) {
            const struct npucheck_buffer *tail = (*buffers)++;
            memset(step->own, step->fill, step->size);
            memcpy(step->own + step->size - tail->size, tail->data, tail->size);
        }
        if (step->operation == LOAD_MODEL) {
            step->own = in_slot(model_slots[model == model_slots[0]], step->own, step->size);
        } else if (step->size <= SLOT_BYTES && !nested) {
            step->own = in_slot(input_slot, step->own, step->size);
        }
        step->data = step->own;
    }
}

static struct step take_step(uint8_t operation, struct npucheck_buffer **buffers, bool nested)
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

static uint32_t current_state(void)
{
#if HAS(get_state)
    return (uint32_t)syn_hal_npu_get_state();
#else
    return UINT32_MAX;
#endif
}

static void give_answer(const struct step *step)
{
    npucheck_give((uint32_t)step->status);
    npucheck_give(step->state);
    npucheck_give(step->notes | callback_notes | (callbacks < 255 ? callbacks : 255));
    callbacks = callback_notes = 0;
    for (size_t i = 0; i < step->value_count; i++) {
        npucheck_give(step->values[i]);
    }
}

#define MEASURED(statement)                                                                        \
    do {                                                                                           \
        npucheck_enter();                                                                          \
        statement;                                                                                 \
        npucheck_leave();                                                                          \
    } while (0)

#if HAS(get_caps)
static void get_caps(struct step *step)
{
    syn_npu_caps_t caps = {.max_ops_per_sec = UNSET, .supported_dtypes = UNSET,
                           .supports_async = step->mark & 1};
    struct npucheck_buffer *name = step->buffer;

    MEASURED(step->status = syn_hal_npu_get_caps(step->flags & NULL_POINTER ? NULL : &caps));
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
    MEASURED(step->status = syn_hal_npu_invoke_async(on_done, model_slots));
    if (step->status == 0 && step->flags & AWAIT) {
        for (int ms = 0; ms < CALLBACK_WAIT_MS; ms++) {
            if (callbacks > 0 && current_state() != SYN_NPU_STATE_BUSY) {
                break;
            }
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
    MEASURED(step->status = syn_hal_npu_get_output(
                 step->index, step->flags & NULL_POINTER ? NULL : step->buffer->data,
                 step->flags & NULL_SIZE ? NULL : &size));
    step->buffer->used = step->status == 0 ? size : 0;
    step->values[step->value_count++] = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
}
#endif

static bool call_hal(struct step *step)
{
    switch (step->operation) {
#if HAS_LIFECYCLE
    case INIT:
        MEASURED(step->status = syn_hal_npu_init());
        return true;
    case DEINIT:
        MEASURED(syn_hal_npu_deinit());
        return true;
#endif
#if HAS(get_caps)
    case GET_CAPS:
        get_caps(step);
        return true;
#endif
    case GET_STATE:
        MEASURED(current_state());
        return HAS(get_state);
#if HAS(load_model)
    case LOAD_MODEL:
        MEASURED(step->status = syn_hal_npu_load_model(step->data, step->size));
        return true;
#endif
#if HAS(set_input)
    case SET_INPUT:
        MEASURED(step->status = syn_hal_npu_set_input(step->index, step->data, step->size));
        return true;
#endif
#if HAS(invoke)
    case INVOKE:
        MEASURED(step->status = syn_hal_npu_invoke());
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
        MEASURED(step->status = syn_hal_npu_suspend());
        return true;
#endif
#if HAS(resume)
    case RESUME:
        MEASURED(step->status = syn_hal_npu_resume());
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

static bool run(struct step *step)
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

#if HAS_INFERENCE && HAS(get_state)
/* BUSY lasts only inside invoke, so the call that meets it is made from a timer interrupt. */

enum {
    TRIES_WITH_REAL_WAITS = 32,
    MOST_RANDOM_TRIES = 2000,
    MOST_RANDOM_TICKS = 1 << 27,
    MOST_INVOKES_A_TRY = 1 << 22,
    LONGEST_WHOLE_SWEEP = 1 << 17,
};

static struct step input, outer, inner;
static volatile bool fired, seen;

static void on_interrupt(void)
{
    if (current_state() == SYN_NPU_STATE_BUSY) {
        /* A wait inside an interrupt might never end. */
        bool waits_were_real = npucheck_waits_are_real;
        npucheck_waits_are_real = false;
        run(&inner);
        npucheck_waits_are_real = waits_were_real;
        seen = true;
    }
    fired = true;
}

static bool search_is_over(void)
{
    return seen || input.status != 0 || outer.status != 0 || outer.state != SYN_NPU_STATE_IDLE;
}

/* Infers until the interrupt has come, at most `most` times, and says how often. */
static uint32_t try_at(uint32_t ticks, uint32_t most)
{
    uint32_t invokes = 0;

    fired = false;
    npucheck_the_port()->timer_start(ticks, on_interrupt);
    do {
        npucheck_still_alive();
        input.status = syn_hal_npu_set_input(0, input.data, input.size);
        outer.status = syn_hal_npu_invoke();
        outer.state = current_state();
    } while (++invokes < most && !fired && !search_is_over());
    npucheck_the_port()->timer_stop();
    return invokes;
}

/* Tries delays ever closer together. Says whether they covered the whole call. */
static bool sweep(uint32_t most_tries)
{
    uint32_t span = 1;

    do {
        try_at(span *= 2, 1);
    } while (fired && !search_is_over() && span < MOST_RANDOM_TICKS);
    for (uint32_t stride = span / 2; stride > 0; stride /= 2) {
        for (uint32_t ticks = stride; ticks < span; ticks += 2 * stride) {
            if (search_is_over() || most_tries-- == 0 ||
                (span > LONGEST_WHOLE_SWEEP && stride < span / 256)) {
                return false;
            }
            try_at(ticks, 1);
        }
    }
    return true;
}

/* Inferences run back to back, so however late an interrupt is, it lands in one. */
static void try_at_random(void)
{
    uint32_t window = 4096, spent = 0, random = 1;

    for (int tries = 0; tries < MOST_RANDOM_TRIES && spent < MOST_RANDOM_TICKS; tries++) {
        npucheck_waits_are_real = tries < TRIES_WITH_REAL_WAITS;
        random = random * 1664525 + 1013904223;
        uint32_t invokes = try_at(1 + (random >> 4) % window, MOST_INVOKES_A_TRY);
        if (search_is_over() || !fired) {
            return;
        }
        spent += window;
        window = invokes < 2 ? window * 2 : invokes > 16 && window > 4096 ? window / 2 : window;
    }
}

static void interrupted_invoke(struct npucheck_buffer *buffers)
{
    const struct npucheck_port *port = npucheck_the_port();
    bool swept = false;

    input = take_step(SET_INPUT, &buffers, false);
    inner = take_step((uint8_t)npucheck_take(), &buffers, true);
    outer = (struct step){.operation = INVOKE};
    seen = false;
    run(&input);
    run(&outer);
    if (port->timer_start && !search_is_over()) {
        npucheck_waits_are_real = true;
        if (port->timer_is_exact) {
            sweep(TRIES_WITH_REAL_WAITS);
            /* One instruction of a wait is like another, so the fine sweep leaves them out. */
            npucheck_waits_are_real = false;
            swept = !search_is_over() && sweep(UINT32_MAX);
        } else {
            try_at_random();
        }
        npucheck_waits_are_real = false;
    }
    outer.values[outer.value_count++] = (uint32_t)input.status;
    outer.values[outer.value_count++] = seen ? SEEN : swept ? SWEPT : MISSED;
    give_answer(&outer);
    give_answer(&inner);
}
#endif

bool npucheck_bind_npu_hal(struct npucheck_call *call)
{
    struct npucheck_buffer *buffers = call->buffers;

    switch (call->operation) {
#if HAS_LIFECYCLE
    case START:
        start(npucheck_take());
        return true;
#endif
#if HAS_INFERENCE && HAS(get_state)
    case INTERRUPTED_INVOKE:
        interrupted_invoke(buffers);
        return true;
#endif
    case UPLOAD: {
        size_t offset = npucheck_take();
        if (offset >= sizeof model_file || buffers->size >= sizeof model_file - offset) {
            return false;
        }
        memcpy(model_file + offset, buffers->data, buffers->size);
        return true;
    }
    default: {
        struct step step = take_step(call->operation, &buffers, false);
        bool known = run(&step);
        give_answer(&step);
        return known;
    }
    }
}
