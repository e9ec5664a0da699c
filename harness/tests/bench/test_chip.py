"""Code that uses the chip as an SDK does: its interrupts, its clock, and a model in flash."""

import shutil
import struct
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

from bench.rig import clocks
from bench.rig.command import configure, run
from bench.rig.mcxn947 import (
    CYCLES_AN_INSTRUCTION,
    PERIOD,
    ChipError,
    ChipServer,
    ChipTarget,
    Mcxn947,
)
from npucheck.build._firmware import build
from npucheck.config._config import load_config
from npucheck.core._case import Case
from npucheck.core._errors import SetupError
from npucheck.link._link import Link
from npucheck.session._crash import locate
from npucheck.session._session import Session
from ports import DATA

pytestmark = [pytest.mark.qemu, pytest.mark.target("frdm-mcxn947")]

FRDM = "frdm-mcxn947"
NONE, RAISE, HANG, WAIT, CALL_SUPERVISOR, USE_SYSTICK, RAISE_HANGING, FAULT = range(8)
POWERQUAD, NEUTRON, RTC = 76, 97, 52
MODEL = np.random.default_rng(1).bytes(450_496)
CONFIG = """
[implementation]
name = "errands"
apis = ["npu_hal"]
sources = ["errands.c", "start_up.c", "libdrivers.a"]
[profile.npu_hal]
name = "neutron"
model = "model.bin"
[targets.qemu-m33]
timeout = 0.1
[targets.fast]
kind = "frdm-mcxn947"
clock_mhz = 150
[targets.slowed]
kind = "frdm-mcxn947"
defines = ["SLOWS_DOWN"]
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chip")
    shutil.copytree(DATA / "chip", folder, dirs_exist_ok=True)
    for command in (
        "arm-none-eabi-gcc -mthumb -mcpu=cortex-m33 -mfloat-abi=hard -g -c drivers.c",
        "arm-none-eabi-ar rcs libdrivers.a drivers.o",
    ):
        subprocess.run(command.split(), cwd=folder, check=True, timeout=120)
    (folder / "model.bin").write_bytes(MODEL)
    (folder / "npucheck.toml").write_text(CONFIG)
    return folder


@pytest.fixture(scope="module")
def images(project):
    return {name: build(load_config(project), name) for name in ("qemu-m33", "fast", "slowed")}


@contextmanager
def on_chip(chip, project, **settings):
    with ChipServer(chip) as server:
        config = load_config(project)
        update = {"port": server.port, "timeout": 2, **settings}
        config.targets["serial"] = config.target("serial").model_copy(update=update)
        with Session(config, "serial", None) as session:
            yield session


@pytest.fixture(scope="module")
def in_qemu(project, images):
    with Session(load_config(project), "qemu-m33", images["qemu-m33"]) as session:
        yield session


@pytest.fixture(params=["qemu-m33", FRDM])
def session(request, project, images):
    if request.param == FRDM:
        with on_chip(Mcxn947(images["fast"].elf, keeps_time=True), project) as session:
            session.elf = images["fast"].elf
            yield session
    else:
        request.getfixturevalue("in_qemu").reboot()
        yield request.getfixturevalue("in_qemu")


def errand(session, which, word=0):
    return session.client("npu_hal").set_input(struct.pack("<I", word), which)


def test_handlers_in_an_archive_run_by_any_of_their_names(session):
    statuses = [errand(session, RAISE, each)["status"] for each in (POWERQUAD, NEUTRON, 20)]
    assert statuses == ["+1", "+11", "+111"]


@pytest.mark.parametrize(("number", "name"), [(RTC, "RTC_IRQHandler"), (0, "OR_IRQHandler")])
def test_an_interrupt_with_no_handler_is_named_and_is_off_after_the_reboot(session, number, name):
    crash = errand(session, RAISE, number)["crash"]
    assert crash["what"] == f"interrupt {number} has no handler: define {name}"
    assert locate(crash, session.elf).function == "syn_hal_npu_set_input"
    assert errand(session, RAISE, POWERQUAD)["status"] == "+1"


def test_a_core_with_no_names_has_numbers(project):
    # The archive is built for an M33.
    configure(project, "qemu-m4", ldflags=["-Wl,--no-warn-mismatch"])
    config = load_config(project)
    with Session(config, "qemu-m4", build(config, "qemu-m4")) as session:
        assert errand(session, RAISE, 20)["status"] == "+100"
        crash = errand(session, RAISE, 21)["crash"]
    assert crash["what"] == "interrupt 21 has no handler: define Interrupt21_Handler"


def test_the_system_exceptions_are_shared_out(in_qemu):
    in_qemu.reboot()
    assert errand(in_qemu, CALL_SUPERVISOR)["status"] == "+1"
    # Far more periods than the deadline has of our own.
    assert errand(in_qemu, USE_SYSTICK, 300)["status"] == "+1"
    assert "did not return" in errand(in_qemu, HANG)["crash"]["what"]
    assert errand(in_qemu, FAULT)["crash"]["what"] == "undefined instruction"
    hang = errand(in_qemu, RAISE_HANGING, 20)["crash"]
    assert (hang["kind"], "did not return" in hang["what"]) == ("hang", True)


def test_a_cost_takes_in_the_interrupts_of_the_call_and_no_others(in_qemu):
    def cost(which, word):
        step = {"call": "set_input", "index": which, "data": np.array([word, 0, 0, 0], np.uint8)}
        return in_qemu.measure(Case("syn_hal_npu", {"steps": [step]}))

    in_qemu.reboot()
    idle, interrupted = cost(NONE, 0), cost(RAISE, POWERQUAD)
    assert interrupted[0] > idle[0]
    assert interrupted[1] >= (idle[1] or 0) + 32
    errand(in_qemu, USE_SYSTICK, 1)
    assert cost(NONE, 0) == idle


def test_the_model_is_in_flash_and_does_not_cross_the_link(session):
    with session.elf.open("rb") as file:
        (section,) = (each for each in ELFFile(file).iter_sections() if MODEL in each.data())
    assert 0 < section["sh_addr"] < 0x20000000
    before = session.link.traffic.bytes_sent
    status = session.client("npu_hal").load_model()["status"]
    assert status == f"+{MODEL[0] + MODEL[len(MODEL) // 2] + MODEL[-1]}"
    assert session.link.traffic.bytes_sent - before < 1000


def test_an_agent_with_another_model_is_refused(project, images, tmp_path):
    shutil.copytree(project, tmp_path, dirs_exist_ok=True)
    (tmp_path / "model.bin").write_bytes(MODEL[::-1])
    with (
        on_chip(Mcxn947(images["fast"].elf), tmp_path) as session,
        pytest.raises(SetupError, match=r"another model, of 450496 bytes.*export-agent"),
    ):
        session.client("npu_hal")


def test_a_model_that_flash_cannot_hold_is_named(project, tmp_path):
    shutil.copytree(project, tmp_path, dirs_exist_ok=True)
    (tmp_path / "model.bin").write_bytes(3 * MODEL)
    roomy = CONFIG.replace('"neutron"', '"roomy"\nmodel_limit = 2000000\ninput_limit = 300')
    (tmp_path / "npucheck.toml").write_text(roomy)
    with pytest.raises(SetupError, match=r"does not fit in flash.*smaller model"):
        build(load_config(tmp_path), "fast")


@pytest.mark.parametrize(("name", "hertz"), [("fast", 150e6), ("slowed", 12e6)])
def test_deadlines_and_delays_follow_the_clock(project, images, name, hertz):
    chip, period = Mcxn947(images[name].elf, keeps_time=True), PERIOD / hertz
    with on_chip(chip, project) as session:
        assert session.hello.hertz == chip.clocks.hertz == hertz
        session.client("npu_hal")
        started = chip.seconds
        errand(session, WAIT, 8000)
        # A turn of the wait is two instructions, which it takes for three cycles.
        wanted = 8000e-6 * CYCLES_AN_INSTRUCTION * 2 / 3
        assert chip.seconds - started == pytest.approx(wanted, abs=2 * period)
        # The first tick may come at once, so it must not count as a whole period.
        assert wanted - 2 * period < session.latest.replies[-1].seconds <= wanted
        started = chip.seconds
        assert errand(session, HANG)["crash"]["kind"] == "hang"
        assert 10 < chip.seconds - started < 10 + 8 * period


def test_the_report_gives_the_clock(project, images):
    with ChipServer(Mcxn947(images["fast"].elf)) as server:
        outcome = run(project, "--target=serial", "--port", server.port, "--only=npu_hal.init.ok")
    assert outcome.report["target"]["clock_hz"] == 150_000_000
    assert "counted at 150 MHz" in (project / "out" / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("register", "words"),
    [
        ("SPC_ACTIVE", "voltage is too low"),
        ("FCTRL", "wait states"),
        ("AHBCLKCTRLSET2", "no clock"),
    ],
)
def test_the_model_refuses_150_mhz_if_a_step_is_left_out(images, register, words):
    with pytest.raises(ChipError, match=words):
        Mcxn947(images["fast"].elf, deaf_to=[getattr(clocks, register)]).exchange()


def test_a_pll_that_never_locks_leaves_the_board_at_48_mhz(images):
    link = Link(ChipTarget(Mcxn947(images["fast"].elf, deaf_to=[clocks.LDOCSR])), None)
    link.connect()
    assert link.hello.hertz == 48_000_000


def test_only_the_board_has_the_setting(tmp_path):
    configure(tmp_path, "qemu-m33", clock_mhz=150)
    with pytest.raises(SetupError, match=r"qemu-m33.*clock_mhz.*frdm-mcxn947"):
        load_config(tmp_path)
