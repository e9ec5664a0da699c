"""What a real run's pages show of a status, two differing answers and a function with no test."""

import json

from ports import npucheck

DECLARATION = """
from npucheck.kernel import *
args = [Input("x", "int8_t", "n"), Output("y", "int8_t", "n"), Value("n", "int")]
status = Status(names={-2: "TOO_LONG"})
Family(axes={"n": range(1, 9)}, args=args, reference=None, returns=status).kernel("copy")
"""
SOURCE = """
#include <stdint.h>
__attribute__((noinline)) int helper(int n) { return n > 7 ? -2 : 0; }
int untested(void) { return 1; }
int copy(const int8_t *x, int8_t *y, int n)
{
    static int8_t calls;
    for (int i = 0; i < n; i++) y[i] = x[i];
    y[0] = calls = !calls;
    return helper(n);
}
"""


def test_a_page_of_a_matrix_has_them_all_and_leads_back(tmp_path):
    (tmp_path / "k.py").write_text(DECLARATION)
    (tmp_path / "k.c").write_text(SOURCE)
    (tmp_path / "npucheck.toml").write_text(
        '[implementation]\napis = ["k.py"]\nsources = ["k.c"]\n[targets.b]\ncommand = ["./none"]\n'
    )
    options = "--effort=quick", "--seed=1", "--reduce-for=0", "--target=sim", "--target=b"
    printed = npucheck("run", *options, "--out=out", cwd=tmp_path).stdout
    report = json.loads((tmp_path / "out/sim/report.json").read_text())
    failures = {
        each["id"]: each["failure"] for each in report["requirements"] if each.get("failure")
    }

    assert failures["k.copy.succeeds"]["message"] == "returned TOO_LONG"
    first, second = failures["k.copy.repeatable"]["pictures"][-2:]
    assert {first["values"][0], second["values"][0]} == {"0", "1"}
    assert "2nd call" in printed
    assert report["unchecked_functions"] == ["untested"]
    assert '<a href="../index.html">' in (tmp_path / "out/sim/report.html").read_text()
