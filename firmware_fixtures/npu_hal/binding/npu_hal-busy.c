/* BUSY lasts only inside invoke, so the call that meets it is made from a timer interrupt. */
#include <errno.h>

#include "npu_hal-step.h"

#if CAN_MEET_BUSY
enum sighting { MISSED, SEEN, SWEPT };

enum {
    TRIES_WITH_REAL_WAITS = 32,
    MOST_RANDOM_TRIES = 2000,
    REFUSALS_THROUGHOUT = 96,
    MOST_INVOKES_A_TRY = 1 << 22,
    LONGEST_WHOLE_SWEEP = 1 << 17,
    LONGEST_SWEEP = 1 << 24,
};

/* The host waits at least two seconds for an answer, and these have to fit in that with ease. */
enum { SEARCH_US = 500000, LONGEST_TICK_US = 200000, LONG_ENOUGH_TO_MEASURE_US = 2000 };

static struct step input, outer, inner;
static volatile bool fired, seen, seen_enough;
static volatile uint32_t refusals_wanted;

static void on_interrupt(void)
{
    if (current_state() == SYN_NPU_STATE_BUSY) {
        /* A wait inside an interrupt might never end. */
        bool waits_were_real = npucheck_waits_are_real;
        npucheck_waits_are_real = false;
        inner.value_count = 0;
        npucheck_hal_run(&inner);
        npucheck_waits_are_real = waits_were_real;
        seen = true;
        seen_enough = inner.status != -EBUSY || inner.state != SYN_NPU_STATE_BUSY ||
                      --refusals_wanted == 0;
    }
    fired = true;
}

static bool search_is_over(void)
{
    return seen_enough || input.status != 0 || outer.status != 0 ||
           outer.state != SYN_NPU_STATE_IDLE;
}

/* Infers until the interrupt has come, at most `most` times, and says how often. */
static uint32_t try_at(uint32_t ticks, uint32_t most)
{
    uint32_t invokes = 0;

    fired = false;
    npucheck_the_port()->timer_start(ticks, on_interrupt);
    do {
        npucheck_still_alive();
        input.status = syn_hal_npu_set_input(0, input.data, input.size);
        outer.status = syn_hal_npu_invoke();
        outer.state = current_state();
    } while (++invokes < most && !fired && !search_is_over());
    npucheck_the_port()->timer_stop();
    return invokes;
}

/* Tries ever shorter delays, down to one that ends inside the call. Returns a number of ticks that
 * the call is shorter than, or 0 if it is longer than `ticks`. */
static uint32_t bound_on_call(uint32_t ticks)
{
    uint32_t bound = 0;

    for (; ticks > 0 && !search_is_over(); ticks /= 2) {
        try_at(ticks, 1);
        if (fired) {
            break;
        }
        bound = ticks;
    }
    return bound;
}

/* Tries delays ever closer together. Says whether they covered the whole call. */
static bool sweep(uint32_t most_tries)
{
    const uint32_t span = bound_on_call(LONGEST_SWEEP);

    for (uint32_t stride = span / 2; stride > 0; stride /= 2) {
        for (uint32_t ticks = stride; ticks < span; ticks += 2 * stride) {
            if (search_is_over() || most_tries-- == 0 ||
                (span > LONGEST_WHOLE_SWEEP && stride < span / 256)) {
                return false;
            }
            try_at(ticks, 1);
        }
    }
    return span > 0;
}

static void spin(uint32_t turns)
{
    for (volatile uint32_t turn = 0; turn < turns; turn++) {
    }
}

/* Errs on the long side. Without `delay` it takes the processor for a slow one. */
static uint32_t microseconds_in(uint32_t ticks)
{
    const struct npucheck_port *port = npucheck_the_port();
    uint32_t waited = 0;

    fired = false;
    port->timer_start(ticks, on_interrupt);
    do {
        uint32_t pause = 50 + waited / 8;
        npucheck_still_alive();
        port->delay ? port->delay(pause) : spin(4 * pause);
        waited += pause;
    } while (!fired && waited < LONGEST_TICK_US);
    port->timer_stop();
    return fired ? waited : UINT32_MAX;
}

