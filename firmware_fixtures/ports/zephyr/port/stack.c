/* Filling the unused stack, and measuring a call's stack and time. Cortex-M only. */
#include "port.h"

#ifdef CONFIG_CPU_CORTEX_M
enum { PAINT = 0x5A, MOST_FILLED = 8 * 1024, CALIBRATION_TURNS = 10000 };

static uintptr_t bottom, measured_from;
static uint32_t started;
/* Of the kernel's clock, where it counts instructions. */
static uint32_t counts_in_calibration;

/* Inline and with no calls, so that all below the stack pointer is free. */
__attribute__((always_inline)) static inline void fill_down_to(uintptr_t lowest, uint8_t byte)
{
    volatile uint32_t *next = (uint32_t *)npucheck_thread_stack_pointer();

    while ((uintptr_t)next > lowest) {
        *--next = byte * 0x01010101u;
    }
}

static void fill_stack(uint8_t byte)
{
    if (!k_is_in_isr()) {
        fill_down_to(MAX(bottom, npucheck_thread_stack_pointer() - MOST_FILLED), byte);
    }
}

static void cost_start(void)
{
    npucheck_watch_restart();
    measured_from = (uintptr_t)__builtin_dwarf_cfa();
    fill_down_to(bottom, PAINT);
    started = k_cycle_get_32();
}

static void cost_stop(struct npucheck_cost *cost)
{
    const uint32_t counts = k_cycle_get_32() - started;
    const volatile uint32_t *untouched = (const uint32_t *)bottom;

    while ((uintptr_t)untouched < measured_from && *untouched == PAINT * 0x01010101u) {
        untouched++;
    }
    cost->stack_bytes = (uint32_t)(measured_from - (uintptr_t)untouched);
    cost->count = counts;
    if (counts_in_calibration) {
        cost->count = cost->count * 2 * CALIBRATION_TURNS / counts_in_calibration;
    }
}

static uint32_t counts_for(uint32_t turns)
{
    const unsigned int key = irq_lock();
    const uint32_t before = k_cycle_get_32();

    __asm__ volatile(".syntax unified\n 1: subs %0, #1\n bne 1b" : "+l"(turns)::"cc");
    const uint32_t counts = k_cycle_get_32() - before;
    irq_unlock(key);
    return counts;
}

static uint32_t hertz(void)
{
    return (uint32_t)sys_clock_hw_cycles_per_sec();
}

void npucheck_stack_init(struct npucheck_port *port)
{
    bottom = npucheck_stack_bottom();
    port->fill_stack = fill_stack;
    port->cost_start = cost_start;
    port->cost_stop = cost_stop;
    if (IS_ENABLED(CONFIG_NPUCHECK_SEMIHOSTING)) {
        /* QEMU's clock need not run at the rate that the board declares. */
        counts_in_calibration = counts_for(CALIBRATION_TURNS + 1) - counts_for(1);
        port->cost_unit = "instructions";
    } else if (IS_ENABLED(CONFIG_CORTEX_M_SYSTICK) && !IS_ENABLED(CONFIG_QEMU_TARGET)) {
        port->cost_unit = "cycles";
        port->hertz = hertz;
    }
}
#else
void npucheck_stack_init(struct npucheck_port *port)
{
    (void)port;
}
#endif
