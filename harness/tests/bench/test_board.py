"""The board target with unmodified pyOCD and pyserial, on QEMU through its GDB stub."""

import os
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from bench.rig.board import ARM_GCC, QemuBoard, install_probe_plugin, listener, make_pack
from bench.rig.command import configure, npucheck, run, seen_here
from npucheck.build._firmware import build
from npucheck.config._config import load_config
from npucheck.core._errors import BenchError, SetupError
from npucheck.device import open_device
from npucheck.link._link import Link
from npucheck.session._crash import locate
from npucheck.targets import _debugger
from npucheck.targets._board import BoardTarget
from npucheck.targets._debugger import Debugger
from npucheck.targets._image import build_id_in, read_segments
from npucheck.targets._probes import Probe
from npucheck.targets._settings import TargetSettings
from tools.proof.planting import plant

pytestmark = [pytest.mark.qemu, pytest.mark.target("pyocd")]

FLASH, FILLER = 0x10000000, 0x10100000
NAME = "MCU-LINK FRDM-MCXN947"

# Firmware with no agent, whose fault handler only spins.
FAULTING = """
void reset(void) { *(volatile int *)0x70000000 = 1; }
void spin(void) { for (;;) {} }
__attribute__((section(".vectors"))) void (*const vectors[])(void) = {
    (void *)0x38001000, reset, spin, spin};
__attribute__((section(".npucheck_readable"))) const char filler[5 * 4096] = {1};
"""


def bare_image(folder, address=FLASH):
    source, script, elf = (folder / f"{address:x}{suffix}" for suffix in (".c", ".ld", ".elf"))
    source.write_text(FAULTING)
    script.write_text(
        f"SECTIONS {{ .text {address:#x} : {{ *(.vectors) *(.text*) }}"
        f" .npucheck_readable {FILLER:#x} : {{ *(.npucheck_readable) }} }}"
    )
    subprocess.run([*ARM_GCC, source, "-T", script, "-o", elf], check=True, timeout=60)
    return elf


def agent_image(folder, hooks=""):
    """An image for the FRDM would not run in QEMU, so this is QEMU's own, talking on its UART."""
    plant(folder, ["npu_hal", "pooling"])
    (folder / "hooks.c").write_text(f"typedef int not_empty;\n{hooks}")
    configure(folder, "uart", kind="qemu-m33", defines=["NPUCHECK_UART"])
    return build(load_config(folder), "uart").elf


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return make_pack(tmp_path_factory.mktemp("packs é") / "stand in.pack")


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return agent_image(tmp_path_factory.mktemp("image"))


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    install_probe_plugin(tmp_path / "site")
    places = [tmp_path / "site", Path(__file__).parents[1]]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, places)), prepend=os.pathsep)
    monkeypatch.setenv("QEMU_PROBES", str(tmp_path))
    with ExitStack() as boards:

        def plug_in(probe_id):
            board = QemuBoard(tmp_path, probe_id, NAME)
            boards.callback(board.unplug)
            return board

        yield plug_in


@pytest.fixture
def board(plug_in):
    return plug_in("QEMU0001")


def board_link(board, pack, elf, **settings):
    """Always by id, so that a real board on this machine is left alone."""
    usual = {"kind": "frdm-mcxn947", "probe": board.probe_id, "port": board.port, "pack": pack}
    target = BoardTarget(TargetSettings(**usual | settings), elf)
    return Link(target, build_id_in(elf))


def work_done(board):
    return [event for event in board.events() if not event.startswith("clock")]


