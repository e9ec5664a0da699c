/* A port of one function, which goes wrong on demand.
 *
 * Built with TRAPS, the zero point picks a way to crash. The BUG_ defines plant wrong answers. */
#include <assert.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <synaptic/syn_infer.h>
#include <synaptic/syn_process.h>

#ifdef TRAPS
static volatile int sink;
static void (*volatile nowhere)(void);
char copy[64];

static int descend(volatile int depth)
{
    volatile char frame[200];

    frame[0] = (char)depth;
    return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}

__attribute__((noinline)) static void trap(int which, const syn_tensor_t *in, syn_tensor_t *out)
{
    const volatile char *input = in->data;
    volatile char *output = out->data;

    printf("trap %d\n", which);
    switch (which) {
    case 1:
        sink = input[in->size]; /* over-read */
        break;
    case 2:
        sink = input[-1]; /* under-read */
        break;
    case 3:
        output[out->size] = 0; /* over-write */
        break;
    case 4:
        assert(which != 4); /* assertion */
        break;
    case 5:
        for (;;) sink = 1; /* hang */
    case 6:
        sink = descend(0);
        break;
    case 7:
        __builtin_trap(); /* illegal */
    case 8:
        exit(0);
    case 9:
        sink = *(volatile int *)(uintptr_t)(sink + 16); /* null */
        break;
    case 10:
        *(float *)in->data += 1;
        break;
    case 11:
        output = malloc(1000);
        sink = output != NULL;
        free((void *)output);
        assert(sink);
        break;
    case 12:
        sink = 0x7FFFFFFF;
        sink = sink + which; /* overflow */
        break;
    case 15:
        memcpy(copy, in->data, in->size + 8); /* in the library */
        sink = copy[0];
        break;
    case 16:
        nowhere(); /* null call */
        sink = 2;
        break;
    case 17:
        sink = 0;
        sink = which / sink; /* division */
        break;
    case 18:
        ((char *)in->data)[in->size - 1] ^= 1;
        break;
#ifdef __linux__
    case 13:
        for (;;) pause(); /* deadlock */
    case 14:
        assert(usleep(120000) == 0);
        break;
#endif
    }
}
#endif

static int quantize(const syn_tensor_t *in, syn_tensor_t *out, const void *config)
{
    const syn_quantize_config_t *q = config;

    if (!in || !out || !in->data || !out->data || !q || q->scale == 0 ||
        in->dtype != SYN_NPU_DTYPE_FLOAT32) {
        return -EINVAL;
    }
    size_t count = in->size / 4;
    if (out->size < count) {
        return -ENOMEM;
    }
#ifdef TRAPS
    trap(q->zero_point, in, out);
#endif
    float scale = q->scale;
#ifdef BUG_STALE_SCALE
    static float first_scale;
    scale = first_scale = first_scale ? first_scale : scale;
#endif
#ifdef BUG_HANGS
    while (count > 20 && *(volatile float *)&scale != 0) {
    }
#endif
#ifdef BUG_READS_ON
    (void)((const volatile char *)in->data)[in->size];
#endif
#ifdef BUG_CRASHES
    assert(count < 100);
#endif
#ifdef SLOW_MICROSECONDS
    static int slow_calls;
    if (count == 3 && slow_calls++ < 2) {
        usleep(SLOW_MICROSECONDS);
    }
#endif
#ifdef BUG_LEAKS
    static void *volatile table;
    static size_t table_count;
    if (BUG_LEAKS) {
        table = malloc(24);
    }
    table_count = count;
    (void)table, (void)table_count;
#endif
#ifdef BUG_UNSET
    volatile float on_stack[8], *on_heap = malloc(4);
    scale += 0 * BUG_UNSET;
    free((void *)on_heap);
    (void)on_stack;
#endif
#ifdef BUG_NEEDS_ALIGNED
    if ((uintptr_t)BUG_NEEDS_ALIGNED->data % 8 != 0) {
        scale *= 2;
    }
#endif
#ifdef BUG_READS_OUTPUT_ON
    (void)((const volatile char *)out->data)[out->size];
#endif
    for (size_t i = 0; i < count; i++) {
#ifdef BUG_TIES_TO_EVEN
        double level = rintf(((const float *)in->data)[i] / scale);
#else
        double level = roundf(((const float *)in->data)[i] / scale);
#endif
        ((int8_t *)out->data)[i] = (int8_t)fmin(127, fmax(-128, level + q->zero_point));
    }
#ifdef BUG_ONCE
    /* Wrong just once, however often the process is restarted. */
    if (count > 0 && count < 50 && scale > 0 && remove(BUG_ONCE) == 0) {
        ((int8_t *)out->data)[0] ^= 64;
    }
#endif
    void *data = out->data;
    *out = *in;
    out->data = data;
    out->size = count;
    out->dtype = SYN_NPU_DTYPE_INT8;
    return 0;
}

syn_preprocess_fn_t syn_preprocess_quantize_int8 = quantize;

#ifdef BUG_AT_BOOT
void npucheck_setup(void)
{
    abort();
}
#endif
