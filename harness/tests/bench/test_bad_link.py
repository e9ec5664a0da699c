"""Whole runs through a link that misbehaves, with the host's agent at the far end."""

import shutil
import sys

import pytest

from bench.rig.cable import Cable
from bench.rig.command import configure, run, seen_here
from npucheck.build._firmware import build
from npucheck.config._config import load_config
from ports import DATA, FIRST_APIS
from tools.proof.planting import listed, plant

MOST_QUICK_BYTES = 3_000_000
# The rate only sets how long a retry waits, since the cable is as fast as it can be.
FAST = 4_000_000


# Gives the host's agent a board's `reboot`: it ends, and the cable starts it again.
REBOOTING_PORT = """
#include <unistd.h>
#include "npucheck_port.h"
void __real_npucheck_serve(const struct npucheck_port *port);
static void reboot(void) { _exit(0); }
void __wrap_npucheck_serve(const struct npucheck_port *host)
{
    static struct npucheck_port port;
    port = *host;
    port.reboot = reboot;
    __real_npucheck_serve(&port);
}
"""
PLAIN_SIM = {"kind": "sim", "sanitizers": False, "optimization": "-O0"}


def agent_in(folder, apis=FIRST_APIS, edits=()):
    plant(folder, apis, edits)
    (folder / "port.c").write_text(REBOOTING_PORT)
    configure(folder, "plain", ldflags=["-Wl,--wrap=npucheck_serve"], **PLAIN_SIM)
    return [build(load_config(folder), "plain").elf]


def run_through(cable, folder, *arguments, **options):
    with cable:
        return run(folder, "--target", "serial", "--port", cable.port, *arguments, **options)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return agent_in(tmp_path_factory.mktemp("sample"))


@pytest.mark.target("serial")
def test_a_quick_run_fits_a_slow_link_and_tests_every_requirement(sample, tmp_path):
    cable = Cable(sample)
    outcome = run_through(cable, tmp_path)
    assert outcome.status == 0, outcome.output
    assert outcome.report["verdict"] == "conforms"
    assert set(seen_here(outcome.verdicts).values()) <= {"pass", "not-applicable"}
    link = outcome.report["link"]
    assert link["bytes_sent"] + link["bytes_received"] == pytest.approx(cable.carried, rel=0.01)
    assert cable.carried <= MOST_QUICK_BYTES
    assert not any("link" in notice or "recipe" in notice for notice in outcome.report["notices"])
    largest = {each["function"]: each["bytes"] for each in outcome.report["largest"]}
    assert min(largest["aclnnMaxPool2dWithMask"], largest["TIDL_customLayerProcess"]) > 12_000


@pytest.mark.target("serial")
def test_damage_changes_no_verdict(sample, tmp_path):
    configure(tmp_path, "serial", baud=FAST)
    cable = Cable(sample, damage_one_in=10_000)
    chosen = ["--rounds=2", "--api=npu_hal", "--api=process", "--api=pooling"]
    clean = run_through(Cable(sample), tmp_path, *chosen, out="clean")
    noisy = run_through(cable, tmp_path, *chosen)
    assert noisy.status == 0, noisy.output
    assert noisy.verdicts == clean.verdicts
    assert noisy.report["case_digest"] == clean.report["case_digest"]
    assert noisy.report["cases"] == clean.report["cases"] >= 5000
    assert noisy.report["apis"][0]["name"] == "npu_hal"
    assert len(cable.damage) == 5
    assert noisy.report["link"]["retries"] >= cable.damage["flip"] >= 10
    assert noisy.report["link"]["restarts"] == 0


@pytest.mark.target("serial")
def test_damage_and_reboots_neither_hide_a_bug_nor_add_one(tmp_path):
    apis = ["npu_hal", "pooling"]
    wanted = {"known-invoke-while-suspended", "maxpool-starts-at-zero"}
    faults = [fault for fault in listed("faults", apis) if fault.id in wanted]
    agent = agent_in(tmp_path, apis, [edit for fault in faults for edit in fault.edits])
    configure(tmp_path, "serial", baud=FAST)
    clean = run_through(Cable(agent), tmp_path, out="clean")
    reboots = dict.fromkeys(range(30_000, 600_000, 50_000), Cable.reboot)
    noisy = run_through(Cable(agent, damage_one_in=10_000, mishaps=reboots), tmp_path)
    assert clean.status == noisy.status == 1, noisy.output
    assert [clean.verdicts[fault.fails[0]] for fault in faults] == ["fail", "fail"]
    assert noisy.verdicts == clean.verdicts
    assert noisy.report["link"]["restarts"] >= 5
    assert any("was lost during" in notice for notice in noisy.report["notices"])


