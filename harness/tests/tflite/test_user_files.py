"""What the user gives: a model as a C array, recorded inputs, a resolver and a converter."""

import json
import subprocess
import sys

import numpy as np
import pytest

from npucheck.apis.tflite._converter import ConversionError, Converter
from npucheck.apis.tflite._files import read_content
from npucheck.apis.tflite._profile import load_profile
from npucheck.apis.tflite.models import _writing
from npucheck.apis.tflite.models._graph import Layer, Model
from npucheck.apis.tflite.models._operator import quantized
from npucheck.apis.tflite.models._reading import parse_model
from npucheck.core._errors import BenchError, SetupError
from npucheck.core._paths import FIXTURES
from npucheck.discovery._runtime import fitted_to_tflm
from npucheck.discovery._tree import Tree
from npucheck.models._whole import read_whole_model

NET = FIXTURES.parent / "docs/examples/model/net.tflite"
INPUT = read_whole_model(NET, []).model.inputs[0]
RESOLVER = """
static tflite::MicroMutableOpResolver<2> resolver;
void setup() {
    resolver.AddConv2D(tflite::Register_CONV_2D_INT8());
    TF_LITE_ENSURE_STATUS(resolver.AddMaxPool2D());  // resolver.AddSoftmax();
}
"""


def as_c(content, spelling="{:#04x}"):
    numbers = ", /* {1, 2} */\n".join(map(spelling.format, content))
    return f"const int other[] = {{1, 2, 3, 4, 5, 6, 7, 8}};\nconst char net[] = {{{numbers}}};\n"


@pytest.mark.parametrize("spelling", ["{:#04x}", "{}", "{}U"])
def test_a_model_is_read_from_a_c_array(tmp_path, spelling):
    (tmp_path / "net.cc").write_text(as_c(NET.read_bytes(), spelling))
    assert read_content(tmp_path / "net.cc") == NET.read_bytes()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("extern const char net[];", "no whole array"),
        (as_c(NET.read_bytes())[:-50], "no whole array"),
        (2 * as_c(NET.read_bytes()), "it has 2 models"),
        (as_c(NET.read_bytes()[:300]), "truncated or damaged"),
    ],
    ids=["declared", "cut", "two", "short"],
)
def test_a_source_without_one_whole_model_is_refused(tmp_path, text, cause):
    (tmp_path / "net.h").write_text(text)
    with pytest.raises(SetupError, match=cause):
        read_whole_model(tmp_path / "net.h", [])


def test_the_options_of_another_operator_are_ignored(monkeypatch):
    """They could not be written again, as a failing layer is."""
    x, y = (quantized("int8", (1, 4), 0.5) for _ in range(2))
    monkeypatch.setattr(_writing, "options_table", lambda operator: "SoftmaxOptions")
    for operator, options in (("SOFTMAX", {"Beta": 2}), ("TANH", {}), ("LEAKY_RELU", {})):
        model = Model((Layer(0, operator, (x,), (y,), {"Beta": 2}),), (x,), (y,))
        assert parse_model(_writing.write_model(model), "net").layers[0].options == options


