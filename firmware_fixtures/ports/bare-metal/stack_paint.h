/* Measures the stack that a call uses. Inline, so that the measuring uses next to none itself. */
#ifndef NPUCHECK_STACK_PAINT_H
#define NPUCHECK_STACK_PAINT_H

#include "bare_metal.h"

#define STACK_PAINT 0x5AC3A55Cu

static uintptr_t measured_from, painted_to;

__attribute__((always_inline)) static inline void paint_stack(uintptr_t callers_stack)
{
    measured_from = callers_stack;
    READ_STACK_POINTER(painted_to);
    for (volatile uint32_t *word = (uint32_t *)npucheck_stack_bottom;
         (uintptr_t)word < painted_to;) {
        *word++ = STACK_PAINT;
    }
}

__attribute__((always_inline)) static inline uint32_t stack_used(void)
{
    const volatile uint32_t *untouched = (const uint32_t *)npucheck_stack_bottom;

    while ((uintptr_t)untouched < painted_to && *untouched == STACK_PAINT) {
        untouched++;
    }
    return (uint32_t)(measured_from - (uintptr_t)untouched);
}

#endif
