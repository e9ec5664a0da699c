"""To reach a path is not enough: it has to get the call that shows its bug."""

import json
import shutil
from pathlib import Path

import pytest
import tomli_w

from ports import failing, npucheck

DECLARATIONS = """
import numpy as np
from npucheck.kernel import Call, Family, Input, Output, Scalar, Scratch

offset, side, state = Scalar("offset", "int32_t", -20000, 20000), range(1, 65), Scratch(8, align=4)
Family(
    axes={"h": side, "w": side, "kh": side, "kw": side},
    requires=["kh <= h", "kw <= w"],
    args=[Input("x", "int8_t", "h w"), "h", "w", "kh", "kw", offset, Output("y", "int32_t", [1])],
    reference=lambda x, kh, kw, offset: np.array([x[:kh, :kw].sum() + offset]),
).kernel("corner_total")
Family(
    axes={"n": range(1, 1025)},
    stream="n",
    before=[Call("difference_reset", state)],
    args=[state, Input("x", "int8_t", "n"), "n", offset, Output("y", "int32_t", "n")],
    reference=lambda x, offset: np.diff(x, prepend=0) + offset,
).kernel("difference")
Family(
    axes={"rows": range(1, 32769), "width": side},
    args=[Input("x", "int8_t", "rows width"), "rows", "width", offset, Output("y", "int32_t", [1])],
    reference=lambda x, offset: np.array([x[-1].sum() + offset]),
).kernel("last_row_total")
"""


ODD_TYPES = """
from npucheck.kernel import Family, Input, Output, Scalar, Value

def copy(name, ctype, *more, **limits):
    args = [Input("x", ctype, "n", **limits), Output("y", ctype, "n"), Value("n", "size_t"), *more]
    Family(axes="n", args=args, reference=lambda x: x, tolerance=0).kernel(name)

copy("with_any_gain", "float", Scalar("gain", "float", special=True), Scalar("k", "int", 0, 1000))
copy("with_a_wide_total", "__bf16")
copy("with_any_double", "double", low=-1.7e308, high=1.7e308)
"""


def guided_run(folder, source, declarations):
    shutil.copy(Path(__file__).with_name(source), folder)
    (folder / "hidden.py").write_text(declarations)
    implementation = {"name": "hidden", "apis": ["hidden.py"], "sources": [source]}
    (folder / "npucheck.toml").write_text(tomli_w.dumps({"implementation": implementation}))
    npucheck("run", "--guide", "--seed=1", "--reduce-for=0", "--out=out", cwd=folder)
    return json.loads((folder / "out" / "report.json").read_text())


@pytest.mark.long
def test_a_path_gets_its_largest_loud_call_and_a_block_after_its_own(tmp_path):
    report = guided_run(tmp_path, "hidden_bugs.c", DECLARATIONS)
    failed = failing({each["id"]: each for each in report["requirements"]})
    wrong = "corner_total.values", "difference.blocks", "last_row_total.values"
    assert failed == {f"hidden.{name}" for name in wrong}


@pytest.mark.long
def test_nans_and_the_widest_numbers_do_not_stop_the_search(tmp_path):
    report = guided_run(tmp_path, "odd_types.c", ODD_TYPES)
    assert report["verdict"] == "conforms", report["incomplete_reason"]
