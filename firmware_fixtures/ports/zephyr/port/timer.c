/* The hang watch and the one-shot timer, both on the kernel's clock. */
#include "port.h"

enum { WATCH_MS = 10 };

/* With semihosting, npucheck has QEMU take 128 ns for an instruction, and calls 400 million of
 * them a second. */
#define WATCH_PERIOD K_MSEC(IS_ENABLED(CONFIG_NPUCHECK_SEMIHOSTING) ? 512 : WATCH_MS)

static void (*volatile one_shot)(void);

static void on_watch(struct k_timer *timer)
{
    (void)timer;
    if (npucheck_overdue(WATCH_MS)) {
        npucheck_report_hang();
    }
}

static void on_alarm(struct k_timer *timer)
{
    (void)timer;
    one_shot();
}

static K_TIMER_DEFINE(watch, on_watch, NULL);
static K_TIMER_DEFINE(alarm, on_alarm, NULL);

void npucheck_watch_restart(void)
{
    k_timer_start(&watch, WATCH_PERIOD, WATCH_PERIOD);
}

#ifdef CONFIG_NPUCHECK_EXACT_TIMER
/* A kernel timer cannot aim at an instruction. So SysTick is wound forward until its next
 * interrupt is as near as was asked. To the kernel, time has merely passed. */
#define SYST_RVR REGISTER(0xE000E014)
#define SYST_CVR REGISTER(0xE000E018)
#define ICSR REGISTER(0xE000ED04)

enum {
    SYSTICK_IS_PENDING = 1 << 26,
    /* The counts that winding takes. */
    LEAD = 16,
    /* The binding sweeps no longer call than this. */
    LONGEST_EXACT = 1 << 17,
    MOST_OTHER_TIMEOUTS = 8,
};

static struct npucheck_port *served;
static volatile bool is_aimed;
static volatile uint32_t interrupts, reload_when_aimed;

void __real_sys_clock_isr(void);

void __wrap_sys_clock_isr(void)
{
    const bool hit = is_aimed;

    /* The code under test has set a timeout of its own, which moved ours. */
    if (hit && SYST_RVR != reload_when_aimed) {
        served->timer_is_exact = false;
    }
    is_aimed = false;
    interrupts++;
    __real_sys_clock_isr();
    if (hit) {
        one_shot();
    }
}

/* False if the interrupt is already nearer than `counts`. */
static bool wind_forward(uint32_t counts, bool aim)
{
    const unsigned int key = irq_lock();
    const uint32_t reload = SYST_RVR;
    const bool can = SYST_CVR > counts + 4 * LEAD && !(ICSR & SYSTICK_IS_PENDING);

    if (can) {
        reload_when_aimed = reload;
        is_aimed = aim;
        SYST_RVR = counts + LEAD;
        SYST_CVR = 0;
        while (SYST_CVR == 0) {
        }
        SYST_RVR = reload;
    }
    irq_unlock(key);
    return can;
}

static bool aim(uint32_t counts)
{
    for (int passed = 0; passed < MOST_OTHER_TIMEOUTS; passed++) {
        const uint32_t before = interrupts;

        if (wind_forward(counts, true)) {
            return true;
        }
        wind_forward(1, false);
        while (interrupts == before) {
        }
    }
    /* The application's timers come too often. */
    served->timer_is_exact = false;
    return false;
}

static void timer_start(uint32_t counts, void (*handler)(void))
{
    one_shot = handler;
    if (counts > LONGEST_EXACT || !aim(counts)) {
        k_timer_start(&alarm, K_CYC(counts), K_NO_WAIT);
    }
}
#else
static void timer_start(uint32_t ticks, void (*handler)(void))
{
    one_shot = handler;
    k_timer_start(&alarm, K_TICKS(ticks), K_NO_WAIT);
}
#endif

static void timer_stop(void)
{
#ifdef CONFIG_NPUCHECK_EXACT_TIMER
    is_aimed = false;
#endif
    k_timer_stop(&alarm);
}

static void delay(uint32_t microseconds)
{
    k_busy_wait(microseconds);
}

void npucheck_timer_init(struct npucheck_port *port)
{
#ifdef CONFIG_NPUCHECK_EXACT_TIMER
    served = port;
    port->timer_is_exact = true;
#endif
    port->timer_start = timer_start;
    port->timer_stop = timer_stop;
    port->delay = delay;
    npucheck_watch_restart();
}
