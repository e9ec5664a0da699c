"""CPU0 of an MCXN947 in unicorn, with a model of its clock, pin and LPUART4 registers.

The model is strict. Its UART is silent until every step of the set-up is right, and an access
that would fault or be lost on the chip ends the run. As a one-shot timer, SysTick counts
an instruction as a tick. It runs free, and the NVIC interrupts, only in a chip that keeps time.
"""

import select
import struct
import threading
import time
from collections import Counter, deque
from contextlib import suppress
from functools import partial

import unicorn
from unicorn import arm_const

from npucheck.targets._image import read_segments
from npucheck.targets._target import Target

from . import clocks
from .board import listener
from .cable import Noise

FLASH_SIZE, PAGE = 2 << 20, 4096
RAM, RAM_SIZE, RAM_AT_POWER_ON = 0x20000000, 384 << 10, b"\xc7"
PERIPHERALS, SYSTEM = 0x40000000, 0xE0000000

PRESETCTRL1, PRESETCTRLCLR1 = 0x40000104, 0x40000144
AHBCLKCTRLSET0, AHBCLKCTRLSET1 = 0x40000220, 0x40000224
FCCLKSEL4, LPCAC_CTRL, FLEXCOMMCLKDIV4, ECC = 0x400002C0, 0x40000824, 0x40000860, 0x40000E44
GDET0, GDET1, ITRC0, ITRC1 = 0x40024008, 0x40025008, 0x40026028, 0x4002602C
SPC_ACTIVE, SPC_GLITCH = clocks.SPC_ACTIVE, 0x40045144
RX_PIN, TX_PIN = 0x401170A0, 0x401170A4
GLOBAL, BAUD, STAT, CTRL, DATA = 0x400B4008, 0x400B4010, 0x400B4014, 0x400B4018, 0x400B401C
FIFO, WATER, PSELID = 0x400B4028, 0x400B402C, 0x400B4FF8
DWT_CTRL, DWT_CYCCNT = 0xE0001000, 0xE0001004
SYST_CSR, SYST_RVR, SYST_CVR = 0xE000E010, 0xE000E014, 0xE000E018
VTOR, AIRCR, CPACR, MPU_TYPE, DEMCR = 0xE000ED08, 0xE000ED0C, 0xE000ED88, 0xE000ED90, 0xE000EDFC
CCR = 0xE000ED14
ISER, ICER, ISPR, ICPR, ICSR = 0xE000E100, 0xE000E180, 0xE000E200, 0xE000E280, 0xE000ED04

PORT1, FLEXCOMM4, GLITCH_LOCK = 1 << 14, 1 << 15, 1 << 16
OVERRUN, BYTE_WAITING, ALL_SENT, ROOM_TO_SEND = 1 << 19, 1 << 21, 1 << 22, 1 << 23
FIFO_DEPTH = 8
INTERRUPTS, SYSTICK, PERIOD = 156, 15, 1 << 24
# Past the vectors that the chip has. Its bit 4 is clear, as for a frame with room for the floats.
HANDLER_RETURN = 0x3E0
# In a chip that keeps time, so that seconds pass quickly.
CYCLES_AN_INSTRUCTION = 1000
# Each measurement takes this much longer than the one before. The agent takes off the cost of
# measuring nothing just before, so what it reports tells which counter it used.
DWT_GAIN, SYSTICK_GAIN = 1000, 7

# Where the value at reset is not known, the least helpful one.
UART_AT_RESET = {BAUD: 0x0F000004, STAT: 0, CTRL: 0, DATA: 0, FIFO: 0x22, WATER: 0}
AT_RESET = UART_AT_RESET | {
    **dict.fromkeys([PRESETCTRLCLR1, AHBCLKCTRLSET0, AHBCLKCTRLSET1], 0),
    **dict.fromkeys([RX_PIN, TX_PIN, PSELID, GLOBAL], 0),
    **clocks.AT_RESET,
    **{PRESETCTRL1: FLEXCOMM4, FCCLKSEL4: 7, FLEXCOMMCLKDIV4: 1 << 30, LPCAC_CTRL: 1, ECC: 0xF},
    **{GDET0: 1, GDET1: 1, ITRC0: 0x55555555, ITRC1: 0x55555555, SPC_GLITCH: GLITCH_LOCK | 0xFC},
    **{VTOR: 0x13000000, MPU_TYPE: 8 << 8},
}


class ChipError(Exception):
    """The image did something that the chip would not put up with."""