/* How many ticks a search may take. A port does not say how long they are, so they are timed. */
static uint32_t affordable_ticks(void)
{
    static uint32_t affordable;

    if (affordable == 0) {
        uint32_t ticks = 1, first;
        while ((first = microseconds_in(ticks)) < LONG_ENOUGH_TO_MEASURE_US && ticks < 1 << 22) {
            ticks *= 4;
        }
        /* Once more, since the first may have begun late in a tick. */
        uint32_t second = microseconds_in(ticks);
        uint64_t count = (uint64_t)ticks * SEARCH_US / (first > second ? first : second);
        affordable = count < 1 << 30 ? (uint32_t)count : 1 << 30;
    }
    return affordable;
}

/* Inferences run back to back, so however late an interrupt is, it lands in one. Says whether the
 * call is short enough to be tried again. */
static bool try_at_random(uint32_t most_tries, uint32_t most_ticks)
{
    const uint32_t call = bound_on_call(1 + most_ticks / 4);
    uint32_t window = 2 * call, spent = 0, random = 1;

    while (call > 0 && most_tries-- > 0 && spent < most_ticks && !search_is_over()) {
        random = random * 1664525 + 1013904223;
        uint32_t ticks = 1 + (random >> 4) % window;
        /* Or else ticks that are far apart might meet the same instruction each time. */
        spin(random >> 24);
        uint32_t invokes = try_at(ticks, MOST_INVOKES_A_TRY);
        if (!fired) {
            return false;
        }
        spent += ticks + (invokes > 1 ? ticks / (invokes - 1) : call);
        window -= invokes > 64 ? window / 2 : 0;
    }
    return call > 0;
}

/* Says whether every instruction of the call was tried. */
static bool search(void)
{
    npucheck_waits_are_real = true;
    if (npucheck_the_port()->timer_is_exact) {
        sweep(TRIES_WITH_REAL_WAITS);
        /* One instruction of a wait is like another, so the fine sweep leaves them out. */
        npucheck_waits_are_real = false;
        /* A port may find on the way that its timer was disturbed. */
        return !search_is_over() && sweep(UINT32_MAX) && npucheck_the_port()->timer_is_exact;
    }
    if (try_at_random(TRIES_WITH_REAL_WAITS, affordable_ticks() / 2)) {
        npucheck_waits_are_real = false;
        try_at_random(MOST_RANDOM_TRIES, affordable_ticks() / 2);
    }
    return false;
}

void npucheck_hal_interrupted_invoke(struct npucheck_buffer *buffers)
{
    const struct npucheck_port *port = npucheck_the_port();
    bool swept = false;

    input = npucheck_hal_take_step(SET_INPUT, &buffers, false);
    inner = npucheck_hal_take_step((uint8_t)npucheck_take(), &buffers, true);
    outer = (struct step){.operation = INVOKE};
    seen = seen_enough = false;
    refusals_wanted = input.flags & THROUGHOUT ? REFUSALS_THROUGHOUT : 1;
    npucheck_hal_run(&input);
    if (input.status == 0 && port->timer_start && (port->timer_is_exact || affordable_ticks())) {
        /* With no plain call first: two of a slow inference might outlast the host's patience. */
        outer.state = SYN_NPU_STATE_IDLE;
        swept = search();
        npucheck_waits_are_real = false;
    } else {
        npucheck_hal_run(&outer);
    }
    outer.values[outer.value_count++] = (uint32_t)input.status;
    outer.values[outer.value_count++] = seen ? SEEN : swept ? SWEPT : MISSED;
    npucheck_hal_give_answer(&outer);
    npucheck_hal_give_answer(&inner);
}
#endif
