/* What the bare-metal port needs to know of a 32-bit RISC-V core, which runs in machine mode. */
#ifndef NPUCHECK_CORE_H
#define NPUCHECK_CORE_H

#include <stdint.h>

/* A whole page, since QEMU is slow on a page that is only partly closed. */
enum { FENCE_SIZE = 4096 };

enum { MSTATUS_INTERRUPTS = 1 << 3 };

/* The user's -march need not name the instructions for control registers. */
#define CSR(instruction) ".option push\n .option arch, +zicsr\n" instruction "\n.option pop"
#define CSR_WRITE(name, value) __asm__ volatile(CSR("csrw " #name ", %0")::"r"(value) : "memory")
#define CSR_READ(name)                                           \
    ({                                                           \
        uint32_t value_;                                         \
        __asm__ volatile(CSR("csrr %0, " #name) : "=r"(value_)); \
        value_;                                                  \
    })

/* Spoiling the return address keeps this after the function's own pushes. */
#define READ_STACK_POINTER(into) __asm__ volatile("mv %0, sp" : "=r"(into)::"ra", "memory")
#define CALLERS_STACK_POINTER ((uintptr_t)__builtin_dwarf_cfa())

static inline void interrupts_on(void)
{
    __asm__ volatile(CSR("csrsi mstatus, %0")::"i"(MSTATUS_INTERRUPTS) : "memory");
}

static inline void interrupts_off(void)
{
    __asm__ volatile(CSR("csrci mstatus, %0")::"i"(MSTATUS_INTERRUPTS) : "memory");
}

/* The emulator knows the breakpoint by its two neighbours, uncompressed and in the same page. */
static inline uint32_t semihost(uint32_t operation, uintptr_t argument)
{
    register uint32_t a0 __asm__("a0") = operation;
    register uintptr_t a1 __asm__("a1") = argument;

    __asm__ volatile(".balign 16\n .option push\n .option norvc\n"
                     "slli zero, zero, 0x1F\n ebreak\n srai zero, zero, 7\n"
                     ".option pop"
                     : "+r"(a0)
                     : "r"(a1)
                     : "memory");
    return a0;
}

/* trap.c */
void npucheck_trap_entry(void);

/* timer.c: `pc` and `caller` are those of the code that was interrupted. */
void npucheck_on_timer(uintptr_t pc, uintptr_t caller);

#endif
