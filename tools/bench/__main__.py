"""Prints the benchmark's figures. Name parts to run only those.

`compare` stands for the parts that can be set beside another checkout: see comparison.py.
"""

import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from npucheck.core._catalog import API_NAMES
from npucheck.session._session import Session
from npucheck.targets._platforms import VIRTUAL
from npucheck.wire._frames import Kind
from tools.bench import comparison, exchanges, libfuzzer, peers
from tools.bench.commands import HERE, Checkout, bytes_moved, recorded_lines
from tools.proof.planting import plant
from tools.proof.uart import behind_a_port

_REPEATS = 3
_FIRST_FIVE = ["npu_hal", "process", "pooling", "mask", "tidl"]
# A case of cmsis_nn or tflite is far more work, and would hide the others.
_LIGHT = [f"--api={name}" for name in API_NAMES if name not in ("cmsis_nn", "tflite")]


def show(what: str, figure: str, goal: str = "", met: bool = True) -> None:
    print(f"{what:<52}{figure:>22}  {goal}{'' if met else '  MISSED'}", flush=True)


def _ours(folder: Path) -> Checkout:
    return Checkout(HERE, folder / "ours")


def side_by_side(folder: Path) -> None:
    with exchanges.sample_on("qemu-m33") as session:
        ours = _against_the_echo(session, exchanges.QUANTIZE)
        steps, elf = peers.script(session, 2000), session.elf
    assert elf is not None
    embedded = peers.pytest_embedded_rate(elf, steps[:101])
    show("  pexpect, no delays, no oracle", f"{peers.pexpect_rate(elf, steps):,.0f}/s")
    show("  pytest-embedded, no oracle", f"{embedded:,.1f}/s")
    ratio = ours / embedded
    show("  ours against pytest-embedded", f"{ratio:.0f} x", "goal 100", ratio >= 100)


def kernels(folder: Path) -> None:
    with exchanges.sample_on("qemu-m33") as session:
        _against_the_echo(session, exchanges.ADD)
        _against_the_echo(session, exchanges.CONVOLUTION)


def _against_the_echo(session: Session, workload: exchanges.Workload) -> float:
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
    show("  judged against the echo", f"{ours / echo:.0%}")
    return float(ours)


def serial(folder: Path) -> None:
    for apis, effort, megabytes in ((["cmsis_nn"], "standard", 3.4), (_FIRST_FIVE, "quick", 3)):
        config = plant(folder / effort, apis)
        with behind_a_port(config) as port:
            options = "--target=serial", f"--port={port}", f"--effort={effort}"
            report = _ours(folder).timed_run(*options, folder=config.parent)[1]
        moved = bytes_moved(report) / 1e6
        figure = f"{report.cases:,} in {moved:.2f} MB"
        what = f"serial: {', '.join(apis)[:30]}, {effort}"
        show(what, figure, f"goal {megabytes} MB", moved <= megabytes)


def whole_runs(folder: Path) -> None:
    """On every target, where `rates` takes two."""
    ours = _ours(folder)
    for target in VIRTUAL:
        report = ours.timed_run(f"--target={target}")[1]
        show(
            f"{target}: standard run", f"{report.cases:,} at {report.cases / report.seconds:,.0f}/s"
        )
        for api in report.apis:
            show(f"  {api.name}", f"{api.cases:,} at {api.cases / api.seconds:,.0f}/s")


def workers(folder: Path) -> None:
    pairs = [
        [_ours(folder).timed_run(*_LIGHT, jobs=n)[0].seconds for n in (1, 2)]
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
    ours = _ours(folder)
    ours.timed("build", "--out=image")
    (small, few), (large, many) = (ours.timed_run(f"--rounds={n}", *_LIGHT) for n in (1, 10))
    lines = b"".join(recorded_lines())
    judged = []
    for copies in (50, 500):
        (folder / "recorded.jsonl").write_bytes(lines * copies)
        judged.append(ours.timed("judge", folder / "recorded.jsonl"))
    count = 50 * lines.count(b"\n")
    for what, (one, ten) in (
        (f"run, {few.cases:,} to {many.cases:,} cases", (small, large)),
        (f"judge, {count:,} to {10 * count:,} lines", judged),
    ):
        ratio = ten.seconds / one.seconds
        show(f"{what}: time", f"{one.seconds:.1f} s, {ratio:.1f} x", "goal 11", ratio <= 11)
        ratio = ten.megabytes / one.megabytes
        met = ratio <= 1.5 and ten.megabytes < 300
        show("  memory", f"{ten.megabytes:.0f} MB, {ratio:.2f} x", "goal 300 and 1.5", met)


_COMPARED = (comparison.rates, comparison.start_up, comparison.files, comparison.tests)
_ALONE = (side_by_side, kernels, serial, whole_runs, workers, growth, libfuzzer.libfuzzer)
PARTS: dict[str, Sequence[Callable[[Path], None]]] = {
    "compare": _COMPARED,
    **{part.__name__: [part] for part in (*_COMPARED, *_ALONE)},
}

if unknown := set(sys.argv[1:]) - PARTS.keys():
    raise SystemExit(f"There is no part {min(unknown)}. The parts are: {', '.join(PARTS)}.")
chosen = [part for name in sys.argv[1:] for part in PARTS[name]]
with tempfile.TemporaryDirectory() as scratch:
    for part in dict.fromkeys(chosen or [*_COMPARED, *_ALONE]):
        part(Path(scratch))
