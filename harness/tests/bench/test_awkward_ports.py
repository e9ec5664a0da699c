"""Links that lose long frames, or many frames: the results are a clean link's, and they say so."""

import re
from contextlib import contextmanager

import pytest

from bench.rig.cable import Bridge, Cable
from bench.rig.command import configure
from bench.test_bad_link import FAST, agent_in, run_through
from npucheck.build._firmware import build
from npucheck.config._config import load_config
from npucheck.core._errors import BenchError
from npucheck.session._session import Session
from npucheck.wire._frames import FRAMING, Frame, Kind
from processes import wait_until
from tools.proof.planting import listed

APIS = ["npu_hal", "pooling", "cmsis_nn"]
MESSAGE = bytes(range(256)) * 12
# Its HAL counts inferences, so a call that was made twice would show in the answers.
COUNTING = """
#include <stdlib.h>
#include <synaptic/syn_hal_npu.h>
static uint32_t calls;
int syn_hal_npu_init(void) { return 0; }
void syn_hal_npu_deinit(void) {}
int syn_hal_npu_set_input(uint8_t i, const void *data, size_t size)
{
    (void)data, (void)size;
    if (i == 9) abort();
    calls++;
    return 0;
}
int syn_hal_npu_get_output(uint8_t i, void *data, size_t *size)
{
    for (*size = i; *size < 256; ++*size) ((uint8_t *)data)[*size] = (uint8_t)calls;
    return 0;
}
"""


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    faults = ("maxpool-starts-at-zero", "add-tail-uses-first-offset")
    edits = [edit for each in listed("faults", APIS) if each.id in faults for edit in each.edits]
    return agent_in(tmp_path_factory.mktemp("agent"), APIS, edits)


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("counter")
    (folder / "hal.c").write_text(COUNTING)
    (folder / "npucheck.toml").write_text(
        '[implementation]\nname = "counter"\napis = ["npu_hal"]\nsources = ["hal.c"]\n'
    )
    configure(folder, "plain", kind="sim", sanitizers=False)
    return [build(load_config(folder), "plain").elf]


@contextmanager
def session_on(cable, folder):
    configure(folder, "serial", baud=FAST, port=cable.port)
    with (folder / "npucheck.toml").open("a") as file:
        file.write('[profile.npu_hal]\nname = "stub"\n')
    with cable, Session(load_config(folder), "serial", None) as session:
        yield session


def echo(session, message=MESSAGE):
    session.link.post(message, Kind.ECHO)
    return session.link.collect(10)


@pytest.mark.long
def test_a_clean_link_carries_full_frames_and_nothing_else(agent, tmp_path):
    cable, written = Cable(agent), []
    with session_on(cable, tmp_path) as session:
        cable.towards_agent = lambda data: written.append(data) or data
        assert echo(session) == MESSAGE
        assert (session.link.traffic.retries, session.link.notices) == (0, set())
    # A machine that is held up adds a query, which has no body.
    sizes = [len(frame) for frame in b"".join(written).split(b"\0") if len(frame) > FRAMING]
    assert len(sizes) == 3
    assert max(sizes) <= len(Frame(Kind.PUT, 1, 1, 1, b"\1" * 1024).encode())


@pytest.mark.parametrize(("longest", "drops"), [(32, False), (64, True), (512, False)])
@pytest.mark.parametrize("way", ["to", "from"])
def test_a_limit_that_begins_in_mid_run_is_found_and_named(agent, tmp_path, way, longest, drops):
    cable, side = Cable(agent), {"to": "towards_agent", "from": "towards_host"}[way]
    with session_on(cable, tmp_path) as session:
        assert echo(session) == MESSAGE
        setattr(cable, side, Bridge(longest, drops=drops))
        assert [echo(session) for _ in range(6)] == [MESSAGE] * 6
        (notice,) = session.link.notices
        assert session.link.traffic.retries < 30
    found = re.search(f"long frames {way} the device, but those of (\\d+) bytes", notice)
    assert longest - 4 < int(found[1]) <= longest


def test_frames_grow_again_when_the_trouble_ends(agent, tmp_path):
    cable, written = Cable(agent), []
    with session_on(cable, tmp_path) as session:
        cable.towards_agent = Bridge(64)
        echo(session)
        cable.towards_agent = lambda data: written.append(len(data)) or data
        for _ in range(20):
            echo(session)
    assert max(written) > 1024


