/* What C++ without exceptions needs, since a cross compiler often comes with no C++ library.
 * All weak, so that the code under test may have its own. */
#include <stdlib.h>

#include "bare_metal.h"

#define CALLER ((uintptr_t)__builtin_return_address(0) - 2)
#define ALIAS(target) __attribute__((weak, alias(#target)))

static void *try_to_allocate(size_t size)
{
    return malloc(size + !size);
}

static void *allocate(size_t size)
{
    void *block = try_to_allocate(size);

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

/* The same for a type with alignas. The word before such an object says where its block starts. */
static void *allocate_aligned(size_t size, size_t alignment)
{
    void *block = allocate(size > SIZE_MAX - alignment ? SIZE_MAX / 2 : size + alignment);
    void **object = (void **)(((uintptr_t)block + alignment) & -alignment);

    object[-1] = block;
    return object;
}

static void release_aligned(void **object)
{
    free(object ? object[-1] : NULL);
}

void *_ZnwjSt11align_val_t(size_t size, size_t alignment) ALIAS(allocate_aligned);
void *_ZnajSt11align_val_t(size_t size, size_t alignment) ALIAS(allocate_aligned);
void _ZdlPvSt11align_val_t(void **object) ALIAS(release_aligned);
void _ZdaPvSt11align_val_t(void **object) ALIAS(release_aligned);
void _ZdlPvjSt11align_val_t(void **object) ALIAS(release_aligned);
void _ZdaPvjSt11align_val_t(void **object) ALIAS(release_aligned);

/* std::nothrow, and new and new[] with it. */
__attribute__((weak)) const char _ZSt7nothrow = 0;
void *_ZnwjRKSt9nothrow_t(size_t size) ALIAS(try_to_allocate);
void *_ZnajRKSt9nothrow_t(size_t size) ALIAS(try_to_allocate);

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
