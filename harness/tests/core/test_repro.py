"""A reproducer fails while its bug is there, whatever the bug, and passes once it is fixed."""

import shutil

import pytest

from ports import failing, npucheck, quick_run, repro_fails, repro_of, run_script
from tools.proof.faults import Trial, check_faults, program_fails
from tools.proof.planting import listed, plant, plant_change

DECLARATION = """
from npucheck.kernel import *
def family(ctype, **more):
    args = [Input("x", ctype, "n"), Output("y", ctype, "n"), Value("n", "int")]
    return Family(axes={"n": range(1, 40)}, args=args, reference=lambda x, n: x, **more)
for name in "wrong", "strays", "crashes", "hangs", "wobbles":
    family("int16_t").kernel(name)
family("float", tolerance=1e-6).kernel("inexact")
family("int16_t", returns=Status("int")).kernel("refuses")
"""
BUGS = {
    "k.wrong.values": ("int16_t", "if (n > 2) y[n - 1] += 1;"),
    "k.inexact.values": ("float", "if (n > 2) y[1] = 0.25f;"),
    "k.strays.in-bounds": ("int16_t", "if (n == 3) y[n] = 1;"),
    "k.crashes.no-crash": ("int16_t", "if (n == 3) __builtin_trap();"),
    "k.hangs.no-hang": ("int16_t", "for (volatile int i = n; i == 39;) {}"),
    "k.wobbles.repeatable": ("int16_t", "static int calls; y[0] ^= calls++ & 1;"),
    "k.refuses.succeeds": ("int16_t", "if (n > 2) return -1;"),
}


def write_project(folder, bodies):
    folder.mkdir(exist_ok=True)
    source = ["#include <stdint.h>"]
    for name, (ctype, _) in BUGS.items():
        returns = "int" if "refuses" in name else "void"
        source.append(
            f"{returns} {name.split('.')[1]}(const {ctype} *x, {ctype} *y, int n) {{"
            f"for (int i = 0; i < n; i++) y[i] = x[i]; {bodies.get(name, '')}"
            f"{'return 0;' if returns == 'int' else ''} }}"
        )
    (folder / "k.c").write_text("\n".join(source))
    (folder / "k.py").write_text(DECLARATION)
    (folder / "npucheck.toml").write_text(
        '[implementation]\napis = ["k.py"]\nsources = ["**/*.c"]\n[targets.sim]\ntimeout = 0.1\n'
    )


@pytest.mark.long
def test_each_kind_of_bug_fails_until_it_is_fixed(tmp_path):
    write_project(tmp_path, {name: body for name, (_, body) in BUGS.items()})
    assert failing(quick_run(tmp_path, "--reduce-for=0")[2]) >= BUGS.keys()
    assert [name for name in BUGS if not repro_fails(tmp_path, name)] == []

    otherwise = {
        "k.wrong.values": "y[n - 1] += 2;",
        "k.inexact.values": "y[1] = 0.375f;",
        "k.refuses.succeeds": "return -2;",
    }
    write_project(tmp_path, otherwise)
    assert {name for name in BUGS if repro_fails(tmp_path, name)} == otherwise.keys()
    write_project(tmp_path, {})
    assert not any(repro_fails(tmp_path, name) for name in otherwise)


@pytest.mark.long
def test_a_sequence_may_take_another_course_once_it_is_fixed(tmp_path):
    """The fixed sample refuses to cancel a running job, and so never gives what was expected."""
    faults = {each.id: each for each in listed("faults", ["pipeline"])}
    faulty, fixed = tmp_path / "faulty", tmp_path / "fixed"
    plant_change(faulty, faults["pipeline-cancel-of-running-job-ignored"])
    npucheck("run", "--seed=11", "--only=pipeline.job.cancel", "--out=out", cwd=faulty)
    assert repro_fails(faulty, "pipeline.job.cancel")
    program = repro_of(faulty, "pipeline.job.cancel") / "case.c"
    assert not program_fails(program, plant(fixed, ["pipeline"]), "sim")


@pytest.mark.long
@pytest.mark.parametrize(
    "name",
    [
        pytest.param("dequantize-flattens", id="a longer answer"),
        pytest.param("top-k-refuses-k-above-count", id="success with results of its own"),
        pytest.param("mask-out-gaps-cleared", id="bytes that must stay"),
        pytest.param("known-tidl-in-place-hazard", id="another declaration"),
    ],
)
def test_a_fix_may_give_what_the_wrong_answer_does_not_hint_at(name):
    (fault,) = (each for each in listed("faults", ["process", "mask", "tidl"]) if each.id == name)
    assert check_faults([Trial(fault, 11, programs=True, whole=False)], 1, complete=False)


@pytest.mark.parametrize(
    ("target", "macro", "compiler"),
    [
        pytest.param(
            "qemu-m55", "__ARM_FEATURE_MVE", "arm-none", marks=pytest.mark.qemu("qemu-m55")
        ),
        pytest.param("qemu-rv32", "__riscv", "riscv64", marks=pytest.mark.qemu("qemu-rv32")),
    ],
)
def test_a_folder_shows_a_bug_of_one_core_wherever_it_is_moved(tmp_path, target, macro, compiler):
    folder, name = tmp_path / "my pört's $x", "k.wrong.values"
    write_project(folder, {name: f"\n#ifdef {macro}\n{BUGS[name][1]}\n#endif\n"})
    quick_run(folder, f"--target={target}", "--only=k.wrong")
    moved = shutil.move(repro_of(folder, name), tmp_path / "sent")
    for each in ("run.sh", "case.c", "report.md"):
        assert str(tmp_path) not in (moved / each).read_text()
    report = (moved / "report.md").read_text()
    assert all(words in report for words in (compiler, "-Os", "wrong(x, y, /* n */ 3);"))

    lost = run_script(moved)
    assert (lost.returncode, "sh run.sh FOLDER" in lost.stderr) == (2, True)
    done = run_script(moved, folder)
    assert (done.returncode, "y[2] is 1, expected 0" in done.stdout) == (1, True), done
    write_project(folder, {})
    assert run_script(moved, folder).returncode == 0
    (folder / "k.c").write_text("not C")
    assert run_script(moved, folder).returncode == 2
