"""To reach a path is not enough: it has to get the call that shows its bug."""

import json
import shutil
from pathlib import Path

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


def test_a_path_gets_its_largest_loud_call_and_a_block_after_its_own(tmp_path):
    shutil.copy(Path(__file__).with_name("hidden_bugs.c"), tmp_path)
    (tmp_path / "hidden.py").write_text(DECLARATIONS)
    implementation = {"name": "hidden", "apis": ["hidden.py"], "sources": ["hidden_bugs.c"]}
    (tmp_path / "npucheck.toml").write_text(tomli_w.dumps({"implementation": implementation}))
    npucheck("run", "--guide", "--seed=1", "--reduce-for=0", "--out=out", cwd=tmp_path)
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    failed = failing({each["id"]: each for each in report["requirements"]})
    wrong = "corner_total.values", "difference.blocks", "last_row_total.values"
    assert failed == {f"hidden.{name}" for name in wrong}
