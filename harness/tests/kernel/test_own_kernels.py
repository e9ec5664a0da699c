"""The manual's examples, as a user meets them."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from npucheck.config._config import load_config
from npucheck.core._judgement import Judgement
from npucheck.device import open_device
from npucheck.oracle import Case
from npucheck.shrink._point import simpler_args
from ports import DATA, failing, npucheck, quick_run, repro_fails

DOCS = Path(__file__).parents[3] / "docs"
EXAMPLE = DOCS / "examples" / "own-kernel"
BLOCKS = re.findall(r"```python\n(.*?)```", (DOCS / "own-kernels.md").read_text(), re.DOTALL)


def block(containing):
    return next(each for each in BLOCKS if containing in each)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def conv_project(folder, *defines, twin=False):
    shutil.copytree(DATA / "conv", folder, dirs_exist_ok=True)
    more = block('reference="conv_plain"') if twin else ""
    (folder / "conv.py").write_text(block("def convolve") + more)
    (folder / "npucheck.toml").write_text(
        f'[implementation]\napis = ["conv.py"]\nsources = ["conv.c"]\ndefines = {list(defines)}\n'
    )


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "my kërnels")


def test_the_manual_shows_the_example_which_is_short():
    text = (EXAMPLE / "my_kernels.py").read_text()
    assert text in BLOCKS
    assert len(text.splitlines()) <= 30


@pytest.mark.long
def test_a_planted_bug_is_reduced_replayed_judged_and_shown_in_c(example):
    edit(example / "dense.c", "col < cols", "col < (cols > 2 ? cols & ~1u : cols)")
    done, _, requirements = quick_run(example, "-j2")
    assert (done.returncode, failing(requirements)) == (1, {"my_kernels.dense_s8.values"})
    result = requirements["my_kernels.dense_s8.values"]
    assert result["failure"]["size"] in (6, 7)  # three columns of one row, and perhaps its bias
    case_file = example / "out" / result["counterexample"]
    assert npucheck("replay", case_file, cwd=example).returncode == 1
    assert npucheck("judge", case_file, cwd=example).returncode == 1
    assert repro_fails(example, result["id"])

    elsewhere = npucheck("judge", case_file, cwd=example.parent)
    assert (elsewhere.returncode, "--config" in elsewhere.stderr) == (2, True)

    shutil.copy(EXAMPLE / "dense.c", example)
    assert npucheck("replay", case_file, cwd=example).returncode == 0
    assert not repro_fails(example, result["id"])


def test_terms_that_cancel_are_made_small_together(example):
    space = load_config(example).apis["my_kernels"].calls["dense_s8"].kernel.space
    x, weights = np.array([-126, 127, 1], np.int8), np.array([[-127, -126, 1]], np.int8)
    args = {"x": x, "weights": weights, "bias": None, "shift": 0}
    simpler = [(e["x"].tolist(), e["weights"].tolist()) for e in simpler_args(space, args, None)]
    assert ([-1, 1, 1], [[-1, -1, 1]]) in simpler


def test_a_file_from_windows_declares_the_same(example):
    path = example / "my_kernels.py"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    with open_device(example) as device:
        args = {"x": [1, 2], "weights": [[3, 4]], "shift": np.int64(0)}
        assert device.check(Case("dense_s8", args))["y"].tolist() == [11]
        with pytest.raises(ValueError, match="shift"):
            device.check(Case("dense_s8", args | {"shift": 21}))


@pytest.mark.parametrize(
    "target", ["sim", pytest.param("qemu-m3", marks=pytest.mark.qemu("qemu-m3"))]
)
def test_structs_queried_scratch_and_a_twin_conform(tmp_path, target):
    conv_project(tmp_path, twin=True)
    done, report, _ = quick_run(tmp_path, f"--target={target}")
    assert (done.returncode, report["verdict"]) == (0, "conforms"), done.stdout
    assert len(report["costs"]) == (0 if target == "sim" else 2)
    assert report["notices"] == []


@pytest.mark.long
@pytest.mark.parametrize(
    ("bug", "broken"),
    [
        ("SHORT_SCRATCH", "conv_plain.in-bounds"),
        ("DIRTY_SCRATCH", "conv_plain.repeatable"),
        ("CHANGES_STRUCT", "conv_plain.inputs-intact"),
        ("REFUSES", "conv_plain.succeeds"),
        ("PLAIN_CRASHES", "conv_plain.no-crash"),
        ("FAST_SKIPS_TAIL", "conv_fast.values"),
    ],
)
def test_a_fault_is_the_right_functions_and_its_program_shows_it(tmp_path, bug, broken):
    twin = "SCRATCH" not in bug
    conv_project(tmp_path, f"BUG_{bug}", twin=twin)
    requirements = quick_run(tmp_path, "--reduce-for=3")[2]
    also = {"conv.conv_plain.values"} if bug == "DIRTY_SCRATCH" else set()
    assert failing(requirements) - also == {f"conv.{broken}"}
    assert repro_fails(tmp_path, f"conv.{broken}")
    conv_project(tmp_path, twin=twin)
    assert not repro_fails(tmp_path, f"conv.{broken}")


EVERY_KIND_C = """
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
double mix(%s, int16_t *both, float *copy, long long big, double gain, bool negate, long n)
{
    double total = 0;
    for (long i = 0; i < n; i++) {
        both[i] = (int16_t)(both[i] / 2 + %s);
        copy[i] = (float)both[i];
        total += both[i];
    }
    return (negate ? -total : total) * gain + (double)(big >> 33);
}
"""
EVERY_KIND = """
import numpy as np
from npucheck.kernel import *
def mix(%s, both, big, gain, negate):
    both = np.trunc(both / 2) + %s
    return {"both": both, "copy": both, "total": both.sum() * (1 - 2 * negate) * gain + (big >> 33)}
