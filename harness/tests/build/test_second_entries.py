"""A file that compile_commands.json lists twice."""

import json

import pytest

from npucheck.config._config import load_config
from npucheck.core._errors import SetupError
from ports import npucheck, write_port

FILE = "src/quantize.c"
PLAIN, FAST = "-c -o ref.o", "-DFAST -c -o CMakeFiles/shipped.dir/quantize.o"


def configure(folder, *commands, targets=(), **keys):
    entries = [{"directory": ".", "file": FILE, "command": f"cc {e} {FILE}"} for e in commands]
    (folder / "compile_commands.json").write_text(json.dumps(entries))
    keys["compile_commands"] = "compile_commands.json"
    return write_port(folder, implementation=keys, targets=dict(targets))


def flags(config, target="sim"):
    return load_config(config).sources(target).own_flags[FILE]


@pytest.mark.parametrize("other", [FAST, "-Iother", "-fshort-enums", "-xc++", "@gone.rsp"])
def test_entries_that_differ_are_refused(tmp_path, other):
    with pytest.raises(SetupError, match=r"2 entries for quantize.c|gone.rsp"):
        flags(configure(tmp_path, PLAIN, other))


def test_the_refusal_shows_what_differs_and_how_to_choose(tmp_path):
    with pytest.raises(SetupError, match=r"(?s)1\. ref.o.*2\. \S*shipped\S* -DFAST.*compile_entry"):
        flags(configure(tmp_path, PLAIN, FAST))


def test_entries_that_mean_the_same_are_one(tmp_path):
    assert flags(configure(tmp_path, "-DA -DB -O0 -o a.o", "-DB=1 -DA -fPIC")) == ["-DA", "-DB"]


@pytest.mark.parametrize(
    ("choice", "kept"), [(1, []), (2, ["-DFAST"]), ("ref.o", []), (["x.o", "shipped"], ["-DFAST"])]
)
def test_the_user_chooses(tmp_path, choice, kept):
    assert flags(configure(tmp_path, PLAIN, FAST, compile_entry=choice)) == kept


@pytest.mark.parametrize(("choice", "fits"), [(3, "none"), ("shiped", "none"), (".o", "more than")])
def test_a_choice_has_to_settle_it(tmp_path, choice, fits):
    with pytest.raises(SetupError, match=f"fits {fits}"):
        flags(configure(tmp_path, PLAIN, FAST, compile_entry=choice))


def test_a_target_may_choose_another(tmp_path):
    targets = {"qemu-m33": {"compile_entry": "shipped"}}
    config = configure(tmp_path, PLAIN, FAST, compile_entry=1, targets=targets)
    assert (flags(config), flags(config, "qemu-m33")) == ([], ["-DFAST"])


def test_init_leaves_the_choice_to_the_user(tmp_path):
    config = configure(tmp_path, PLAIN, FAST)
    config.unlink()
    done = npucheck("init", cwd=tmp_path)
    assert (done.returncode, "To do: Set `compile_entry`" in done.stdout) == (2, True)
    with pytest.raises(SetupError, match="2 entries"):
        flags(config)
    config.write_text(config.read_text().replace("# compile_entry = 1", "compile_entry = 2"))
    assert flags(config) == ["-DFAST"]
