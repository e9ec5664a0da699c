/* The machine timer is the watchdog and, for a moment at a time, the one-shot timer. This is for
 * QEMU alone, where mcycle counts the nanoseconds that -icount makes up. */
#include "stack_paint.h"

enum { TIMER_INTERRUPT = 1 << 7, PERIOD_MS = 16 };
/* Longer than `restart` takes, so that the shortest delay still lands after it. */
enum { LEAD_TICKS = 33 };

extern volatile uint32_t npucheck_mtime[2], npucheck_mtimecmp[2];

static void (*volatile one_shot)(void);
static uint64_t first_ns;

/* The low word may carry between the two reads. */
#define READ_WIDE(low, high)                  \
    ({                                        \
        uint32_t high_, low_;                 \
        do {                                  \
            high_ = (high);                   \
            low_ = (low);                     \
        } while (high_ != (high));            \
        (uint64_t)high_ << 32 | low_;         \
    })

/* A tick is 100 ns and an instruction 128, so 25 instructions are a whole number of ticks. With
 * just that many from reading the time to setting the alarm, a delay always lands in one place. */
static void restart(uint32_t ticks)
{
    npucheck_mtimecmp[1] = UINT32_MAX;
    uint64_t before = READ_WIDE(npucheck_mtime[0], npucheck_mtime[1]);
    uint32_t high = (uint32_t)(before >> 32), low, carry;

    __asm__ volatile("lw %[low], 0(%[time])\n"
                     "sltu %[carry], %[low], %[before]\n"
                     "add %[high], %[high], %[carry]\n"
                     "add %[low], %[low], %[ticks]\n"
                     "sltu %[carry], %[low], %[ticks]\n"
                     "add %[high], %[high], %[carry]\n"
                     "sw %[low], 0(%[alarm])\n"
                     ".rept 18\n nop\n .endr\n"
                     "sw %[high], 4(%[alarm])\n"
                     : [high] "+&r"(high), [low] "=&r"(low), [carry] "=&r"(carry)
                     : [time] "r"(npucheck_mtime), [alarm] "r"(npucheck_mtimecmp),
                       [before] "r"((uint32_t)before),
                       [ticks] "r"(ticks + LEAD_TICKS)
                     : "memory");
}

/* With the interrupt held back, since its handler restarts the timer too. */
static void arm(uint32_t ticks, void (*handler)(void))
{
    CSR_WRITE(mie, 0);
    one_shot = handler;
    restart(ticks < INT32_MAX ? ticks : INT32_MAX);
    CSR_WRITE(mie, TIMER_INTERRUPT);
}

static void start_period(void)
{
    arm(PERIOD_MS * (EMULATED_INSTRUCTIONS_PER_MS / 1000) *
            npucheck_board.ticks_per_1000_instructions, NULL);
}

static void timer_stop(void)
{
    if (one_shot) {
        start_period();
    }
}

void npucheck_on_timer(uintptr_t pc, uintptr_t caller)
{
    void (*handler)(void) = one_shot;

    start_period();
    if (handler) {
        handler();
    } else if (npucheck_overdue(PERIOD_MS)) {
        npucheck_report_crash_at(&(struct npucheck_crash){.kind = "hang"}, pc, caller);
    }
}

/* The handler has a stack of its own, unlike most, and finds the other in mscratch. */
static void spoil_stack(void)
{
    enum { DEPTH = 160 };
    volatile uint32_t *next = (uint32_t *)CSR_READ(mscratch);

    if ((uintptr_t)next <= (uintptr_t)npucheck_stack_top) {
        for (int left = DEPTH; left > 0 && (uintptr_t)next > (uintptr_t)npucheck_stack_bottom; left--) {
            *--next = ~STACK_PAINT;
        }
    }
}

/* Counts turns of two instructions, since the timer is in use. */
static void delay(uint32_t microseconds)
{
    uint32_t turns = (uint32_t)((uint64_t)microseconds * 1000 / (2 * INSTRUCTION_NS)) + 1;

    __asm__ volatile("1: addi %0, %0, -1\n bnez %0, 1b" : "+r"(turns)::"memory");
}

static void cost_start(void)
{
    paint_stack(CALLERS_STACK_POINTER);
    start_period();
    first_ns = READ_WIDE(CSR_READ(mcycle), CSR_READ(mcycleh));
}

static void cost_stop(struct npucheck_cost *cost)
{
    cost->count = (READ_WIDE(CSR_READ(mcycle), CSR_READ(mcycleh)) - first_ns) / INSTRUCTION_NS;
    cost->stack_bytes = stack_used();
}

void npucheck_timer_init(struct npucheck_port *port)
{
    port->timer_start = arm;
    port->timer_stop = timer_stop;
    port->spoil_stack = spoil_stack;
    port->delay = delay;
    port->cost_start = cost_start;
    port->cost_stop = cost_stop;
    start_period();
}
