"""The MCXN947's clock generator, regulators and flash timing, which refuse a wrong order."""

AHBCLKCTRLSET2, AHBCLKDIV, FCTRL = 0x40000228, 0x40000380, 0x40043008
SPC_STATUS, SRAMCTL, SPC_ACTIVE = 0x40045010, 0x40045040, 0x40045100
SCG = 0x40044000
TRIM_LOCK, CSR, RCCR, SIRCCSR = SCG + 8, SCG + 0x10, SCG + 0x14, SCG + 0x200
FIRCCSR, FIRCCFG, LDOCSR = SCG + 0x300, SCG + 0x308, SCG + 0x800
PLL_CSR, PLL_CTRL, NDIV, MDIV = SCG + 0x500, SCG + 0x504, SCG + 0x50C, SCG + 0x510
PDIV, LOCK_TIME, SSCG0, SSCG1 = SCG + 0x514, SCG + 0x518, SCG + 0x524, SCG + 0x528

FRO_12M, FRO_FAST, PLL0 = 2, 3, 5
VALID, LATCH = 1 << 24, 1 << 31
PLL_SETTINGS = (PLL_CTRL, NDIV, MDIV, PDIV, LOCK_TIME, SSCG0, SSCG1)
# For 1.0 V, 1.1 V and 1.2 V: the most megahertz with no wait state, with one, and so on.
MOST_MHZ = {1: (24, 50), 2: (36, 64, 100), 3: (36, 64, 100, 150)}

AT_RESET = {
    **dict.fromkeys([AHBCLKCTRLSET2, AHBCLKDIV, SPC_STATUS, TRIM_LOCK, FIRCCFG, LDOCSR], 0),
    **dict.fromkeys([PLL_CSR, *PLL_SETTINGS], 0),
    **{FCTRL: 1, SRAMCTL: 1, SPC_ACTIVE: 0x100504, SIRCCSR: VALID | 0x20, FIRCCSR: VALID | 1},
    **dict.fromkeys([CSR, RCCR], FRO_FAST << 24),
}


class Clocks:
    """Keeps its part of `registers`. It calls `fail` with what the chip would not put up with."""

    def __init__(self, registers, fail):
        self._registers, self._fail = registers, fail
        self._dividers = dict.fromkeys([NDIV, MDIV, PDIV], 1)
        # The levels that have been reached, of the converter, the LDO and the RAM's timing.
        self._converter = self._ldo = self._ram = 1

    @property
    def hertz(self):
        source = self._registers[CSR] >> 24
        fro = 144e6 if self._registers[FIRCCFG] else 48e6
        pll = 48e6 / self._dividers[NDIV] * self._dividers[MDIV] / (2 * self._dividers[PDIV])
        main = {FRO_12M: 12e6, FRO_FAST: fro, PLL0: pll}[source]
        return main / (self._registers[AHBCLKDIV] % 256 + 1)

    def read(self, address):
        """What is under way ends after a look at its status, so the image has to wait for it."""
        self._require_gate(address)
        registers, before = self._registers, self._registers[address]
        if address == SPC_STATUS:
            registers[SPC_STATUS] = 0
            self._converter, self._ldo = _levels(registers[SPC_ACTIVE])
        elif address == SRAMCTL and before >> 30 == 1:
            registers[SRAMCTL] |= 1 << 31
            self._ram = before & 3
        elif address == PLL_CSR and self._pll_can_lock():
            registers[PLL_CSR] |= VALID
        elif address == CSR and (registers[RCCR] >> 24 != PLL0 or registers[PLL_CSR] & VALID):
            registers[CSR] = registers[RCCR]
        self._require_safe_speed()
        return before

    def write(self, address, value):
        self._require_gate(address)
        registers = self._registers
        if address == SPC_ACTIVE:
            self._set_regulators(registers[address], value)
        elif address in PLL_SETTINGS and registers[PLL_CSR] & 3:
            self._fail("the PLL was set up while it was running")
        elif address == LOCK_TIME and registers[TRIM_LOCK] != 0x5A5A0001:
            return
        elif address in self._dividers and value & ~registers[address] & LATCH:
            self._dividers[address] = value & 0xFFFF
        elif address == PLL_CSR and value & 3 != 3:
            value &= ~VALID
            if registers[CSR] >> 24 == PLL0:
                self._fail("the PLL was stopped while the core ran from it")
        registers[address] = value
        self._require_safe_speed()

    def _set_regulators(self, old, new):
        (converter, ldo), (_, old_ldo) = _levels(new), _levels(old)
        if ldo > max(self._converter, old_ldo) or ldo > converter:
            self._fail("the LDO was asked for more than the converter gives it")
        elif ldo != old_ldo and not old & 1:
            self._fail("the LDO's level was changed at low drive")
        self._registers[SPC_STATUS] |= _levels(new) != _levels(old)

    def _pll_can_lock(self):
        registers = self._registers
        return (
            registers[PLL_CSR] & 3 == 3
            and registers[LDOCSR] & 1
            and registers[PLL_CTRL] >> 25 == 1
            and registers[FIRCCSR] & 0x11 == 0x11
            and registers[LOCK_TIME] >= 48e6 / self._dividers[NDIV] * 500e-6 + 300
        )

    def _require_gate(self, address):
        if address >> 12 == SCG >> 12 and not self._registers[AHBCLKCTRLSET2] & 1 << 26:
            self._fail("the clock generator has no clock")

    def _require_safe_speed(self):
        limits, mhz = MOST_MHZ[min(self._converter, self._ldo, self._ram)], self.hertz / 1e6
        if mhz > limits[-1]:
            self._fail(f"the voltage is too low for {mhz:g} MHz")
        elif mhz > limits[: self._registers[FCTRL] % 16 + 1][-1]:
            self._fail(f"flash has too few wait states for {mhz:g} MHz")


def _levels(setting):
    return setting >> 10 & 3, setting >> 2 & 3
