"""Undefined behaviour fails in every call that has it, and it is the user's function that runs."""

import subprocess

import pytest

from ports import CLANG, failing, npucheck, quick_run, repro_fails

DECLARATIONS = """\
from npucheck.kernel import Family, Output, Scalar

SAME = Family(
    args=[Scalar("x", "int32_t"), Scalar("k", "int32_t", 0, 40)],
    returns=Output("y", "int32_t"),
    reference=lambda x: x,
)
for name in {names}:
    SAME.kernel(name)
"""
# Each is worked out beside the right answer.
EXPRESSIONS = {
    "adds": ("x + 100", "signed overflow in '.*' at k.c:3: 2147483548 + 100"),
    "multiplies": ("x * k", "signed overflow"),
    "negates": ("-x", "signed overflow"),
    "shifts_too_far": ("x >> k", "0 shifted by 32"),
    "wraps_unsigned": ("(int32_t)((uint32_t)x + 100)", None),
    "shifts_a_negative": ("x << (k % 32)", None),
}


def write_project(folder, expressions, sources='"k.c"', more=""):
    functions = "".join(
        f"int32_t {name}(int32_t x, int32_t k) {{ (void)k; sink = {text}; return x; }}\n"
        for name, text in expressions.items()
    )
    (folder / "k.c").write_text(f"#include <stdint.h>\nvolatile int32_t sink;\n{functions}")
    (folder / "k.py").write_text(DECLARATIONS.format(names=list(expressions)))
    configure(folder, sources, more)


def configure(folder, sources='"k.c"', more=""):
    (folder / "npucheck.toml").write_text(
        f'[implementation]\nname = "k"\napis = ["k.py"]\nsources = [{sources}]\n{more}'
    )


@pytest.mark.parametrize("compiler", ["cc", pytest.param(CLANG, marks=pytest.mark.clang)])
def test_overflow_and_long_shifts_fail_and_a_left_shift_is_a_notice(tmp_path, compiler):
    expressions = {name: text for name, (text, _) in EXPRESSIONS.items()}
    write_project(tmp_path, expressions, more=f'[targets.sim]\ncompiler = "{compiler}"\n')
    _, report, requirements = quick_run(tmp_path)
    wanted = {
        f"k.{n}.no-undefined-behaviour": words for n, (_, words) in EXPRESSIONS.items() if words
    }
    assert failing(requirements) == wanted.keys()
    for name, words in wanted.items():
        assert all(part in requirements[name]["failure"]["message"] for part in words.split(".*"))
        assert requirements[name]["failed_cases"] > 1
    assert any("left shift" in notice for notice in report["notices"])


def test_its_program_fails_until_the_overflow_is_fixed(tmp_path):
    write_project(tmp_path, {"adds": "x + 100"})
    quick_run(tmp_path)
    assert repro_fails(tmp_path, "k.adds.no-undefined-behaviour")
    write_project(tmp_path, {"adds": "x / 2 + 100"})
    assert not repro_fails(tmp_path, "k.adds.no-undefined-behaviour")


@pytest.mark.parametrize(
    ("sources", "more", "why"),
    [
        ('"k.o"', "", "prebuilt"),
        ('"k.c"', "[targets.sim]\nsanitizers = false", "sanitizer"),
        ('"k.c"', 'cflags = ["-fno-sanitize=signed-integer-overflow"]', "sanitizer"),
    ],
)
def test_it_is_not_tested_where_it_cannot_be_seen(tmp_path, sources, more, why):
    write_project(tmp_path, {"adds": "x + 100"}, sources, more)
    subprocess.run(["cc", "-g", "-c", "k.c"], cwd=tmp_path, check=True, timeout=60)
    result = quick_run(tmp_path)[2]["k.adds.no-undefined-behaviour"]
    assert (result["verdict"], why in result["reason"]) == ("not-tested", True)


LIBRARY_NAMES = """\
from npucheck.kernel import Family, Output, Scalar

FLOAT = Family(args=[Scalar("x", "float", -9, 9)], returns=Output("y", "float"), tolerance=0)
FLOAT.kernel("fabsf", reference=lambda x: abs(x))
FLOAT.kernel("my_floor", reference="floorf")
"""
MY_FLOOR = "float my_floor(float x) { int n = (int)x; return (float)(n - (n > x)); }\n"


@pytest.mark.parametrize("target", ["sim", pytest.param("qemu-m33", marks=pytest.mark.qemu)])
@pytest.mark.long
def test_a_function_named_like_the_librarys_is_the_users_own(tmp_path, target):
    (tmp_path / "k.py").write_text(LIBRARY_NAMES)
    configure(tmp_path)
    for body, broken in (("x", {"k.fabsf.values"}), ("x < 0 ? -x : x", set())):
        (tmp_path / "k.c").write_text(f"{MY_FLOOR}float fabsf(float x) {{ return {body}; }}\n")
        assert failing(quick_run(tmp_path, f"--target={target}")[2]) == broken

    (tmp_path / "k.c").write_text(MY_FLOOR)
    done = npucheck("run", f"--target={target}", cwd=tmp_path)
    assert (done.returncode, "fabsf" in done.stderr) == (2, True)
