/* npucheck: a stand-alone failure of pooling.maxpool2d_ext.in-bounds.
 *
 *   MUST: Nothing outside the buffers is read or written.
 *   Seen: access at offset 32 of X, which has 4 bytes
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

#include "nn_pooling.h"

static const int8_t x[] = {0, 0, 0, 0};

/* `past_end` fills the bytes after X that the function is allowed to read. */
static int8_t *pool(int past_end, int dilation_down, int dilation_across)
{
    int8_t *X = filled(past_end, sizeof x + 28);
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
    alarm(20); /* a hang ends the program */
    if (npucheck_setup) {
        npucheck_setup();
    }

    reset();
    int8_t *Y = pool(127, 1, 1);

    puts(misses ? "FAILED" : "passed");
    return misses != 0;
}
