/* npucheck: a stand-alone failure of process.quantize.exact.
 *
 *   SHOULD: A float32 division, then rounding with halves away from zero.
 *   Seen: out[0] is -28, expected -29 (1 of 1 differ)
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

#include <synaptic/syn_infer.h>
#include <synaptic/syn_mem.h>
#include <synaptic/syn_process.h>

/* No stage gives this dtype or shape, so whatever it fails to set shows. */
static syn_tensor_t output(size_t capacity, int fill)
{
    return (syn_tensor_t){
        .data = filled(fill, capacity),
        .size = capacity,
        .dtype = SYN_NPU_DTYPE_FLOAT16,
        .shape = {0xEEEEEEEE, 0xEEEEEEEE, 0xEEEEEEEE, 0xEEEEEEEE},
    };
}

static syn_quantize_config_t quantize_int8_config;
static const float input[] = {-17.6529f};

int main(void)
{
    alarm(20); /* a hang ends the program */
    if (npucheck_setup) {
        npucheck_setup();
    }

    syn_tensor_t in = {
        .data = copy_of(input, 4),
        .size = 4,
        .dtype = SYN_NPU_DTYPE_FLOAT32,
        .ndim = 1,
        .shape = {1},
    };
    quantize_int8_config = (syn_quantize_config_t){
        .scale = 0.6194f,
        .zero_point = 0,
    };
    syn_tensor_t out = output(1, 0xCD);
    reset();
    const int status = syn_preprocess_quantize_int8(&in, &out, &quantize_int8_config);
    CHECK(status == 0, "returned %d", status);
    if (status == 0) {
        CHECK(((const int8_t *)out.data)[0] == -29,
              "out[0] is %.9g, expected -29", (double)((const int8_t *)out.data)[0]);
    }

    puts(misses ? "FAILED" : "passed");
    return misses != 0;
}
