import pytest

from npucheck.config._config import load_config
from npucheck.core._errors import SetupError
from ports import npucheck, write_port

GOOD = '[implementation]\nname = "pört"\napis = ["process"]\nsources = ["src/*.c"]\n'


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "my pört [v2]"
    write_port(folder)
    return folder


def load(folder, text):
    path = folder / "npucheck.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    config = load_config(path)
    return config.implementation.name, config.sources("sim").files


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        "\ufeff" + GOOD,
        GOOD.replace("\n", "\r\n\r\n"),
        GOOD.replace("\n", "\r"),
        GOOD.replace('"src/*.c"', r"'src\*.c'"),
        GOOD.replace("src/*.c", "./src/**"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(folder, text):
    assert load(folder, text) == ("pört", ["src/quantize.c"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (GOOD.replace("sources", "source"), "unknown key 'source'. Did you mean 'sources'?"),
        (GOOD.replace("[implementation]", "[implementaton]"), "Did you mean 'implementation'?"),
        (GOOD.replace('"process"', '"proces"'), "Did you mean 'process'?"),
        (GOOD.replace("src/", "scr/"), "Did you mean 'src/*.c'?"),
        (GOOD.replace('["src/*.c"]', '"src/*.c"'), "implementation.sources"),
        (GOOD.replace('apis = ["process"]', ""), "implementation.apis: this key is required"),
        (GOOD.replace("src/*.c", r"src\quantize.c"), "Write paths with /"),
        (GOOD.replace("src/*.c", r"src\new.c"), "write the path with /"),
        (GOOD + 'include = ["scr"]', "Did you mean 'src'?"),
        (GOOD + "[profile.process]\nnumeric = 1", "[profile.process] unknown key 'numeric'"),
        (GOOD + "[profile.pool]", "Did you mean 'pooling'?"),
        (GOOD + "[targets.qemu-m3x]", "Did you mean 'qemu-m3'?"),
        (GOOD + '[targets.mine]\nkind = "pyocd"', "needs the key 'chip'"),
        (GOOD + '[[waivers]]\nrequirement = "x"', "waivers.0.reason"),
        (GOOD + '[waivers]\nrequirement = "x"', "[[waivers]]"),
        (GOOD + 'defines = ["-DFAST"]', "defines.0: write NAME or NAME=value"),
        (GOOD + r'cflags = ["-g\u0000"]', "cflags.0: a command cannot take a NUL"),
        (GOOD + "name = 1\n", "line 5"),
        (GOOD + "compile_entry = 0", "compile_entry: should be a number from 1"),
        (GOOD.replace("name = ", "name =\xa0"), "There is a no-break space there"),
        (GOOD.replace('"process"', "\u201cprocess\u201d"), "left double quotation mark"),
        ("", "is empty"),
        ("\ufeff\r\n# [implementation]\n[profile]\n[targets]\n", "is empty"),
        ('[targets.sim]\nsources = ["src/*.c"]', "there is no [implementation]"),
        (GOOD.encode("utf-16"), "save it as UTF-8"),
        ("#" * (2 << 20), "larger than 1 MB"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named_with_its_file_and_cure(folder, text, words):
    with pytest.raises(SetupError) as caught:
        load(folder, text)
    assert "npucheck.toml" in str(caught.value)
    assert words in str(caught.value)


def test_files_and_folders_can_be_excluded(folder):
    for name in ("src/old/a.c", "src/old.c", "src/b.c", "src/c.c"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    text = GOOD.replace("*.c", "**") + 'exclude = ["src/old", "./**/b.c"]\n'
    assert load(folder, text)[1] == ["src/c.c", "src/old.c", "src/quantize.c"]
    assert load(folder, f'{text}[targets.sim]\nexclude = ["src/[cq]*"]')[1] == ["src/old.c"]
    with pytest.raises(SetupError, match=r"exclude: 'src/olde.c' matches no .* 'src/old.c'"):
        load(folder, f'{GOOD}exclude = ["src/olde.c"]')


def test_a_profile_alone_applies_to_the_sample(tmp_path):
    (tmp_path / "npucheck.toml").write_text("[profile.pooling]\nsymmetric_saturation = true")
    config = load_config(tmp_path)
    assert config.is_sample
    assert any("SYMMETRIC" in define for define in config.sources("sim").defines)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--target", "qemu-m333"], "Did you mean 'qemu-m33'?"),
        (["--api", "proces"], "Did you mean 'process'?"),
        (["--api", "mask"], "add 'mask' to"),
        (["--only", "process.quantise.close"], "Did you mean 'process.quantize.close'?"),
        (["--config", "other.toml"], "other.toml"),
        (["--duration", "5m"], "--effort soak"),
        (["--tx", "bogus"], "write popen"),
        (["--port", "/dev/ttyACM0"], "--target serial"),
        (["--out", "npucheck.toml"], "npucheck.toml"),
    ],
)
def test_wrong_usage_exits_2(folder, arguments, words):
    done = npucheck("run", *arguments, cwd=folder)
    assert done.returncode == 2
    assert words in done.stderr


def test_init_fits_the_folder_and_never_overwrites(folder):
    assert npucheck("init", cwd=folder).returncode == 2
    (folder / "npucheck.toml").unlink()
    assert npucheck("export-agent", "agent", cwd=folder).returncode == 0
    for name in ("out/CMakeCache.txt", "out/probe.c", "tests/unit.c", "tests/hooks.c"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("void npucheck_reset(void) {}" if "hooks" in name else "")
    assert npucheck("init", cwd=folder).returncode == 0
    config = load_config(folder)
    assert config.implementation.apis == ["process"]
    assert config.sources("sim").files == ["src/quantize.c", "tests/hooks.c"]


def test_cpp_is_not_dropped_in_silence(folder):
    (folder / "src" / "argmax.cpp").touch()
    assert "src/argmax.cpp" in load(folder, GOOD.replace("*.c", "*"))[1]
