"""One write and one expect for each case, with pytest-embedded and with pexpect.

Both get the same QEMU image and its semihosting link, on a pseudo-terminal. The replies are worked
out beforehand, so neither pays for generation or an oracle.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
import tty
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pexpect.fdpexpect import fdspawn

from npucheck.session._session import Session
from npucheck.targets._open import qemu_command
from npucheck.targets._process import die_with_parent
from npucheck.targets._settings import TargetSettings
from npucheck.wire._frames import LARGEST_FRAME, Frame, Kind
from tools.bench.exchanges import requests

# What to write, and the text that the answer must hold. The first is the handshake.
Script = Sequence[tuple[bytes, bytes]]

_BOOT_ID = 7


def script(session: Session, count: int) -> Script:
    steps = [(Frame(Kind.HELLO, 0, _BOOT_ID, LARGEST_FRAME).encode(), b"errno=")]
    for number, message in enumerate(requests(session, count), 1):
        session.link.post(message)
        reply = session.link.collect(10)
        answer = Frame(Kind.ANSWER, number, _BOOT_ID, len(reply), reply)
        steps.append((Frame(Kind.CALL, number, _BOOT_ID, 0, message).encode(), answer.encode()))
    return steps


def play(
    steps: Script, write: Callable[[bytes], object], expect: Callable[[bytes], object]
) -> float:
    times = []
    for request, answer in steps:
        write(request)
        expect(answer)
        times.append(time.perf_counter())
    return (len(times) - 1) / (times[-1] - times[0])


def pexpect_rate(elf: Path, steps: Script) -> float:
    with _qemu_on_a_terminal(elf) as terminal:
        child: fdspawn[bytes] = fdspawn(terminal, timeout=30)
        child.delaybeforesend = child.delayafterread = None
        return play(steps, child.send, child.expect_exact)


def pytest_embedded_rate(elf: Path, steps: Script) -> float:
    with tempfile.TemporaryDirectory() as folder, _qemu_on_a_terminal(elf) as terminal:
        Path(folder, "steps").write_bytes(pickle.dumps(steps))
        subprocess.run(
            [
                *(sys.executable, "-m", "pytest", Path(__file__).with_name("embedded_peer.py")),
                *(
                    "-c",
                    os.devnull,
                    "--noconftest",
                    "-pno:cacheprovider",
                    f"--root-logdir={folder}",
                ),
                *("--embedded-services=serial", f"--port={os.ttyname(terminal)}"),
            ],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])},
            stdout=subprocess.DEVNULL,
            timeout=300,
            check=True,
        )
        return float(Path(folder, "rate").read_text())


@contextmanager
def _qemu_on_a_terminal(elf: Path) -> Iterator[int]:
    device_end, terminal = os.openpty()
    tty.setraw(terminal)
    command = qemu_command(TargetSettings(kind="qemu-m33"), elf)
    with subprocess.Popen(
        command,
        stdin=device_end,
        stdout=device_end,
        stderr=subprocess.DEVNULL,
        preexec_fn=die_with_parent,
    ) as qemu:
        try:
            yield terminal
        finally:
            qemu.kill()
            os.close(device_end)
            os.close(terminal)
