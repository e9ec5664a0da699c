#include "acl/acl.h"
#include "aclnnop/aclnn_max_pool2d_with_indices.h"

/* An implementation need not have these. Without a runtime, host memory serves as the device's. */
#pragma weak aclDestroyAclOpExecutor
#pragma weak aclInit
#pragma weak aclrtSetDevice
#pragma weak aclrtCreateStream
#pragma weak aclrtSynchronizeStream
#pragma weak aclrtMalloc
#pragma weak aclrtMemcpy
#pragma weak aclrtFree

enum ending { RUN, NULL_WORKSPACE, NULL_EXECUTOR, DESTROY };

struct storage { unsigned char *host; void *device; size_t size; };

/* A call's arguments, and what came of it. */
struct call {
    struct storage self, out, indices;
    aclTensor *tensors[3];  /* self, out, indices */
    aclIntArray *arrays[4]; /* kernelSize, stride, padding, dilation */
    bool ceil_mode, null_workspaceSize, null_executor;
    int fill;

    aclOpExecutor *executor;
    aclnnStatus status, phase2_status;
    uint64_t workspace_size;
    bool support_failed;
};

static aclrtStream stream;
/* A workspace is as large as any that was asked for since no executor was alive. */
static uint64_t workspace_room;
static int executors_alive;

static inline void open_device(void)
{
    static bool opened;
    if (!opened) {
        if (aclInit) aclInit(NULL);
        if (aclrtSetDevice) aclrtSetDevice(0);
        if (aclrtCreateStream) aclrtCreateStream(&stream);
    }
    opened = true;
}

static inline struct storage upload(void *host, size_t size)
{
    struct storage storage = {host, host, size};
    if (aclrtMalloc && size) {
        const size_t tail = PADDED_MEMORY ? -size % 32 + 32 : 0;
        aclrtMalloc(&storage.device, size + tail, ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMemcpy(storage.device, size, host, size, ACL_MEMCPY_HOST_TO_DEVICE);
    }
    return storage;
}

/* Copy back, and free the device's side. */
static inline bool download(struct storage s)
{
    return s.device == s.host ||
           (aclrtMemcpy(s.host, s.size, s.device, s.size, ACL_MEMCPY_DEVICE_TO_HOST) == 0 &&
            aclrtFree(s.device) == 0);
}

static inline void refill(struct storage s, int fill)
{
    memset(s.host, fill, s.size);
    if (s.device != s.host) {
        aclrtMemcpy(s.device, s.size, s.host, s.size, ACL_MEMCPY_HOST_TO_DEVICE);
    }
}

static inline bool has_executor(const struct call *c)
{
    return c->status == 0 && c->executor && c->workspace_size < 0x80000000u;
}

static inline void phase1(struct call *c)
{
    c->executor = NULL;
    c->workspace_size = UINT64_MAX;
    fill_stack();
    c->status = aclnnMaxPool2dWithMaskGetWorkspaceSize(
        c->tensors[0], c->arrays[0], c->arrays[1], c->arrays[2], c->arrays[3], c->ceil_mode,
        c->tensors[1], c->tensors[2], c->null_workspaceSize ? NULL : &c->workspace_size,
        c->null_executor ? NULL : &c->executor);
    if (has_executor(c) && (executors_alive++ == 0 || c->workspace_size > workspace_room)) {
        workspace_room = c->workspace_size;
    }
}

static inline aclnnStatus launch(const struct call *c, bool with_workspace, aclOpExecutor *executor)
{
    struct storage workspace = {NULL, NULL, 0};
    if (c->workspace_size && with_workspace) {
        workspace = upload(filled(c->fill, workspace_room), workspace_room);
    }
    fill_stack();
    aclnnStatus status = aclnnMaxPool2dWithMask(workspace.device, c->workspace_size, executor, stream);
    if (status == 0 && aclrtSynchronizeStream) {
        status = aclrtSynchronizeStream(stream);
    }
    download(workspace);
    return status;
}

static inline void phase2(struct call *c, enum ending ending)
{
    if (!has_executor(c)) {
        return;
    }
    executors_alive--;
    if (ending == DESTROY) {
        c->support_failed |= aclDestroyAclOpExecutor && aclDestroyAclOpExecutor(c->executor) != 0;
    } else if (ending == NULL_EXECUTOR) {
        c->phase2_status = launch(c, true, NULL);
        launch(c, true, c->executor);
    } else {
        c->phase2_status = launch(c, ending == RUN, c->executor);
    }
}

static inline void clean_up(struct call *c)
{
    for (int i = 0; i < 4; i++) {
        c->support_failed |= c->arrays[i] && aclDestroyIntArray(c->arrays[i]) != 0;
    }
    for (int i = 0; i < 3; i++) {
        c->support_failed |= c->tensors[i] && aclDestroyTensor(c->tensors[i]) != 0;
    }
    c->support_failed |= !download(c->self) | !download(c->out) | !download(c->indices);
}