class Mcxn947:
    """Writes to the registers in `deaf_to` are lost, as if the image had left that step out.

    If it `keeps_time`, `seconds` grows with each period of SysTick, by the clock that is selected.
    """

    def __init__(self, elf, baud=115200, deaf_to=(), has_cycle_counter=True, keeps_time=False):
        self._baud, self._deaf_to, self._has_cycle_counter = baud, deaf_to, has_cycle_counter
        self._slice, self.seconds = PERIOD // CYCLES_AN_INSTRUCTION if keeps_time else 0, 0
        self._core = core = unicorn.Uc(
            unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS
        )
        core.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M33)
        self._program(elf)
        core.mem_map(RAM, RAM_SIZE)
        for base in PERIPHERALS, SYSTEM:
            core.mmio_map(base, 2 << 20, self._on_read, base, self._on_write, base)
        self._wire, self._received, self._sent = deque(), deque(), bytearray()
        self._error = None
        self.boots = self.overruns = 0
        self._reset()

    def exchange(self, data=b""):
        """Send `data`, run until the image waits for more, and return what it sent."""
        if self._is_up(RX_PIN, 0x1F00, 0x1200, 1 << 18):
            self._wire.extend(data)
        self._idle_polls = 0
        while self._idle_polls < 4:
            ticks = 0 if self._interrupted else self._timer or self._slice
            was_one_shot = self._timer
            self._run(self._pc, count=ticks)
            self._pc = self._read_pc()
            if self._wants_reset:
                self._reset()
            elif self._pc == HANDLER_RETURN:
                context, self._pc = self._interrupted
                self._core.context_restore(context)
                self._interrupted = None
            elif self._timer:
                if ticks and was_one_shot:
                    self._interrupt(SYSTICK)
            elif self._idle_polls < 4 and not was_one_shot:
                if not ticks:
                    raise ChipError(f"stuck at {self._pc:#x}")
                self._pass_a_period()
        sent, self._sent = bytes(self._sent), bytearray()
        return sent

    def _run(self, start, count=0):
        if count:
            # Unicorn does not count the instructions of code that it has already translated.
            for page in self._code_pages:
                self._core.ctl_remove_cache(page * PAGE, (page + 1) * PAGE)
        try:
            self._core.emu_start(start | 1, HANDLER_RETURN, timeout=60_000_000, count=count)
        except unicorn.UcError as error:
            raise ChipError(f"{error} near {self._read_pc():#x}") from None
        if self._error:
            raise ChipError(self._error)

    def _pass_a_period(self):
        self.seconds += PERIOD / self.clocks.hertz
        if self._core.reg_read(arm_const.UC_ARM_REG_PRIMASK):
            return
        if due := self._enabled & self._pending:
            number = (due & -due).bit_length() - 1
            self._pending &= ~(1 << number)
            self._interrupt(16 + number)
        elif self.registers.get(SYST_CSR):
            self._interrupt(SYSTICK)

    def _interrupt(self, vector):
        """A handler is a plain function, so it is called below the stack that is in use."""
        core = self._core
        self._interrupted, self._active = (core.context_save(), self._pc), vector
        unaligned = core.reg_read(arm_const.UC_ARM_REG_SP) - 104
        stack, status = unaligned & ~7, (unaligned & 4) << 7  # xPSR says if the frame is padded.
        frame = core.reg_read(arm_const.UC_ARM_REG_LR), self._pc, status
        core.mem_write(stack + 20, struct.pack("<3I", *frame))
        core.reg_write(arm_const.UC_ARM_REG_SP, stack)
        core.reg_write(arm_const.UC_ARM_REG_LR, HANDLER_RETURN | 1)
        if self.registers[VTOR] % 1024:
            raise ChipError("the vector table is not aligned to its size")
        (self._pc,) = struct.unpack("<I", core.mem_read(self.registers[VTOR] + 4 * vector, 4))

    def _program(self, elf):
        """Flash that was never programmed is left unmapped, since reading it can fault."""
        segments = read_segments(elf)
        pages = set()
        for segment in segments:
            if segment.address + len(segment.data) > FLASH_SIZE:
                raise ChipError(f"{segment} is not in flash")
            pages.update(
                range(segment.address // PAGE, -((segment.address + len(segment.data)) // -PAGE))
            )
        self._code_pages = [page for page in pages if page * PAGE < FLASH_SIZE // 2]
        for page in pages:
            self._core.mem_map(page * PAGE, PAGE, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        for segment in segments:
            self._core.mem_write(segment.address, segment.data)

    def _reset(self):
        vectors = struct.unpack("<16I", self._core.mem_read(0, 64))
        if any(vectors[offset // 4] for offset in (0x20, 0x24, 0x28, 0x34)):
            raise ChipError("the boot ROM would not take this for a plain image")
        self._stack_top, self._pc = vectors[:2]
        if not RAM < self._stack_top <= 0x2004E000:
            raise ChipError("the first stack may be in RAM that ECC has taken")
        self._core.mem_write(RAM, RAM_AT_POWER_ON * RAM_SIZE)
        self._core.reg_write(arm_const.UC_ARM_REG_SP, self._stack_top)
        self._core.reg_write(arm_const.UC_ARM_REG_PRIMASK, 0)
        self.registers = dict(AT_RESET)
        self.clocks = clocks.Clocks(self.registers, self._fail)
        # The boot ROM may leave any interrupt on and pending.
        self._enabled = self._pending = (1 << INTERRUPTS) - 1
        self._interrupted = None
        self._wire.clear()
        self._received.clear()
        self._wants_reset = False
        self._idle_polls = self._unsent = self._measurements = self._timer = 0
        self.boots += 1

    def _read_pc(self):
        return self._core.reg_read(arm_const.UC_ARM_REG_PC)

    def _fail(self, problem):
        self._error = self._error or problem
        self._core.emu_stop()

    def _is_up(self, pin, pin_mask, pin_setting, enable):
        registers = self.registers
        samples, divisor = (registers[BAUD] >> 24 & 31) + 1, registers[BAUD] & 0x1FFF
        return (
            registers[FLEXCOMMCLKDIV4] == 0
            and registers[FCCLKSEL4] == 2
            and registers[clocks.SIRCCSR] & 0x20
            and registers[pin] & pin_mask == pin_setting
            and registers[CTRL] & enable
            and not registers[GLOBAL] & 2
            and registers[FIFO] & 0x88 == 0x88
            and registers[WATER] == 0
            and (samples >= 8 or registers[BAUD] & 1 << 17)
            and abs(12e6 / samples / max(divisor, 1) / self._baud - 1) < 0.02
        )

    def _check(self, address, size):
        registers = self.registers
        if address < SYSTEM and (size != 4 or address not in registers):
            self._fail(f"no {size}-byte register at {address:#x}")
        elif address in (RX_PIN, TX_PIN) and not registers[AHBCLKCTRLSET0] & PORT1:
            self._fail("PORT1 has no clock")
        elif address >> 12 == PSELID >> 12:
            if not registers[AHBCLKCTRLSET1] & FLEXCOMM4 or registers[PRESETCTRL1] & FLEXCOMM4:
                self._fail("FLEXCOMM4 has no clock, or is in reset")
            elif address != PSELID and registers[PSELID] & 7 != 1:
                self._fail("FLEXCOMM4 is not a UART")

    def _on_read(self, _core, offset, size, base):
        address, registers = base + offset, self.registers
        self._check(address, size)
        if address == STAT:
            return self._status()
        if address in clocks.AT_RESET:
            return self.clocks.read(address)
        if address == ICSR:
            return self._active if self._interrupted else 0
        if address == DATA:
            self._idle_polls = 0
            return self._received.popleft() if self._received else 0
        if address == PRESETCTRL1:
            # A reset ends a moment after it is asked to.
            before = registers[PRESETCTRL1]
            registers[PRESETCTRL1] &= ~registers[PRESETCTRLCLR1]
            if registers[PRESETCTRL1]:
                self._fail("waiting for a reset that was never released")
            return before
        if address == SYST_CVR:
            self._measurements += 1
            return (1 << 24) - SYSTICK_GAIN * self._measurements
        if address == DWT_CYCCNT and self._counts_cycles():
            registers[DWT_CYCCNT] = registers.get(DWT_CYCCNT, 0) + DWT_GAIN * (
                self._measurements + 1
            )
        return registers.get(address, 0)

    def _counts_cycles(self):
        enabled = self.registers.get(DEMCR, 0) >> 24 & self.registers.get(DWT_CTRL, 0) & 1
        return enabled and self._has_cycle_counter

    def _status(self):
        """One byte leaves the FIFO for each look at the status."""
        self._unsent = max(self._unsent - 1, 0)
        if not self._received and not self._unsent:
            self._idle_polls += 1
            if self._idle_polls > 1:
                self._receive_one()
        if self._idle_polls >= 4:
            self._core.emu_stop()
        return (
            self.registers[STAT]
            | BYTE_WAITING * bool(self._received)
            | ALL_SENT * (self._unsent == 0)
            | ROOM_TO_SEND * (self._unsent < FIFO_DEPTH)
        )

    def _on_write(self, _core, offset, size, value, base):
        address, registers = base + offset, self.registers
        self._check(address, size)
        if address in self._deaf_to:
            return
        if address == DATA:
            self._transmit(value)
        elif address in clocks.AT_RESET:
            self.clocks.write(address, value)
        elif ISER <= address < ICPR + 0x80:
            self._set_nvic(address & ~0x7F, value << address % 0x80 * 8)
        elif address == STAT:
            registers[STAT] &= ~value
        elif address in (AHBCLKCTRLSET0, AHBCLKCTRLSET1, PRESETCTRLCLR1):
            registers[address] |= value
        elif address == SPC_GLITCH and registers[address] & GLITCH_LOCK:
            registers[address] = registers[address] & ~GLITCH_LOCK | value & GLITCH_LOCK
        else:
            self._before_write(address, value)
            registers[address] = value

    def _set_nvic(self, bank, bits):
        if bank in (ISER, ICER):
            self._enabled = self._enabled | bits if bank == ISER else self._enabled & ~bits
        else:
            self._pending = self._pending | bits if bank == ISPR else self._pending & ~bits

    def _before_write(self, address, value):
        if address == GLOBAL and value & 2:
            self.registers.update(UART_AT_RESET)
        elif address in (BAUD, FIFO) and self.registers[CTRL] & 0xC0000:
            self._fail("the UART was set up while it was running")
        elif address == ECC:
            above_stack = self._core.mem_read(self._stack_top, RAM + RAM_SIZE - self._stack_top)
            if above_stack.strip(RAM_AT_POWER_ON):
                self._fail("RAM was initialised with ECC still on")
        elif address == SYST_CSR:
            was_set, reload = self._timer, self.registers.get(SYST_RVR, 0)
            self._timer = reload + 1 if value and reload < 0xFFFFFF else 0
            if self._timer and not was_set:
                self._core.emu_stop()
        elif address == AIRCR and value == 0x05FA0004:
            self._wants_reset = True
            self._core.emu_stop()

    def _receive_one(self):
        """The time of one byte passes: when the image waits for input, and when it sends."""
        if not self._wire:
            return
        self._idle_polls = 0
        byte = self._wire.popleft()
        if len(self._received) == FIFO_DEPTH:
            self.registers[STAT] |= OVERRUN
            self.overruns += 1
        if not self.registers[STAT] & OVERRUN:
            self._received.append(byte)

    def _transmit(self, byte):
        self._idle_polls = 0
        self._receive_one()
        if self._unsent >= FIFO_DEPTH:
            self._fail("a byte was written to a full FIFO")
        # Two for each byte, so that the FIFO fills.
        self._unsent = min(self._unsent + 2, FIFO_DEPTH)
        if self._is_up(TX_PIN, 0xF00, 0x200, 1 << 19):
            self._sent.append(byte & 0xFF)


class ChipTarget(Target):
    """The chip as a target, with no port between."""

    nature, description = "emulated", "an MCXN947 in unicorn"
    bytes_per_second = 11520
    boot_seconds = 10

    def __init__(self, chip):
        self._chip, self._output = chip, chip.exchange()

    def bring_up(self, *, restart):
        yield "power-on"

    def read(self, seconds):
        output, self._output = self._output, b""
        time.sleep(0 if output else seconds)
        return output

    def write(self, data):
        self._output += self._chip.exchange(data)

    def close(self):
        pass


class ChipServer:
    """Puts the chip's UART at a pyserial URL, for one client. `damage` counts what noise did."""

    def __init__(self, chip, damage_one_in=0):
        self.damage = Counter()
        self._up, self._down = (Noise(damage_one_in, seed, self.damage) for seed in (1, 2))
        self._chip, self._server = chip, listener()
        self.port = f"socket://127.0.0.1:{self._server.getsockname()[1]}"
        self._ending = threading.Event()
        self._thread = threading.Thread(target=self._serve)
        self._error = None

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._ending.set()
        self._thread.join()
        self._server.close()
        if self._error:
            raise self._error

    def _serve(self):
        try:
            self._chip.exchange()
            while self._is_ready(self._server):
                with self._server.accept()[0] as client, suppress(ConnectionError):
                    while self._is_ready(client) and (data := client.recv(65536)):
                        self._up(data, partial(self._pass_on, client))
        except ChipError as error:
            self._error = error

    def _pass_on(self, client, data):
        if data:
            self._down(self._chip.exchange(data), client.sendall)

    def _is_ready(self, connection):
        while not self._ending.is_set():
            if select.select([connection], [], [], 0.1)[0]:
                return True
        return False
