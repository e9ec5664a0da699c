"""Prints the benchmark's figures, each beside its goal. Name parts to run only those."""

import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from npucheck.core._catalog import API_NAMES
from npucheck.report._model import Report
from npucheck.session._session import Session
from npucheck.targets._platforms import VIRTUAL
from npucheck.wire._frames import Kind
from tools.bench import exchanges, peers
from tools.bench.commands import timed, timed_run
from tools.proof.planting import plant
from tools.proof.uart import behind_a_port

_RECORDED = Path(__file__).parents[2] / "harness/tests/data/recorded/conforming"
_REPEATS = 3
# The goal is within the noise of one run.
_TURNS = 5
_FIRST_FIVE = ["npu_hal", "process", "pooling", "mask", "tidl"]
# A case of cmsis_nn is far more work, so it has goals of its own.
_LIGHT = [f"--api={name}" for name in API_NAMES if name != "cmsis_nn"]


def show(what: str, figure: str, goal: str = "", met: bool = True) -> None:
    print(f"{what:<52}{figure:>22}  {goal}{'' if met else '  MISSED'}", flush=True)


def _megabytes_moved(report: Report) -> float:
    return (report.link.bytes_sent + report.link.bytes_received) / 1e6


def side_by_side(folder: Path) -> None:
    with exchanges.sample_on("qemu-m33") as session:
        ours = _against_the_echo(session, exchanges.QUANTIZE, 1 / 4)
        steps, elf = peers.script(session, 2000), session.elf
    assert elf is not None
    embedded = peers.pytest_embedded_rate(elf, steps[:101])
    show("  pexpect, no delays, no oracle", f"{peers.pexpect_rate(elf, steps):,.0f}/s")
    show("  pytest-embedded, no oracle", f"{embedded:,.1f}/s")
    ratio = ours / embedded
    show("  ours against pytest-embedded", f"{ratio:.0f} x", "goal 100", ratio >= 100)


def kernels(folder: Path) -> None:
    with exchanges.sample_on("qemu-m33") as session:
        _against_the_echo(session, exchanges.ADD, 1 / 2)
        _against_the_echo(session, exchanges.CONVOLUTION, 0)


def _against_the_echo(session: Session, workload: exchanges.Workload, goal: float) -> float:
    rounds = [
        (
            exchanges.judged_rate(session, workload, seed),
            exchanges.bare_rate(session, workload, Kind.CALL),
            exchanges.bare_rate(session, workload, Kind.ECHO),
        )
        for seed in range(_REPEATS)
    ]
    ours, calls, echo = map(statistics.median, zip(*rounds, strict=True))
    show(f"qemu-m33: {workload.name}, judged", f"{ours:,.0f}/s")
    show("  the calls alone, neither drawn nor judged", f"{calls:,.0f}/s")
    show("  bare echo", f"{echo:,.0f}/s")
    met = ours >= goal * echo
    show("  judged against the echo", f"{ours / echo:.0%}", f"goal {goal:.0%}" * bool(goal), met)
    return float(ours)


def first_five(folder: Path) -> None:
    """With NPUCHECK_BEFORE set to a checkout of another commit, the two take turns."""
    checkouts = [None, *filter(None, [os.environ.get("NPUCHECK_BEFORE")])]
    for target in ("sim", "qemu-m33"):
        arguments = [f"--target={target}", *(f"--api={name}" for name in _FIRST_FIVE)]
        rounds = [
            [timed_run(*arguments, folder=folder, checkout=each)[1] for each in checkouts]
            for _ in range(_TURNS)
        ]
        ours, *others = (
            statistics.median(report.cases / report.seconds for report in reports)
            for reports in zip(*rounds, strict=True)
        )
        show(f"{target}: the first five APIs", f"{rounds[0][0].cases:,} at {ours:,.0f}/s")
        moved = (f"{_megabytes_moved(report):.0f}" for report in rounds[0])
        show("  data moved, by checkout", f"{' and '.join(moved)} MB")
        for before in others:
            show("  the other checkout", f"{rounds[0][1].cases:,} at {before:,.0f}/s")
            show("  ours against that", f"{ours / before:.2f} x", "goal 0.9", ours >= 0.9 * before)


