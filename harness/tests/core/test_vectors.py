"""Code for vector cores: the registers' length, the lanes that it gave up, and having none."""

import pytest

from npucheck.config._config import load_config
from npucheck.core._errors import SetupError
from ports import failing, npucheck, quick_run, repro_fails

DECLARATIONS = """\
import numpy as np
from npucheck.kernel import Family, Input, Output, Value

TOTAL = Family(
    axes={{"n": range(1, 41)}},
    args=[Input("x", "int32_t", "n", 0, 1000), Output("y", "int32_t"), Value("n", "unsigned")],
    reference=lambda x: np.sum(x),
    header="k.h",
)
for name in {names}:
    TOTAL.kernel(name)
"""
TOTAL = """\
.global {name}; .type {name}, %function; {name}:
    vsetvli t0, zero, e32, m1, ta, ma; vmv.v.i v1, {start}
1:  vsetvli t0, a2, e32, m1, {policy}, ma; vle32.v v2, (a0); vadd.vv v1, v1, v2
    sub a2, a2, t0; slli t0, t0, 2; add a0, a0, t0; bnez a2, 1b
    {whole}, e32, m1, ta, ma; vmv.v.i v2, 0; vredsum.vs v2, v1, v2
    vmv.x.s t0, v2; sw t0, 0(a1); ret
"""
RIGHT = {"start": 0, "policy": "tu", "whole": "vsetvli t0, zero"}
BUGS = {
    "right": {},
    "gives_up_its_tail": {"policy": "ta"},
    "takes_four_lanes_for_all": {"whole": "vsetivli t0, 4"},
    "wrong_anyway": {"policy": "ta", "start": 5},
}
PLAIN = """\
#include <stdint.h>
void plain(const volatile int32_t *x, int32_t *y, unsigned n) { for (*y = 0; n--;) *y += x[n]; }
"""
WIDE = {
    "qemu-rv32": ".option arch, +v; vsetivli zero, 4, e32, m1, ta, ma",
    "qemu-m55": "vadd.i32 q0, q0, q0",
}


def write_project(folder, names, source, text, tables=""):
    (folder / "k.py").write_text(DECLARATIONS.format(names=list(names)))
    heads = (f"void {name}(const int32_t *, int32_t *, unsigned);" for name in names)
    (folder / "k.h").write_text("".join(heads))
    (folder / source).write_text(text)
    implementation = f'[implementation]\napis = ["k.py"]\nsources = ["{source}"]\n'
    (folder / "npucheck.toml").write_text(implementation + tables)


@pytest.mark.qemu("qemu-rv32")
def test_a_failure_is_blamed_on_the_lanes_only_if_they_cause_it(tmp_path):
    text = "".join(TOTAL.format(name=name, **RIGHT | bug) for name, bug in BUGS.items())
    other = '[targets.other]\nkind = "qemu-rv32"\nvlen = 512\nagnostic_lanes = "kept"\n'
    write_project(tmp_path, BUGS, "k.s", f".option arch, +v\n{text}", other)
    lanes = "k.gives_up_its_tail.calling-convention"

    _, report, results = quick_run(tmp_path, "--target=qemu-rv32", "--reduce-for=1")
    assert failing(results) == {lanes, "k.wrong_anyway.values"}
    assert "only on a core that fills tail or masked lanes" in results[lanes]["failure"]["message"]
    assert not any("vector" in notice for notice in report["notices"])
    assert repro_fails(tmp_path, lanes, "qemu-rv32")
    saved = f"out/{results[lanes]['counterexample']}"
    assert npucheck("replay", saved, "--target=qemu-rv32", cwd=tmp_path).returncode == 1
    assert npucheck("replay", saved, "--target=other", cwd=tmp_path).returncode == 0

    _, report, results = quick_run(tmp_path, "--target=other", "--reduce-for=0")
    assert failing(results) == {"k.takes_four_lanes_for_all.values", "k.wrong_anyway.values"}
    assert "512-bit vectors" in report["target"]["description"]


@pytest.mark.parametrize("target", [pytest.param(t, marks=pytest.mark.qemu(t)) for t in WIDE])
@pytest.mark.parametrize("has_vectors", [False, True])
def test_code_with_no_vector_instruction_gets_a_notice(tmp_path, target, has_vectors):
    more = f'void wide(void) {{ __asm__("{WIDE[target]}"); }}' if has_vectors else ""
    write_project(tmp_path, ["plain"], "k.c", PLAIN + more)
    notices = quick_run(tmp_path, f"--target={target}")[1]["notices"]
    assert any("no vector instruction" in each for each in notices) != has_vectors


def test_only_risc_v_has_a_choice_of_length(tmp_path):
    write_project(tmp_path, ["plain"], "k.c", PLAIN, "[targets.qemu-m55]\nvlen = 256")
    with pytest.raises(SetupError, match="vlen: only a target of kind 'qemu-rv32'"):
        load_config(tmp_path)
