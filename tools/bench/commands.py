"""Whole commands, timed from outside."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from npucheck.report._load import load_report
from npucheck.report._model import Report

_MOST_SECONDS = 1800
_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Timing:
    """`megabytes` is the peak resident size of the npucheck process."""

    seconds: float
    megabytes: float


def timed(*arguments: str | Path, folder: Path, checkout: str | None = None) -> Timing:
    env = (
        {**os.environ, "PYTHONPATH": str(Path(checkout, "harness").absolute())}
        if checkout
        else None
    )
    command = [sys.executable, "-m", "npucheck", *map(str, arguments)]
    started, peak = time.perf_counter(), 0
    with psutil.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            if time.perf_counter() - started > _MOST_SECONDS:
                process.kill()
            time.sleep(_POLL_SECONDS)
    if process.returncode:
        raise SystemExit(f"{' '.join(command[2:])} exited {process.returncode}")
    return Timing(time.perf_counter() - started, peak / 1e6)


def timed_run(*arguments: str, folder: Path, checkout: str | None = None) -> tuple[Timing, Report]:
    timing = timed("run", "--seed=1", "--out=out", *arguments, folder=folder, checkout=checkout)
    return timing, load_report(folder / "out")
