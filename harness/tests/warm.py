"""Runs npucheck's command line in a fork of an interpreter that has already imported it.

Starting Python takes longer than a small run. A test of start-up itself asks
for a `fresh` process, as a user starts it.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import runpy
import select
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

COMMAND = [sys.executable, "-m", "npucheck"]
_SECONDS = 600
_AT_START = dict(os.environ)
# Python reads these as it starts.
_START_UP_VARIABLES = ("PYTHON", "LC_", "LANG")
# Programs of their own, and what looks at the terminal when it is imported.
_NOT_IMPORTED = (
    "__main__",
    "_guardian",
    "_pyocd",
    "cli._commands",
    "cli._options",
    "cli._run_options",
)
_own = threading.local()


def run(arguments, *, cwd, env=None, fresh=False, stderr=subprocess.PIPE):
    """As `subprocess.run`, with the output as text. `stderr` may be STDOUT."""
    words = list(map(str, arguments))
    env = dict(os.environ if env is None else env)
    changed = {name for name, _ in env.items() ^ _AT_START.items()}
    if fresh or any(name.startswith(_START_UP_VARIABLES) for name in changed):
        streams = {"stdout": subprocess.PIPE, "stderr": stderr, "text": True}
        return subprocess.run([*COMMAND, *words], cwd=cwd, env=env, timeout=_SECONDS, **streams)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        err = out if stderr == subprocess.STDOUT else Path(folder, "err")
        status = _ask([words, str(cwd), env, str(out), str(err)])
        texts = out.read_text("utf-8"), None if err is out else err.read_text("utf-8")
    return subprocess.CompletedProcess([*COMMAND, *words], status, *texts)


def _ask(request):
    if not hasattr(_own, "server"):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        _own.server = subprocess.Popen([sys.executable, "-P", __file__], env=_AT_START, **streams)
        atexit.register(_own.server.communicate, timeout=_SECONDS)
    _own.server.stdin.write(json.dumps(request).encode() + b"\n")
    child = _answer()
    try:
        return _answer()
    except BaseException:
        os.kill(child, signal.SIGKILL)
        _answer()
        raise


def _answer():
    assert select.select([_own.server.stdout], [], [], _SECONDS)[0], "npucheck did not end"
    return int(_own.server.stdout.readline())


def _warm_up():
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    package = importlib.import_module("npucheck")
    for module in pkgutil.walk_packages(package.__path__, "npucheck."):
        if not module.name.endswith(_NOT_IMPORTED):
            importlib.import_module(module.name)
    importlib.import_module("typer")
    for model in _models_that_wait(importlib.import_module("pydantic").BaseModel):
        model.model_rebuild(raise_errors=False)
    templates = sys.modules["npucheck.report._html"]._environment()
    for name in templates.list_templates(["html"]):
        templates.get_template(name)
    gc.freeze()


def _models_that_wait(base):
    """Each fork would build their validators again."""
    for model in base.__subclasses__():
        if model.__module__.startswith(("npucheck.config", "npucheck.report", "npucheck.verdict")):
            yield model
        yield from _models_that_wait(model)


def _serve():
    """Answers each request with a process id, and then its status. Returns only in a fork."""
    for line in sys.stdin.buffer:
        if not (child := os.fork()):
            return json.loads(line)
        os.write(1, b"%d\n" % child)
        os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    sys.exit()


def _become(words, folder, environment, out, err):
    for stream, path in enumerate((os.devnull, out, err)):
        opened = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND)
        os.dup2(opened, stream)
        os.close(opened)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    sys.argv[1:] = words
    runpy.run_module("npucheck", run_name="__main__", alter_sys=True)


def _leave(status):
    """To take the interpreter apart, a fork would first copy nearly all its pages."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status[0])


if __name__ == "__main__":
    status = [1]
    atexit.register(_leave, status)  # Before any library's handler, and so it runs after them.
    _warm_up()
    try:
        _become(*_serve())
        status[0] = 0
    except SystemExit as ending:
        status[0] = ending.code or 0
        raise
