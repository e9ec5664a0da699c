/* Where the runtime is linked, tensors live in its device memory, which is only ever reached
 * through aclrtMemcpy. Otherwise the operator is handed the agent's own buffers. */
#include <string.h>

#include "mask_call.h"

#if MASK_OPERATOR

enum {
    GUARD = ALIGNMENT, /* keeps the alignment that the runtime gave */
    GUARD_BYTE = 0x7B, /* a huge number in every float type, so that it wins if it is read */
};

static void transfer(struct invocation *it, void *to, const void *from, size_t size, bool inward)
{
    if (size == 0 || to == from) {
        return;
    }
#if DEVICE_MEMORY
    aclrtMemcpyKind kind = inward ? ACL_MEMCPY_HOST_TO_DEVICE : ACL_MEMCPY_DEVICE_TO_HOST;
    expect(it, COPY, aclrtMemcpy(to, size, from, size, kind) == 0);
#else
    (void)it, (void)inward;
    memcpy(to, from, size);
#endif
}

bool npucheck_mask_acquire(struct invocation *it, struct region *region, enum buffer buffer,
                           size_t size, bool guarded)
{
    size_t guard = guarded ? GUARD : 0, tail = npucheck_mask_tail(size);
    const struct npucheck_buffer *source = &it->buffers[buffer];
    uint8_t pattern[GUARD];
    void *block = source->data;

#if DEVICE_MEMORY
    if (aclrtMalloc(&block, size + tail + 2 * guard, ACL_MEM_MALLOC_HUGE_FIRST) != 0) {
        return false;
    }
    /* A workspace may be longer than its buffer, and has to hold garbage to its end. */
    for (size_t done = 0; done < size && source->size; done += source->size) {
        size_t count = size - done < source->size ? size - done : source->size;
        transfer(it, (uint8_t *)block + guard + done, source->data, count, true);
    }
#else
    if (buffer != WORKSPACE) {
        guard = 0; /* the agent's own are there */
    } else if (size + 3 * GUARD <= source->size) {
        block = source->data + -(uintptr_t)source->data % GUARD;
    } else {
        return false;
    }
#endif
    *region = (struct region){.data = (uint8_t *)block + guard, .size = size, .guard = guard};
    memset(pattern, GUARD_BYTE, GUARD);
    transfer(it, block, pattern, guard, true);
    transfer(it, region->data + size, pattern, tail, true);
    transfer(it, region->data + size + tail, pattern, guard, true);
    return true;
}

bool npucheck_mask_holds_only(const uint8_t *data, size_t size, uint8_t byte)
{
    return size == 0 || (data[0] == byte && memcmp(data, data + 1, size - 1) == 0);
}

void npucheck_mask_release(struct invocation *it, const struct region *region, enum buffer buffer)
{
    uint8_t guards[2 * GUARD];

    if (!region->data) {
        return;
    }
    if (buffer != WORKSPACE) {
        /* self comes back too, for the agent to compare with what was sent. */
        transfer(it, it->buffers[buffer].data, region->data, region->size, false);
    }
    transfer(it, guards, region->data - region->guard, region->guard, false);
    const uint8_t *end = region->data + region->size + npucheck_mask_tail(region->size);
    transfer(it, guards + region->guard, end, region->guard, false);
    if (it->failed != COPY && !npucheck_mask_holds_only(guards, 2 * region->guard, GUARD_BYTE)) {
        size_t at = 0;
        while (guards[at] == GUARD_BYTE) {
            at++;
        }
        it->findings |= 1u << buffer;
        it->overrun_at = (int32_t)(at - region->guard + (at < region->guard ? 0 : (size_t)(end - region->data)));
    }
#if DEVICE_MEMORY
    expect(it, FREE, aclrtFree(region->data - region->guard) == 0);
#endif
}

/* Without guards, self ends where its allocation does, and a sanitizer sees any over-read. */
bool npucheck_mask_acquire_tensors(struct invocation *it, bool guard_self)
{
    for (enum buffer i = SELF; i < TENSORS; i++) {
        size_t size = it->buffers[i].size;
        if (!npucheck_mask_acquire(it, &it->regions[i], i, size, i != SELF || guard_self || !size)) {
            return false;
        }
    }
    return npucheck_mask_has_headroom(it);
}

bool npucheck_mask_has_headroom(struct invocation *it)
{
    (void)it;
#if DEVICE_MEMORY
    void *spare;
    if (aclrtMalloc(&spare, HEADROOM, ACL_MEM_MALLOC_HUGE_FIRST) != 0) {
        return false;
    }
    expect(it, FREE, aclrtFree(spare) == 0);
#endif
    return true;
}

void npucheck_mask_refill(struct invocation *it, uint8_t fill)
{
    for (enum buffer output = OUT; output < TENSORS; output++) {
        const struct npucheck_buffer *buffer = &it->buffers[output];
        memset(buffer->data, fill, buffer->size);
        transfer(it, it->regions[output].data, buffer->data, buffer->size, true);
    }
}

#endif
