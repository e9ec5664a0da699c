"""A signal in the middle of a long test keeps its cases and failures, on any number of workers."""

import json
import os
import signal
import subprocess
import sys

import pytest

from npucheck.core._paths import CONFORMANCE
from ports import COMMAND
from processes import commands_with, wait_until

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
SOURCE = """
#include <stdint.h>
void half(const int16_t *x, int16_t *y, int n)
{
    for (int i = 0; i < n; i++) y[i] = x[i] >> 1;
    if (n == 7) y[6] ^= 1;
}
"""
# The test is held up for good once the failure is well behind it.
DECLARATIONS = """
import pathlib, time
from npucheck.kernel import Family, Input, Output, Value

def reference(x):
    while x.size == 4097:
        pathlib.Path("under-way").touch()
        time.sleep(0.1)
    return x >> 1

args = [Input("x", "int16_t", "n"), Output("y", "int16_t", "n"), Value("n", "int")]
Family(axes="n", args=args, reference=reference).kernel("half")
"""
RUN = [*COMMAND, "run", "--seed=1", "--out=out"]
PYTEST = [sys.executable, "-m", "pytest", CONFORMANCE / "declared", "-pno:cacheprovider"]


@pytest.mark.parametrize(
    ("command", "number"),
    [
        ([*RUN, "-j1"], signal.SIGINT),
        *(([*RUN, "-j2"], number) for number in SIGNALS),
        ([*PYTEST, "-n1", "--npucheck-seed=1", "--npucheck-out=out"], signal.SIGINT),
    ],
    ids=["alone", "SIGINT", "SIGTERM", "SIGHUP", "under-pytest"],
)
@pytest.mark.long
def test_the_report_has_the_failure_of_the_running_test(tmp_path, command, number):
    (tmp_path / "k.c").write_text(SOURCE)
    (tmp_path / "k.py").write_text(DECLARATIONS)
    (tmp_path / "npucheck.toml").write_text('[implementation]\napis=["k.py"]\nsources=["k.c"]')
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        env=os.environ | {"MARK": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: [signal.signal(each, signal.SIG_DFL) for each in SIGNALS],
    ) as run:
        try:
            wait_until(lambda: (tmp_path / "under-way").exists() or run.poll() is not None)
            # A terminal sends Ctrl-C to the whole group.
            (os.killpg if number == signal.SIGINT else os.kill)(run.pid, number)
            output = run.communicate(timeout=120)[0]
        finally:
            run.kill()
    wait_until(lambda: not commands_with(f"MARK={tmp_path}"))
    report = json.loads((tmp_path / "out/report.json").read_text("utf-8"))
    assert (run.returncode, report["verdict"]) == (3, "incomplete"), output
    assert report["incomplete_reason"] == "the run was interrupted"
    (failed,) = (result for result in report["requirements"] if result["verdict"] == "fail")
    assert (failed["id"], failed["failed_cases"]) == ("k.half.values", 1)
    assert (failed["failure"]["unconfirmed"], failed["failure"]["intermittent"]) == (True, False)
    assert (tmp_path / "out" / failed["counterexample"]).exists()
    assert "FAIL k.half.values" in output
    assert "Traceback" not in output
