"""This checkout beside the one that NPUCHECK_BEFORE names. They take turns, on the same inputs.

Each figure is followed by the other checkout's, and by ours divided by that.
"""

import os
import shutil
import statistics
import tomllib
from collections.abc import Sequence
from pathlib import Path

from npucheck.build._symbols import symbols_of
from npucheck.core._catalog import API_NAMES, api_named
from npucheck.core._paths import FIXTURES, sample_folder
from tools.bench.commands import HERE, Checkout, Timing, bytes_moved, recorded_lines

_TARGETS = ("sim", "qemu-m33")
_MOST_MEGABYTES = 300
_TURNS_OF_A_RATE = 3
# A command that takes less is timed again, and the median counts.
_SECONDS_PER_COMMAND = 2
_MOST_TURNS = 5
# The code in a user's tree may have bugs, and two runs may differ.
_ANY_VERDICT = (0, 1)


def rates(scratch: Path) -> None:
    """Standard runs of each API of each checkout's own sample, on one worker, unguided."""
    checkouts = _checkouts(scratch)
    for target in _TARGETS:
        for checkout in checkouts:
            checkout.timed("build", f"--target={target}", "--out=image")
        for api in API_NAMES:
            able = [each for each in checkouts if (each.root / "conformance" / api).is_dir()]
            options = f"--target={target}", f"--api={api}"
            turns = [
                [each.timed_run(*options, *_unguided(each)) for each in able]
                for _ in range(_TURNS_OF_A_RATE)
            ]
            # Other work on the machine only ever adds time.
            runs = [min(own, key=lambda run: run[1].seconds) for own in zip(*turns, strict=True)]
            tested = [report.apis[0] for _, report in runs]
            _show(f"{target}: {api}: cases a second", [t.cases / t.seconds for t in tested])
            _show("  cases a CPU-second, whole command", [r.cases / t.cpu_seconds for t, r in runs])
            _show("  cases", [report.cases for _, report in runs])
            _show("  bytes a case, on the link", [bytes_moved(r) / r.cases for _, r in runs])
            peaks = [timing.megabytes for timing, _ in runs]
            over = f"OVER {_MOST_MEGABYTES}" if peaks[0] > _MOST_MEGABYTES else ""
            _show("  peak memory, MB", peaks, over)


def _unguided(checkout: Checkout) -> list[str]:
    return ["--no-guide"] if (checkout.root / "harness/npucheck/guidance").is_dir() else []


def start_up(scratch: Path) -> None:
    """`init`, and the commands that follow it, on the sources in NPUCHECK_TREE or on our own."""
    checkouts = _checkouts(scratch)
    for checkout in checkouts:  # Python compiles its modules.
        checkout.timed_run("--effort=quick", "--only=process.quantize")
    for option in ("--version", "--help"):
        _compare(option, checkouts, option)
    for size, tree in (("small", HERE / "docs/examples/quantize"), ("large", _large_tree(scratch))):
        _init_and_run(size, tree, checkouts)


def files(scratch: Path) -> None:
    """The commands that read cases and reports."""
    checkouts, lines = _checkouts(scratch), recorded_lines()
    for checkout in checkouts:
        checkout.timed("build", "--out=image")
    cases = scratch / "cases.jsonl"
    for command, many in (("replay", 10), ("judge", 50)):
        for chosen in (lines[-1:], lines * many):
            cases.write_bytes(b"".join(chosen))
            _compare(f"{command}: {len(chosen):,} of the recorded cases", checkouts, command, cases)
    # Both can read what the older one has written.
    oldest = checkouts[-1]
    oldest.timed_run("--effort=quick", "--only=process.quantize")
    small = [oldest.scratch / "out"]
    large = sorted(oldest.root.glob("reports/sample/*/report.json.gz"))
    for what, runs in (("one function", small), ("the whole sample", large)):
        _compare(f"diff: {what}", checkouts, "diff", runs[0], runs[-1])
        _compare(f"report: {what}, {len(runs)} of them", checkouts, "report", *runs, "--out=site")