def serial(folder: Path) -> None:
    for apis, effort, megabytes in ((["cmsis_nn"], "standard", 3.4), (_FIRST_FIVE, "quick", 3)):
        config = plant(folder / effort, apis)
        with behind_a_port(config) as port:
            options = "--target=serial", f"--port={port}", f"--effort={effort}"
            report = timed_run(*options, folder=config.parent)[1]
        moved = _megabytes_moved(report)
        figure = f"{report.cases:,} in {moved:.2f} MB"
        what = f"serial: {', '.join(apis)[:30]}, {effort}"
        show(what, figure, f"goal {megabytes} MB", moved <= megabytes)


def whole_runs(folder: Path) -> None:
    show("start-up: --version", f"{timed('--version', folder=folder).seconds:.2f} s")
    for target in VIRTUAL:
        timed("build", f"--target={target}", "--out=image", folder=folder)
        timing, report = timed_run(f"--target={target}", *_LIGHT, folder=folder)
        rate = report.cases / report.seconds
        goal = "goal 30,000 at 1,000/s" if target in ("sim", "qemu-m33") else ""
        met = not goal or (report.cases >= 30_000 and rate >= 1000)
        show(f"{target}: standard run", f"{report.cases:,} at {rate:,.0f}/s", goal, met)
        for api in report.apis:
            show(f"  {api.name}", f"{api.cases:,} at {api.cases / api.seconds:,.0f}/s")
        show("  start-up, warm build and reports", f"{timing.seconds - report.seconds:.1f} s")
        show("  peak memory", f"{timing.megabytes:.0f} MB")
    seconds = timed_run("--effort=quick", *_LIGHT, folder=folder)[0].seconds
    show("sim: quick run, warm build", f"{seconds:.1f} s", "goal 10", seconds <= 10)


def cmsis_nn(folder: Path) -> None:
    for target, goal in (("sim", 500), ("qemu-m55", 200)):
        timing, report = timed_run(f"--target={target}", "--api=cmsis_nn", folder=folder)
        rate = report.cases / report.seconds
        met = report.cases >= 20_000 and rate >= goal
        figure = f"{report.cases:,} at {rate:,.0f}/s"
        show(f"{target}: cmsis_nn", figure, f"goal 20,000 at {goal}/s", met)
        show("  peak memory", f"{timing.megabytes:.0f} MB", "goal 500", timing.megabytes < 500)


def workers(folder: Path) -> None:
    pairs = [
        [timed_run(f"-j{n}", *_LIGHT, folder=folder)[0].seconds for n in (1, 2)]
        for _ in range(_REPEATS)
    ]
    one, two = map(statistics.median, zip(*pairs, strict=True))
    show(
        f"sim: -j 2 ({two:.1f} s) against -j 1 ({one:.1f} s)",
        f"{one / two:.2f} x",
        "goal 1.5",
        one >= 1.5 * two,
    )


def growth(folder: Path) -> None:
    (small, few), (large, many) = (
        timed_run(f"--rounds={n}", *_LIGHT, folder=folder) for n in (1, 10)
    )
    lines = b"".join(path.read_bytes() for path in sorted(_RECORDED.glob("*.jsonl")))
    judged = []
    for copies in (50, 500):
        (folder / "recorded.jsonl").write_bytes(lines * copies)
        judged.append(timed("judge", "recorded.jsonl", folder=folder))
    count = 50 * lines.count(b"\n")
    for what, (one, ten) in (
        (f"run, {few.cases:,} to {many.cases:,} cases", (small, large)),
        (f"judge, {count:,} to {10 * count:,} lines", judged),
    ):
        ratio = ten.seconds / one.seconds
        show(f"{what}: time", f"{one.seconds:.1f} s, {ratio:.1f} x", "goal 11", ratio <= 11)
        ratio = ten.megabytes / one.megabytes
        met = ratio <= 1.5 and ten.megabytes < 500
        show("  memory", f"{ten.megabytes:.0f} MB, {ratio:.2f} x", "goal 500 and 1.5", met)


PARTS: dict[str, Callable[[Path], None]] = {
    part.__name__: part
    for part in (side_by_side, kernels, first_five, serial, whole_runs, cmsis_nn, workers, growth)
}

with tempfile.TemporaryDirectory() as scratch:
    for name in sys.argv[1:] or PARTS:
        PARTS[name](Path(scratch))
