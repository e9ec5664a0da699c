/* npucheck: a stand-alone failure of process.quantize.exact.
 *
 *   SHOULD: A float32 division, then rounding with halves away from zero.
 *   Seen: out[0] is 102, expected 103 (1 of 1 differ)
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

#include <synaptic/syn_infer.h>
#include <synaptic/syn_mem.h>
#include <synaptic/syn_process.h>

/* No stage gives this dtype or shape, so whatever it fails to set shows. */
static syn_tensor_t output(void *data, size_t capacity)
{
    return (syn_tensor_t){
        .data = data,
        .size = capacity,
        .dtype = SYN_NPU_DTYPE_FLOAT16,
        .shape = {0xEEEEEEEE, 0xEEEEEEEE, 0xEEEEEEEE, 0xEEEEEEEE},
    };
}

static syn_quantize_config_t quantize_int8_config;
static const float input[] = {794.6825f};

int main(void)
{
    alarm(25); /* a hang ends the program */
    atexit(refuse_to_exit);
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
        .scale = 7.753f,
        .zero_point = 0,
    };
    syn_tensor_t out = output(filled(0xCD, 1), 1);
    reset();
    const int status = syn_preprocess_quantize_int8(&in, &out, &quantize_int8_config);
    CHECK(status == 0, "returned %d", status);
    if (status == 0) {
        CHECK(((const int8_t *)out.data)[0] == 103,
              "out[0] is %.9g, expected 103", (double)((const int8_t *)out.data)[0]);
    }

    puts(misses ? "FAILED" : "passed");
    finished = true;
    return misses != 0;
}
