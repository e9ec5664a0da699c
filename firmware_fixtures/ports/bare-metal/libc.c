/* What any C library needs, so that the code under test can use assert, printf and malloc.
 * overrides.ld gives these the names that the library calls. */
#include <errno.h>

#include "bare_metal.h"

#define CALLER ((uintptr_t)__builtin_return_address(0) - 2)

_Noreturn void npucheck_assert_failed(const char *file, int line, const char *function,
                                      const char *condition)
{
    (void)function;
    npucheck_report_crash(&(struct npucheck_crash){.kind = "assert", .what = condition,
                                                   .file = file, .line = (uint32_t)line,
                                                   .trace = {CALLER}});
}

_Noreturn void npucheck_abort(void)
{
    npucheck_report_crash(
        &(struct npucheck_crash){.kind = "crash", .what = "abort() was called", .trace = {CALLER}});
}

_Noreturn void npucheck_exit(int status)
{
    (void)status;
    npucheck_report_crash(
        &(struct npucheck_crash){.kind = "crash", .what = "exit() was called", .trace = {CALLER}});
}

void *npucheck_grow_heap(ptrdiff_t increment)
{
    static uint8_t *top = npucheck_heap_start;

    if (increment > npucheck_heap_end - top) {
        errno = ENOMEM;
        return (void *)-1;
    }
    top += increment;
    return top - increment;
}

/* atexit and C++ destructors refer to these, which a toolchain's own start-up files define. */
__attribute__((weak)) void *__dso_handle;

__attribute__((weak)) void _fini(void)
{
}
