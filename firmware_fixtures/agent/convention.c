/* Checks that a call keeps the calling convention.
 *
 * The call goes through a few instructions of ours, in registers.h, which leave its arguments and
 * its stack as they are. They give the registers that it has to keep known values, and note what
 * those hold afterwards. Those that are undefined on entry get garbage. And interrupts come, and
 * overwrite whatever it keeps below the stack pointer. */
#include "agent.h"
#include "registers.h"

#ifdef NPUCHECK_REGISTER_NAMES

const char npucheck_registers[] = NPUCHECK_REGISTER_NAMES;

/* For the assembly: the caller's own registers, those of the callee before and after, and it. */
enum { CHECKED = KEPT + sizeof fixed_bits / sizeof *fixed_bits };
__attribute__((used)) register_value npucheck_callers[CHECKED + 1];
__attribute__((used)) register_value npucheck_given[CHECKED + UNDEFINED];
__attribute__((used)) register_value npucheck_left[CHECKED + 1];
__attribute__((used)) npucheck_function *npucheck_callee;

void npucheck_checked_call(void);
void npucheck_load_undefined(void);

/* The first interrupt comes within a few hundred instructions, and each gap is half as long again.
 * They then stop, since the timer may also be the watchdog. */
enum { SHORTEST_GAP = 48, LONGEST_GAP = 1 << 18 };

static uint8_t spoiled, interrupt_seed;
static bool is_driver;
static volatile uint32_t gap;

static void on_interrupt(void)
{
    npucheck_the_port()->spoil_stack();
    gap += gap / 2;
    if (gap < LONGEST_GAP) {
        npucheck_the_port()->timer_start(gap, on_interrupt);
    }
}

void npucheck_convention_init(uint8_t unsettled, uint8_t interrupts)
{
    const register_value garbage = (register_value)-1 / 0xFF * npucheck_garbage;

    for (size_t i = 0; i < CHECKED + UNDEFINED; i++) {
        const bool is_unsettled = unsettled == NPUCHECK_EVERY_REGISTER || unsettled == i + 1;
        /* No two alike, so that an exchange shows, and none an address or a small number. */
        const register_value mark = i < KEPT ? (register_value)0x6B3D5A7CC5A39E41u + 0x10300u * i : 0;
        npucheck_given[i] = mark ^ (is_unsettled ? garbage : 0);
    }
    spoiled = NPUCHECK_NO_REGISTER;
    is_driver = false;
    interrupt_seed = npucheck_the_port()->spoil_stack ? interrupts : 0;
}

void npucheck_calls_a_driver(void)
{
    is_driver = true;
    interrupt_seed = 0;
}

npucheck_function *npucheck_convention_enter(npucheck_function *function)
{
    /* A register may be narrower than its place. */
    for (size_t i = 0; i < KEPT; i++) {
        npucheck_left[i] = npucheck_given[i];
    }
    npucheck_callee = function;
    if (!is_driver) {
        npucheck_load_undefined();
    }
    return npucheck_checked_call;
}

bool npucheck_wants_interrupts(void)
{
    return interrupt_seed != 0;
}

void npucheck_start_interrupts(void)
{
    if (npucheck_the_port()->fill_stack) {
        npucheck_the_port()->fill_stack(npucheck_garbage);
    }
    gap = SHORTEST_GAP + interrupt_seed;
    npucheck_the_port()->timer_start(gap + interrupt_seed, on_interrupt);
}

void npucheck_convention_leave(void)
{
    if (interrupt_seed) {
        gap = LONGEST_GAP;
        npucheck_the_port()->timer_stop();
    }
    for (size_t i = 0; i < CHECKED && !spoiled; i++) {
        const register_value before = i < KEPT ? npucheck_given[i] : npucheck_callers[i];
        const register_value bits = i < KEPT ? (register_value)-1 : fixed_bits[i - KEPT];
        spoiled = (npucheck_left[i] ^ before) & bits ? (uint8_t)(i + 1) : NPUCHECK_NO_REGISTER;
    }
}

uint8_t npucheck_spoiled_register(void)
{
    return spoiled;
}

#else /* With no registers to name, the host reports the convention as not tested. */

const char npucheck_registers[] = "";

void npucheck_convention_init(uint8_t unsettled, uint8_t interrupts)
{
    (void)unsettled;
    (void)interrupts;
}

void npucheck_calls_a_driver(void)
{
}

npucheck_function *npucheck_convention_enter(npucheck_function *function)
{
    return function;
}

bool npucheck_wants_interrupts(void)
{
    return false;
}

void npucheck_start_interrupts(void)
{
}

void npucheck_convention_leave(void)
{
}

uint8_t npucheck_spoiled_register(void)
{
    return NPUCHECK_NO_REGISTER;
}

#endif
