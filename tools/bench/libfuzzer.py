"""npucheck beside libFuzzer, on the bugs of fast_paths.toml.

Each tool is given one function, and stops at its first failure. Builds are warm and are not timed,
but each tool's start-up and npucheck's report are. A miss costs npucheck its whole run, and
libFuzzer its limit. The last rows count the catches within that limit, and within half of it.
"""

import os
import re
import subprocess
import tomllib
from collections.abc import Sequence
from pathlib import Path

from npucheck.build._symbols import symbols_of
from npucheck.core._paths import FIXTURES, sample_folder
from npucheck.core._validation import parse
from npucheck.report._load import load_report
from npucheck.targets._platforms import CLANG
from tools.bench.commands import HERE, Checkout
from tools.proof.planting import Change, plant_change

_HARNESS = Path(__file__).with_name("libfuzzer_harness.c")
_FAULTS = Path(__file__).with_name("fast_paths.toml")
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
    "arm_max_pool_s16": "max_pool()",
    "arm_convolve_1x1_s8_fast": "pointwise()",
    "arm_softmax_s16": "wide_softmax()",
    "arm_maximum_s8": "maximum()",
    "arm_pad_s8": "pad()",
    "arm_transpose_s8": "transpose()",
}
_FLAGS = ("-O2", "-w", f"-I{FIXTURES / 'cmsis_nn' / 'include'}")
_CPU_SECONDS = int(os.environ.get("NPUCHECK_FUZZ_SECONDS", "10"))
_OPTIONS = ("-seed=1", "-use_value_profile=1", "-max_len=512", "-len_control=0", "-symbolize=0")
_UNTOUCHED = "cmsis_nn.arm_reshape_s8."


def libfuzzer(scratch: Path) -> None:
    right = _right_copy(scratch / "right")
    tables = tomllib.loads(_FAULTS.read_text(encoding="utf-8"))["faults"]
    faults = [parse(Change, {"api": "cmsis_nn", **table}) for table in tables]

    folders = [plant_change(scratch / fault.id, fault).parent for fault in faults]
    rows = []
    print(f"{'CPU-seconds to the first failure':<44}{'npucheck':>16}{'libFuzzer':>16}")
    for fault, folder in zip(faults, folders, strict=True):
        rows.append((_npucheck(fault, folder), _libfuzzer(fault, folder, right)))
        cells = (f"{'' if caught else 'missed '}{seconds:.1f}" for caught, seconds in rows[-1])
        print(f"{fault.id:<44}" + "".join(f"{cell:>16}" for cell in cells), flush=True)
    totals = (
        f"{sum(caught for caught, _ in tool)} in {sum(seconds for _, seconds in tool):.0f} s"
        for tool in zip(*rows, strict=True)
    )
    print(f"{f'caught, of {len(rows)}':<44}" + "".join(f"{each:>16}" for each in totals))
    for limit in (_CPU_SECONDS, _CPU_SECONDS / 2):
        counts = (
            sum(caught and seconds <= limit for caught, seconds in tool)
            for tool in zip(*rows, strict=True)
        )
        print(f"{f'caught within {limit:g} s each':<44}" + "".join(f"{n:>16}" for n in counts))


def _function(fault: Change) -> str:
    return fault.fails[0].split(".")[1]


def _npucheck(fault: Change, folder: Path) -> tuple[bool, float]:
    ours = Checkout(HERE, folder.parent / "ours")
    options = "run", "--seed=1", "-j1", "--guide", "--fail-fast", "--reduce-for=0"
    # It makes both builds.
    ours.timed(*options, "--effort=quick", f"--only={_UNTOUCHED}", "--out=warm", folder=folder)
    only = f"--only=cmsis_nn.{_function(fault)}."
    timing = ours.timed(*options, only, "--out=out", folder=folder, statuses=(0, 1))
    failed = any(each.verdict == "fail" for each in load_report(folder / "out").requirements)
    return failed, timing.cpu_seconds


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

    seconds, said = _timed(["./fuzzer", *_OPTIONS], folder, _CPU_SECONDS)
    return bool(re.search(rb"ERROR: .*(deadly signal|SEGV)", said)), seconds


def _timed(command: Sequence[str], folder: Path, most: int) -> tuple[float, bytes]:
    """Its CPU-seconds with those of its children, and what it said. It may take the `most`."""
    limits = ["prlimit", "--core=0", f"--cpu={most}"]
    with (folder / "said").open("w+b") as said:
        process = subprocess.Popen([*limits, *command], cwd=folder, stdout=said, stderr=said)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        said.seek(0)
        return usage.ru_utime + usage.ru_stime, said.read()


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
