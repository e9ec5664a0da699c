"""A mistake in a user's declarations is a set-up error with its line."""

import shutil

import pytest

from kernel.test_own_kernels import EXAMPLE, conv_project, edit
from npucheck.build._firmware import build
from npucheck.config._config import load_config
from npucheck.core._errors import SetupError


def complaint(folder):
    with pytest.raises(SetupError) as raised:
        build(load_config(folder), "sim")
    return str(raised.value)


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ('"rows cols"', '"rows colz"', 15, "Did you mean 'cols'?"),
        ('"rows cols"', '"rows cols/2"', 15, "Use //"),
        ('"rows cols"', '"rows (cols + 1)"', 15, "not a Python expression"),
        ("range(1, 4097)", "(1, 4096)", 11, "range(1, 257)"),
        ('"x", "int8_t"', '"x", "const int8_t *"', 14, "element's type"),
        ('Value("rows", "size_t")', 'Scalar("rows", "size_t")', 18, 'Value("rows"'),
        ('"int", 0, 20', '"int8_t", 0, 200', 20, "no value of int8_t"),
        ("bias, shift):", "bias, shifts):", 11, "Did you mean 'shift'?"),
        ("weights @ x", "x @ weights @ weights", 7, "raised ValueError"),
        ("-128, 127)", "-128, 127)[:, None]", 11, "returned the shape"),
        ("-128, 127)", "-128, 128)", 11, "int8_t cannot hold"),
        ("total >> shift", "total / 2**shift", 11, "fractions"),
        ("    return np", "    np", 11, "returned nothing"),
        ("total >> shift", "np.random.randint(9, size=total.shape)", 11, "two answers"),
        ("reference=dense", 'reference=dense, requires="rows < 0"', 11, "'rows < 0'"),
        ("reference=dense", "refrence=dense", 11, "refrence"),
        ('Output("y", "int8_t"', 'Output("y", "float"', 11, "tolerance"),
        ("import numpy", "import numpy_", 1, "ModuleNotFoundError"),
        ("def dense(", "def dense((", 6, "not valid Python"),
        ('DENSE.kernel("dense_s8")', 'raise SystemExit("no")', 24, "SystemExit"),
        ('"dense_s8"', '"dense_s8", reference="dense_plain"', 24, "needs dense_plain"),
        ('"int", 0, 20', '"unsigned", 0, 20', 20, "argument 7 of dense_s8 is int"),
        ('"bias", "int16_t"', '"bias", "int8_t"', 16, "const int16_t *"),
        ('"cols", "size_t"', '"cols", "uint32_t"', 19, "size_t"),
        ('        Value("rows", "size_t"),\n', "", 23, "takes 7 arguments"),
        ("    reference=dense,\n", "", 23, "reference=None"),
        ("bias, shift):", "bias, shfit=0):", 11, "Did you mean 'shift'?"),
        ('"rows cols"', '"rows * cols"', 15, '"rows*cols"'),
        ('"x", "int8_t"', '"x", "q7_t"', 14, "typedef"),
        ('"int8_t", "cols"', '"int8_t", "cols", over_read="cols - 99"', 14, "not whole bytes"),
        ('"int8_t", "rows")', '"int8_t", "rows", may_be="x")', 24, "only if it is as large"),
        ('"int", 0, 20', '"int", 0, 20, plain=-1', 20, "not among"),
        ("def dense(", "def \0dense(", 6, "Save the file as UTF-8"),
        ('"rows": None', '"rows": [0]', 11, "outputs are empty"),
    ],
)
def test_without_a_header(tmp_path, old, new, line, words):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    edit(tmp_path / "my_kernels.py", old, new)
    said = complaint(tmp_path)
    assert f"my_kernels.py: line {line}: " in said
    assert words in said


@pytest.mark.parametrize(
    ("keyword", "words"),
    [
        ('requires="rows > 1, cols > 1"', "as a list"),
        ('requires=lambda: "rows > 1"', "not true or false"),
        ('requires={"rows > 1", "cols > 1"}', "an expression in quotes"),
        ('requires="rows > 1 && cols > 1"', "`and`"),
        ('tolerance={"z": 1}', "unknown output 'z'"),
        ("tolerance=-1", "not negative"),
        ("tolerance=255", "allows every value"),
        ("tolerance=np.inf", "finite"),
        ('draw={"rows": 3}', "a function"),
        ('draw=lambda: {"rows": "3"}', "wrong kind"),
        ('adjust=lambda: {"x": "zeros"}', "wrong kind"),
        ('adjust=lambda: {"x": None}', "wrong kind"),
        ("text=5", "a sentence"),
    ],
)
def test_in_a_keyword_of_the_family(tmp_path, keyword, words):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    edit(tmp_path / "my_kernels.py", "reference=dense", f"reference=dense, {keyword}")
    said = complaint(tmp_path)
    assert "my_kernels.py: line 11: " in said
    assert words in said


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("reference=dense", 'reference=dense, requires="all(v > -128 for v in x)"'),
        ("reference=dense", "reference=dense, tolerance=100"),
        ("bias, shift):", "bias, shift, rounding=0):"),
        ('"int", 0, 20', "int, 0, 20"),
        ('"rows", "size_t"', '"rows", "const unsigned long int"'),
        ("    reference=dense,\n)\nDENSE.kernel(", ")\nDENSE.kernel(reference=dense, symbol="),
    ],
)
def test_what_only_looks_like_a_mistake(tmp_path, old, new):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    edit(tmp_path / "my_kernels.py", old, new)
    assert build(load_config(tmp_path), "sim").elf.exists()


def test_each_file_gets_the_modules_that_lie_beside_it(tmp_path):
    for name, longest in (("one", 5), ("other", 9)):
        folder = shutil.copytree(EXAMPLE, tmp_path / name)
        (folder / "limits.py").write_text(f"COLS = range(1, {longest + 1})")
        edit(folder / "my_kernels.py", "import numpy as np", "import numpy as np, limits")
        edit(folder / "my_kernels.py", "range(1, 4097)", "limits.COLS")
        scope = load_config(folder).apis["my_kernels"].scopes["dense_s8"]
        assert scope.kernel.space.axes["cols"][-1] == longest


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"shifts", "uint8_t"', '"shifts", "int16_t"', "shifts in argument 2"),
        ('"pad", "int"', '"pad", "uint8_t"', "pad in window in argument 1"),
        ("        shape,\n        filter,", "        filter,\n        shape,", "argument 1"),
        ('    returns=Status("int"),\n', "", "returns int"),
        ('length="n"', 'lenght="n"', "lenght"),
        ("        filter,\n", "        filter,\n        filter,\n", "too many arguments"),
        ('"conv.h"', '"cnv.h"', "cnv.h"),
        ('Output("y"', 'Input("y"', "no Output or InOut to compare"),
    ],
)
def test_against_a_header(tmp_path, old, new, words):
    conv_project(tmp_path)
    edit(tmp_path / "conv.py", old, new)
    said = complaint(tmp_path)
    assert words in said
    assert "conv.py: line " in said
