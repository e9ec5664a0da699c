"""A pyOCD plug-in: a debug probe whose far end is QEMU's GDB stub.

It models what lies between a probe and a core: the debug port, one memory access port, a ROM
table and the core's debug registers. Each file in the folder that $QEMU_PROBES names is a probe.
"""

import json
import os
import struct
from contextlib import contextmanager
from pathlib import Path

from pyocd.core import exceptions
from pyocd.core.plugin import Plugin
from pyocd.probe.debug_probe import DebugProbe

from .gdb_stub import GdbStub, StubError

FLASH = range(0x10000000, 0x10400000)
DP_IDR, DP_CTRL_STAT = 0x0, 0x4
AP_CSW, AP_TAR, AP_DRW, AP_BASE, AP_IDR = 0x00, 0x04, 0x0C, 0xF8, 0xFC
AIRCR, DHCSR, DCRSR, DCRDR, DEMCR = 0xE000ED0C, 0xE000EDF0, 0xE000EDF4, 0xE000EDF8, 0xE000EDFC
ROM_TABLE, SCS = 0xE00FF000, 0xE000E000
C_DEBUGEN, C_HALT, S_REGRDY, S_HALT = 1, 2, 1 << 16, 1 << 17
LR, BKPT = 14, b"\x00\xbe"
# From DCRSR's numbers to the stub's. The stub has only the stack pointer in use, which is the main
# one in a handler.
REGISTERS = {number: number for number in range(16)} | {16: 25, 17: 13}


def identity(base, kind, part, architecture=0):
    """The CoreSight identification registers of a component by Arm."""
    peripheral = [part & 0xFF, 0xB0 | part >> 8, 0x0B, 0x00]
    words = {0xFD0: 0x04, 0xFBC: architecture}
    words |= {0xFE0 + 4 * i: v for i, v in enumerate([*peripheral, 0x0D, kind << 4, 0x05, 0xB1])}
    return {base + offset: words.get(offset, 0) for offset in range(0xFB8, 0x1000, 4)}


IDENTITIES = (
    identity(ROM_TABLE, 1, 0x4C9)
    | identity(SCS, 9, 0xD21, 0x47702A04)
    | {ROM_TABLE + offset: 0 for offset in range(0, 64, 4)}
    | {ROM_TABLE: (SCS - ROM_TABLE) & 0xFFFFF000 | 3}
)


class Core:
    """The memory that the access port sees."""

    def __init__(self, port, journal):
        self._stub = GdbStub(port)
        self._journal = journal
        self._halted = False
        self._trap = None
        self._registers = {DHCSR: 0, DCRDR: 0, DEMCR: 0}
        self._stub.resume()

    def read(self, address, size):
        if address == DHCSR:
            self._halted = self._halted or self._stub.has_stopped(0.002)
            value = self._registers[DHCSR] | S_REGRDY | (S_HALT | C_HALT) * self._halted
            return struct.pack("<I", value)
        if address in self._registers:
            return struct.pack("<I", self._registers[address])
        if address in IDENTITIES:
            return b"".join(struct.pack("<I", IDENTITIES[address + i]) for i in range(0, size, 4))
        with self._paused():
            return self._stub.read(address, size)

    def write(self, address, data):
        value = int.from_bytes(data[:4], "little")
        if address == DHCSR:
            self._registers[DHCSR] = value & C_DEBUGEN
            self._set_halted(value & (C_DEBUGEN | C_HALT) == C_DEBUGEN | C_HALT)
        elif address == DCRSR:
            self._move_register(value & 0x7F, to_core=bool(value >> 16))
        elif address in self._registers:
            self._registers[address] = value
        elif address == AIRCR and value == 0x05FA0004:
            self._reset()
        elif address in FLASH:
            raise StubError("only the flash algorithm can write flash")
        else:
            with self._paused():
                self._stub.write(address, data)

    def close(self):
        if not self._halted:
            self._stub.stop()
        self._stub.close(resume=not self._halted)

    @contextmanager
    def _paused(self):
        if not self._halted:
            self._halted = self._stub.stop()
        try:
            yield
        finally:
            if not self._halted:
                self._stub.resume()

    def _set_halted(self, halted):
        if halted == self._halted:
            return
        with self._paused():
            self._halted = halted
            # A BKPT does not halt QEMU, so the one that an algorithm returns to gets a breakpoint.
            back = self._stub.register(LR) & ~1
            if not halted and self._trap is None and self._holds_bkpt(back):
                self._trap = back
                self._stub.set_breakpoint(back, True)

    def _holds_bkpt(self, address):
        return address >> 24 == 0x38 and self._stub.read(address, 2) == BKPT

    def _move_register(self, number, *, to_core):
        if not self._halted:
            raise StubError("the core is running")
        if number not in REGISTERS:
            self._registers[DCRDR] = 0
        elif to_core:
            self._stub.set_register(REGISTERS[number], self._registers[DCRDR])
        else:
            self._registers[DCRDR] = self._stub.register(REGISTERS[number])

    def _reset(self):
        with self._paused():
            if self._trap is not None:
                self._stub.set_breakpoint(self._trap, False)
                self._journal("algorithm")
                self._trap = None
            self._stub.reset()
            self._halted = bool(self._registers[DEMCR] & 1)
        if not self._halted:
            self._journal("reset")


