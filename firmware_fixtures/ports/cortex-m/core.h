/* What the bare-metal port needs to know of a Cortex-M. */
#ifndef NPUCHECK_CORE_H
#define NPUCHECK_CORE_H

#include <stdint.h>

enum { FENCE_SIZE = 1024 };

/* Spoiling the return address keeps this after the function's own pushes. */
#define READ_STACK_POINTER(into) __asm__ volatile("mov %0, sp" : "=r"(into)::"lr", "memory")
#ifdef __clang__
/* clang's frame address lies below the two registers that link the frames. */
#define CALLERS_STACK_POINTER ((uintptr_t)__builtin_frame_address(0) + 8)
#else
#define CALLERS_STACK_POINTER ((uintptr_t)__builtin_dwarf_cfa())
#endif

/* What the core pushes on entering an exception. */
struct exception_frame {
    uint32_t r0, r1, r2, r3, r12, lr, pc, xpsr;
};

static inline void barrier(void)
{
    __asm__ volatile("dsb\n isb" ::: "memory");
}

static inline void interrupts_on(void)
{
    __asm__ volatile("cpsie i" ::: "memory");
}

static inline void interrupts_off(void)
{
    __asm__ volatile("cpsid i" ::: "memory");
}

static inline uint32_t semihost(uint32_t operation, uintptr_t argument)
{
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;

    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

/* Returns what `release_interrupts` needs. */
__attribute__((always_inline)) static inline uint32_t hold_interrupts(void)
{
    uint32_t mask;

    __asm__ volatile("mrs %0, primask\n cpsid i" : "=r"(mask)::"memory");
    return mask;
}

__attribute__((always_inline)) static inline void release_interrupts(uint32_t mask)
{
    __asm__ volatile("msr primask, %0" ::"r"(mask) : "memory");
}

/* startup.c, fault.c and systick.c */
void npucheck_reset_entry(void);
void npucheck_fault_entry(void);
void npucheck_systick_entry(void);

/* vectors.c. The handler is NULL if the code under test has none. */
void npucheck_vectors_init(void);
extern void (*const npucheck_their_systick_handler)(void);

#endif
