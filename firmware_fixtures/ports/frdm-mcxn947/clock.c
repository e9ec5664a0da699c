/* The core's clock: raising it to 150 MHz, and reading what it is from the registers, whoever has set
 * them. The UART has an oscillator of its own, so its rate never changes. */
#include "clock.h"

#include "board.h"

#define AHBCLKCTRLSET2 REGISTER(0x40000228)
#define AHBCLKDIV REGISTER(0x40000380)
#define FMU_FCTRL REGISTER(0x40043008)
#define SPC_SC REGISTER(0x40045010)
#define SPC_SRAMCTL REGISTER(0x40045040)
#define SPC_ACTIVE_CFG REGISTER(0x40045100)

#define SCG(offset) REGISTER(0x40044000 + (offset))
#define TRIM_LOCK SCG(0x008)
#define CURRENT_SOURCE SCG(0x010)
#define WANTED_SOURCE SCG(0x014)
#define FIRCCSR SCG(0x300)
#define FIRCCFG SCG(0x308)
#define LDOCSR SCG(0x800)

/* The two PLLs have the same registers. */
enum { PLL0 = 0x500, PLL1 = 0x600 };
#define PLL_CSR(pll) SCG((pll) + 0x00)
#define PLL_CTRL(pll) SCG((pll) + 0x04)
#define PLL_NDIV(pll) SCG((pll) + 0x0C)
#define PLL_MDIV(pll) SCG((pll) + 0x10)
#define PLL_PDIV(pll) SCG((pll) + 0x14)
#define PLL_LOCK_TIME(pll) SCG((pll) + 0x18)
#define PLL_SSCG0(pll) SCG((pll) + 0x24)
#define PLL_SSCG1(pll) SCG((pll) + 0x28)

#define LATCH (1u << 31)
#define SRAM_DONE (1u << 31)

enum source { CRYSTAL = 1, FRO_12M, FRO_FAST, SLOW_CRYSTAL, FROM_PLL0, FROM_PLL1 };

enum {
    CRYSTAL_HZ = 24000000, /* as fitted to this board */
    SLOW_CRYSTAL_HZ = 32768,
    FRO_HZ = 48000000,

    SCG_CLOCK = 1 << 26,
    SOURCE_SHIFT = 24,
    SOURCE_MASK = 0xF << SOURCE_SHIFT,
    LOCKED_AGAINST_WRITES = 1 << 23,
    VALID = 1 << 24,
    FRO_AT_144M = 1,
    FRO_ON_FOR_ALL = 0x31,

    REGULATORS_BUSY = 1,
    DCDC_MASK = 0xF00,
    DCDC_AT_1V2 = 0xE00, /* with normal drive, as the next */
    LDO_NORMAL_DRIVE = 1,
    LDO_AT_1V2 = 0xC,
    SRAM_AT_1V2 = 3,
    SRAM_REQUEST = 1 << 30,
    WAIT_STATES_MASK = 0xF,
    WAIT_STATES = 3,

    PLL_SUPPLY_ON = 1,
    PLL_ON = 3,
    PLL_MONITOR = 3 << 16,
    PLL_INPUT_SHIFT = 25,
    PLL_FROM_FRO = 1,
    PLL_FROM_SLOW_CRYSTAL = 2,
    PLL_BANDWIDTH = 27 << 4 | 13 << 10, /* for a multiplier of 50 */
    NO_HALVING = 1 << 16,
    NO_PRE_DIVIDER = 1 << 19,
    NO_POST_DIVIDER = 1 << 20,
    FRACTIONAL = 1 << 11,
    FRACTION_BITS = 25,
    UNLOCK_KEY = 0x5A5A0001,
    /* 48 MHz / 8 * 50 / (2 * 1) */
    PRE_DIVIDER = 8,
    MULTIPLIER = 50,
    POST_DIVIDER = 1,
    /* 500 us of the divided input, and 300 cycles more. */
    LOCK_TIME = FRO_HZ / PRE_DIVIDER / 2000 + 300,

    /* Some tens of milliseconds. The longest step, the PLL's, takes under one. */
    MOST_POLLS = 100000,
};

static bool await(const volatile uint32_t *status, uint32_t mask, uint32_t wanted)
{
    for (uint32_t polls = 0; polls < MOST_POLLS; polls++) {
        if ((*status & mask) == wanted) {
            return true;
        }
    }
    return false;
}

static bool run_from(enum source source)
{
    const uint32_t field = (uint32_t)source << SOURCE_SHIFT;

    WANTED_SOURCE = (WANTED_SOURCE & ~(uint32_t)SOURCE_MASK) | field;
    return await(&CURRENT_SOURCE, SOURCE_MASK, field);
}

static bool set_regulators(uint32_t mask, uint32_t setting)
{
    SPC_ACTIVE_CFG = (SPC_ACTIVE_CFG & ~mask) | setting;
    return await(&SPC_SC, REGULATORS_BUSY, 0);
}

