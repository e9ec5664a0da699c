/* What C++ without exceptions needs, since a cross compiler often comes with no C++ library.
 * All weak, so that the code under test may have its own. */
#include <stdlib.h>

#include "bare_metal.h"

#define CALLER ((uintptr_t)__builtin_return_address(0) - 2)
#define ALIAS(target) __attribute__((weak, alias(#target)))

static void *allocate(size_t size)
{
    void *block = malloc(size + !size);

    if (!block) {
        npucheck_report_crash(&(struct npucheck_crash){
            .kind = "crash", .what = "new found the heap full", .trace = {CALLER}});
    }
    return block;
}

static void release(void *block)
{
    free(block);
}

/* new and new[], then delete and delete[] without and with a size, which they ignore. */
void *_Znwj(size_t size) ALIAS(allocate);
void *_Znaj(size_t size) ALIAS(allocate);
void _ZdlPv(void *block) ALIAS(release);
void _ZdaPv(void *block) ALIAS(release);
void _ZdlPvj(void *block) ALIAS(release);
void _ZdaPvj(void *block) ALIAS(release);

__attribute__((weak)) void __cxa_pure_virtual(void)
{
    npucheck_report_crash(&(struct npucheck_crash){
        .kind = "crash", .what = "a pure virtual function was called", .trace = {CALLER}});
}

/* Firmware never exits, so no destructor of a static object ever runs. */
static int ignore_destructor(void)
{
    return 0;
}

int __aeabi_atexit(void) ALIAS(ignore_destructor);
int __cxa_atexit(void) ALIAS(ignore_destructor);
