"""Whole commands of some checkout, timed from outside."""

import os
import resource
import sys
import tempfile
import time
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

import psutil

from npucheck.report._load import load_report
from npucheck.report._model import Report

HERE = Path(__file__).parents[2]
RECORDED = HERE / "harness/tests/data/recorded/conforming"
_MOST_SECONDS = 1800
_POLL_SECONDS = 0.01


@dataclass(frozen=True)
class Timing:
    """`cpu_seconds` includes children. `megabytes` is the npucheck process's peak resident size."""

    seconds: float
    cpu_seconds: float
    megabytes: float


@dataclass(frozen=True)
class Checkout:
    """It has a build cache of its own, in `scratch`."""

    root: Path
    scratch: Path

    def timed(
        self,
        *arguments: str | Path,
        folder: Path | None = None,
        cache: Path | None = None,
        statuses: Container[int] = (0,),
    ) -> Timing:
        self.scratch.mkdir(parents=True, exist_ok=True)
        variables = {
            "PYTHONPATH": str(self.root / "harness"),
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(self.scratch.parent / "bytecode"),
            "NPUCHECK_CACHE": str(cache or self.scratch / "cache"),
        }
        # Another release may depend on other packages.
        own_python = self.root / ".venv/bin/python"
        python = str(own_python) if own_python.exists() else sys.executable
        command = [python, "-m", "npucheck", *map(str, arguments)]
        return self._timed(command, folder or self.scratch, variables, statuses)

    def timed_tests(self) -> Timing:
        """`./dev test`, with an empty build cache. What it installs first is not timed."""
        dev, variables = str(self.root / "dev"), {"XDG_CACHE_HOME": str(self.scratch / "tests")}
        self._timed([dev, "test", "--version"], self.root, variables)
        return self._timed([dev, "test"], self.root, variables)

    def _timed(
        self,
        command: list[str],
        folder: Path,
        variables: dict[str, str],
        statuses: Container[int] = (0,),
    ) -> Timing:
        environment = os.environ | variables
        started, cpu_before, peak = time.perf_counter(), _children_cpu_seconds(), 0
        with (
            tempfile.TemporaryFile() as said,
            psutil.Popen(command, cwd=folder, env=environment, stdout=said, stderr=said) as process,
        ):
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                if time.perf_counter() - started > _MOST_SECONDS:
                    process.kill()
                time.sleep(_POLL_SECONDS)
            if process.returncode not in statuses:
                said.seek(0)
                ending = said.read()[-2000:].decode(errors="replace")
                words = " ".join(command[1:])
                raise SystemExit(f"{ending}\n{self.root}: {words} exited {process.returncode}")
        seconds = time.perf_counter() - started
        return Timing(seconds, _children_cpu_seconds() - cpu_before, peak / 1e6)

    def timed_run(
        self, *arguments: str, folder: Path | None = None, jobs: int = 1
    ) -> tuple[Timing, Report]:
        out = self.scratch / "out"
        timing = self.timed(
            "run", "--seed=1", f"--out={out}", f"-j{jobs}", *arguments, folder=folder
        )
        return timing, load_report(out)


def recorded_lines() -> list[bytes]:
    files = sorted(RECORDED.glob("*.jsonl"))
    return [line for path in files for line in path.read_bytes().splitlines(keepends=True)]


def bytes_moved(report: Report) -> int:
    return report.link.bytes_sent + report.link.bytes_received


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
