"""npucheck beside libFuzzer, on the listed fast-path faults of `cmsis_nn` that show on the host.

Each tool is given one function, and stops at its first failure. Builds are warm and are not timed,
but each tool's start-up is. A miss costs npucheck its whole run, and libFuzzer its limit.
"""

import os
import re
import resource
import subprocess
from collections.abc import Sequence
from pathlib import Path

from npucheck.build._symbols import symbols_of
from npucheck.core._paths import FIXTURES, sample_folder
from npucheck.targets._platforms import CLANG
from tools.bench.commands import HERE, Checkout
from tools.proof.planting import Change, listed, plant_change

_HARNESS = Path(__file__).with_name("libfuzzer_harness.c")
_CALLS = {
    "arm_convolve_wrapper_s8": "convolve(8, false)",
    "arm_convolve_wrapper_s4": "convolve(8, true)",
    "arm_convolve_wrapper_s16": "convolve(16, false)",
    "arm_depthwise_conv_wrapper_s8": "depthwise(8)",
    "arm_depthwise_conv_s16": "depthwise(16)",
    "arm_transpose_conv_wrapper_s8": "transpose_convolve()",
    "arm_fully_connected_s4": "dense(8)",
    "arm_fully_connected_s16": "dense(16)",
    "arm_batch_matmul_s8": "batch_matmul()",
    "arm_avgpool_s8": "average_pool()",
    "arm_elementwise_mul_s8": "multiply()",
    "arm_softmax_s8": "softmax()",
    "arm_pad_s8": "pad()",
    "arm_transpose_s8": "transpose()",
}
_FLAGS = ("-O2", "-w", f"-I{FIXTURES / 'cmsis_nn' / 'include'}")
_CPU_SECONDS = int(os.environ.get("NPUCHECK_FUZZ_SECONDS", "10"))
_OPTIONS = ("-seed=1", "-use_value_profile=1", "-max_len=512", "-len_control=0")


def libfuzzer(scratch: Path) -> None:
    ours, right = Checkout(HERE, scratch / "ours"), _right_copy(scratch / "right")
    faults = [
        fault
        for fault in listed("faults", ["cmsis_nn"])
        if fault.id.startswith("fast-") and fault.target == "sim" and _function(fault) in _CALLS
    ]
    rows = []
    print(f"{'CPU-seconds to the first failure':<44}{'npucheck':>16}{'libFuzzer':>16}")
    for fault in faults:
        folder = plant_change(scratch / fault.id, fault).parent
        rows.append((_npucheck(ours, fault, folder), _libfuzzer(fault, folder, right)))
        cells = (f"{'' if caught else 'missed '}{seconds:.1f}" for caught, seconds in rows[-1])
        print(f"{fault.id:<44}" + "".join(f"{cell:>16}" for cell in cells), flush=True)
    totals = (
        f"{sum(caught for caught, _ in tool)} in {sum(seconds for _, seconds in tool):.0f} s"
        for tool in zip(*rows, strict=True)
    )
    print(f"{f'caught, of {len(rows)}':<44}" + "".join(f"{each:>16}" for each in totals))


def _function(fault: Change) -> str:
    return fault.fails[0].split(".")[1]


def _npucheck(ours: Checkout, fault: Change, folder: Path) -> tuple[bool, float]:
    options = "run", "--seed=1", "-j1", "--fail-fast", "--reduce-for=0", "--corpus=none"
    ours.timed(
        *options,
        "--effort=quick",
        "--only=cmsis_nn.arm_reshape_s8.",
        "--out=warm",
        folder=folder,
        statuses=(0, 1),
    )
    only = f"--only=cmsis_nn.{_function(fault)}."
    timing = ours.timed(*options, only, "--out=timed", folder=folder, statuses=(0, 1))
    return any((folder / "timed" / "cases").glob("*.jsonl")), timing.cpu_seconds


def _libfuzzer(fault: Change, folder: Path, right: Path) -> tuple[bool, float]:
    """Only the faulty file is instrumented, and nothing is sanitized: both make it faster."""
    edited = sorted({str(folder / edit.file) for edit in fault.edits})
    _run(
        CLANG,
        *_FLAGS,
        "-O1",
        "-fsanitize=fuzzer-no-link",
        "-r",
        *edited,
        "-o",
        "faulty.o",
        folder=folder,
    )
    _run(
        CLANG,
        *_FLAGS,
        f"-DFUZZ={_CALLS[_function(fault)]}",
        "-c",
        str(_HARNESS),
        "-o",
        "harness.o",
        folder=folder,
    )
    objects = "harness.o", "faulty.o", str(right / "right.o"), str(right / "plain.o")
    _run(CLANG, "-fsanitize=fuzzer", *objects, "-Wl,-z,muldefs", "-o", "fuzzer", folder=folder)

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, _CPU_SECONDS))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        ["./fuzzer", *_OPTIONS, "-symbolize=0"],
        cwd=folder,
        capture_output=True,
        preexec_fn=limit,
        timeout=100 * _CPU_SECONDS,
        check=False,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return bool(re.search(rb"ERROR: .*(deadly signal|SEGV)", done.stderr)), seconds


def _right_copy(folder: Path) -> Path:
    """The sample as plain.o, and as right.o with a prefix on each of its symbols."""
    folder.mkdir(parents=True)
    sources: Sequence[str] = sorted(map(str, sample_folder("cmsis_nn").glob("*.c")))
    _run(CLANG, *_FLAGS, "-r", *sources, "-o", "plain.o", folder=folder)
    renamed = (
        f"--redefine-sym={name}=right_{name}" for name in symbols_of([folder / "plain.o"]).defined
    )
    _run("objcopy", *renamed, "plain.o", "right.o", folder=folder)
    return folder


def _run(*command: str, folder: Path) -> None:
    subprocess.run(command, cwd=folder, timeout=300, check=True)
