/* What newlib needs, so that the code under test can use assert, printf and malloc. */
#include <errno.h>
#include <sys/stat.h>

#include "cortex_m.h"

#define CALLER ((uintptr_t)__builtin_return_address(0) - 2)

_Noreturn void __assert_func(const char *file, int line, const char *function,
                             const char *condition)
{
    (void)function;
    report_crash(&(struct npucheck_crash){.kind = "assert", .what = condition, .file = file,
                                          .line = (uint32_t)line, .trace = {CALLER}});
}

_Noreturn void abort(void)
{
    report_crash(
        &(struct npucheck_crash){.kind = "crash", .what = "abort() was called", .trace = {CALLER}});
}

_Noreturn void exit(int status)
{
    (void)status;
    report_crash(
        &(struct npucheck_crash){.kind = "crash", .what = "exit() was called", .trace = {CALLER}});
}

void *_sbrk(ptrdiff_t increment)
{
    static uint8_t *top = heap_start;

    if (increment > heap_end - top) {
        errno = ENOMEM;
        return (void *)-1;
    }
    top += increment;
    return top - increment;
}

int _write(int file, const char *text, int size)
{
    (void)file;
    board_write((const uint8_t *)text, (size_t)size);
    return size;
}

/* A terminal, so that each line is written as soon as it ends. */
int _fstat(int file, struct stat *status)
{
    (void)file;
    *status = (struct stat){.st_mode = S_IFCHR};
    return 0;
}

int _isatty(int file)
{
    (void)file;
    return 1;
}

static int unsupported(void)
{
    errno = ENOSYS;
    return -1;
}

int _close(void) __attribute__((alias("unsupported")));
int _lseek(void) __attribute__((alias("unsupported")));
int _read(void) __attribute__((alias("unsupported")));

/* These come in with clock(), time() and the stack protector, and the code may have its own. */
int _times(void) __attribute__((weak, alias("unsupported")));
int _gettimeofday(void) __attribute__((weak, alias("unsupported")));
int _getpid(void) __attribute__((weak, alias("unsupported")));
int _kill(void) __attribute__((weak, alias("unsupported")));

__attribute__((weak)) _Noreturn void _exit(int status)
{
    exit(status);
}
