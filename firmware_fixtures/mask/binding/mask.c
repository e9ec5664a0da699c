/* aclnnMaxPool2dWithMask. apis/mask/_client.py is the other end. */
#include <string.h>

#include "mask_call.h"

#if MASK_OPERATOR

enum operation { ALONE, AMONG_OTHERS };

enum {
    MAX_LENGTH = 8,
    OTHER_BYTES = 384,  /* what the host allows for each struct other */
    OTHERS_BYTE = 0x45, /* fills their tensors: an ordinary number in every float type */
};
#define WORKSPACE_LIMIT 0x80000000u

/* A call that is there to keep another executor alive. Its results are not looked at. */
struct other {
    struct invocation it;
    struct npucheck_buffer buffers[PARAMETERS];
    enum ending ending;
    bool ready;
};
_Static_assert(sizeof(struct other) <= OTHER_BYTES, "the host has to allow more");

/* Only CANN itself has that function. The profile's `padded_memory` overrides this. */
#ifndef NPUCHECK_MASK_PADDED
#define NPUCHECK_MASK_PADDED NPUCHECK_HAS_aclrtGetSocName
#endif

/* CANN rounds an allocation up to 32 bytes, and adds 32. */
size_t npucheck_mask_tail(size_t size)
{
    return NPUCHECK_MASK_PADDED && DEVICE_MEMORY ? -size % 32 + 32 : 0;
}

static const uint8_t *next_parameter;
static uint32_t other_executors;

/* Parameters are 64 bits wide but mostly tiny, so they come as zigzag LEB128. */
static int64_t take(void)
{
    uint64_t bits = 0;
    unsigned shift = 0;

    do {
        bits |= (uint64_t)(*next_parameter & 0x7F) << shift;
        shift += 7;
    } while (*next_parameter++ & 0x80);
    return (int64_t)(bits >> 1 ^ -(bits & 1));
}

/* Returns the list's length, which is -1 for a null pointer. */
static int take_list(int64_t values[MAX_LENGTH])
{
    int length = (int)take();

    for (int i = 0; i < length; i++) {
        values[i] = take();
    }
    return length;
}

static void create_descriptors(struct invocation *it)
{
    int64_t values[MAX_LENGTH] = {0}, strides[MAX_LENGTH] = {0}, storage[MAX_LENGTH] = {0};

    for (enum array i = KERNEL; i < ARRAYS; i++) {
        int length = take_list(values);
        if (length >= 0) {
            it->arrays[i] = aclCreateIntArray(values, (uint64_t)length);
            expect(it, CREATE_ARRAY, it->arrays[i]);
        }
    }
    for (enum buffer i = SELF; i < TENSORS; i++) {
        int rank = take_list(values);
        if (rank >= 0) {
            take_list(strides);
            int storage_rank = take_list(storage);
            aclDataType type = (aclDataType)take();
            aclFormat format = (aclFormat)take();
            int64_t offset = take();
            it->tensors[i] = aclCreateTensor(values, (uint64_t)rank, type, strides, offset, format,
                                             storage, (uint64_t)storage_rank, it->regions[i].data);
            expect(it, CREATE_TENSOR, it->tensors[i]);
        }
    }
}

static void destroy_descriptors(struct invocation *it)
{
    for (enum array i = KERNEL; i < ARRAYS; i++) {
        expect(it, DESTROY_ANY, !it->arrays[i] || aclDestroyIntArray(it->arrays[i]) == 0);
    }
    for (enum buffer i = SELF; i < TENSORS; i++) {
        expect(it, DESTROY_ANY, !it->tensors[i] || aclDestroyTensor(it->tensors[i]) == 0);
    }
}

static aclnnStatus phase2(struct invocation *it, void *workspace, aclOpExecutor *executor)
{
    aclnnStatus status =
        NPUCHECK_ENTER(aclnnMaxPool2dWithMask)(workspace, it->workspace_size, executor, it->stream);
    npucheck_leave();
#if NPUCHECK_HAS_aclrtSynchronizeStream
    aclError waited = NPUCHECK_ENTER(aclrtSynchronizeStream)(it->stream);
    npucheck_leave();
    status = status ? status : waited;
#endif
    return status;
}

