/* npucheck: a stand-alone failure of pooling.maxpool2d_ext.in-bounds.
 *
 *   MUST: Nothing outside the buffers is read or written.
 *   Seen: access at offset 32 of X, which has 4 bytes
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

/* The bytes before a buffer that starts past an aligned address, which nothing may write. */
static struct { const unsigned char *start; size_t size; } gaps[256];
static int gap_count;

static inline void *filled_at(size_t offset, int byte, size_t size)
{
    unsigned char *start = filled(0x9D, offset + size);

    gaps[gap_count % 256].start = start;
    gaps[gap_count++ % 256].size = offset;
    return memset(start + offset, byte, size);
}

static inline void *copy_at(size_t offset, const void *data, size_t size)
{
    return memcpy(filled_at(offset, 0, size), data, size);
}

#include "nn_pooling.h"

static const int8_t x[] = {0, 0, 0, 0};

/* `past_end` fills the bytes after X that the function is allowed to read. */
static int8_t *pool(int past_end, int dilation_down, int dilation_across)
{
    int8_t *X = filled_at(32, past_end, sizeof x + 28);
    memcpy(X, x, sizeof x);
    int8_t *Y = filled(85, 4);
    nn_image_params_t x_params = {.height = 1, .width = 1, .channels = 4};
    nn_image_params_t y_params = {.height = 1, .width = 1, .channels = 4};
    nn_window_params_t window = {
        .shape = {.height = 1, .width = 1},
        .start = {.row = 0, .column = 0},
        .stride = {.vertical = 1, .horizontal = 1},
        .dilation = {.vertical = dilation_down, .horizontal = dilation_across},
    };
    nn_window_op_job_params_t job_0 = {
        .start = {.rows = 0, .cols = 0, .channels = 0},
        .size = {.rows = 1, .cols = 1, .channels = 4},
    };
    maxpool2d_ext(Y, X, &x_params, &y_params, &window, &job_0, MAXPOOL2D_FLAG_NONE);
    return Y;
}

int main(void)
{
    alarm(25); /* a hang ends the program */
    atexit(refuse_to_exit);
    if (npucheck_setup) {
        npucheck_setup();
    }

    reset();
    int8_t *Y = pool(127, 1, 1);

    for (int gap = 0; gap < gap_count && gap < 256; gap++) {
        for (size_t at = 0; at < gaps[gap].size; at++) {
            CHECK(gaps[gap].start[at] == 0x9D, "%s", "a byte before a buffer was written");
        }
    }

    puts(misses ? "FAILED" : "passed");
    finished = true;
    return misses != 0;
}
