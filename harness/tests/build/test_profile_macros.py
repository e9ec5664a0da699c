"""The profile follows the macros that the build has."""

import json
import shutil
import subprocess

import pytest
import tomli_w

from npucheck.config import _preprocessing, _unchanged
from npucheck.config._config import load_config
from npucheck.config._sources import Sources
from npucheck.core._errors import SetupError
from npucheck.core._paths import sample_folder
from npucheck.targets._settings import TargetSettings
from ports import failing, npucheck, quick_run

SINGLE = "CMSIS_NN_USE_SINGLE_ROUNDING"
GLOBAL, MAXIMUM, AVERAGE = (
    f"CONFIG_SYMMETRIC_SATURATION_{name}" for name in ("GLOBAL", "maxpool2d", "avgpool2d_global")
)
USES = f"#ifdef {SINGLE}\n#endif\n"
ADD = "int arm_elementwise_add_s8(void) { return 0; }\n"
MUL = ADD.replace("add", "mul")
POOLS = "void maxpool2d(void) {}\nvoid avgpool2d_global(void) {}\n"
BOTH = {"maxpool2d", "avgpool2d_global"}


def profile(folder, api, files, target="sim", define=(), tables=(), **keys):
    for name, text in files.items():
        (folder / name).write_text(text)
    implementation = {"apis": [api], "sources": ["*.[ca]"], **keys}
    text = tomli_w.dumps({"implementation": implementation, **dict(tables)})
    (folder / "npucheck.toml").write_text(text)
    return load_config(folder).with_defines(target, define).profile(api)


def rounding(folder, files=(), stated=None, **options):
    if stated:
        options["tables"] = {"profile": {"cmsis_nn": {"rounding": stated}}}
    return profile(folder, "cmsis_nn", {"a.c": USES + ADD, **dict(files)}, **options).rounding


def commands(flags):
    return {"c.json": json.dumps([{"directory": ".", "file": "a.c", "command": f"cc {flags} a.c"}])}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "double"),
        ({"defines": [SINGLE]}, "single"),
        ({"defines": [f"{SINGLE}=0"]}, "single"),
        ({"define": [SINGLE]}, "single"),
        ({"cflags": ["-D", SINGLE]}, "single"),
        ({"cflags": [f"-D{SINGLE}", f"-U{SINGLE}"]}, "double"),
        ({"cflags": ["@f"], "files": {"f": f"-D{SINGLE}"}}, "single"),
        ({"cflags": ["-include", "c.h"], "files": {"c.h": f"#define {SINGLE}"}}, "single"),
        ({"compile_commands": "c.json", "files": commands(f"-D{SINGLE}")}, "single"),
        ({"tables": {"targets": {"sim": {"defines": [SINGLE]}}}}, "single"),
        ({"tables": {"targets": {"qemu-m3": {"defines": [SINGLE]}}}}, "double"),
        ({"files": {"a.c": f'#include "c.h"\n{ADD}', "c.h": f"#define {SINGLE}"}}, "single"),
        ({"files": {"a.c": f"#if 0\n#define {SINGLE}\n#endif\n{ADD}"}}, "double"),
        ({"files": {"a.c": ADD, "helper.c": f"#define {SINGLE}\n{USES}"}}, "single"),
        ({"files": {"a.c": f"#define {SINGLE}\n{ADD}", "b.c": MUL}}, "single"),
        ({"files": {"lib.a": ""}, "sources": ["lib.a"], "defines": [SINGLE]}, "single"),
        ({"target": "serial", "sources": [], "defines": [SINGLE]}, "single"),
        ({"stated": "single", "defines": [SINGLE]}, "single"),
        # Code that has one way to round, a library, and firmware that is built elsewhere.
        ({"stated": "single", "files": {"a.c": f"/* as with {SINGLE} */ {ADD}"}}, "single"),
        ({"stated": "single", "files": {"lib.a": ""}, "sources": ["lib.a"]}, "single"),
        ({"stated": "single", "target": "serial"}, "single"),
    ],
)
def test_the_rounding_follows_the_macro(tmp_path, options, expected):
    assert rounding(tmp_path, **options) == expected


@pytest.mark.qemu
def test_a_header_may_choose_by_processor(tmp_path):
    files = {
        "a.c": f"#include <string.h>\n#ifdef __ARM_FEATURE_DSP\n#define {SINGLE}\n#endif\n{ADD}"
    }
    found = [rounding(tmp_path, files, target=name) for name in ("sim", "qemu-m33")]
    assert found == ["double", "single"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"stated": "double", "define": [SINGLE]}, f'"double", but a.c is built with {SINGLE}'),
        ({"stated": "single"}, f'"single", but a.c is built without {SINGLE}'),
        ({"files": {"b.c": f"#define {SINGLE}\n{MUL}"}}, "needs rounding, since b.c .* but a.c"),
    ],
)
def test_a_contradiction_names_both_sides(tmp_path, options, words):
    with pytest.raises(SetupError, match=rf"\[profile.cmsis_nn\].*{words}"):
        rounding(tmp_path, **options)


