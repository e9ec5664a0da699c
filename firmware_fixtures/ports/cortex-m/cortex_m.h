/* What the files of the Cortex-M port share. */
#ifndef NPUCHECK_CORTEX_M_H
#define NPUCHECK_CORTEX_M_H

#include "board.h"

enum { FENCE_SIZE = 1024 };

/* From sections.ld. */
extern uint8_t stack_bottom[], stack_top[], heap_start[], heap_end[], free_start[], free_end[];

/* What the core pushes on entering an exception. */
struct exception_frame {
    uint32_t r0, r1, r2, r3, r12, lr, pc, xpsr;
};

static inline void barrier(void)
{
    __asm__ volatile("dsb\n isb" ::: "memory");
}

/* startup.c */
_Noreturn void reboot(void);

/* fault.c */
void fault_entry(void);
_Noreturn void report_crash(const struct npucheck_crash *crash);

/* mpu.c: makes null, both sides of `fenced` and the end of the stack fault. False with no MPU. */
bool mpu_init(const uint8_t *fenced, size_t size);
bool mpu_is_fence(uintptr_t address);

/* systick.c */
void systick_entry(void);
void systick_init(struct npucheck_port *port);

#endif
