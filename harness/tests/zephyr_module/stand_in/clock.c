/* A tickless clock: SysTick is set to the next timer's expiry, and tells the time meanwhile. */
#include <zephyr/kernel.h>

#define CONTROL AT(0xE000E010)
#define RELOAD AT(0xE000E014)
#define COUNT AT(0xE000E018)

enum { HAS_WRAPPED = 1 << 16, SHORTEST = 1024, LONGEST = 1 << 24 };

static struct k_timer *timers[4];
static uint64_t period_began;
static uint32_t period = LONGEST;

static uint64_t now(void)
{
    const unsigned int key = irq_lock();
    uint32_t left = COUNT;

    if (CONTROL & HAS_WRAPPED) {
        period_began += period;
        left = COUNT;
    }
    const uint64_t time = period_began + (left ? period - left : 0);
    irq_unlock(key);
    return time;
}

static void set_alarm(void)
{
    const uint64_t time = now();
    uint64_t next = time + LONGEST;

    for (struct k_timer **each = timers; *each; each++) {
        next = (*each)->due && (*each)->due < next ? (*each)->due : next;
    }
    period_began = time;
    period = (uint32_t)(MAX(next, time + SHORTEST) - time);
    RELOAD = period - 1;
    COUNT = 0;
}

void clock_start(void)
{
    RELOAD = period - 1;
    COUNT = 0;
    CONTROL = 7;
}

void sys_clock_isr(void)
{
    const uint64_t time = now();

    for (struct k_timer **each = timers; *each; each++) {
        if ((*each)->due && (*each)->due <= time) {
            (*each)->due = (*each)->period ? time + (*each)->period : 0;
            (*each)->expired(*each);
        }
    }
    set_alarm();
}

void k_timer_start(struct k_timer *timer, k_timeout_t first, k_timeout_t repeat)
{
    const unsigned int key = irq_lock();
    struct k_timer **place = timers;

    while (*place && *place != timer) {
        place++;
    }
    *place = timer;
    timer->due = now() + first;
    timer->period = repeat;
    set_alarm();
    irq_unlock(key);
}

void k_timer_stop(struct k_timer *timer)
{
    timer->due = 0;
}

uint32_t k_cycle_get_32(void)
{
    return (uint32_t)now();
}

void k_busy_wait(uint32_t microseconds)
{
    for (const uint64_t until = now() + 12u * microseconds; now() < until;) {
    }
}
