/* Turns a processor fault into a crash report. */
#include "bare_metal.h"

#define CPUID REGISTER(0xE000ED00)
#define CFSR REGISTER(0xE000ED28)
#define HFSR REGISTER(0xE000ED2C)
#define MMFAR REGISTER(0xE000ED34)
#define BFAR REGISTER(0xE000ED38)

enum {
    ARMV6_M = 0xC,
    MMFAR_VALID = 1 << 7,
    BFAR_VALID = 1 << 15,
    UNALIGNED = 1 << 24,
    /* MSTKERR, STKERR and STKOF: the core could not push its frame. */
    STACKING_FAILED = 1 << 4 | 1 << 12 | 1 << 20,
};

/* A Cortex-M0 does not say why it faulted. But it has few loads and stores, all of 16 bits. */
static void work_out_cause(struct npucheck_crash *crash, const struct exception_frame *frame,
                           const uint32_t *r4_to_r7)
{
    extern const uint8_t npucheck_data_image[];
    static const uint8_t sizes_by_register[] = {4, 2, 1, 1, 4, 2, 1, 2};
    const uint32_t low[] = {frame->r0,   frame->r1,   frame->r2,   frame->r3,
                            r4_to_r7[0], r4_to_r7[1], r4_to_r7[2], r4_to_r7[3]};

    if (frame->pc >= (uintptr_t)npucheck_data_image) { /* It may not be readable. */
        return;
    }
    const uint32_t code = *(const uint16_t *)frame->pc;
    uint32_t size = 4, base = low[code >> 3 & 7], offset = code >> 6 & 31;
    switch (code >> 12) {
    case 5:
        size = sizes_by_register[code >> 9 & 7];
        crash->address = base + low[offset & 7];
        break;
    case 6:
    case 7:
    case 8:
        size = code >> 12 == 6 ? 4 : code >> 12 == 7 ? 1 : 2;
        crash->address = base + offset * size;
        break;
    case 12:
        crash->address = low[code >> 8 & 7];
        break;
    }
    if (crash->address % size) {
        *crash = (struct npucheck_crash){.kind = "unaligned"};
    }
}

__attribute__((used)) static void on_fault(const struct exception_frame *frame,
                                           const uint32_t *r4_to_r7)
{
    struct npucheck_crash crash = {.kind = "crash"};
    uintptr_t at = (uintptr_t)frame;
    /* Code that is built for a Cortex-M0 may run on a larger core. */
    const bool has_status = __ARM_ARCH > 6 || (CPUID >> 16 & 0xF) != ARMV6_M;

    if (has_status) {
        crash.cfsr = CFSR;
        crash.hfsr = HFSR;
    }
    crash.address = crash.cfsr & MMFAR_VALID ? MMFAR : crash.cfsr & BFAR_VALID ? BFAR : 0;
    if (crash.cfsr & STACKING_FAILED || at < (uintptr_t)npucheck_stack_bottom) {
        crash.kind = "stack-overflow";
    } else if (at <= (uintptr_t)npucheck_free_end - sizeof *frame) {
        /* Anywhere in RAM, since a thread has a stack of its own. */
        crash.kind = npucheck_is_fence(crash.address) ? "memory" : "crash";
#ifndef __ARM_FEATURE_UNALIGNED
        crash.kind = crash.cfsr & UNALIGNED ? "unaligned" : crash.kind;
#endif
        if (!has_status) {
            work_out_cause(&crash, frame, r4_to_r7);
        }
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
                     "push {r4-r7}\n"
                     "mov r1, sp\n"
                     "bl on_fault\n");
}
