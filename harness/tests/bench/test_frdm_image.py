"""The real FRDM-MCXN947 image, in unicorn against a strict model of the chip's registers."""

import pytest

from bench.rig import mcxn947 as chip_model
from bench.rig.command import configure, npucheck, run
from bench.rig.mcxn947 import ChipError, ChipServer, ChipTarget, Mcxn947
from npucheck.build._firmware import build
from npucheck.config._config import load_config
from npucheck.link._link import Link
from npucheck.session._session import Session
from npucheck.targets._image import build_id_in, read_segments
from npucheck.wire._frames import Frame, Kind
from tools.proof.planting import plant

pytestmark = [pytest.mark.qemu, pytest.mark.target("frdm-mcxn947")]

FRDM = "frdm-mcxn947"
HELLO = Frame(Kind.HELLO, sequence=1, boot_id=1, word=1024).encode()


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frdm")
    built = npucheck(folder, "build", "--target", FRDM, "--out", "out")
    assert built.status == 0, built.output
    assert "warning" not in built.output
    return folder / "out" / "agent.elf"


def connected(chip, image):
    link = Link(ChipTarget(chip), build_id_in(image))
    link.connect()
    return link


def test_it_boots_as_the_chip_needs_and_shakes_hands(image):
    chip = Mcxn947(image)
    hello = connected(chip, image).hello
    assert (hello.port, hello.cost_unit) == (FRDM, "cycles")
    assert hello.features & {"reboot", "fence", "timer", "exact-timer"} == {
        "reboot",
        "fence",
        "timer",
    }
    assert hello.readable > 450_496
    assert [len(each.data) for each in read_segments(image) if each.is_filler] == [hello.readable]

    registers = chip.registers
    assert registers[chip_model.BAUD] == 0x19000004
    assert registers[chip_model.VTOR] == registers[chip_model.ECC] == 0
    assert registers[chip_model.CPACR] == 0x00F0000F
    assert registers[chip_model.CCR] == 1 << 4  # Division by zero traps.
    assert registers[chip_model.LPCAC_CTRL] & 1 == 0
    assert registers[chip_model.ITRC0] == registers[chip_model.ITRC1] == 0x55595556
    assert registers[chip_model.SPC_ACTIVE] == chip_model.AT_RESET[chip_model.SPC_ACTIVE] | 1 << 12
    assert registers[chip_model.SPC_GLITCH] == 0x1003C
    assert registers[chip_model.GDET0] == registers[chip_model.GDET1] == 0


@pytest.mark.parametrize(
    "register",
    [
        *("FLEXCOMMCLKDIV4", "FCCLKSEL4", "AHBCLKCTRLSET0", "AHBCLKCTRLSET1", "PRESETCTRLCLR1"),
        *("RX_PIN", "TX_PIN", "PSELID", "BAUD", "FIFO", "CTRL"),
    ],
)
def test_the_model_does_not_answer_if_a_step_is_left_out(image, register):
    chip = Mcxn947(image, deaf_to=[getattr(chip_model, register)])
    if register.startswith(("AHB", "PRESET", "PSELID")):
        with pytest.raises(ChipError, match=r"no clock|never released|not a UART"):
            chip.exchange()
    else:
        assert chip.exchange() + chip.exchange(HELLO) == b""


def test_the_baud_rate_is_a_setting(tmp_path):
    plant(tmp_path, ["tidl"])
    configure(tmp_path, "fast", kind=FRDM, baud=921600)
    image = build(load_config(tmp_path), "fast").elf
    fast, slow = Mcxn947(image, baud=921600), Mcxn947(image, baud=115200)
    assert fast.exchange() + fast.exchange(HELLO) != b""
    assert slow.exchange() + slow.exchange(HELLO) == b""
    assert fast.registers[chip_model.BAUD] == 0x0C000001

    configure(tmp_path, "odd", kind=FRDM, baud=900_000)
    refused = npucheck(tmp_path, "build", "--target", "odd")
    assert refused.status == 2
    assert "cannot make this baud" in refused.output


def test_a_junk_byte_and_the_overruns_that_it_sets_off_are_survived(image):
    chip = Mcxn947(image)
    link = Link(ChipTarget(chip), None)
    chip.exchange(b"\xff")
    link.connect()
    assert chip.overruns

    chip.exchange(b"\xff")
    link.post(data := bytes(range(256)) * 10, Kind.ECHO)
    assert link.collect(10) == data
    assert link.traffic.retries == 1


def test_it_reboots_when_asked(image):
    chip = Mcxn947(image)
    connected(chip, image).connect(restart=True)
    assert chip.boots == 2


@pytest.mark.parametrize("has_cycle_counter", [True, False])
def test_costs_come_from_the_cycle_counter_only_if_it_counts(image, has_cycle_counter):
    chip = Mcxn947(image, has_cycle_counter=has_cycle_counter)
    with ChipServer(chip) as server:
        config = load_config()
        config.targets["serial"] = config.target("serial").model_copy(update={"port": server.port})
        with Session(config, "serial", None) as session:
            chip.registers[chip_model.DEMCR] = 0  # As a debugger leaves it.
            _, case = next(iter(session.client("pooling")._workloads().values()))
            count, stack_bytes, _ = session.measure(case)
    assert count == (chip_model.DWT_GAIN if has_cycle_counter else chip_model.SYSTICK_GAIN)
    assert 0 < stack_bytes < 1024


def test_it_passes_conformance_cases_as_a_neutron(image, tmp_path):
    scopes = ["npu_hal.load_model", "process.softmax", "pooling.avgpool2d_global."]
    configure(tmp_path, "serial", elf=image)
    with ChipServer(Mcxn947(image)) as server:
        only = [f"--only={scope}" for scope in scopes]
        outcome = run(tmp_path, "--target", "serial", "--port", server.port, *only)
    assert outcome.status == 0, outcome.output
    for scope in scopes:
        assert any(v == "pass" for id, v in outcome.verdicts.items() if id.startswith(scope))
    assert outcome.report["apis"][0]["profile"]["name"] == "neutron"
    assert outcome.report["target"]["nature"] == "unknown"


def test_it_follows_recipes_and_gives_digests_on_a_noisy_line(image, tmp_path):
    # With no rounding stated, the run would first send calls that look for it.
    (tmp_path / "npucheck.toml").write_text('[profile.cmsis_nn]\nrounding = "double"\n')
    configure(tmp_path, "serial", elf=image)
    only = [f"--only=cmsis_nn.arm_{name}." for name in ("fully_connected_s8", "softmax_s8")]
    outcomes = []
    for damage_one_in in (0, 1000):
        with ChipServer(Mcxn947(image), damage_one_in) as server:
            outcomes.append(run(tmp_path, "--target", "serial", "--port", server.port, *only))
    clean, noisy = outcomes
    assert clean.status == noisy.status == 0, noisy.output
    assert server.damage.total() > 20
    assert noisy.verdicts == clean.verdicts
    assert noisy.report["case_digest"] == clean.report["case_digest"]
    link = clean.report["link"]
    # The rate at which 8,000 cases take five minutes, though here the greetings weigh more.
    assert link["bytes_sent"] + link["bytes_received"] < 425 * clean.report["cases"]