def test_a_bridge_that_holds_back_the_last_bytes_is_named(agent, tmp_path):
    cable, held = Cable(agent), bytearray()

    def lagging(data):
        held.extend(data)
        passed, held[:] = bytes(held[:-3]), held[-3:]
        return passed

    cable.towards_host = lagging
    with session_on(cable, tmp_path) as session:
        # One that a busy machine delays whole starts the count again.
        wait_until(lambda: echo(session, b"short") != b"short" or session.link.notices)
        (notice,) = session.link.notices
    assert "holds back the last bytes" in notice


def test_no_call_is_made_twice_or_left_out_and_a_crash_keeps_its_report(counter, tmp_path):
    cable = Cable(counter, damage_one_in=300)
    cable.towards_agent, cable.towards_host = Bridge(128), Bridge(64, drops=True)
    with session_on(cable, tmp_path) as session:
        hal = session.client("npu_hal")
        for count in range(1, 9):
            assert hal.set_input(bytes(range(25 * count)))["status"] == "OK"
            assert set(hal.get_output()["output"]) == {count}
        session.link.connect = lambda restart: None  # This agent cannot reboot.
        crash = hal.set_input(b"x", index=9)["crash"]
    assert (crash["what"], len(crash["trace"]) > 2) == ("Aborted", True)


def test_a_byte_that_never_gets_through_is_the_links_fault(agent, tmp_path):
    cable = Cable(agent)
    with session_on(cable, tmp_path) as session:
        cable.towards_agent = lambda data: data.replace(b"\x13" * 6, b"")
        with pytest.raises(BenchError, match=r"lost the same piece.*XON/XOFF"):
            echo(session, b"\x13" * 100)


@pytest.mark.parametrize(
    ("old", "new"), [(b"\xfe", b""), (b"\n", b"\r\n")], ids=["in no greeting", "in every greeting"]
)
def test_a_link_that_changes_one_byte_is_named_before_any_call(agent, tmp_path, old, new):
    """An answer with that byte in it would be lost on every try, which looks like a hang."""
    cable = Cable(agent)
    with session_on(cable, tmp_path) as session:
        cable.towards_host = lambda data: data.replace(old, new)
        session.target.boot_seconds = 0.5
        with pytest.raises(BenchError, match="XON/XOFF and the translation"):
            session.__enter__()


@pytest.mark.target("serial")
def test_one_byte_in_1000_changes_no_verdict_and_is_told_at_once(agent, tmp_path):
    configure(tmp_path, "serial", baud=FAST)
    chosen = ["--only=pooling.maxpool2d.", "--only=npu_hal.set_input", "--reduce-for=0"]
    chosen.append("--only=cmsis_nn.arm_elementwise_add_s")  # For recipes and digests.
    plain, cable = Cable(agent), Cable(agent, damage_one_in=1000)
    clean = run_through(plain, tmp_path, *chosen, out="clean")
    noisy = run_through(cable, tmp_path, *chosen)
    assert clean.status == noisy.status == 1, noisy.output
    assert noisy.verdicts == clean.verdicts
    assert noisy.report["case_digest"] == clean.report["case_digest"]
    assert noisy.report["link"]["restarts"] == 0
    assert noisy.verdicts["cmsis_nn.arm_elementwise_add_s8.values"] == "fail"
    assert noisy.verdicts["cmsis_nn.arm_elementwise_add_s16.values"] == "pass"
    # The pace, in bytes, which a busy machine does not change.
    assert cable.carried < 1.8 * plain.carried
    notice = next(each for each in noisy.report["notices"] if "link is poor" in each)
    assert re.search(r"lost \d+ of \d+ frames.* 1 byte in [\d,]+ .*lower `baud`", notice)
    assert noisy.output.count(notice) == 2


@pytest.mark.qemu
def test_a_run_outlasts_a_limit_that_cuts_off_an_answer(agent, tmp_path):
    def narrow(cable):
        cable.towards_agent, cable.towards_host = Bridge(64), Bridge(64)

    configure(tmp_path, "serial", baud=FAST)
    chosen = ["--only=npu_hal.get_output", "--only=process.dequantize"]
    clean = run_through(Cable(agent), tmp_path, *chosen, out="clean")
    narrowed = run_through(Cable(agent, mishaps={20_000: narrow}), tmp_path, *chosen)
    assert narrowed.status == clean.status != 3, narrowed.output
    assert narrowed.verdicts == clean.verdicts
    assert narrowed.report["case_digest"] == clean.report["case_digest"]
    assert [
        each[:35] for each in narrowed.report["notices"] if "link" in each or "lost" in each
    ] == [
        "The link loses long frames from the",
        "The link loses long frames to the d",
    ]
