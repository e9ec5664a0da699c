/* npucheck: a stand-alone failure of mask.maxpool.first-maximum.
 *
 *   SHOULD: Of equal maxima the mask selects the first in row-major order.
 *   Seen: position[0, 0, 0, 0] is 1, expected 0 (2 of 6 differ): both hold the window's maximum
 *
 * Build it with the code under test, from the configuration's folder:
 *
 *   cc -g -fsanitize=address THIS_FILE.c -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32 -std=gnu11 YOUR_SOURCES $(npucheck cflags) -lm -ffunction-sections -Wl,--gc-sections,-z,muldefs
 *
 * The program fails while the bug is there, and exits 0 once it is mended.
 * But the failure was seen on another target. If it needs that compiler or core, this program
 * passes regardless: use `npucheck replay` on the .jsonl file beside it.
 */
#define _DEFAULT_SOURCE
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int misses;

#define CHECK(condition, ...) \
    ((condition) ? (void)0 : (void)(misses++, printf(__VA_ARGS__), putchar('\n')))

/* The hooks, if the code under test has them. */
__attribute__((weak)) void npucheck_setup(void);
__attribute__((weak)) void npucheck_reset(void);

/* Stand-ins for Zephyr, and settings for the sanitizer. */
#include <npucheck_turns.h>

__attribute__((weak)) int32_t k_msleep(int32_t milliseconds)
{
    return npucheck_thread_sleep(milliseconds) ? 0 : usleep(1000 * milliseconds);
}

__attribute__((weak)) void k_busy_wait(uint32_t microseconds)
{
    if (npucheck_this_thread) {
        npucheck_thread_sleep(microseconds / 1000);
    } else {
        usleep(microseconds);
    }
}

__attribute__((weak)) void printk(const char *format, ...)
{
    (void)format;
}

__attribute__((weak)) void npucheck_log_line(const char *level, const char *format, ...)
{
    printf("%s%s\n", level, format);
}

const char *__asan_default_options(void)
{
    return "detect_leaks=0:detect_stack_use_after_return=0:"
           "malloc_fill_byte=255:max_malloc_fill_size=1048576";
}

/* To end the program is no way to pass. */
static bool finished;

void _exit(int status)
{
    printf("the code under test ended the program, with status %d\n", status);
    fflush(stdout);
    abort();
}

static void refuse_to_exit(void)
{
    if (!finished) {
        _exit(0);
    }
}

/* What a variable holds if it is never set. */
static int garbage = 255;

__attribute__((noinline, no_sanitize("address"))) static void fill_stack(void)
{
    volatile char *stack = __builtin_frame_address(0);

    for (register int depth = 32768; depth > 16; depth--) {
        stack[-depth] = (char)garbage;
    }
}

static inline void reset(void)
{
    if (npucheck_reset) {
        npucheck_reset();
    }
    fill_stack();
}

/* Buffers have their exact size, so that the sanitizer sees any access beside them. */
static inline void *filled(int byte, size_t size)
{
    void *buffer = NULL;

    CHECK(posix_memalign(&buffer, 64, size) == 0, "%s", "out of memory");
    memset(buffer, byte, size);
    fill_stack();
    return buffer;
}

static inline void *copy_of(const void *data, size_t size)
{
    void *buffer = memcpy(filled(0, size), data, size);

    fill_stack();
    return buffer;
}

enum { PADDED_MEMORY = 0 };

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

static const float self_1[] = {
    0.0f, 0.0f, 0.0f, -1.0f, 0.0f, -1.0f, 0.0f, 0.0f, 0.0f, 1.0f, 0.0f, 1.0f
};

static struct call set_up_1(int fill)
{
    struct call a = {.fill = fill, .ceil_mode = false};
    a.self = upload(copy_of(self_1, 48), 48);
    a.tensors[0] = aclCreateTensor(
        (int64_t[]){1, 3, 2, 2}, 4, ACL_FLOAT, (int64_t[]){12, 4, 2, 1}, 0,
        (aclFormat)0 /* NCHW */, (int64_t[]){1, 3, 2, 2}, 4, a.self.device);
    a.out = upload(filled(fill, 24), 24);
    a.tensors[1] = aclCreateTensor(
        (int64_t[]){1, 3, 2, 1}, 4, ACL_FLOAT, (int64_t[]){6, 2, 1, 1}, 0,
        (aclFormat)0 /* NCHW */, (int64_t[]){1, 3, 2, 1}, 4, a.out.device);
    a.indices = upload(filled(fill, 384), 384);
    a.tensors[2] = aclCreateTensor(
        (int64_t[]){1, 3, 2, 64}, 4, ACL_INT8, (int64_t[]){384, 128, 64, 1}, 0,
        (aclFormat)0 /* NCHW */, (int64_t[]){1, 3, 2, 64}, 4, a.indices.device);
    a.arrays[0] = aclCreateIntArray((int64_t[]){1, 2}, 2); /* kernelSize */
    a.arrays[1] = aclCreateIntArray((int64_t[]){1, 1}, 2); /* stride */
    a.arrays[2] = aclCreateIntArray((int64_t[]){0, 0}, 2); /* padding */
    a.arrays[3] = aclCreateIntArray((int64_t[]){1, 1}, 2); /* dilation */
    a.support_failed = !(a.tensors[0] && a.tensors[1] && a.tensors[2] && a.arrays[0] && a.arrays[1] && a.arrays[2] && a.arrays[3]);
    return a;
}

static struct call call_1(int fill)
{
    reset();
    struct call a = set_up_1(fill);
    phase1(&a);
    phase2(&a, RUN);
    clean_up(&a);
    return a;
}

/* The row * W + column that the argmax32 mask selects for element i of out. */
static long selected(const unsigned char *mask, long i)
{
    return ((const int32_t *)mask)[i];
}

int main(void)
{
    alarm(25); /* a hang ends the program */
    atexit(refuse_to_exit);
    if (npucheck_setup) {
        npucheck_setup();
    }

    open_device();
    {
        const int fill = 205;
        struct call a = call_1(fill);
        long position = selected(a.indices.host, 0);
        CHECK(position == 0,
              "the mask of out[0, 0, 0, 0] selects %ld, expected 0", position);
    }

    puts(misses ? "FAILED" : "passed");
    finished = true;
    return misses != 0;
}
