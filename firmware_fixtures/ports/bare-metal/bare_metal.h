/* What the ports for bare metal share, and what each kind of core adds to that. */
#ifndef NPUCHECK_BARE_METAL_H
#define NPUCHECK_BARE_METAL_H

#include "board.h"
#include "core.h"

/* An emulator has no real time, so deadlines there count instructions at about its speed. */
enum { EMULATED_INSTRUCTIONS_PER_MS = 400000 };

/* The stack is at the bottom of RAM, so it grows down into this. */
#define STACK_GUARD_SIZE (1u << 24)

/* From sections.ld. */
extern uint8_t npucheck_stack_bottom[], npucheck_stack_top[], npucheck_heap_start[];
extern uint8_t npucheck_heap_end[], npucheck_free_start[], npucheck_free_end[];

/* Each core has these. */
_Noreturn void npucheck_reboot(void);
/* Makes null, the end of the stack and FENCE_SIZE bytes at each address fault, if it can. */
bool npucheck_close_fences(uintptr_t below, uintptr_t above);
/* Once the fences are closed: fills in the port's `protect` and `trap_unaligned`, if it can. */
void npucheck_protection_init(struct npucheck_port *port);
/* Starts the watchdog, and fills in the port's timer, delay and costs. */
void npucheck_timer_init(struct npucheck_port *port);

/* libc.c */
void *npucheck_grow_heap(ptrdiff_t increment);

/* For what runs before the rest of the code is in place. */
#define BOOT_CODE __attribute__((section(".npucheck_boot")))

/* run.c: a core's start-up calls the first three, in this order. */
void npucheck_restore_code(void);
void npucheck_init_ram(void);
_Noreturn void npucheck_run_agent(void);
bool npucheck_is_fence(uintptr_t address);
_Noreturn void npucheck_report_crash(const struct npucheck_crash *crash);
_Noreturn void npucheck_report_crash_at(struct npucheck_crash *crash, uintptr_t pc,
                                        uintptr_t return_address);

#endif
