/* What picolibc needs beyond libc.c. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bare_metal.h"

static uint8_t line[128];
static size_t line_size;

static int flush(FILE *file)
{
    (void)file;
    npucheck_board_write(line, line_size);
    line_size = 0;
    return 0;
}

static int put(char character, FILE *file)
{
    line[line_size++] = (uint8_t)character;
    if (character == '\n' || line_size == sizeof line) {
        flush(file);
    }
    return (unsigned char)character;
}

static FILE console = FDEV_SETUP_STREAM(put, NULL, flush, _FDEV_SETUP_WRITE);

FILE *const npucheck_console = &console;

/* picolibc's own counts on malloc to clear the block, which heap.c then fills with garbage. */
__attribute__((weak)) void *calloc(size_t count, size_t size)
{
    if (__builtin_mul_overflow(count, size, &size)) {
        errno = ENOMEM;
        return NULL;
    }
    /* Volatile, or the compiler turns this back into a call of calloc. */
    void *volatile block = malloc(size);
    return block ? memset(block, 0, size) : NULL;
}

__attribute__((weak)) int write(int file, const void *text, size_t size)
{
    (void)file;
    npucheck_board_write(text, size);
    return (int)size;
}

static int unsupported(void)
{
    errno = ENOSYS;
    return -1;
}

/* These come in with fopen(), clock(), time() and the stack protector. */
#define UNSUPPORTED(name) int name(void) __attribute__((weak, alias("unsupported")))
UNSUPPORTED(open);
UNSUPPORTED(close);
UNSUPPORTED(read);
UNSUPPORTED(lseek);
UNSUPPORTED(times);
UNSUPPORTED(gettimeofday);
UNSUPPORTED(getentropy);
UNSUPPORTED(getpid);
UNSUPPORTED(kill);
