/* Turns a processor fault into a crash report. */
#include "bare_metal.h"

#define CFSR REGISTER(0xE000ED28)
#define HFSR REGISTER(0xE000ED2C)
#define MMFAR REGISTER(0xE000ED34)
#define BFAR REGISTER(0xE000ED38)

enum {
    MMFAR_VALID = 1 << 7,
    BFAR_VALID = 1 << 15,
    UNALIGNED = 1 << 24,
    /* MSTKERR, STKERR and STKOF: the core could not push its frame. */
    STACKING_FAILED = 1 << 4 | 1 << 12 | 1 << 20,
};

__attribute__((used)) static void on_fault(const struct exception_frame *frame)
{
    struct npucheck_crash crash = {.kind = "crash", .cfsr = CFSR, .hfsr = HFSR};
    uintptr_t at = (uintptr_t)frame;

    crash.address = crash.cfsr & MMFAR_VALID ? MMFAR : crash.cfsr & BFAR_VALID ? BFAR : 0;
    if (crash.cfsr & STACKING_FAILED || at < (uintptr_t)npucheck_stack_bottom) {
        crash.kind = "stack-overflow";
    } else if (at < (uintptr_t)npucheck_stack_top) {
        crash.kind = npucheck_is_fence(crash.address) ? "memory" : "crash";
#ifndef __ARM_FEATURE_UNALIGNED
        crash.kind = crash.cfsr & UNALIGNED ? "unaligned" : crash.kind;
#endif
        npucheck_report_crash_at(&crash, frame->pc, frame->lr);
    }
    npucheck_report_crash(&crash);
}

/* The stack may be used up, so the handler moves to the heap, which nothing needs any more. */
__attribute__((naked)) void npucheck_fault_entry(void)
{
    __asm__ volatile("mov r0, sp\n"
                     "ldr r1, =npucheck_heap_end\n"
                     "mov sp, r1\n"
                     "bl on_fault\n");
}