def test_two_boards_are_flashed_and_share_a_run(plug_in, pack, image, tmp_path):
    boards = [plug_in("QEMU0001"), plug_in("QEMU0002")]
    probes, ports = [each.probe_id for each in boards], [each.port for each in boards]
    settings = {"chip": "an505", "pack": pack, "elf": image, "swd_clock": 4_000_000}
    configure(tmp_path, "bench", kind="pyocd", probe=probes, port=ports, **settings)
    (tmp_path / "pyocd_user.py").write_text("raise SystemExit('this must not run')")
    scopes = ["npu_hal.load_model.", "pooling.maxpool2d."]
    outcome = run(tmp_path, "--target", "bench", "-j", 2, *(f"--only={each}" for each in scopes))

    assert outcome.status == 0, outcome.output
    chosen = {v for id, v in seen_here(outcome.verdicts).items() if id.startswith(tuple(scopes))}
    assert chosen == {"pass"}
    assert outcome.report["workers"] == 2
    assert outcome.report["target"]["nature"] == "unknown"
    assert outcome.report["build"]["id"] == build_id_in(image)
    for each in boards:
        assert each.events()[:3] == ["clock 4000000", "algorithm", "reset"]


def test_flashing_is_skipped_and_recovery_goes_from_reset_to_reflash_to_stop(board, pack, image):
    first = board_link(board, pack, image)
    with closing(first.target):
        first.connect()
        assert work_done(board) == ["reset", "algorithm", "reset"]
        with pytest.raises(BenchError, match=f"QEMU0001 is in use by .*process {os.getpid()},"):
            board_link(board, pack, image).connect()

    link = board_link(board, pack, image)
    with closing(link.target):
        link.connect()
        assert work_done(board) == []

        board.wreck()
        link.connect()
        assert work_done(board) == ["reset", "algorithm", "reset"]

        board.unplug()
        with pytest.raises(BenchError, match=r"no longer attached|cannot open the port"):
            link.connect(restart=True)


def test_an_earlier_image_that_crashes_at_boot_is_replaced(board, pack, image, tmp_path):
    hooks = "#include <stdlib.h>\nvoid npucheck_setup(void) { abort(); }\n"
    Debugger("an505", str(pack), 1).flash(Probe(board.probe_id, ""), agent_image(tmp_path, hooks))
    link = board_link(board, pack, image)
    with closing(link.target):
        link.connect()
    assert link.hello.build_id == build_id_in(image)


def test_a_hang_that_stops_the_watchdog_is_placed_by_the_probe(board, pack, tmp_path):
    elf = agent_image(
        tmp_path, 'void npucheck_reset(void) {\n for (;;) __asm__ volatile("cpsid i\\n wfi"); }'
    )
    settings = {"chip": "an505", "pack": pack, "elf": elf, "timeout": 0.1}
    configure(tmp_path, "bench", kind="pyocd", probe=board.probe_id, port=board.port, **settings)
    with open_device(tmp_path, "bench") as device:
        board.events()
        _, case = device._session.client("pooling")._workloads()["maxpool2d"]
        crash = locate(device.run(case)["crash"], elf)
    assert (crash.kind, crash.function, crash.line) == ("hang", "npucheck_reset", 3)
    assert work_done(board) == ["reset"] * 3


def test_fault_registers_are_read_and_the_filler_is_programmed_once(board, pack, tmp_path):
    debugger, probe = Debugger("an505", str(pack), 1), Probe(board.probe_id, "")
    elf = bare_image(tmp_path)
    debugger.flash(probe, elf)
    assert work_done(board) == ["algorithm", "algorithm", "reset"]
    fault = debugger.read_fault(probe)
    assert (fault["cfsr"], fault["hfsr"], fault["address"]) == (0x8200, 1 << 30, 0x70000000)
    store = board.peek(fault["pc"], 2)
    assert store[1] & 0xF8 == 0x60  # STR, and not the handler's branch.

    debugger.flash(probe, elf)
    assert work_done(board) == ["algorithm", "reset"]
    board.overwrite(FILLER + 4 * 4096, b"\xff" * 4096)
    debugger.flash(probe, elf)
    assert board.peek(FILLER + 4 * 4096, 4096) == bytes(4096)