class QemuProbe(DebugProbe):
    vendor_name = "QEMU"
    supported_wire_protocols = (DebugProbe.Protocol.DEFAULT, DebugProbe.Protocol.SWD)
    capabilities = frozenset({DebugProbe.Capability.MANAGED_AP_SELECTION})
    product_name = unique_id = wire_protocol = None

    @classmethod
    def get_all_connected_probes(cls, unique_id=None, is_explicit=False):
        return [cls(path) for path in sorted(Path(os.environ["QEMU_PROBES"]).glob("*.json"))]

    @classmethod
    def get_probe_with_id(cls, unique_id, is_explicit=False):
        return next((p for p in cls.get_all_connected_probes() if p.unique_id == unique_id), None)

    def __init__(self, path):
        super().__init__()
        facts = json.loads(path.read_text())
        self.unique_id, self.product_name, self._port = path.stem, facts["name"], facts["port"]
        self._journal_file = path.with_suffix(".log")
        self._core = None
        self._power = self._csw = self._tar = 0

    @property
    def is_open(self):
        return self._core is not None

    def open(self):
        self._core = Core(self._port, self._journal)

    def close(self):
        self._core.close()
        self._core = None

    def connect(self, protocol=None):
        self.wire_protocol = DebugProbe.Protocol.SWD

    def disconnect(self):
        self.wire_protocol = None

    def set_clock(self, frequency):
        self._journal(f"clock {frequency}")

    def read_dp(self, addr, now=True):
        # Each power-up request is acknowledged by the bit above it.
        value = {DP_IDR: 0x6BA02477, DP_CTRL_STAT: self._power | self._power << 1}.get(addr, 0)
        return value if now else lambda: value

    def write_dp(self, addr, data):
        if addr == DP_CTRL_STAT:
            self._power = data & 0x50000000

    def read_ap(self, addr, now=True):
        if addr == AP_DRW:
            value = self.read_ap_multiple(addr)[0]
        else:
            fixed = {AP_BASE: ROM_TABLE | 3, AP_IDR: 0x14770015}
            value = (fixed | {AP_CSW: self._csw | 0x40, AP_TAR: self._tar}).get(addr, 0)
        return value if now else lambda: value

    def write_ap(self, addr, data):
        if addr == AP_CSW:
            self._csw = data
        elif addr == AP_TAR:
            self._tar = data
        elif addr == AP_DRW:
            self.write_ap_multiple(addr, [data])

    def read_ap_multiple(self, addr, count=1, now=True):
        with self._transfer(count) as (address, width):
            data = self._core.read(address, width * count)
        values = [
            int.from_bytes(data[i : i + width], "little") << 8 * ((address + i) % 4)
            for i in range(0, len(data), width)
        ]
        return values if now else lambda: values

    def write_ap_multiple(self, addr, values):
        with self._transfer(len(values)) as (address, width):
            lanes = (struct.pack("<I", value)[address % 4 :][:width] for value in values)
            self._core.write(address, b"".join(lanes))

    @contextmanager
    def _transfer(self, count):
        address, width = self._tar, 1 << (self._csw & 7)
        self._tar += width * count
        try:
            yield address, width
        except StubError as error:
            raise exceptions.TransferFaultError(str(error)) from error

    def _journal(self, event):
        with self._journal_file.open("a") as file:
            print(event, file=file)


class QemuProbePlugin(Plugin):
    name = "qemu"

    def load(self):
        return QemuProbe
