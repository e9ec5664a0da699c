/* The parts of the Zephyr port. Each `init` fills in the members that it can serve. */
#ifndef NPUCHECK_ZEPHYR_PORT_H
#define NPUCHECK_ZEPHYR_PORT_H

#include <zephyr/kernel.h>

#include "npucheck_port.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

#if DT_HAS_CHOSEN(npucheck_uart)
#define NPUCHECK_UART_NODE DT_CHOSEN(npucheck_uart)
#else
#define NPUCHECK_UART_NODE DT_CHOSEN(zephyr_console)
#endif

/* Once this is set, no thread or interrupt runs again. */
extern bool npucheck_has_crashed;

void npucheck_link_init(struct npucheck_port *port);
void npucheck_memory_init(struct npucheck_port *port);
void npucheck_timer_init(struct npucheck_port *port);
void npucheck_stack_init(struct npucheck_port *port);

/* The lowest address that the calling thread's stack may use. */
uintptr_t npucheck_stack_bottom(void);
bool npucheck_is_fence(uintptr_t address);
bool npucheck_is_stack_guard(uintptr_t address);

/* Start the hang watch's period afresh, so that it does not interrupt a short call. */
void npucheck_watch_restart(void);
void npucheck_report_hang(void);

#ifdef CONFIG_CPU_CORTEX_M
__attribute__((always_inline)) static inline uintptr_t npucheck_thread_stack_pointer(void)
{
    uintptr_t pointer;

    __asm__ volatile("mrs %0, psp" : "=r"(pointer));
    return pointer;
}
#endif

#endif
