/* NXP's FRDM-MCXN947: CPU0, a Cortex-M33. This has run against a model of the chip's registers, and
 * not yet on silicon. */
#include "board.h"
#include "clock.h"
#include "lpuart.h"
#include "npucheck_build.h"

#define DEMCR REGISTER(0xE000EDFC)
#define DWT_CTRL REGISTER(0xE0001000)
#define DWT_CYCCNT REGISTER(0xE0001004)
#define CPACR REGISTER(0xE000ED88)

#define LPCAC_CTRL REGISTER(0x40000824)
#define ECC_ENABLE_CTRL REGISTER(0x40000E44)
#define GDET0_ENABLE REGISTER(0x40024008)
#define GDET1_ENABLE REGISTER(0x40025008)
#define ITRC_CHIP_RESET_SELECT(word) REGISTER(0x40026028 + 4 * (word))
#define SPC_ACTIVE_CFG REGISTER(0x40045100)
#define SPC_GLITCH_DETECT_SC REGISTER(0x40045144)

enum {
    TRACE_ENABLE = 1 << 24,
    CYCLE_COUNTER_ENABLE = 1,
    POWERQUAD_ACCESS = 0xF,
    CACHE_DISABLE = 1,
    GLITCH_INPUTS = 3 << 18 | 3,
    GLITCH_INPUTS_OFF = 2 << 18 | 2,
    GLITCH_DETECT_DISABLE = 1 << 12,
    GLITCH_LOCK = 1 << 16,
    GLITCH_NO_RESET = 0x3C,
};

const struct board npucheck_board = {"frdm-mcxn947", .ticks_per_1000_instructions = 0};

#if defined(NPUCHECK_HAS_syn_hal_npu_load_model) && NPUCHECK_HAS_syn_hal_npu_load_model
#define NEEDS_FILLER 1
/* Reading erased flash can fault, so the stand-in for a large model is part of the image: 55
 * sectors, just past Neutron's limit of 450,496 bytes. npucheck knows the section by its name, and
 * programs it only on a board that lacks it. */
__attribute__((section(".npucheck_readable"))) static const uint8_t filler[55 * 8192] = {0};
#endif

static void (*start_systick_cost)(void);
static void (*stop_systick_cost)(struct npucheck_cost *cost);
static uint32_t first_cycle;

/* Left armed, they can reset the chip in the middle of a case. */
static void disarm_glitch_detectors(void)
{
    for (unsigned word = 0; word < 2; word++) {
        ITRC_CHIP_RESET_SELECT(word) =
            (ITRC_CHIP_RESET_SELECT(word) & ~(uint32_t)GLITCH_INPUTS) | GLITCH_INPUTS_OFF;
    }
    SPC_ACTIVE_CFG |= GLITCH_DETECT_DISABLE;
    SPC_GLITCH_DETECT_SC &= ~(uint32_t)GLITCH_LOCK;
    SPC_GLITCH_DETECT_SC = GLITCH_NO_RESET;
    SPC_GLITCH_DETECT_SC |= GLITCH_LOCK;
    GDET0_ENABLE = 0;
    GDET1_ENABLE = 0;
}

void npucheck_board_early_init(void)
{
    ECC_ENABLE_CTRL = 0;
    LPCAC_CTRL &= ~(uint32_t)CACHE_DISABLE;
    CPACR |= POWERQUAD_ACCESS;
    disarm_glitch_detectors();
    npucheck_clock_init();
}

/* The counter is turned on each time, because a debugger turns it off as it disconnects. */
static void cost_start(void)
{
    DEMCR |= TRACE_ENABLE;
    DWT_CTRL |= CYCLE_COUNTER_ENABLE;
    start_systick_cost();
    first_cycle = DWT_CYCCNT;
}

/* SysTick's count stands if the counter stood still, or may have wrapped: at 150 MHz, in 28 s. */
static void cost_stop(struct npucheck_cost *cost)
{
    uint32_t cycles = DWT_CYCCNT - first_cycle;

    stop_systick_cost(cost);
    if (cycles != 0 && cost->count < UINT32_MAX / 2) {
        cost->count = cycles;
    }
}

void npucheck_board_init(struct npucheck_port *port)
{
    npucheck_lpuart_init();
    start_systick_cost = port->cost_start;
    stop_systick_cost = port->cost_stop;
    port->hertz = npucheck_board_hertz;
    port->cost_start = cost_start;
    port->cost_stop = cost_stop;
#ifdef NEEDS_FILLER
    port->readable = filler;
    port->readable_size = sizeof filler;
#endif
}