def tests(scratch: Path) -> None:
    """The harness's own, for this commit's turn."""
    _show_timings("./dev test", [each.timed_tests() for each in _checkouts(scratch)])


def _checkouts(scratch: Path) -> list[Checkout]:
    checkouts = [Checkout(HERE, scratch / "ours")]
    if before := os.environ.get("NPUCHECK_BEFORE"):
        if not Path(before, "harness/npucheck").is_dir():
            raise SystemExit(f"NPUCHECK_BEFORE: {before} is not a checkout of npucheck")
        checkouts.append(Checkout(Path(before).absolute(), scratch / "before"))
    print(f"\n{'':<52}{'ours':>10}" + (f"{'before':>10}{'ratio':>8}" if before else ""))
    return checkouts


def _large_tree(scratch: Path) -> Path:
    if given := os.environ.get("NPUCHECK_TREE"):
        if not Path(given).is_dir():
            raise SystemExit(f"NPUCHECK_TREE: {given} is not a folder")
        return Path(given)
    tree = scratch / "library"
    shutil.copytree(sample_folder("cmsis_nn"), tree / "src", dirs_exist_ok=True)
    shutil.copytree(FIXTURES / "cmsis_nn/include", tree / "include", dirs_exist_ok=True)
    return tree


def _init_and_run(size: str, tree: Path, checkouts: Sequence[Checkout]) -> None:
    """On a copy, with an empty cache. The run is as short as one can be: it is all start-up."""
    timings: list[list[Timing]] = []
    for checkout in checkouts:
        folder, cache = checkout.scratch / size, checkout.scratch / f"{size}-cache"
        ignored = shutil.ignore_patterns(".git", "npucheck.toml")
        shutil.copytree(tree, folder, symlinks=True, ignore=ignored)
        folder.chmod(0o755)
        init = checkout.timed("init", folder=folder, cache=cache)
        build = checkout.timed("build", "--out=image", folder=folder, cache=cache)
        run = ["run", "--effort=quick", "--seed=1", "--reduce-for=0", "-j1"]
        run.append(f"--only={_one_requirement(folder)}")
        warm = [
            checkout.timed(*run, folder=folder, cache=cache, statuses=_ANY_VERDICT)
            for _ in range(3)
        ]
        timings.append([init, build, _median(warm)])
    names = ("init, with an empty cache", "the build after init", "warm start of run")
    for name, row in zip(names, zip(*timings, strict=True), strict=True):
        _show_timings(f"{name}: {size} tree", row)


def _one_requirement(folder: Path) -> str:
    """Of a function that is there."""
    config = tomllib.loads((folder / "npucheck.toml").read_text("utf-8"))
    defined = symbols_of([folder / "image/agent.elf"]).defined
    requirements = (
        r for api in config["implementation"]["apis"] for r in api_named(api).requirements
    )
    return next(r.id for r in requirements if r.needs and defined.issuperset(r.needs))


def _compare(what: str, checkouts: Sequence[Checkout], *arguments: str | Path) -> None:
    turns: list[list[Timing]] = []
    while (
        len(turns) < _MOST_TURNS and sum(turn[-1].seconds for turn in turns) < _SECONDS_PER_COMMAND
    ):
        turns.append([each.timed(*arguments, statuses=_ANY_VERDICT) for each in checkouts])
    _show_timings(what, [_median(column) for column in zip(*turns, strict=True)])


def _median(timings: Sequence[Timing]) -> Timing:
    middle = statistics.median_low(timing.cpu_seconds for timing in timings)
    return next(timing for timing in timings if timing.cpu_seconds == middle)


def _show_timings(what: str, timings: Sequence[Timing]) -> None:
    _show(f"{what}: CPU-seconds", [timing.cpu_seconds for timing in timings])
    _show("  seconds", [timing.seconds for timing in timings])


def _show(what: str, figures: Sequence[float], remark: str = "") -> None:
    columns = "".join(f"{figure:>10,.{0 if figure >= 50 else 2}f}" for figure in figures)
    ratios = "".join(f"{figures[0] / before:>8.2f}" for before in figures[1:])
    print(f"{what:<52}{columns}{ratios}  {remark}".rstrip(), flush=True)