/* Get rid of an executor without running it. */
static void discard(struct invocation *it, aclOpExecutor *executor)
{
#if NPUCHECK_HAS_aclDestroyAclOpExecutor
    expect(it, DESTROY_ANY, aclDestroyAclOpExecutor(executor) == 0);
#else
    if (it->workspace_size != 0 && it->workspace_size < WORKSPACE_LIMIT) {
        phase2(it, NULL, executor); /* which refuses, and releases it */
    }
#endif
}

/* Phase 1. False if it gave no executor. */
static bool begin(struct invocation *it)
{
    aclOpExecutor *executor = NULL;

    it->workspace_size = UINT64_MAX;
    it->findings = (it->findings | PHASE1_CALLED) & ~(uint32_t)(PHASE2_CALLED | EXECUTOR_SET);
    npucheck_still_alive();
    it->phase1_status = NPUCHECK_ENTER(aclnnMaxPool2dWithMaskGetWorkspaceSize)(
        it->tensors[SELF], it->arrays[KERNEL], it->arrays[STRIDE], it->arrays[PADDING],
        it->arrays[DILATION], it->ceil_mode, it->tensors[OUT], it->tensors[INDICES],
        it->null_size ? NULL : &it->workspace_size, it->null_executor ? NULL : &executor);
    npucheck_leave();
    it->executor = it->phase1_status == 0 ? executor : NULL;
    it->findings |= it->executor ? EXECUTOR_SET : 0;
    return it->executor;
}

/* Use the executor up, in a workspace of `room` bytes. False if another round would be pointless. */
static bool finish(struct invocation *it, enum ending ending, uint64_t room)
{
    aclOpExecutor *executor = it->executor;
    struct region workspace = {0};

    it->executor = NULL;
    if (ending == DESTROY || it->workspace_size >= WORKSPACE_LIMIT) {
        discard(it, executor);
        return it->workspace_size < WORKSPACE_LIMIT;
    }
    if (it->workspace_size != 0 && ending != NULL_WORKSPACE &&
        !npucheck_mask_acquire(it, &workspace, WORKSPACE, (size_t)room, true)) {
        it->findings |= NO_ROOM;
        discard(it, executor);
        return false;
    }
    it->findings |= PHASE2_CALLED;
    it->phase2_status = phase2(it, workspace.data, ending == NULL_EXECUTOR ? NULL : executor);
    if (ending == NULL_EXECUTOR) {
        phase2(it, workspace.data, executor);
    }
    npucheck_mask_release(it, &workspace, WORKSPACE);
    return true;
}

static void release_tensors(struct invocation *it)
{
    for (enum buffer i = SELF; i < TENSORS; i++) {
        npucheck_mask_release(it, &it->regions[i], i);
    }
}

