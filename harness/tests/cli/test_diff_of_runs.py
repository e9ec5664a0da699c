"""`diff` sees a new bug beside a known one of the same requirement."""

import re
import subprocess
from pathlib import Path

import pytest

from ports import npucheck

DECLARATION = """
from npucheck.kernel import *
args = [Input("x", "int16_t", "n"), Output("y", "int16_t", "n"), Value("n", "int")]
Family(axes={"n": range(1, 1200)}, args=args, reference=lambda x, n: x >> 1).kernel("half")
"""
SOURCE = """
#include <stdint.h>
void half(const int16_t *x, int16_t *y, int n)
{
    for (int i = 0; i < n; i++) y[i] = x[i] >> 1;
    if (n % 4 == 3) y[n - 1] ^= 1;
#ifdef NEW
    for (int i = 1024; i < n; i++) y[i] ^= 2;
#endif
}
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "k.py").write_text(DECLARATION)
    (tmp_path / "k.c").write_text(SOURCE)
    (tmp_path / "npucheck.toml").write_text(
        '[implementation]\napis = ["k.py"]\nsources = ["k.c"]\n'
        '[targets.mine]\ncommand = ["./firmware"]\n'
    )
    return tmp_path


def run(folder, out, *options, seed=1):
    options += "--effort=quick", f"--seed={seed}", f"--out={out}"
    assert npucheck("run", *options, cwd=folder).returncode == 1


def diff(folder, old, new):
    done = npucheck("diff", old, new, cwd=folder)
    return done.returncode, done.stdout


@pytest.mark.long
def test_by_the_calls_that_both_runs_made_or_else_by_their_bugs(project):
    run(project, "old")
    run(project, "new", "--define=NEW")
    status, printed = diff(project, "old", "new")
    assert (status, "Newly wrong\n  half: " in printed) == (1, True)
    status, printed = diff(project, "new", "old")
    assert (status, "Fixed\n  half: " in printed) == (0, True)

    run(project, "other", "--define=HARMLESS", "--define=half_unused=1", seed=2)
    assert diff(project, "old", "other")[0] == 0
    (project / "old" / "calls.json").unlink()
    status, printed = diff(project, "old", "new")
    assert (status, "Bugs that the old run does not list" in printed) == (1, True)


@pytest.mark.target("qemu-m4")  # It needs no QEMU, but is too slow for every commit.
def test_on_firmware_whose_two_builds_have_one_id(project):
    guide = (Path(__file__).parents[3] / "docs" / "own-firmware.md").read_text("utf-8")
    (project / "port.c").write_text(re.search(r"```c\n(/\* port.c.*?)```", guide, re.DOTALL)[1])
    npucheck("export-agent", "agent", cwd=project)
    for name in ("OLD", "NEW"):
        line = (
            f"cc -D{name} -o firmware *.c agent/agent/*.c agent/bindings/*.c -Iagent -Iagent/agent"
        )
        subprocess.run(line, shell=True, cwd=project, check=True, timeout=120)
        run(project, name, "--target=mine")
    assert diff(project, "OLD", "NEW")[0] == 1
