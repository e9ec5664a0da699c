"""Streams, arrays of structs, 16-bit floats and ignored elements, on the manual's examples."""

import shutil

import ml_dtypes
import numpy as np
import pytest

from kernel.projects import scope_of, write_project
from kernel.test_own_kernels import BLOCKS, DOCS, edit
from npucheck.config._config import load_config
from npucheck.core._errors import SetupError
from npucheck.core._judgement import Judgement
from npucheck.device import open_device
from npucheck.kernel._strategy import draw_case
from npucheck.oracle import Case
from npucheck.search._dice import Dice
from ports import failing, quick_run, repro_fails

EXAMPLE = DOCS / "examples" / "more-kernels"


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "example")


def test_the_manual_shows_the_examples():
    assert all(path.read_text() in BLOCKS for path in EXAMPLE.glob("*.py"))


@pytest.mark.qemu("qemu-m55")
def test_the_examples_conform(example):
    done, report, requirements = quick_run(example, "--target=qemu-m55")
    assert (done.returncode, report["verdict"]) == (0, "conforms")
    assert all("no vector instruction" in notice for notice in report["notices"])
    assert requirements["filters.fir_run.blocks"]["verdict"] == "pass"


@pytest.mark.long
def test_faults_are_told_apart_and_reproduced(example):
    for old, new in [
        ("fir->line + n, past", "fir->line + n, (n < past ? n : past)"),
        ("bits >> 15 ? -size : size", "size"),
        ("    return count;", "    kept[0] = count == 3 ? 0 : kept[0];\n    return count;"),
    ]:
        edit(example / "kernels.c", old, new)
    requirements = quick_run(example, "--reduce-for=3")[2]
    broken = {"filters.fir_run.blocks", "groups.dot_groups.values", "peaks.keep_above.values"}
    assert failing(requirements) == broken
    assert requirements["filters.fir_run.values"]["verdict"] == "pass"
    assert all(repro_fails(example, name) for name in broken)
    shutil.copy(EXAMPLE / "kernels.c", example)
    assert not any(repro_fails(example, name) for name in broken)


# Each delays its input by one sample, but for the fault that `fault` chooses.
DELAY_H = """#include <stdint.h>
typedef struct { int16_t last; const int16_t *kept; int fault; } delay_t;
typedef struct { int32_t unused; uint16_t half; int8_t pair[2]; } item_t;
int delay_init(delay_t *state, int fault);
int delay(delay_t *state, const int16_t *x, int16_t *y, int n);
void swap(const item_t *from, item_t *to, int n, int fault);
"""
DELAY_C = """#include "k.h"
int delay_init(delay_t *state, int fault)
{
    state->last = fault == 1 ? state->last : 0, state->kept = 0, state->fault = fault;
    return fault == 2 ? -7 : 0;
}
int delay(delay_t *state, const int16_t *x, int16_t *y, int n)
{
    const int fault = state->fault;
    int16_t last = fault == 3 && state->kept ? *state->kept : state->last;
    if (fault == 4 && n == 2) return -9;
    for (int i = 0; i < n; i++) { int16_t next = x[i]; y[i] = last; last = next; }
    if (fault == 5 && !state->kept) y[n] = 0;
    if (fault == 6) ((int16_t *)x)[0] ^= 1;
    state->last = last, state->kept = x + n - 1;
    return 0;
}
void swap(const item_t *from, item_t *to, int n, int fault)
{
    for (int i = 0; i < n + (fault == 1); i++) {
        to[i].half = from[i % n].half;
        to[i].pair[0] = from[i % n].pair[1];
        if (fault != 2) to[i].pair[1] = from[i % n].pair[0];
    }
    if (fault == 3) ((item_t *)from)->unused = 1;
}
"""
DELAY = """state, fault = State("delay_t"), Scalar("fault", "int", 0, 9)
Family(header="k.h", axes="n", stream="n", returns=Status(), reference=%s,
    before=[Call("delay_init", state, fault, returns=Status())],
    args=[state, Input("x", "int16_t", "n"), Output("y", "int16_t", "n", may_be="x"), "n"],
).kernel("delay")
def items(name, kind):
    half, pair = kind(f"{name}_half", "float16"), kind(f"{name}_pair", "int8_t", "2")
    return StructArray(name, "item_t", "n", half=half, pair=pair, align=4)
Family(header="k.h", axes="n", args=[items("a", Input), items("b", Output), "n", fault],
    reference=lambda a_half, a_pair: (a_half, a_pair[:, ::-1]), tolerance=0).kernel("swap")
"""


def delay_project(folder, reference="lambda x: np.append(0, x[:-1])"):
    (folder / "k.h").write_text(DELAY_H)
    return write_project(folder, DELAY % reference, DELAY_C)


def broken_by(folder, cases):
    """For each case, the requirements that it breaks, with their messages."""
    api = load_config(folder).apis["k"]
    with open_device(folder) as device:
        judged = [api.judge(case, device.run(case), None) for case in cases]
    return [{r.id.split(".")[-1]: v.message for r, v in j.violations.items()} for j in judged]


