"""A prebuilt library with no header: a mistake in its declaration is never its own."""

import subprocess

import pytest

from kernel.projects import write_project
from npucheck.core._errors import SetupError
from npucheck.runner._declarations import vet_declarations
from npucheck.session._launch import build_for
from npucheck.session._session import Session
from npucheck.verdict._plan import Plan
from ports import npucheck

DECLARED = """Family(axes="rows cols", reference=lambda x, gain: x.sum(1) * gain >> 1, %s
    args=[Input("x", "int8_t", "rows cols"), Output("y", "int32_t", "rows"), Value("rows", "int"),
          Value("cols", "int"), Scalar("gain", "int", 1, 9)]).kernel("sums")
"""
PROTOTYPE = "void sums(const int8_t *x, int32_t *y, int rows, int cols, int gain)"
CODE = f"""#include <stdint.h>
{PROTOTYPE}
{{
    for (int row = 0; row < rows; row++) {{
        int sum = 0;
        for (int col = 0; col < cols; col++) sum += x[row * cols + col];
        y[row] = (int)(sum * gain) >> 1;
    }}
}}
"""


def notices(folder, old="", new="", *, flags=(), header="", **implementation):
    assert old in CODE
    code = CODE.replace(old, new)
    write_project(folder, DECLARED % header, code, sources=["k.o"], **implementation)
    (folder / "k.h").write_text(f"{PROTOTYPE};")
    subprocess.run(["cc", "-O2", *flags, "-c", "k.c"], cwd=folder, check=True, timeout=60)
    plan = Plan(config=folder / "npucheck.toml", target="sim", seed=1, apis=["k"])
    config = plan.load_config()
    plan.firmware = build_for(config, "sim")
    with Session(config, "sim", plan.firmware) as session:
        return list(vet_declarations(session, plan))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("int32_t *y, int rows", "int rows, int32_t *y"),
        ("int rows, int cols", "int cols, int rows"),
        ("const int8_t", "const uint8_t"),
        ("int32_t *y", "int16_t *y"),
        ("int gain", "float gain"),
    ],
)
def test_a_wrong_declaration_is_a_mistake_in_the_set_up(tmp_path, old, new):
    with pytest.raises(SetupError, match=r"k.py: line \d: sums failed .* `header`"):
        notices(tmp_path, old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("col < cols", "col < (cols & ~15)"),
        ("col < cols", "col < cols && col < 8"),
        (" >> 1", " / 2"),
        ("    }\n}", "    }\n    y[rows] = 0;\n}"),
    ],
    ids=["correct", "tail", "long", "rounding", "overrun"],
)
def test_a_right_one_goes_on_to_the_tests_with_a_notice(tmp_path, old, new):
    (notice,) = notices(tmp_path, old, new)
    assert "sums could not be checked against its C signature" in notice


@pytest.mark.parametrize("source", [{"flags": ["-g"]}, {"header": 'header="k.h",'}])
def test_with_a_signature_even_a_function_that_is_always_wrong_goes_on(tmp_path, source):
    assert notices(tmp_path, " >> 1", "", **source) == []


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("", "", 0), ("col < cols", "col < (cols & ~3)", 1), ("const int8_t", "const uint8_t", 2)],
)
def test_a_run(tmp_path, old, new, status):
    write_project(tmp_path, DECLARED % "", CODE.replace(old, new), sources=["k.o"])
    subprocess.run(["cc", "-O2", "-c", "k.c"], cwd=tmp_path, check=True, timeout=60)
    done = npucheck("run", "--effort=quick", "--seed=1", "--reduce-for=0.2s", cwd=tmp_path)
    assert done.returncode == status
    assert "against its C signature" in " ".join((done.stdout + done.stderr).split())
