"""A board behind a debug probe: pyOCD flashes and resets it, and pyserial talks to its agent."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from serial.tools.list_ports import comports

from npucheck.core._errors import BenchError, SetupError
from npucheck.targets._debugger import Debugger, Survey
from npucheck.targets._probes import (
    MCU_LINK_USB_ID,
    Probe,
    choose_probes,
    hidden_probes,
    is_remote,
    port_of,
    udev_cure,
)
from npucheck.targets._serial import RETURN_SECONDS, UartTarget, configured_ports, listed
from npucheck.targets._settings import TargetSettings
from npucheck.targets._target import StreamClosedError

_FRDM = "frdm-mcxn947"
_UNVERIFIED = "unverified"


@dataclass(frozen=True)
class Board:
    probe: Probe
    # As configured. With none it is looked up each time, since a port can return under a new name.
    port: str | None

    def find_port(self) -> str:
        return self.port or port_of(self.probe, comports())


class BoardTarget(UartTarget):
    advice = (
        "Check that `port` is this board's and `baud` the firmware's, that the image calls"
        " npucheck_serve, and that no jumper or button holds the chip in its boot loader. If DTR or"
        " RTS does, set `dtr = false` and `rts = false`."
    )
    _board: Board

    def __init__(
        self, settings: TargetSettings, elf: Path, worker: int = 0, workers: int = 1
    ) -> None:
        super().__init__(settings, worker, workers)
        self._elf = elf
        self._debugger = debugger_for(settings)
        # A build id of ours changes with the image. The user's own need not, so theirs is compared
        # with the flash once, whatever answers.
        self._must_flash = settings.kind != _FRDM
        self.description = f"{self._debugger.chip} through pyOCD, at {settings.baud} baud"

    def bring_up(self, *, restart: bool) -> Iterator[str]:
        if self._lock is None:
            self._connect()
        assert self._lock is not None
        # The port is opened first, so that nothing is flashed unless we can talk to it.
        self._await_port(RETURN_SECONDS)
        # An image whose flashing was cut short may well answer with the right build id.
        if not self._must_flash and self._lock.note("image") != _UNVERIFIED:
            if not restart:
                yield "opening the port"
            self._debugger.reset(self._board.probe)
            self._regain_port()
            yield "a reset"
        self._lock.leave_note("image", _UNVERIFIED)
        self._debugger.flash(self._board.probe, self._elf)
        self._lock.leave_note("image", "")
        self._must_flash = False
        self._regain_port()
        yield "flashing"

    def post_mortem(self) -> dict[str, int]:
        try:
            return {} if self._lock is None else self._debugger.read_fault(self._board.probe)
        except BenchError:  # The reset that follows will say what is wrong with the probe.
            return {}

    def _connect(self) -> None:
        boards = find_boards(self._settings, self._debugger.survey())
        self._board = self._claim([(f"the probe {board.probe.id}", board) for board in boards])
        if self._board.probe.on_usb:
            self.nature = "silicon"
        self._await_port(0)

    def _port_name(self) -> str:
        return self._board.find_port()

    def _regain_port(self) -> None:
        """A port that is part of the chip's own USB device goes away with each reset."""
        try:
            self._uart.write(b"\0")  # An empty frame, which also ends any noise before it.
        except StreamClosedError:
            self._await_port(RETURN_SECONDS)


def board_count(settings: TargetSettings) -> int:
    """How many workers the target can serve. Raises BenchError, with the cure, if none."""
    if settings.kind == "serial":
        return len(configured_ports(settings))
    boards = find_boards(settings, debugger_for(settings).survey())
    for board in boards:
        board.find_port()
    return len(boards)


def debugger_for(settings: TargetSettings) -> Debugger:
    chip = settings.chip or "mcxn947"  # The configuration makes the other kind name its chip.
    pack = str(settings.pack.absolute()) if settings.pack else None
    return Debugger(chip, pack, settings.swd_clock)


def find_boards(settings: TargetSettings, survey: Survey) -> list[Board]:
    """Raises one BenchError for both the probe and the pack, so that they can be fixed at once."""
    wanted, ports = listed(settings.probe), listed(settings.port)
    if (ports or any(map(is_remote, wanted))) and len(ports) != max(len(wanted), 1):
        raise SetupError(
            f"the target has {len(wanted)} under `probe` and {len(ports)} under `port`. Give a port"
            " for each probe, in the same order. Only probes on this machine's USB need none."
        )
    problems = []
    try:
        probes = choose_probes(wanted, survey.probes, "MCXN947" if settings.kind == _FRDM else "")
    except BenchError as error:
        problems = access_problems(survey) or [str(error)]
    if survey.chip_problem:
        problems.append(survey.chip_problem)
    if problems:
        raise BenchError("\n".join(problems))
    return [Board(probe, ports[i] if ports else None) for i, probe in enumerate(probes)]


def access_problems(survey: Survey) -> list[str]:
    """One line, with its cure, for each kind of probe that is plugged in but cannot be opened."""
    usb_ids = set(survey.forbidden)
    if hidden_probes(survey.probes, comports()):
        usb_ids.add(MCU_LINK_USB_ID)
    return [
        f"a probe (USB {vendor:04x}:{product:04x}) is plugged in, but pyOCD may not open it."
        f" {udev_cure(vendor, product)}"
        for vendor, product in sorted(usb_ids)
    ]
