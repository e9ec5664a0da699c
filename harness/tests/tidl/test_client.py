"""A user's own layer and function, as the docs give them, and mistakes in setting them up."""

import re
from pathlib import Path

import numpy as np
import pytest

from npucheck.clients.tidl import TidlClient
from npucheck.device import SetupError, open_device
from npucheck.oracle import Case, PreconditionError

DOCS = (Path(__file__).parents[3] / "docs" / "apis" / "tidl.md").read_text()
X = np.array([[[[-128, 0, 127]]]], np.int8)


def write_example(folder, old="", new=""):
    for name, language in (
        ("layers.c", "c"),
        ("reference.py", "python"),
        ("npucheck.toml", "toml"),
    ):
        text = re.search(f"```{language}\n(.*?)```", DOCS, re.DOTALL)[1]
        (folder / name).write_text(text.replace(old, new))
    return folder


def test_the_documented_layer_conforms(tmp_path):
    layouts = [{}, {"pad": [1, 2]}, {"pad": [1, 2], "beyond": 127}]
    with open_device(write_example(tmp_path)) as device:
        client = device.client(TidlClient)
        assert client.layers() == ["gradient"]
        assert client.params("gradient")["params"]["padW"] == 1
        result = client.process("gradient", X, output_pad=(2, 0), extra_pitch=(1, 5))
        assert result["output"].tolist() == [[[[0, 255, 0]]]]
        case = Case(
            "TIDL_customLayerProcess", {"layer": "gradient", "input": X, "layouts": layouts}
        )
        device.check(case)
        with pytest.raises(PreconditionError, match="element type"):
            client.process("gradient", X.astype(np.float32))
        with pytest.raises(PreconditionError, match="one of gradient"):
            client.params("gradiant")


def test_a_users_function_is_compared(tmp_path):
    with open_device(write_example(tmp_path, "2:] - padded", "2:] + padded")) as device:
        case = Case("TIDL_customLayerProcess", {"layer": "gradient", "input": X})
        with pytest.raises(AssertionError, match=r"tidl\.layer\.function"):
            device.check(case)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("reference.py:", "missing.py:", "there is no file"),
        (":gradient", ":gradiant", "Did you mean 'gradient'"),
        ("reference.py:gradient", "rellu", "Did you mean 'relu'"),
        ("\ngradient =", "\ngradiant =", "unknown layer 'gradiant'"),
        ("import numpy as np", "import numpy as", "cannot be loaded: SyntaxError"),
        ("np.pad(", "np.pod(", "raises AttributeError"),
        ("np.int16", "np.int64", r"returns int64; end it with \.astype\(np\.int16\)"),
        (".process = gradient,", "", r"set \.process"),
        ("= NPUCHECK_TIDL_INT16", "= 3", "one NPUCHECK_TIDL_ type"),
        (".process =", ".output_width = {1, 0, 0}, .process =", "`over` is at least 1"),
        ("return layers;", "return 0;", "1 to 64 layers"),
    ],
)
def test_a_mistake_in_set_up_is_explained(tmp_path, old, new, message):
    folder = write_example(tmp_path, old, new)
    with pytest.raises(SetupError, match=message), open_device(folder) as device:
        device.client(TidlClient)


def test_a_recorded_profile_never_runs_code(tmp_path):
    script = tmp_path / "code.py"
    script.write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\nf = abs")
    with pytest.raises(ValueError, match="may not name code"):
        TidlClient._load_profile({"functions": {"mine": f"{script}:f"}}, None)
    assert not (tmp_path / "ran").exists()
