"""The listed faults as a plain board would show them: over a serial port, and with no fences."""

import os
import pty
import signal
import subprocess
import tempfile
import tomllib
import tty
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import tomli_w

from npucheck.build._firmware import build
from npucheck.config._config import load_config
from npucheck.verdict._plan import Plan
from tools.proof.planting import Change, plant_change
from tools.proof.trials import HANG_SECONDS, in_parallel, run_suite

_LEAST_SHARE_CAUGHT = 0.95

# The host's port, cut down to about the FRDM board's memory. To reboot is to end, and be restarted.
_PORT = """\
#include <unistd.h>
#include "npucheck_port.h"
void __real_npucheck_serve(const struct npucheck_port *port);
static void reboot(void) { _exit(0); }
void __wrap_npucheck_serve(const struct npucheck_port *host)
{
    static struct npucheck_port port;
    port = *host;
    port.memory_size = 256 * 1024;
    port.fenced = NULL;
    port.reboot = reboot;
    __real_npucheck_serve(&port);
}
"""


def check_over_uart(faults: Sequence[Change], seed: int, jobs: int) -> bool:
    """Those that only read out of bounds, or need an emulated core or guidance, are left out."""
    trials = [
        (fault, seed)
        for fault in faults
        if fault.target == "sim"
        and not fault.guided
        and not all(e.endswith(".reads-in-bounds") for e in fault.fails)
    ]
    caught = 0
    for (fault, _), failed in zip(trials, in_parallel(_fails, trials, jobs), strict=True):
        caught += failed
        print(f"{fault.api} {fault.id}: {'caught' if failed else 'missed'}", flush=True)
    print(f"{caught} of {len(trials)} caught; {len(faults) - len(trials)} more cannot show there")
    return bool(trials) and caught >= _LEAST_SHARE_CAUGHT * len(trials)


def _fails(trial: tuple[Change, int]) -> bool:
    """The tests that are left out would not change these ones' cases."""
    fault, seed = trial
    with tempfile.TemporaryDirectory() as name:
        config = plant_change(Path(name) / "faulty", fault, HANG_SECONDS)
        with behind_a_port(config) as port:
            plan = Plan(config=config, target="serial", port=port, seed=seed, fail_fast=True)
            plan.only = [each.rpartition(".")[0] + "." for each in fault.fails]
            plan.reduce_seconds = 0
            report, _ = run_suite(plan)
    return any(each.verdict == "fail" for each in report.requirements)


@contextmanager
def behind_a_port(config: Path) -> Iterator[str]:
    """Gives the name of a pseudo-terminal, for the target `serial`."""
    (config.parent / "uart_port.c").write_text(_PORT, encoding="utf-8")
    tables = tomllib.loads(config.read_text(encoding="utf-8"))
    tables["targets"]["unfenced"] = tables["targets"]["sim"] | {
        "kind": "sim",
        "sanitizers": False,
        "ldflags": ["-Wl,--wrap=npucheck_serve"],
    }
    tables["targets"]["serial"] = tables["targets"]["sim"]
    config.write_text(tomli_w.dumps(tables), encoding="utf-8")
    try:
        agent = build(load_config(config), "unfenced").elf
    finally:
        (config.parent / "uart_port.c").unlink()
    device_end, host_end = pty.openpty()
    tty.setraw(host_end)
    board = subprocess.Popen(
        ["sh", "-c", 'while kill -0 "$PPID"; do "$0"; done', agent],
        stdin=device_end,
        stdout=device_end,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield os.ttyname(host_end)
    finally:
        os.killpg(board.pid, signal.SIGKILL)
        board.wait(10)
        os.close(device_end)
        os.close(host_end)
