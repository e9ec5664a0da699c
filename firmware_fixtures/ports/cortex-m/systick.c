/* SysTick has three jobs. Running free, it is the watchdog and the cost counter; for a moment at a
 * time it is the one-shot timer. */
#include "stack_paint.h"

#define SYST_CSR REGISTER(0xE000E010)
#define SYST_RVR REGISTER(0xE000E014)
#define SYST_CVR REGISTER(0xE000E018)
#define ICSR REGISTER(0xE000ED04)

enum {
    RUN_WITH_INTERRUPT = 7,
    CLEAR_PENDING = 1 << 25,
    PERIOD = 1 << 24,
};

static void (*volatile one_shot)(void);
static volatile uint32_t periods;
static uint32_t period_ms;

static void restart(uint32_t ticks)
{
    SYST_CSR = 0;
    ICSR = CLEAR_PENDING;
    SYST_RVR = ticks - 1;
    SYST_CVR = 0;
    SYST_CSR = RUN_WITH_INTERRUPT;
}

static void timer_start(uint32_t ticks, void (*handler)(void))
{
    SYST_CSR = 0;
    ICSR = CLEAR_PENDING;
    one_shot = handler;
    restart(ticks < 2 ? 2 : ticks < PERIOD ? ticks : PERIOD);
}

static void timer_stop(void)
{
    if (one_shot) {
        one_shot = NULL;
        restart(PERIOD);
    }
}

__attribute__((used)) static void on_systick(const struct exception_frame *frame)
{
    void (*handler)(void) = one_shot;

    if (handler) {
        timer_stop();
        handler();
        return;
    }
    periods++;
    if (npucheck_overdue(period_ms)) {
        npucheck_report_crash_at(&(struct npucheck_crash){.kind = "hang"}, frame->pc, frame->lr);
    }
}

__attribute__((naked)) void npucheck_systick_entry(void)
{
    __asm__ volatile("mov r0, sp\n"
                     "b on_systick\n");
}

/* Counts turns, since the timer is in use. A turn is at least three cycles or two instructions. */
static void delay(uint32_t microseconds)
{
    uint64_t ticks = (uint64_t)microseconds * npucheck_board.ticks_per_us;
    uint32_t emulated = npucheck_board.ticks_per_1000_instructions;
    uint32_t turns = (uint32_t)(ticks * 1000 / (emulated ? 2 * emulated : 3000)) + 1;

    __asm__ volatile("1: subs %0, #1\n bne 1b" : "+r"(turns)::"cc", "memory");
}

static void cost_start(void)
{
    paint_stack(CALLERS_STACK_POINTER);
    restart(PERIOD);
    periods = 0;
}

static void cost_stop(struct npucheck_cost *cost)
{
    uint32_t whole, left;

    do {
        whole = periods;
        left = SYST_CVR;
    } while (whole != periods);

    /* Before the division, which takes stack of its own. */
    cost->stack_bytes = stack_used();
    barrier();

    cost->count = (uint64_t)whole * PERIOD + (PERIOD - left) % PERIOD;
    if (npucheck_board.ticks_per_1000_instructions) {
        cost->count = cost->count * 1000 / npucheck_board.ticks_per_1000_instructions;
    }
}

void npucheck_timer_init(struct npucheck_port *port)
{
    uint32_t emulated = npucheck_board.ticks_per_1000_instructions;

    period_ms = PERIOD / (emulated ? EMULATED_INSTRUCTIONS_PER_MS / 1000 * emulated
                                   : 1000 * npucheck_board.ticks_per_us);
    port->timer_start = timer_start;
    port->timer_stop = timer_stop;
    port->delay = delay;
    port->cost_start = cost_start;
    port->cost_stop = cost_stop;
    restart(PERIOD);
}
