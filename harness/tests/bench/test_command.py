"""A `command` target: nothing that it starts outlives the run."""

import os
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from npucheck.core._errors import BenchError
from npucheck.targets._command import CommandTarget
from npucheck.targets._target import StreamClosedError
from processes import commands_with, wait_until

# A child, an orphan in a session of its own, and the command itself, none of which reads its input.
FAMILY = "sleep 901 & (setsid sleep 902 >/dev/null 2>&1 &); exec sleep 903"
HOLDER = """
import sys
from pathlib import Path
from npucheck.targets._command import CommandTarget
target = CommandTarget(["sh", "-c", sys.argv[1]], Path())
next(target.bring_up(restart=False))
sys.stdin.read()
target.close()
"""


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL])
def test_its_descendants_end_with_the_run(tmp_path, ending):
    mark = f"FAMILY={tmp_path}"
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER, FAMILY],
        stdin=subprocess.PIPE,
        env=os.environ | {"FAMILY": str(tmp_path)},
        start_new_session=True,
    ) as holder:
        wait_until(lambda: sum(each.startswith(b"sleep") for each in commands_with(mark)) == 3)
        if ending:
            os.killpg(holder.pid, ending)
    wait_until(lambda: not commands_with(mark))


@pytest.mark.parametrize(
    ("script", "words"),
    [("sleep 900 >/dev/null & exit 7", "exited with status 7"), ("kill -SEGV $$", "Segmentation")],
)
def test_its_own_ending_is_told(tmp_path, script, words):
    with closing(CommandTarget(["sh", "-c", script], tmp_path)) as target:
        next(target.bring_up(restart=False))
        with pytest.raises(StreamClosedError, match=words):
            wait_until(lambda: target.read(1))


def test_a_program_that_is_not_there_is_named(tmp_path):
    with pytest.raises(BenchError, match=r"cannot start \./absent: No such file"):
        next(CommandTarget(["./absent"], tmp_path).bring_up(restart=False))
