/* One call of aclnnMaxPool2dWithMask, with the memory and the descriptors that it needs. */
#ifndef NPUCHECK_MASK_CALL_H
#define NPUCHECK_MASK_CALL_H

#include "acl/acl.h"
#include "aclnnop/aclnn_max_pool2d_with_indices.h"

#include "npucheck_binding.h"

#define MASK_OPERATOR                                                                               \
    (NPUCHECK_HAS_aclnnMaxPool2dWithMaskGetWorkspaceSize && NPUCHECK_HAS_aclnnMaxPool2dWithMask && \
     NPUCHECK_HAS_aclCreateTensor && NPUCHECK_HAS_aclDestroyTensor &&                              \
     NPUCHECK_HAS_aclCreateIntArray && NPUCHECK_HAS_aclDestroyIntArray)

#if MASK_OPERATOR

#define DEVICE_MEMORY \
    (NPUCHECK_HAS_aclrtMalloc && NPUCHECK_HAS_aclrtMemcpy && NPUCHECK_HAS_aclrtFree)
#define STREAMS (NPUCHECK_HAS_aclrtCreateStream && NPUCHECK_HAS_aclrtDestroyStream)

enum buffer { SELF, OUT, INDICES, WORKSPACE, PARAMETERS, OTHERS, TENSORS = WORKSPACE };
enum array { KERNEL, STRIDE, PADDING, DILATION, ARRAYS };
enum ending { RUN, NULL_WORKSPACE, NULL_EXECUTOR, DESTROY };

/* Bits of the first word given. Below them, a bit for each buffer whose guards were written. */
enum finding {
    PHASE1_CALLED = 1 << 4,
    PHASE2_CALLED = 1 << 5,
    EXECUTOR_SET = 1 << 6,
    NO_ROOM = 1 << 7,
    OUTPUTS_CHANGED = 1 << 8,
    NO_DEVICE = 1 << 9,
};

enum support {
    ALL_WELL, CREATE_TENSOR, CREATE_ARRAY, DESTROY_ANY, COPY, FREE, STREAM,
    INIT, SET_DEVICE, MALLOC, SYNCHRONIZE,
};

enum { ALIGNMENT = 64 }; /* of what aclrtMalloc gives */
enum { HEADROOM = 1024 }; /* left for descriptors and the executor, which may share the heap */

/* Memory that the operator is given. */
struct region {
    uint8_t *data;
    size_t size;
    size_t guard; /* bytes on each side that are ours to check */
};

struct invocation {
    struct npucheck_buffer *buffers;
    struct region regions[TENSORS];
    aclTensor *tensors[TENSORS];
    aclIntArray *arrays[ARRAYS];
    bool ceil_mode, null_size, null_executor;
    aclrtStream stream;
    aclOpExecutor *executor; /* between the phases */

    uint32_t findings;
    int32_t overrun_at; /* the offset of a guard byte that has changed */
    enum support failed;
    aclnnStatus phase1_status, phase2_status;
    uint64_t workspace_size;
};

static inline void expect(struct invocation *it, enum support function, bool worked)
{
    if (!worked && it->failed == ALL_WELL) {
        it->failed = function;
    }
}

/* Start the runtime, and try all that a call needs of it. Returns the error of `it->failed`. */
int npucheck_mask_open_device(struct invocation *it);

/* How many bytes after `size` are the operator's too. */
size_t npucheck_mask_tail(size_t size);
/* Set up `size` bytes that start as `buffer` does, between guards. False if there is no room. */
bool npucheck_mask_acquire(struct invocation *it, struct region *region, enum buffer buffer,
                           size_t size, bool guarded);
/* Check the guards, copy a tensor back to its buffer, and free the memory. */
void npucheck_mask_release(struct invocation *it, const struct region *region, enum buffer buffer);
bool npucheck_mask_acquire_tensors(struct invocation *it, bool guard_self);
/* Whether the tensors have left enough for descriptors and executors. */
bool npucheck_mask_has_headroom(struct invocation *it);
/* Make out and indices hold `fill` again. */
void npucheck_mask_refill(struct invocation *it, uint8_t fill);
bool npucheck_mask_holds_only(const uint8_t *data, size_t size, uint8_t byte);

#endif
#endif
