/* SysTick has three jobs. Running free, it is the watchdog and the cost counter; for a moment at a
 * time it is the one-shot timer. The code under test may give it a period of its own, as with
 * SysTick_Config. It then runs free at that period, and calls the code's SysTick_Handler too. */
#include "stack_paint.h"

#define SYST_CSR REGISTER(0xE000E010)
#define SYST_RVR REGISTER(0xE000E014)
#define SYST_CVR REGISTER(0xE000E018)
#define ICSR REGISTER(0xE000ED04)
#define SHPR3 REGISTER(0xE000ED20)
#define MVFR1 REGISTER(0xE000EF44)

enum {
    RUN_WITH_INTERRUPT = 7,
    INTERRUPTING = 3,
    OTHER_PRIORITIES = 0xFFFFFF,
    CLEAR_PENDING = 1 << 25,
    PERIOD = 1 << 24,
};

static void (*volatile one_shot)(void);
/* From when the one-shot timer fires until its handler starts it again, or returns. */
static volatile bool is_stopped;
static volatile uint32_t periods;
static uint32_t period = PERIOD;
static const struct exception_frame *interrupted;
static uint32_t exception_return;

/* In QEMU each write to a register takes some microseconds. */
static void stop(void)
{
    if (!is_stopped) {
        SYST_CSR = 0;
        ICSR = CLEAR_PENDING;
    }
}

static void start(uint32_t ticks)
{
    is_stopped = false;
    SYST_RVR = ticks - 1;
    SYST_CVR = 0;
    SYST_CSR = RUN_WITH_INTERRUPT;
}

static void note_period(void)
{
    if (one_shot) {
        return;
    }
    period = SYST_RVR + 1;
    if (period != PERIOD) {
        period = (SYST_CSR & INTERRUPTING) == INTERRUPTING ? period : PERIOD;
        /* SysTick_Config lowers it, and no handler may cut into a probe of the BUSY state. */
        SHPR3 &= OTHER_PRIORITIES;
    }
}

static void timer_start(uint32_t ticks, void (*handler)(void))
{
    note_period();
    stop();
    one_shot = handler;
    start(ticks < 2 ? 2 : ticks < PERIOD ? ticks : PERIOD);
}

static void timer_stop(void)
{
    if (one_shot) {
        stop();
        one_shot = NULL;
        start(period);
    }
}

/* The clock is asked for each time, since the code under test may change it. */
static bool is_overdue(void)
{
    static uint32_t ticks;
    const uint32_t emulated = npucheck_board.ticks_per_1000_instructions;

    ticks += period;
    if (ticks < PERIOD) {
        return false;
    }
    uint32_t ticks_per_ms =
        emulated ? EMULATED_INSTRUCTIONS_PER_MS / 1000 * emulated : npucheck_board_hertz() / 1000;
    uint32_t ms = ticks / ticks_per_ms;
    ticks = 0;
    return npucheck_overdue(ms);
}

/* The core's frame and the handler's own overwrite most of it. This sees to the rest. */
static void spoil_stack(void)
{
    enum { PLAIN_FRAME = 1 << 4, PADDED = 1 << 9, FLOAT_WORDS = 18, HELIUM = 0xF00, DEPTH = 128 };
    volatile uint32_t *next = (uint32_t *)(interrupted + 1);

#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
    if (!(exception_return & PLAIN_FRAME)) {
        /* The core leaves room for the floats, and fills it only when they are used. */
        __asm__ volatile("vmrs r0, fpscr" ::: "r0", "memory");
        next += FLOAT_WORDS;
        next[-1] = MVFR1 & HELIUM ? next[-1] : STACK_PAINT;
    }
#endif
    if (interrupted->xpsr & PADDED) {
        *next = STACK_PAINT;
    }
    READ_STACK_POINTER(next);
    for (int left = DEPTH; left > 0 && (uintptr_t)next > (uintptr_t)npucheck_stack_bottom; left--) {
        *--next = ~STACK_PAINT;
    }
}

/* Not inline: its frame is large and seldom written, so it would shield the stack from spoiling. */
__attribute__((noinline)) static void on_period(const struct exception_frame *frame)
{
    periods++;
    note_period();
    if (is_overdue()) {
        npucheck_report_crash_at(&(struct npucheck_crash){.kind = "hang"}, frame->pc, frame->lr);
    }
    if (period != PERIOD && npucheck_their_systick_handler) {
        npucheck_their_systick_handler();
    }
}

__attribute__((used)) static void on_systick(const struct exception_frame *frame, uint32_t lr)
{
    void (*handler)(void) = one_shot;

    if (!handler) {
        on_period(frame);
        return;
    }
    interrupted = frame;
    exception_return = lr;
    stop();
    is_stopped = true;
    handler();
    if (is_stopped) {
        timer_stop();
    }
}

__attribute__((naked)) void npucheck_systick_entry(void)
{
    __asm__ volatile("mov r0, sp\n"
                     "mov r1, lr\n"
                     "ldr r2, =on_systick\n"
                     "bx r2\n");
}

/* Counts turns, since the timer is in use. A turn is at least three cycles or two instructions. */
static void delay(uint32_t microseconds)
{
    uint64_t ticks = (uint64_t)microseconds * (npucheck_board_hertz() / 1000) / 1000;
    uint32_t emulated = npucheck_board.ticks_per_1000_instructions;
    uint32_t turns = (uint32_t)(ticks * 1000 / (emulated ? 2 * emulated : 3000)) + 1;

    __asm__ volatile(".syntax unified\n 1: subs %0, #1\n bne 1b" : "+l"(turns)::"cc", "memory");
}

/* An interrupt that came during the painting or the scan would leave its mark on the stack. */
static void cost_start(void)
{
    const uint32_t mask = hold_interrupts();

    note_period();
    paint_stack(CALLERS_STACK_POINTER);
    stop();
    start(period);
    periods = 0;
    release_interrupts(mask);
}

static void cost_stop(struct npucheck_cost *cost)
{
    uint32_t whole, left;

    do {
        whole = periods;
        left = SYST_CVR;
    } while (whole != periods);

    /* Before the division, which takes stack of its own. */
    const uint32_t mask = hold_interrupts();
    cost->stack_bytes = stack_used();
    release_interrupts(mask);

    cost->count = (uint64_t)whole * period + (period - left) % period;
    if (npucheck_board.ticks_per_1000_instructions) {
        cost->count = cost->count * 1000 / npucheck_board.ticks_per_1000_instructions;
    }
}

void npucheck_timer_init(struct npucheck_port *port)
{
    port->timer_start = timer_start;
    port->timer_stop = timer_stop;
    /* Code with a handler of its own may set SysTick up in any call. */
    port->spoil_stack = npucheck_their_systick_handler ? NULL : spoil_stack;
    port->delay = delay;
    port->cost_start = cost_start;
    port->cost_stop = cost_stop;
    stop();
    start(PERIOD);
}