Family(
    axes="n",
    args=[*(Input(f"x{i}", np.int8, "n") for i in range(12)), InOut("both", "int16_t", "n"),
          Output("copy", "float", "n"), Scalar("big", "long long"), Scalar("gain", "double"),
          Scalar("negate", "bool"), Value("n", "long")],
    returns=Output("total", "double"),
    reference=mix,
    tolerance={"copy": 0, "total": "1e-12 * abs(expected) + 1e-5"},
).kernel("mix")
"""


@pytest.mark.parametrize("target", ["sim", pytest.param("qemu-m33", marks=pytest.mark.qemu)])
def test_fifteen_buffers_and_every_kind_of_number(tmp_path, target):
    names = [f"x{index}" for index in range(12)]
    parameters, total = ", ".join(f"const int8_t *{x}" for x in names), "[i] + ".join(names) + "[i]"
    (tmp_path / "mix.c").write_text(EVERY_KIND_C % (parameters, total))
    (tmp_path / "mix.py").write_text(EVERY_KIND % (", ".join(names), " + ".join(names)))
    (tmp_path / "npucheck.toml").write_text('[implementation]\napis=["mix.py"]\nsources=["mix.c"]')
    done, report, _ = quick_run(tmp_path, f"--target={target}")
    assert (done.returncode, report["verdict"]) == (0, "conforms"), done.stdout


def test_an_exported_agent_serves_until_the_declaration_changes(example):
    guide = (DOCS / "own-firmware.md").read_text()
    (example / "port.c").write_text(re.search(r"```c\n(/\* port.c.*?)```", guide, re.DOTALL)[1])
    assert npucheck("export-agent", "agent", cwd=example).returncode == 0
    build = "cc -std=c11 -Wall -Wextra -Werror -o firmware *.c agent/{agent,bindings}/*.c"
    build += " -Iagent -Iagent/agent"
    subprocess.run(["bash", "-c", build], cwd=example, check=True, timeout=120)
    with (example / "npucheck.toml").open("a") as config:
        config.write('[targets.mine]\ncommand = ["./firmware"]\n')
    assert quick_run(example, "--target=mine")[2]["my_kernels.dense_s8.values"]["verdict"] == "pass"

    edit(example / "my_kernels.py", '"int16_t"', '"int32_t"')
    done = npucheck("run", "--target=mine", cwd=example)
    assert (done.returncode, "export-agent" in done.stderr) == (2, True)


def test_a_reference_that_raises_late_exits_2_and_fails_nothing(example):
    edit(example / "my_kernels.py", "    total =", "    assert x.size != 513\n    total =")
    done, report, requirements = quick_run(example)
    assert (done.returncode, failing(requirements)) == (2, set())
    assert "my_kernels.py: line 7:" in report["incomplete_reason"]
    assert str(example) not in json.dumps(report)


def test_outputs_that_hide_wrong_sums_get_a_notice(example):
    edit(example / "my_kernels.py", '"int", 0, 20', '"int", 0, 0')
    edit(example / "my_kernels.py", '"int8_t", "cols"', '"int8_t", "cols", 100, 127')
    edit(example / "my_kernels.py", '"int8_t", "rows cols"', '"int8_t", "rows cols", 100, 127')
    assert any("`adjust`" in notice for notice in quick_run(example)[1]["notices"])


def test_a_kernel_that_any_answer_would_pass_gets_a_notice(example):
    with (example / "dense.c").open("a") as source:
        source.write("void clear(int8_t *y) { *y = 0; }")
    edit(example / "my_kernels.py", "reference=dense", 'reference=dense, tolerance="abs(expected)"')
    with (example / "my_kernels.py").open("a") as file:
        file.write('Family(args=[Output("y", "int8_t")], reference=None).kernel("clear")')
    notices = " ".join(quick_run(example)[1]["notices"])
    assert "dense_s8, y would pass if it were all 0" in notices
    assert "clear has no reference" in notices


def test_a_wrong_answer_that_was_never_written_is_called_so(tmp_path):
    conv_project(tmp_path, twin=True)
    kernel = load_config(tmp_path).apis["conv"].scopes["conv_fast"]
    args = {"taps": np.int8([[1]]), "shifts": np.uint8([0]), "x": np.int8([[7]])}
    case = Case("conv_fast", args | {"stride": 1, "pad": 0})

    def message(actual, twins):
        judgement = Judgement()
        twin = {"status": "OK", "y": np.int8([[twins]])}
        kernel.compare(case, twin | {"y": np.int8([[actual]]), "twin": twin}, None, judgement)
        return judgement.violations[kernel.values].message

    assert message(-51, 7).endswith("never written by conv_fast")
    assert message(7, 90).endswith("never written by conv_plain")
    assert "written" not in message(6, 7)


def test_a_failure_that_needs_a_long_axis_is_reduced_in_few_calls():
    space = load_config(EXAMPLE).apis["my_kernels"].scopes["dense_s8"].kernel.space
    weights = np.random.default_rng(0).integers(-128, 128, (5000, 1), np.int8)
    args, calls = {"x": np.int8([5]), "weights": weights, "bias": None, "shift": 19}, 0
    while True:
        for simpler in simpler_args(space, args, None):
            calls += 1
            if len(simpler["weights"]) > 4096:
                args, calls_until_best = simpler, calls
                break
        else:
            break
    assert (args["weights"].shape, args["weights"].any(), args["shift"]) == ((4097, 1), False, 0)
    assert calls_until_best < 300


SAVED = {
    "call": "dense_s8",
    "api": "my_kernels",
    "args": {
        "x": {"dtype": "int8", "shape": [1], "data": [2]},
        "weights": {"dtype": "int8", "shape": [1, 1], "data": [3]},
        "shift": 0,
    },
    "result": {"y": {"dtype": "int8", "shape": [1], "data": [6]}},
}


def test_failures_saved_under_other_declarations_do_not_stop_a_run(example):
    cases = example / "out" / "cases"
    cases.mkdir(parents=True)
    changes = {
        "my_kernels.dense_s8.values": {"args": SAVED["args"] | {"offset": 1}},
        "my_kernels.renamed.values": {"call": "renamed"},
        "renamed.dense_s8.values": {"api": "renamed"},
    }
    for name, change in changes.items():
        (cases / f"{name}.jsonl").write_text(json.dumps(SAVED | change))
    done, report, _ = quick_run(example)
    assert done.returncode == 0
    assert {f"Skipped {name}.jsonl" for name in changes} == {
        notice.partition(":")[0] for notice in report["notices"]
    }


@pytest.mark.parametrize("api", ["other", "other.py"])
def test_a_case_file_cannot_load_a_file_of_declarations(example, api):
    (example / "other.py").write_text("open('loaded', 'w').close()")
    (example / "case.jsonl").write_text(json.dumps(SAVED | {"api": api}))
    done = npucheck("judge", "case.jsonl", cwd=example)
    assert (done.returncode, "unknown API" in done.stderr) == (2, True)
    assert not (example / "loaded").exists()


def test_a_case_whose_scratch_does_not_fit_is_no_part_of_a_later_failure(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from npucheck.kernel import Call, Family, Input, Output, Scratch, Value\n"
        'n = Value("n", "int32_t")\n'
        'room = Scratch(Call("room", n, returns="int32_t"))\n'
        'args = [Input("x", "int8_t", "n"), Output("y", "int8_t", "n"), n, room]\n'
        'Family(axes={"n": None}, args=args, reference=lambda x: x).kernel("copy")\n'
    )
    (tmp_path / "copy.c").write_text(
        "#include <stdint.h>\n#include <stdlib.h>\n#include <string.h>\nvoid *volatile lost;\n"
        "int32_t room(int32_t n) { return n % 4 == 1 ? 1 : 1 << 30; }\n"
        "void copy(const int8_t *x, int8_t *y, int32_t n, void *scratch)\n"
        "{ memcpy(y, x, n); lost = malloc(8); }\n"
    )
    (tmp_path / "npucheck.toml").write_text('[implementation]\napis=["mine.py"]\nsources=["*.c"]')
    done, _, requirements = quick_run(tmp_path)
    assert (done.returncode, failing(requirements)) == (1, {"mine.copy.no-leak"})