def test_an_image_for_another_memory_map_is_refused_untouched(board, pack, tmp_path):
    debugger, probe = Debugger("an505", str(pack), 1), Probe(board.probe_id, "")
    with pytest.raises(BenchError, match=r"wrong image: 0x08000000-.*flash is at 0x10000000-"):
        debugger.flash(probe, bare_image(tmp_path, 0x08000000))
    with pytest.raises(SetupError, match="not an ELF file"):
        debugger.flash(probe, pack)
    assert work_done(board) == []


def test_the_elf_header_is_not_flashed_over_a_boot_loader(tmp_path):
    elf = bare_image(tmp_path, FLASH + 0x400)
    with elf.open("rb") as file:
        assert next(ELFFile(file).iter_segments("PT_LOAD"))["p_paddr"] == FLASH
    code = read_segments(elf)[0]
    assert (code.address, code.data[:4]) == (FLASH + 0x400, (0x38001000).to_bytes(4, "little"))


def test_flash_that_does_not_take_is_caught_and_not_trusted_later(board, pack, image, tmp_path):
    # In a reserved vector, so that the agent still runs and gives the right build id.
    worn = make_pack(tmp_path / "worn.pack", f"-DWORN_ADDRESS={FLASH + 0x34}")
    link = board_link(board, worn, image, kind="pyocd", chip="an505")
    with closing(link.target), pytest.raises(BenchError, match="0x10000034 reads back 0xff"):
        link.connect()

    board.overwrite(FLASH, b"")
    link = board_link(board, pack, image)
    with closing(link.target):
        link.connect()
    assert board.peek(FLASH + 0x34, 1) == b"\0"


SERVER = """
import sys
from pyocd.core.session import Session
from pyocd.probe.tcp_probe_server import DebugProbeServer
from bench.rig.probe import QemuProbe
probe = QemuProbe.get_probe_with_id("QEMU0001")
session = Session(probe, options={"no_config": True, "target_override": "cortex_m"})
server = DebugProbeServer(session, probe, port=0, serve_local_only=True)
server.start()
while not server.port:
    pass
print(server.port, flush=True)
sys.stdin.read()
"""


def test_a_remote_board_is_flashed_through_the_probe_server(board, pack, image):
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", SERVER], stdin=pipe, stdout=pipe) as server:
        probe = f"remote:127.0.0.1:{int(server.stdout.readline())}"
        link = board_link(board, pack, image, kind="pyocd", chip="an505", probe=probe)
        with closing(link.target):
            link.connect()
        server.kill()
    assert link.target.nature == "unknown"
    assert work_done(board) == ["algorithm", "reset"]


def test_a_probe_server_that_never_answers_is_given_up_on(pack, monkeypatch):
    monkeypatch.setattr(_debugger, "_SECONDS", 3)
    with listener() as mute, pytest.raises(BenchError, match="did not finish its reset within 3 s"):
        Debugger("an505", str(pack), 1).reset(
            Probe(f"remote:127.0.0.1:{mute.getsockname()[1]}", "")
        )


def test_two_boards_and_no_choice_is_refused(plug_in, pack, tmp_path):
    boards = [plug_in("QEMU0001"), plug_in("QEMU0002")]
    configure(tmp_path, "frdm-mcxn947", pack=pack)
    outcome = run(tmp_path, "--target", "frdm-mcxn947", "--api", "tidl")
    assert outcome.status == 3
    assert all(each.probe_id in outcome.output and not each.events() for each in boards)


def test_doctor_passes_a_bench_that_is_ready(board, pack, tmp_path):
    configure(tmp_path, "frdm-mcxn947", pack=pack, probe=board.probe_id, port=board.port)
    outcome = npucheck(tmp_path, "doctor", "--target", "frdm-mcxn947")
    assert outcome.status == 0
    assert f"ok board: QEMU0001 (QEMU {NAME}) at {board.port}" in outcome.output
    assert board.events() == []
