/* npucheck: a stand-alone failure of mask.maxpool.first-maximum.
 *
 *   SHOULD: Of equal maxima the mask selects the first in row-major order.
 *   Seen: position[0, 0, 0, 1] is 2, expected 1 (2 of 6 differ): both hold the window's maximum
 *
 * Build it with the code under test, from the configuration's folder:
 *
 *   cc -g -fsanitize=address THIS_FILE.c -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32 YOUR_SOURCES $(npucheck cflags) -lm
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
__attribute__((weak)) void k_busy_wait(uint32_t microseconds)
{
    usleep(microseconds);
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
    return "detect_leaks=0";
}

static inline void reset(void)
{
    if (npucheck_reset) {
        npucheck_reset();
    }
}

/* Buffers have their exact size, so that the sanitizer sees any access beside them. */
static inline void *filled(int byte, size_t size)
{
    return memset(malloc(size), byte, size);
}

static inline void *copy_of(const void *data, size_t size)
{
    return memcpy(malloc(size), data, size);
}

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

static aclrtStream stream;

/* A tensor's storage, and the statuses of the call. */
struct storage { unsigned char *host; void *device; size_t size; };
struct answer {
    struct storage self, out, indices;
    aclnnStatus status, phase2_status;
    uint64_t workspace_size;
    int has_executor, support_works;
};

static struct storage upload(void *host, size_t size)
{
    struct storage storage = {host, host, size};
    if (aclrtMalloc && size) {
        aclrtMalloc(&storage.device, size, ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMemcpy(storage.device, size, host, size, ACL_MEMCPY_HOST_TO_DEVICE);
    }
    return storage;
}

/* Copy back, and free the device's side. */
static int download(struct storage s)
{
    return s.device == s.host ||
           (aclrtMemcpy(s.host, s.size, s.device, s.size, ACL_MEMCPY_DEVICE_TO_HOST) == 0 &&
            aclrtFree(s.device) == 0);
}

static aclnnStatus phase2(uint64_t size, int with_workspace, aclOpExecutor *executor, int fill)
{
    struct storage workspace = {NULL, NULL, 0};
    if (size && with_workspace) {
        workspace = upload(filled(fill, size), size);
    }
    aclnnStatus status = aclnnMaxPool2dWithMask(workspace.device, size, executor, stream);
    if (status == 0 && aclrtSynchronizeStream) {
        status = aclrtSynchronizeStream(stream);
    }
    download(workspace);
    free(workspace.host);
    return status;
}

static const float self_1[] = {0.0f, -1.0f, -1.0f, 0.0f, 0.0f, 0.0f, -1.0f, -1.001f};

static struct answer call_1(int fill)
{
    reset();
    struct answer a = {.support_works = 1};
    a.self = upload(copy_of(self_1, 32), 32);
    a.out = upload(filled(fill, 24), 24);
    a.indices = upload(filled(fill, 256), 256);
    aclTensor *self = aclCreateTensor(
        (int64_t[]){1, 2, 1, 4}, 4, ACL_FLOAT, (int64_t[]){8, 4, 4, 1}, 0,
        (aclFormat)0 /* NCHW */, (int64_t[]){1, 2, 1, 4}, 4, a.self.device);
    aclTensor *out = aclCreateTensor(
        (int64_t[]){1, 2, 1, 3}, 4, ACL_FLOAT, (int64_t[]){6, 3, 3, 1}, 0,
        (aclFormat)0 /* NCHW */, (int64_t[]){1, 2, 1, 3}, 4, a.out.device);
    aclTensor *indices = aclCreateTensor(
        (int64_t[]){1, 2, 2, 64}, 4, ACL_INT8, (int64_t[]){256, 128, 64, 1}, 0,
        (aclFormat)0 /* NCHW */, (int64_t[]){1, 2, 2, 64}, 4, a.indices.device);
    aclIntArray *kernelSize = aclCreateIntArray((int64_t[]){1, 2}, 2);
    aclIntArray *stride = aclCreateIntArray((int64_t[]){1, 1}, 2);
    aclIntArray *padding = aclCreateIntArray((int64_t[]){0, 0}, 2);
    aclIntArray *dilation = aclCreateIntArray((int64_t[]){1, 1}, 2);
    a.support_works &= self && out && indices && kernelSize && stride && padding && dilation;
    aclOpExecutor *executor = NULL;
    a.workspace_size = UINT64_MAX;
    a.status = aclnnMaxPool2dWithMaskGetWorkspaceSize(
        self, kernelSize, stride, padding, dilation, false,
        out, indices, &a.workspace_size, &executor);
    a.has_executor = executor != NULL;
    if (a.status == 0 && executor && a.workspace_size < 0x80000000u) {
        a.phase2_status = phase2(a.workspace_size, 1, executor, fill);
    }
    a.support_works &= aclDestroyTensor(self) == 0;
    a.support_works &= aclDestroyTensor(out) == 0;
    a.support_works &= aclDestroyTensor(indices) == 0;
    a.support_works &= aclDestroyIntArray(kernelSize) == 0;
    a.support_works &= aclDestroyIntArray(stride) == 0;
    a.support_works &= aclDestroyIntArray(padding) == 0;
    a.support_works &= aclDestroyIntArray(dilation) == 0;
    a.support_works &= download(a.self) & download(a.out) & download(a.indices);
    return a;
}

/* The row * W + column that the argmax32 mask selects for element i of out. */
static long selected(const unsigned char *mask, long i)
{
    return ((const int32_t *)mask)[i];
}

int main(void)
{
    alarm(20); /* a hang ends the program */
    if (npucheck_setup) {
        npucheck_setup();
    }

    if (aclInit) aclInit(NULL);
    if (aclrtSetDevice) aclrtSetDevice(0);
    if (aclrtCreateStream) aclrtCreateStream(&stream);
    {
        const int fill = 205;
        struct answer a = call_1(fill);
        long position = selected(a.indices.host, 1);
        CHECK(position == 1,
              "the mask of out[0, 0, 0, 1] selects %ld, expected 1", position);
    }

    puts(misses ? "FAILED" : "passed");
    return misses != 0;
}
