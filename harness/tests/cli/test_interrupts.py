"""A signal at any moment of start-up gives one line and status 3, and leaves no child."""

import json
import os
import signal
import subprocess
import sys

import pytest

from ports import COMMAND, write_port
from processes import commands_with, wait_until

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
RUN = ["run", "--effort=quick", "--only=process.quantize", "--out=out"]

# Python imports this as it starts, in the command and in each of its workers.
SITECUSTOMIZE = """
import os, sys

def stop():
    os.killpg(0, {number})

def on_import(module):
    def hook(event, arguments):
        if event == "import" and arguments[0] == module and once:
            once.pop()
            try:
                stop()
            except KeyboardInterrupt:  # As an extension module does.
                raise ImportError(module) from None
    sys.addaudithook(hook)

once = [True]
{trigger}
"""


def start(folder, arguments, **environment):
    return subprocess.Popen(
        [*COMMAND, *arguments],
        cwd=folder,
        env={**os.environ, "MARK": str(folder), **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: [signal.signal(each, signal.SIG_DFL) for each in SIGNALS],
    )


def start_with(folder, arguments, trigger, number=signal.SIGINT):
    (folder / "site").mkdir()
    text = SITECUSTOMIZE.format(number=int(number), trigger=trigger)
    (folder / "site" / "sitecustomize.py").write_text(text)
    return start(folder, arguments, PYTHONPATH=os.pathsep.join([str(folder / "site"), *sys.path]))


def assert_stops_in_one_line(process, folder):
    with process:
        try:
            output = process.communicate(timeout=120)[0]
        finally:
            process.kill()
    (line,) = (each for each in output.splitlines() if not each.startswith("Checking "))
    assert "interrupted" in line
    assert process.returncode == 3
    wait_until(lambda: not commands_with(f"MARK={folder}"))


@pytest.mark.parametrize(
    ("arguments", "module", "number"),
    [
        (["--version"], "typer", signal.SIGINT),
        (["cflags"], "rich.console", signal.SIGTERM),
        (["build"], "npucheck.config._config", signal.SIGHUP),
        (["diff", "a", "b"], "pydantic_core", signal.SIGINT),
        (RUN, "filelock", signal.SIGTERM),
        (RUN, "numpy", signal.SIGINT),
        (RUN, "npucheck.runner._controller", signal.SIGHUP),
        ([*RUN, "--target=sim", "--target=serial"], "npucheck.runner._worker", signal.SIGINT),
    ],
)
def test_during_an_import(tmp_path, arguments, module, number):
    write_port(tmp_path)
    process = start_with(tmp_path, arguments, f"on_import({module!r})", number)
    assert_stops_in_one_line(process, tmp_path)
    assert not list(tmp_path.glob("out/**/report.json"))


def test_while_a_worker_starts(tmp_path):
    write_port(tmp_path)
    trigger = "if sys.argv == ['-c']: stop()"
    assert_stops_in_one_line(start_with(tmp_path, [*RUN, "-j2"], trigger), tmp_path)


@pytest.mark.qemu
def test_where_python_would_drop_it(tmp_path):
    """The sim starts with no fork, so this needs QEMU."""
    write_port(tmp_path)
    trigger = "os.register_at_fork(after_in_parent=lambda: once and once.pop() and stop())"
    assert_stops_in_one_line(start_with(tmp_path, [*RUN, "--target=qemu-m33"], trigger), tmp_path)


@pytest.mark.parametrize("arguments", [RUN, ["build"]])
def test_while_the_builds_threads_wait_for_a_compiler(tmp_path, arguments):
    compiler = tmp_path / "stuck-cc"
    compiler.write_text(
        '#!/bin/sh\ncase "$*" in *" -E"*) touch "$MARK/stuck"; sleep 999;; esac\ncc "$@"\n'
    )
    compiler.chmod(0o755)
    write_port(tmp_path, targets={"sim": {"compiler": "./stuck-cc", "sanitizers": False}})
    process = start(tmp_path, arguments)
    wait_until(lambda: (tmp_path / "stuck").exists() or process.poll() is not None)
    process.terminate()  # Unlike a terminal's Ctrl-C, this does not reach the compiler.
    assert_stops_in_one_line(process, tmp_path)


def test_a_signal_while_one_report_is_written_keeps_it_whole_and_stops_the_next_target(tmp_path):
    write_port(tmp_path, targets={"second": {"kind": "sim"}})
    trigger = (
        "sys.addaudithook(lambda event, given: event == 'os.mkdir' and once"
        " and str(given[0]).endswith('allure-results') and once.pop() and stop())"
    )
    with start_with(tmp_path, [*RUN, "--target=sim", "--target=second"], trigger) as process:
        output = process.communicate(timeout=120)[0]
    assert process.returncode == 3, output
    assert json.loads((tmp_path / "out/sim/report.json").read_text())["verdict"] == "partial"
    assert list(tmp_path.glob("out/sim/allure-results/*-result.json"))
    assert not (tmp_path / "out/second").exists()
    assert "ended before this target" in (tmp_path / "out/index.html").read_text()