@pytest.mark.parametrize(
    ("defines", "stated", "expected"),
    [
        ([], {}, set()),
        ([f"{GLOBAL}=1"], {}, BOTH),
        ([f"{GLOBAL}=(0)"], {}, set()),
        ([GLOBAL, f"{MAXIMUM}=0"], {}, {"avgpool2d_global"}),
        ([f"{GLOBAL}=0", f"{MAXIMUM}=ON", "ON=1"], {}, {"maxpool2d"}),
        ([AVERAGE], {"maxpool2d": True}, BOTH),
        ([], True, BOTH),
    ],
)
def test_saturation_follows_each_macro_and_their_fallback(tmp_path, defines, stated, expected):
    tables = {"profile": {"pooling": {"symmetric_saturation": stated}}}
    found = profile(tmp_path, "pooling", {"a.c": POOLS}, defines=defines, tables=tables)
    assert found.symmetric == expected


def test_one_value_for_both_operators_may_contradict_the_fallback(tmp_path):
    tables = {"profile": {"pooling": {"symmetric_saturation": False}}}
    with pytest.raises(SetupError, match=f"maxpool2d = false, but a.c is built with {GLOBAL}"):
        profile(tmp_path, "pooling", {"a.c": POOLS}, defines=[GLOBAL], tables=tables)


@pytest.mark.long
def test_init_and_run_judge_by_the_macro(tmp_path):
    shutil.copytree(sample_folder("pooling"), tmp_path, dirs_exist_ok=True)
    entries = [
        {"directory": ".", "file": file.name, "command": f"cc -D{GLOBAL}=1 -c {file.name}"}
        for file in tmp_path.glob("*.c")
    ]
    (tmp_path / "compile_commands.json").write_text(json.dumps(entries))
    note = "pooling: symmetric_saturation.maxpool2d = true, since"
    assert note in npucheck("init", cwd=tmp_path).stdout
    name = "pooling.maxpool2d.saturation"
    done, _, requirements = quick_run(tmp_path, f"--only={name}")
    assert (requirements[name]["verdict"], note in done.stdout) == ("pass", True)

    source = tmp_path / "maxpool2d_ext.c"
    source.write_text(source.read_text().replace(f"defined {GLOBAL}", "0"))
    assert failing(quick_run(tmp_path, f"--only={name}", "--reduce-for=1")[2]) == {name}
    (tmp_path / "npucheck.toml").unlink()
    assert npucheck("judge", f"out/cases/{name}.jsonl", cwd=tmp_path).returncode == 1


@pytest.mark.parametrize("macros", [[], [f"-D{SINGLE}"]])
def test_a_prebuilt_library_is_not_blamed_for_how_it_rounds(tmp_path, macros):
    sample = sample_folder("cmsis_nn")
    flags = [*macros, "-c", f"-I{sample.parent / 'include'}"]
    subprocess.run(["cc", *flags, sample / "elementwise.c"], cwd=tmp_path, check=True, timeout=120)
    profile(tmp_path, "cmsis_nn", {}, sources=["*.o"])
    only = "--only=cmsis_nn.arm_elementwise_mul_s8.values"
    done = npucheck("run", "--effort=quick", only, cwd=tmp_path)
    assert done.returncode == (2 if macros else 0), done.stdout
    assert ('put rounding = "single" under [profile.cmsis_nn]' in done.stderr) == bool(macros)
    if macros:
        stated = {"profile": {"cmsis_nn": {"rounding": "single"}}}
        profile(tmp_path, "cmsis_nn", {}, tables=stated, sources=["*.o"])
        assert quick_run(tmp_path, only)[0].returncode == 0


def test_sources_with_the_same_directives_are_preprocessed_once(tmp_path, monkeypatch):
    asked, output = [], _preprocessing.Preprocessor.output
    monkeypatch.setattr(
        _preprocessing.Preprocessor,
        "output",
        lambda self, name, text: asked.append(text) or output(self, name, text),
    )
    files = {"a.c": f'#include "on.h"\n{ADD}', "b.c": f'#include "on.h"\n{USES}{MUL}'}
    assert rounding(tmp_path, files | {"on.h": f"#define {SINGLE}\n"}) == "single"
    assert sum(SINGLE in text for text in asked) == 1
    with pytest.raises(SetupError, match="needs rounding"):
        rounding(tmp_path, files | {"b.c": f'#if 0\n#include "on.h"\n#endif\n{USES}{MUL}'})


def test_an_answer_is_kept_only_until_a_header_changes(tmp_path, monkeypatch):
    def output():
        sources = Sources(tmp_path, ["a.c"], [], [], [], [])
        preprocessor = _preprocessing.for_sources(sources, TargetSettings(kind="sim"), tmp_path)
        return preprocessor.output("a.c", '#include "a.c"\nANSWER\n')

    monkeypatch.setattr(_unchanged, "_FINE_TICK", -1)
    (tmp_path / "a.c").write_text('#include "a.h"\n')
    (tmp_path / "a.h").write_text("#define ANSWER first\n")
    assert b"first" in output()
    with monkeypatch.context() as patch:
        patch.delattr(_preprocessing.Preprocessor, "_run")
        assert b"first" in output()
    (tmp_path / "a.h").write_text("#define ANSWER second\n")
    assert b"second" in output()
