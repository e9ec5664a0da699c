/* Turns an exception into a crash report, and lets an interrupt run any C. */
#include "bare_metal.h"

enum { FETCH_FAULT = 1, LOAD_FAULT = 5, STORE_FAULT = 7 };

static const char *const causes[] = {
    [0] = "jumped to a misaligned address",
    [FETCH_FAULT] = "executed a forbidden address",
    [2] = "illegal instruction",
    [3] = "breakpoint with no debugger",
    [4] = "misaligned read",
    [LOAD_FAULT] = "read a forbidden address",
    [6] = "misaligned write",
    [STORE_FAULT] = "wrote a forbidden address",
    [11] = "environment call with no system",
};

__attribute__((used)) static void on_exception(uintptr_t stack, uintptr_t caller)
{
    uint32_t cause = CSR_READ(mcause);
    struct npucheck_crash crash = {.kind = "crash"};

    if (cause == FETCH_FAULT || (cause >= 4 && cause <= STORE_FAULT)) {
        crash.address = CSR_READ(mtval);
        crash.access = cause == LOAD_FAULT    ? NPUCHECK_READ
                       : cause == STORE_FAULT ? NPUCHECK_WRITE
                                              : NPUCHECK_UNKNOWN_ACCESS;
    }
    if ((uintptr_t)npucheck_stack_bottom - stack - 1 < STACK_GUARD_SIZE) {
        crash.kind = "stack-overflow";
        npucheck_report_crash(&crash);
    }
    if (npucheck_is_fence(crash.address)) {
        crash.kind = "memory";
    } else {
        crash.what = cause < sizeof causes / sizeof *causes ? causes[cause] : NULL;
    }
    npucheck_report_crash_at(&crash, CSR_READ(mepc), caller);
}

#define CALLER_SAVED "1,5,6,7,10,11,12,13,14,15,16,17,28,29,30,31"
#define ALL_32 "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"

/* An exception never returns. The stack may be used up, so its handler moves to the heap.
 *
 * The one interrupt is the timer's, whose handler may call the code under test. So the float and
 * vector registers are saved too, whatever this file is compiled for. It has a stack of its own,
 * to stay out of the measured one. The frame holds x<n> at 4n, f<n> at 128 + 8n, then five control
 * registers, and the vectors go below it. */
__asm__(".pushsection .text.npucheck_trap_entry, \"ax\"\n"
        ".balign 4\n"
        ".globl npucheck_trap_entry\n"
        ".option push\n"
        ".option arch, +d, +v\n"
        "npucheck_trap_entry:\n"
        "csrw mscratch, t0\n"
        "csrr t0, mcause\n"
        "bltz t0, 1f\n"
        "mv a0, sp\n"
        "mv a1, ra\n"
        "la sp, npucheck_heap_end\n"
        "tail on_exception\n"

        "1: csrrw t0, mscratch, sp\n"
        "la sp, npucheck_interrupt_stack_top - 416\n"
        ".irp n," CALLER_SAVED "\n sw x\\n, 4 * \\n(sp)\n .endr\n"
        ".irp n," ALL_32 "\n fsd f\\n, 128 + 8 * \\n(sp)\n .endr\n"
        "csrr t0, fcsr\n sw t0, 384(sp)\n"
        "csrr t0, vcsr\n sw t0, 388(sp)\n"
        "csrr t0, vl\n sw t0, 392(sp)\n"
        "csrr t0, vtype\n sw t0, 396(sp)\n"
        "csrrw t0, vstart, zero\n sw t0, 400(sp)\n"
        "csrr t0, vlenb\n slli t0, t0, 3\n"
        ".irp n,0,8,16,24\n sub sp, sp, t0\n vs8r.v v\\n, (sp)\n .endr\n"

        "csrr a0, mepc\n"
        "mv a1, ra\n"
        "call npucheck_on_timer\n"

        "csrr t0, vlenb\n slli t0, t0, 3\n"
        ".irp n,24,16,8,0\n vl8r.v v\\n, (sp)\n add sp, sp, t0\n .endr\n"
        "lw t0, 392(sp)\n lw t1, 396(sp)\n vsetvl zero, t0, t1\n"
        "lw t0, 400(sp)\n csrw vstart, t0\n"
        "lw t0, 388(sp)\n csrw vcsr, t0\n"
        "lw t0, 384(sp)\n csrw fcsr, t0\n"
        ".irp n," ALL_32 "\n fld f\\n, 128 + 8 * \\n(sp)\n .endr\n"
        ".irp n," CALLER_SAVED "\n lw x\\n, 4 * \\n(sp)\n .endr\n"
        "csrr sp, mscratch\n"
        "mret\n"
        ".option pop\n"
        ".popsection\n");