@pytest.mark.long
def test_a_reset_that_earlier_calls_bring_on_is_the_codes(tmp_path):
    plant(tmp_path, ["pooling"])
    shutil.copy(DATA / "hook.c", tmp_path / "pooling")
    (tmp_path / "port.c").write_text(REBOOTING_PORT)
    flags = {"ldflags": ["-Wl,--wrap=npucheck_serve"], "defines": ["DIES_AT=40"]}
    configure(tmp_path, "plain", **flags, **PLAIN_SIM)
    configure(tmp_path, "serial", baud=FAST)
    cable = Cable([build(load_config(tmp_path), "plain").elf])
    outcome = run_through(cable, tmp_path, "--only=pooling.maxpool2d.", "--reduce-for=0")
    assert outcome.status == 1, outcome.output
    (failed,) = (each for each in outcome.report["requirements"] if each["verdict"] == "fail")
    assert (failed["id"], failed["failure"]["intermittent"]) == (
        "pooling.maxpool2d.no-crash",
        False,
    )
    assert failed["failure"]["size"] > 10


@pytest.fixture(scope="module")
def crasher(tmp_path_factory):
    """Another build, which aborts at its hundredth call and cannot reboot."""
    folder = tmp_path_factory.mktemp("crasher")
    plant(folder, ["pooling"])
    (folder / "pooling" / "hooks.c").write_text(
        "#include <stdlib.h>\n"
        "void npucheck_reset(void) { static int calls; if (++calls == 100) abort(); }\n"
    )
    configure(folder, "plain", **PLAIN_SIM)
    return [build(load_config(folder), "plain").elf]


@pytest.mark.parametrize("mishap", ["unplug", "silence", "wrong image"])
def test_a_failing_bench_exits_3_and_keeps_the_results_so_far(sample, crasher, tmp_path, mishap):
    def swap_image(cable):
        cable.command = crasher
        cable.reboot()

    happen, words = {
        "unplug": (Cable.unplug, "the link was lost"),
        "silence": (Cable.fall_silent, "no answer within"),
        "wrong image": (swap_image, "wrong image"),
    }[mishap]
    configure(tmp_path, "serial", timeout=1)
    outcome = run_through(Cable(sample, mishaps={100_000: happen}), tmp_path, "--api", "pooling")
    assert outcome.status == 3, outcome.output
    assert outcome.report["verdict"] == "incomplete"
    assert words in outcome.report["incomplete_reason"]
    assert outcome.report["cases"] > 50
    assert set(outcome.verdicts.values()) == {"pass", "not-tested"}


def test_an_agent_that_is_not_the_one_in_the_elf_is_a_wrong_image(sample, crasher, tmp_path):
    configure(tmp_path, "serial", elf=sample[0])
    outcome = run_through(Cable(crasher), tmp_path)
    assert (outcome.status, outcome.report["cases"]) == (3, 0)
    assert "wrong image" in outcome.output


@pytest.mark.parametrize(
    ("firmware", "words"),
    [
        ("import os\nwhile os.write(1, os.read(0, 99)): pass", "no answer"),
        ("import time\nwhile True: print('tick', flush=True); time.sleep(0.001)", "| tick"),
    ],
    ids=["an echo", "a chatterbox"],
)
def test_firmware_that_is_no_agent_exits_3(tmp_path, firmware, words):
    outcome = run_through(Cable([sys.executable, "-c", firmware]), tmp_path, "--api", "tidl")
    assert outcome.status == 3
    assert "npucheck_serve" in outcome.output
    assert words in outcome.output
    assert set(outcome.verdicts.values()) == {"not-tested"}


def test_a_crash_is_kept_when_the_device_cannot_be_restarted(crasher, tmp_path):
    outcome = run_through(Cable(crasher), tmp_path)
    assert outcome.status == 3
    assert "stopped at a crash" in outcome.report["incomplete_reason"]
    (failed,) = (each for each in outcome.report["requirements"] if each["verdict"] == "fail")
    assert failed["failure"]["crash"]["what"] == "Aborted"