def test_recorded_floats_are_quantized_and_samples_are_counted(tmp_path):
    np.save(tmp_path / "one.npy", np.full(INPUT.shape, 3 * INPUT.scale))
    np.savez(tmp_path / "five.npz", input0=np.ones((5, INPUT.size), np.int64), labels=[1])
    one, five = read_whole_model(NET, [tmp_path / "one.npy", tmp_path / "five.npz"]).recorded
    assert one[0].tolist() == [np.full(INPUT.shape, 3 + INPUT.zero_point).tolist()]
    assert (five[0].shape, five[0].dtype) == ((5, *INPUT.shape), np.int8)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(INPUT.size + 1), "the model's input is int8"),
        (np.full(INPUT.shape, 200), "do not fit"),
        (np.full(INPUT.shape, np.nan), "finite numbers"),
        (np.array([{}]), "not a whole .npy"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(tmp_path, array, cause):
    np.save(tmp_path / "in.npy", array)
    with pytest.raises(SetupError, match=f"in.npy: .*{cause}"):
        read_whole_model(NET, [tmp_path / "in.npy"])


@pytest.mark.parametrize("header", [b"{'descr': ((", b"{[1]: 2}"])
def test_inputs_with_a_damaged_header_are_refused(tmp_path, header):
    (tmp_path / "in.npy").write_bytes(b"\x93NUMPY\1\0\x10\0" + header.ljust(16))
    with pytest.raises(SetupError, match="not a whole"):
        read_whole_model(NET, [tmp_path / "in.npy"])


def test_a_resolver_chooses_the_operators_and_their_types(tmp_path):
    (tmp_path / "app.cc").write_text(RESOLVER)
    profile = load_profile({"adapter": "tflm", "resolver": "app.cc"}, tmp_path)
    assert [each.id for each in profile.operators] == [
        *("conv_2d-int8", "max_pool_2d-int8", "max_pool_2d-int16", "max_pool_2d-float32")
    ]
    assert "resolver.AddConv2D(tflite::Register_CONV_2D_INT8());" in profile.adapter.source().text


def test_a_recorded_case_cannot_name_a_command():
    with pytest.raises(ValueError, match="may name no"):
        load_profile({"converter": ["true", "{input}", "{output}"]}, None)


def test_init_finds_a_built_tflm_its_macros_and_the_resolver(tmp_path):
    for name in ("lib/tensorflow/lite/micro/micro_interpreter.h", "fb/flatbuffers/flatbuffers.h"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    (tmp_path / "app.cc").write_text(RESOLVER)
    assert fitted_to_tflm(Tree(tmp_path)) is None
    (tmp_path / "build").mkdir()
    subprocess.run(
        "cc -c -xc - -o build/a.o && ar rc build/libmicro.a build/a.o",
        input=b"void _ZN6tflite16MicroInterpreter15AllocateTensorsEv(void) {}",
        shell=True,
        cwd=tmp_path,
        check=True,
        timeout=60,
    )
    draft, is_built = fitted_to_tflm(Tree(tmp_path))
    assert draft.profiles == {"tflite": {"adapter": "tflm", "resolver": "app.cc"}}
    assert draft.shared.include == ["lib", "fb"]
    assert draft.by_target["sim"].sources == ["build/libmicro.a"]
    assert draft.by_target["sim"].defines == ["TF_LITE_STATIC_MEMORY"]
    assert not is_built
    assert "micro_memory_planner.h" in draft.asks[0]


def test_with_no_library_init_takes_the_sources_that_the_build_compiles(tmp_path):
    names = [f"tensorflow/lite/micro/micro_interpreter{end}" for end in (".cc", "_test.cc", ".h")]
    for name in (*names, "arm_softmax_s8.c", "main.cc", "tensorflow/unused.cc"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    compiled = (*names[:2], "arm_softmax_s8.c", "main.cc")
    entries = [{"directory": ".", "file": each, "arguments": ["cc", "-I."]} for each in compiled]
    (tmp_path / "compile_commands.json").write_text(json.dumps(entries))
    draft, _ = fitted_to_tflm(Tree(tmp_path))
    assert draft.compile_commands == "compile_commands.json"
    assert draft.shared.sources == ["arm_softmax_s8.c", names[0]]
    # The adapter got as far as the first header that these stand-ins lack.
    assert "micro_memory_planner.h" in draft.asks[0]


@pytest.fixture
def converter(tmp_path, monkeypatch):
    monkeypatch.setenv("NPUCHECK_CACHE", str(tmp_path / "cache"))

    def made_of(script, timeout=60):
        (tmp_path / "convert.sh").write_text(script)
        return Converter(("sh", "convert.sh", "{input}", "{folder}"), tmp_path, timeout)

    return made_of


def test_a_model_is_converted_once_until_the_converter_changes(converter, tmp_path):
    script = 'echo >> runs; tr a {} < "$1" > "$2/net_npu.tflite"'
    first = converter(script.format("b"))
    assert [first.convert(each) for each in (b"a", b"a", b"aa")] == [b"b", b"b", b"bb"]
    for path in (tmp_path / "cache/converted").iterdir():
        path.write_bytes(path.read_bytes()[:-1] + b"x")
    assert first.convert(b"a") == b"b"
    assert converter(script.format("'c'")).convert(b"a") == b"c"
    assert (tmp_path / "runs").read_text().count("\n") == 4


def test_a_converter_that_fails_hangs_or_is_missing(converter, tmp_path):
    with pytest.raises(ConversionError, match=r"^no such layer$"):
        converter("echo reading; echo no such layer; exit 1").convert(b"a")
    with pytest.raises(ConversionError, match="did not write"):
        converter("true").convert(b"a")
    with pytest.raises(BenchError, match="converter_timeout"):
        converter("sleep 600", timeout=0.05).convert(b"a")
    with pytest.raises(SetupError, match="there is no program"):
        Converter((f"{sys.executable}-not", "{input}", "{output}"), tmp_path, 1).convert(b"a")