def delayed(fault, lengths=(3, 1, 2, 0), **more):
    args = {"x": np.arange(1, 12, dtype=np.int16), "block_lengths": np.int32(lengths)}
    return Case("delay", args | {"fault": fault, **more})


def test_each_block_has_its_own_memory_and_status(tmp_path):
    cases = [delayed(0, in_place=True), *map(delayed, range(7)), delayed(3, (0, 0, 0, 0))]
    found = broken_by(delay_project(tmp_path), cases)
    names = [" ".join(each) for each in found]
    assert names[:6] == ["", "", "blocks", "succeeds", "blocks", "succeeds"]
    assert names[6:] == ["in-bounds", "inputs-intact", ""]
    assert found[3]["succeeds"] == "returned -7 from delay_init"
    assert found[5]["succeeds"] == "returned -9"


def test_with_no_reference_a_stream_is_held_against_itself_uncut(tmp_path):
    found = broken_by(delay_project(tmp_path, None), [delayed(0), delayed(3)])
    assert list(map(list, found)) == [[], ["blocks"]]


def test_fields_are_gathered_and_scattered(tmp_path):
    args = {"a_half": np.float16([1.5, -2]), "a_pair": np.int8([[1, 2], [3, 4]])}
    cases = [Case("swap", args | {"fault": fault}) for fault in range(4)]
    found = broken_by(delay_project(tmp_path), cases)
    assert list(map(list, found)) == [[], ["in-bounds"], ["values"], ["inputs-intact"]]
    assert "perhaps never written" in found[2]["values"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"int8_t", "2"', '"int8_t", "3"', "pair in item_t does not have the 3 bytes"),
        ('"int8_t", "2"', '"uint8_t", "2", 0, 9', "holds signed char in the header, and uint8_t"),
        (", align=4", "", "item_t needs more alignment"),
        ('State("delay_t")', 'State("item_t")', r"is delay_t \* in the header, and item_t \* here"),
    ],
)
def test_a_struct_is_held_against_its_header(tmp_path, old, new, words):
    edit(delay_project(tmp_path) / "k.py", old, new)
    with pytest.raises(SetupError, match=words), open_device(tmp_path):
        pass


def family(more="", x='Input("x", "int8_t", "n")', y='Output("y", "int8_t", "n")', count='"n"'):
    return (
        f'Family(axes="n k", reference=lambda x: x, args=[{x}, {y}, {count}], {more}).kernel("f")'
    )


@pytest.mark.parametrize(
    ("declaration", "words"),
    [
        (family('stream="m"'), "`stream` is an unknown axis"),
        (family("longest_block=4"), "`longest_block` needs a `stream`"),
        (family('stream="n", longest_block="k - 1"'), "must give at least 1"),
        (family('stream="k"'), "no array among `args` has k"),
        (family('stream="n", requires="n % 4 == 0"'), "let it count the frames"),
        (family('stream="n"', count='"n + 1"'), "'n \\+ 1' must be a whole multiple of n"),
        (family('stream="n"', x='Input("x", "int8_t", "k n")'), "only the first dimension"),
        (family('stream="n", header="k.h"', count='Struct("s", n="n")'), "the function itself"),
        (family(count='State("s")'), "needs the `header`"),
        (family(count='StructArray("s", "t", "n", a=Input("a", "int", "k"))'), "in numbers"),
        (family(count='StructArray("s", "t", "n", a=Scalar("a", "int"))'), "a plain Input"),
        (family(count='Scalar("a", "bfloat16")'), "only arrays can be bfloat16"),
        (family(y='Output("y", "int8_t", "n", ignore="n")'), "must give true or false"),
        (family(y='Output("y", "int8_t", "n", ignore="m > 1")'), "unknown name"),
        (family(y='Output("y", "int8_t", "n", ignore=True)'), "no answer of f could fail"),
    ],
)
def test_mistakes(tmp_path, declaration, words):
    with pytest.raises(SetupError, match=f"line 2: .*{words}"):
        scope_of(tmp_path, declaration)


@pytest.mark.parametrize(("name", "least"), [("float16", 2**-14), ("bfloat16", 2**-126)])
def test_short_floats_are_drawn_in_range_and_judged_by_value(tmp_path, name, least):
    scope = scope_of(
        tmp_path,
        f'Family(axes="n", args=[Input("x", "{name}", "n", -0.01, 3), Output("y", "{name}", "n")],'
        'reference=lambda x: x / 3, tolerance=0).kernel("f")',
    )
    dice = Dice(1, 256)
    drawn = np.concatenate([draw_case(scope.kernel, None, dice).args["x"] for _ in range(100)])
    wide = drawn.astype(np.float64)
    assert (drawn.dtype.name, wide.max(), wide.min() > -0.0101) == (name, 3, True)
    assert np.abs(wide[wide != 0]).min() >= least
    x = np.array([1, 2.5], ml_dtypes.bfloat16 if name == "bfloat16" else name)
    right = (x.astype(np.float64) / 3).astype(x.dtype)
    for y, violations in ((right, 0), ((right.view(np.uint16) + 1).view(x.dtype), 1)):
        scope.compare(Case("f", {"x": x}), {"y": y}, None, judgement := Judgement())
        assert len(judgement.violations) == violations