/* Give another call its tensors, from `*spare` on. One that cannot be set up is left out. */
static void set_up(struct other *other, const struct invocation *own, uint8_t **spare)
{
    *other = (struct other){.it = {.buffers = other->buffers, .stream = own->stream}};
    for (enum buffer i = SELF; i < TENSORS; i++) {
        size_t size = (size_t)take();
        other->buffers[i] = (struct npucheck_buffer){.data = *spare, .size = size};
        memset(*spare, OTHERS_BYTE, size);
        *spare += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    other->buffers[WORKSPACE] = own->buffers[WORKSPACE];
    other->ending = (enum ending)take();
    other->it.ceil_mode = take();
    bool has_room = npucheck_mask_acquire_tensors(&other->it, true);
    create_descriptors(&other->it);
    other->ready = has_room && other->it.failed == ALL_WELL;
}

/* Take the phases of several calls in the host's order. Returns how many others had an executor. */
static uint32_t interleave(struct invocation *own, enum ending ending)
{
    struct other *others = (struct other *)own->buffers[OTHERS].data;
    size_t count = (size_t)take();
    uint8_t *spare = own->buffers[OTHERS].data + count * OTHER_BYTES;
    uint32_t executors = 0;
    /* With the largest workspace so far, a mix-up of plans shows as wrong data, not as a crash. */
    uint64_t room = 0;

    for (size_t i = 0; i < count; i++) {
        set_up(&others[i], own, &spare);
    }
    bool has_room = npucheck_mask_has_headroom(own);
    own->findings |= has_room ? 0 : NO_ROOM;
    for (size_t step = 0; has_room && step < 2 * (count + 1); step++) {
        size_t number = (size_t)take();
        struct other *other = number ? &others[number - 1] : NULL;
        struct invocation *it = other ? &other->it : own;
        if (it->executor) {
            finish(it, other ? other->ending : ending, room);
        } else if (!(it->findings & PHASE1_CALLED) && (!other || other->ready) && begin(it)) {
            executors += other != NULL;
            if (it->workspace_size > room && it->workspace_size < WORKSPACE_LIMIT) {
                room = it->workspace_size;
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        destroy_descriptors(&others[i].it);
        release_tensors(&others[i].it);
    }
    return executors;
}

static void call_operator(struct invocation *it, uint8_t fill, enum operation operation)
{
    it->ceil_mode = take();
    it->null_size = take();
    it->null_executor = take();
    int64_t earlier_rounds = take();
    enum ending earlier = (enum ending)take(), last = (enum ending)take();

    create_descriptors(it);
    bool ready = it->failed == ALL_WELL;
    for (int64_t i = 0; ready && i < earlier_rounds; i++) {
        ready = begin(it) && finish(it, earlier, it->workspace_size);
        npucheck_mask_refill(it, fill); /* the last round has to write the outputs for itself */
    }
    if (ready && operation == AMONG_OTHERS) {
        it->findings &= ~(uint32_t)PHASE1_CALLED;
        other_executors = interleave(it, last);
    } else if (ready && begin(it)) {
        finish(it, last, it->workspace_size);
    }
    destroy_descriptors(it);
}

static void invoke(struct invocation *it, uint8_t fill, bool guard_self, enum operation operation)
{
#if STREAMS
    if (aclrtCreateStream(&it->stream) != 0) {
        it->failed = STREAM;
        return;
    }
#endif
    if (npucheck_mask_acquire_tensors(it, guard_self)) {
        call_operator(it, fill, operation);
    } else {
        it->findings |= NO_ROOM;
    }
    release_tensors(it);
#if STREAMS
    expect(it, STREAM, aclrtDestroyStream(it->stream) == 0);
#endif
}

bool npucheck_bind_mask(struct npucheck_call *call)
{
    struct invocation it = {.buffers = call->buffers};
    struct npucheck_buffer *out = &call->buffers[OUT], *indices = &call->buffers[INDICES];
    uint8_t fill = out->size ? out->data[0] : indices->size ? indices->data[0] : 0;

    if (call->operation > AMONG_OTHERS) {
        return false;
    }
#if DEVICE_MEMORY
    npucheck_keep_writable(); /* self is copied back into its buffer, to be compared */
#endif
    other_executors = 0;
    next_parameter = call->buffers[PARAMETERS].data;
    size_t rows = (size_t)take(), row_size = (size_t)take(), pitch = (size_t)take();
    bool guard_self = take();

    it.phase1_status = npucheck_mask_open_device(&it);
    if (it.phase1_status == 0) {
        invoke(&it, fill, guard_self, call->operation);
    } else {
        it.findings = NO_DEVICE;
    }
    if (it.findings & PHASE2_CALLED && it.phase2_status == 0) {
        /* Only the rows of the mask that have meaning go back. */
        for (size_t row = 1; row < rows; row++) {
            memmove(indices->data + row * row_size, indices->data + row * pitch, row_size);
        }
        indices->used = rows * row_size;
    } else {
        if (!npucheck_mask_holds_only(out->data, out->size, fill) ||
            !npucheck_mask_holds_only(indices->data, indices->size, fill)) {
            it.findings |= OUTPUTS_CHANGED;
        }
        out->used = indices->used = 0;
    }
    npucheck_give(it.findings | (uint32_t)it.failed << 16 | (uint32_t)fill << 24);
    npucheck_give((uint32_t)it.phase1_status);
    npucheck_give((uint32_t)it.phase2_status);
    npucheck_give((uint32_t)it.workspace_size);
    npucheck_give((uint32_t)(it.workspace_size >> 32));
    npucheck_give((uint32_t)it.overrun_at);
    if (call->operation == AMONG_OTHERS) {
        npucheck_give(other_executors);
    }
    return true;
}

#else

bool npucheck_bind_mask(struct npucheck_call *call)
{
    (void)call;
    return false;
}

#endif