/* The converter feeds the LDO, which may change its level only at normal drive. */
static bool raise_voltage(void)
{
    if (!await(&SPC_SC, REGULATORS_BUSY, 0) || !set_regulators(DCDC_MASK, DCDC_AT_1V2) ||
        !set_regulators(0, LDO_NORMAL_DRIVE) || !set_regulators(0, LDO_AT_1V2)) {
        return false;
    }
    FMU_FCTRL = (FMU_FCTRL & ~(uint32_t)WAIT_STATES_MASK) | WAIT_STATES;
    SPC_SRAMCTL = SRAM_AT_1V2;
    SPC_SRAMCTL = SRAM_AT_1V2 | SRAM_REQUEST;
    const bool is_done = await(&SPC_SRAMCTL, SRAM_DONE, SRAM_DONE);
    SPC_SRAMCTL = SRAM_AT_1V2;
    return is_done;
}

static bool start_fro(void)
{
    FIRCCFG = 0;
    FIRCCSR &= ~(uint32_t)LOCKED_AGAINST_WRITES;
    FIRCCSR |= FRO_ON_FOR_ALL;
    return await(&FIRCCSR, VALID, VALID);
}

static void set_divider(volatile uint32_t *divider, uint32_t value)
{
    *divider = value;
    *divider = value | LATCH;
}

static bool start_pll(void)
{
    LDOCSR |= PLL_SUPPLY_ON;
    PLL_CSR(PLL0) &= ~(uint32_t)(PLL_ON | PLL_MONITOR);
    PLL_CTRL(PLL0) = PLL_FROM_FRO << PLL_INPUT_SHIFT | PLL_BANDWIDTH;
    set_divider(&PLL_NDIV(PLL0), PRE_DIVIDER);
    set_divider(&PLL_PDIV(PLL0), POST_DIVIDER);
    set_divider(&PLL_MDIV(PLL0), MULTIPLIER);
    PLL_SSCG0(PLL0) = 0;
    PLL_SSCG1(PLL0) = 0;
    TRIM_LOCK = UNLOCK_KEY;
    PLL_LOCK_TIME(PLL0) = LOCK_TIME;
    PLL_CSR(PLL0) |= PLL_ON;
    return await(&PLL_CSR(PLL0), VALID, VALID);
}

/* If a step fails, the core goes back to 48 MHz, and the report says so. */
void npucheck_clock_init(void)
{
    AHBCLKCTRLSET2 = SCG_CLOCK;
    if (NPUCHECK_CLOCK_MHZ != 150) {
        return;
    }
    if (run_from(FRO_12M) && start_fro() && raise_voltage() && start_pll() && run_from(FROM_PLL0)) {
        AHBCLKDIV = 0;
    } else {
        run_from(FRO_FAST);
    }
}

static uint32_t at_least_1(uint32_t number)
{
    return number ? number : 1;
}

static uint32_t pll_hertz(uint32_t pll)
{
    const uint32_t control = PLL_CTRL(pll), input = control >> PLL_INPUT_SHIFT & 3;
    const uint32_t halving = control & NO_HALVING ? 1 : 2;
    uint64_t hertz = input == PLL_FROM_FRO            ? FRO_HZ
                     : input == PLL_FROM_SLOW_CRYSTAL ? SLOW_CRYSTAL_HZ
                                                      : CRYSTAL_HZ;

    hertz /= control & NO_PRE_DIVIDER ? 1 : at_least_1(PLL_NDIV(pll) & 0xFF);
    if (PLL_SSCG1(pll) & FRACTIONAL) {
        hertz = hertz * ((uint64_t)(PLL_SSCG1(pll) & 1) << 32 | PLL_SSCG0(pll)) >> FRACTION_BITS;
    } else {
        hertz *= at_least_1(PLL_MDIV(pll) & 0xFFFF);
    }
    return (uint32_t)hertz /
           (control & NO_POST_DIVIDER ? 1 : halving * at_least_1(PLL_PDIV(pll) & 0x1F));
}

static uint32_t source_hertz(void)
{
    switch ((CURRENT_SOURCE & SOURCE_MASK) >> SOURCE_SHIFT) {
    case CRYSTAL:
        return CRYSTAL_HZ;
    case FRO_12M:
        return 12000000;
    case FRO_FAST:
        return FIRCCFG & FRO_AT_144M ? 3 * FRO_HZ : FRO_HZ;
    case SLOW_CRYSTAL:
        return SLOW_CRYSTAL_HZ;
    case FROM_PLL0:
        return pll_hertz(PLL0);
    case FROM_PLL1:
        return pll_hertz(PLL1);
    default: /* USB's PLL */
        return FRO_HZ;
    }
}

/* Never under 1 kHz, since callers divide by the ticks in a millisecond. */
uint32_t npucheck_board_hertz(void)
{
    const uint32_t hertz = source_hertz() / ((AHBCLKDIV & 0xFF) + 1);

    return hertz < 1000 ? 1000 : hertz;
}
