"""The cache never gives stale or damaged code, and says so when it cannot be written."""

import os
import resource
import shutil
import subprocess
import time
from pathlib import Path
from uuid import uuid4

import pytest

from npucheck.build import _objects
from npucheck.build._compiler import find_compiler
from npucheck.build._firmware import build, compile_alone
from npucheck.config import _unchanged
from npucheck.config._config import load_config
from npucheck.core._errors import SetupError
from npucheck.device import open_device
from npucheck.targets._platforms import PLATFORMS
from ports import COMMAND, npucheck, write_port

OLD, NEW = b"the old table", b"the new table"
# Each source below defines `table`, which this keeps in the image.
USER = """
#include <stdio.h>
extern const char table[];
void npucheck_setup(void) { puts(table); }
"""
TABLE = ".section .rodata\n.globl table\ntable:\n{}\n.byte 0\n.section .note.GNU-stack\n.text\n"
COMPILERS = ["cc", pytest.param("clang-19", marks=pytest.mark.clang)]


def in_c(assembly):
    return f'__asm__("{assembly}");\n'.replace("\n", "\\n", assembly.count("\n"))


def project(folder, files, compiler="cc", **implementation):
    implementation["sources"] = ["**/*.c", *(name for name in files if name[-2:] in (".s", ".S"))]
    sim = {"compiler": compiler, "sanitizers": False}
    config = write_port(folder, implementation=implementation, targets={"sim": sim})
    for name, text in {"user.c": USER, **files}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
        if text.startswith("#!"):
            (folder / name).chmod(0o755)
    return load_config(config)


def assert_follows(config, path):
    """Change OLD to NEW in `path`, which keeps its size and its time."""
    before, stamp = build(config, "sim"), path.stat()
    assert OLD in before.elf.read_bytes()
    path.write_bytes(path.read_bytes().replace(OLD, NEW))
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    after = build(config, "sim")
    assert NEW in after.elf.read_bytes()
    assert after.build_id != before.build_id
    return before, after


@pytest.fixture
def compiled(monkeypatch):
    """The names of the sources that have been compiled, rather than found in the cache."""
    names, real = [], _objects._Compilation._compile

    def watched(job, folder):
        names.append(Path(job.unit.source).name)
        return real(job, folder)

    monkeypatch.setattr(_objects._Compilation, "_compile", watched)
    return names


@pytest.mark.parametrize(
    "files",
    [
        {"t.s": TABLE.format('.incbin "data"')},
        {"t.S": TABLE.format('.include "a.inc"'), "a.inc": '.incbin "data"\n'},
        {"t.c": in_c(TABLE.format('.INC" "BIN \\"data\\"'))},
        {"t.c": in_c(TABLE.format('.include \\"a.inc\\"')), "a.inc": '.incbin "data"\n'},
    ],
    ids=["s", "nested in S", "split in C", "nested in C"],
)
def test_a_file_that_the_assembler_reads_is_followed(tmp_path, files):
    config = project(tmp_path, {**files, "data": OLD.decode()})
    before, after = assert_follows(config, tmp_path / "data")
    assert after.source_hash != before.source_hash


FROM_DEFINE = {"t.c": "const char table[] = TEXT;\n"}
FROM_MACRO = {"t.c": in_c(TABLE.format("text"))}
MACRO = f'.macro text\n.ascii "{OLD.decode()}"\n.endm\n'
DEFINE = f"'-DTEXT=\"{OLD.decode()}\"'"


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        (
            {**FROM_DEFINE, "outer": "\ufeff-Wall\r\n@data\r\n", "data": DEFINE},
            {"cflags": ["@outer"]},
        ),
        ({**FROM_MACRO, "data": MACRO}, {"cflags": ["-Wa,data"]}),
        ({**FROM_MACRO, "outer": "data", "data": MACRO}, {"cflags": ["-Wa,@outer"]}),
    ],
    ids=["nested flags", "assembler input", "assembler flags"],
)
def test_a_file_that_a_flag_names_is_followed(tmp_path, files, flags):
    before, after = assert_follows(project(tmp_path, files, **flags), tmp_path / "data")
    assert after.source_hash != before.source_hash


def test_a_linker_script_is_followed_into_those_that_it_includes(tmp_path):
    script = "SECTIONS { .t : { table = .; INCLUDE inner } } INSERT AFTER .text"
    config = project(tmp_path, {"outer": script, "inner": "BYTE(1)"}, ldflags=["-Touter"])
    before = build(config, "sim")
    (tmp_path / "inner").write_text("BYTE(2)")
    after = build(config, "sim")
    assert after.build_id != before.build_id
    assert after.source_hash != before.source_hash


# Changes the table, and leaves no trace in the preprocessor's output.
QUIET_FLAG = "-fexec-charset=IBM1047"
QUIET_TABLE = {"t.c": f'const char table[] = "{OLD.decode()}";\n'}
MEDDLING_ASSEMBLER = f"""#!/bin/sh
for last; do :; done
sed -i 's/old table/new table/' "$last"
exec {shutil.which("as")} "$@"
"""


def write(name, text):
    return lambda folder, _: (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("files", "settings", "change"),
    [
        ({"flags": ""}, {"cflags": ["@flags"]}, write("flags", QUIET_FLAG)),
        (
            {"outer": "%include <./inner>\n", "inner": ""},
            {"cflags": ["-specs=outer"]},
            write("inner", f"*cc1:\n+ {QUIET_FLAG}\n\n"),
        ),
        (
            {"wrap": '#!/bin/sh\nexec cc "$@"\n'},
            {"compiler": "./wrap"},
            write("wrap", f'#!/bin/sh\nexec cc "$@" {QUIET_FLAG}\n'),
        ),
        (
            {"wrap": '#!/bin/sh\nexec "${0%/*}/real" "$@"\n', "real": '#!/bin/sh\nexec cc "$@"\n'},
            {"compiler": "./wrap"},
            write("real", f'#!/bin/sh\ncase $* in *t.c*) x={QUIET_FLAG};; esac\nexec cc "$@" $x\n'),
        ),
        (
            {"bin/as": MEDDLING_ASSEMBLER},
            {},
            lambda folder, patch: patch.setenv("COMPILER_PATH", str(folder / "bin")),
        ),
        pytest.param(
            {},
            {"compiler": "clang-19"},
            lambda _, patch: patch.setenv("CCC_OVERRIDE_OPTIONS", "#+-fno-data-sections"),
            marks=pytest.mark.clang,
        ),
    ],
    ids=["flag file", "nested specs", "wrapper", "behind the wrapper", "assembler", "variable"],
)
def test_a_change_that_the_preprocessor_does_not_show_is_followed(
    tmp_path, monkeypatch, files, settings, change
):
    config = project(tmp_path, QUIET_TABLE | files, **settings)

    def objects():
        made = compile_alone(config, "sim", config.sources("sim"))
        return [each.path.read_bytes() for each in made]

    before = objects()
    change(tmp_path, monkeypatch)
    assert objects() != before


def test_a_precompiled_header_is_followed(tmp_path):
    # gcc takes one only where the macros are those that it was made with.
    files = {"t.c": '#undef main\n#include "t.h"\nconst char table[] = TEXT;\n', "t.h": ""}
    config = project(tmp_path, files)
    for text in (OLD, NEW):
        (tmp_path / "other.h").write_text(f'#define TEXT "{text.decode()}"\n')
        command = ["cc", "-g", "-O1", "other.h", "-o", "t.h.gch"]
        subprocess.run(command, cwd=tmp_path, check=True, timeout=120)
        assert text in build(config, "sim").elf.read_bytes()


@pytest.mark.parametrize("is_old", [False, True])
def test_a_source_that_is_saved_during_the_build_is_not_cached(tmp_path, monkeypatch, is_old):
    text = f'{QUIET_TABLE["t.c"]}const char *place = "{tmp_path}";\n'
    config, real = project(tmp_path, {"t.c": text}), _objects._Compilation._compile
    if is_old:
        time.sleep(0.15)

    def save_first(job, folder):
        if job.unit.source == "t.c":
            (tmp_path / "t.c").write_text(text.replace("old", "new"))
        return real(job, folder)

    with monkeypatch.context() as patch:
        patch.setattr(_objects._Compilation, "_compile", save_first)
        build(config, "sim")
    (tmp_path / "t.c").write_text(text)
    assert OLD in build(config, "sim").elf.read_bytes()


@pytest.mark.parametrize("compiler", COMPILERS)
def test_ordinary_sources_are_compiled_once_wherever_they_lie(tmp_path, compiled, compiler):
    files = {**QUIET_TABLE, "flags": "-Wall", "a.c": 'void f(void) { __asm__("nop"); }\n'}
    first = build(project(tmp_path / "one", files, compiler, cflags=["@flags"]), "sim")
    compiled.clear()
    second = build(project(tmp_path / "twö", files, compiler, cflags=["@flags"]), "sim")
    assert (compiled, second.build_id) == ([], first.build_id)


def test_a_define_costs_only_the_sources_that_it_changes(tmp_path, compiled):
    files = {"t.c": f'const char table[] = TEXT "{uuid4()}";\n#if LOUD\n#warning loud\n#endif\n'}
    build(project(tmp_path, files, defines=['TEXT="old"']), "sim")
    compiled.clear()
    assert not build(project(tmp_path, files, defines=['TEXT="new"']), "sim").warnings
    assert compiled == ["t.c"]
    loud = build(project(tmp_path, files, defines=['TEXT="new"', "LOUD"]), "sim")
    assert "loud" in loud.warnings[0]


def test_other_symbols_cost_only_the_files_that_name_them(tmp_path, compiled):
    build(project(tmp_path, QUIET_TABLE), "sim")
    compiled.clear()
    build(project(tmp_path, {**QUIET_TABLE, "a.c": "void npucheck_reset(void) {}\n"}), "sim")
    assert set(compiled) <= {"a.c", "built_with.c", "process.c"}


SAYS_OLD, SAYS_NEW = (f'#define TEXT "{text.decode()}"\n' for text in (OLD, NEW))
IF_THERE = '#if __has_include({})\n#include "new.h"\n#else\n#include "t.h"\n#endif'


@pytest.mark.parametrize("is_rough", [False, True])
@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    ("opening", "flags", "changed", "is_kept"),
    [
        ('#include "t.h"', [], "last $#/t.h", True),
        ('#include "t.h"', [], "absent/t.h", True),
        ('#include "t.h"', [], "src/t.h", True),
        ("# /* #include X */ inc\\\nlude <t.h>", [], "absent/t.h", True),
        (IF_THERE.format('"new.h"'), [], "last $#/new.h", True),
        ("", ["-include", "t.h"], "t.h", True),
        ("#include NAME", ['-DNAME="t.h"'], "absent/t.h", False),
        (IF_THERE.format("NAME"), ['-DNAME="new.h"'], "last $#/new.h", False),
        ('#include "t.h"\nconst char when[] = __TIME__;', [], "src/t.h", False),
    ],
)
def test_a_source_is_preprocessed_again_only_if_what_it_reads_may_have_changed(
    tmp_path, monkeypatch, compiler, is_rough, opening, flags, changed, is_kept
):
    def save(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    def made():
        return _objects.Workshop().compile(found, [unit], tmp_path)[0].path.read_bytes()

    monkeypatch.setattr(_unchanged, "_FINE_TICK", -1)
    save("src/t.c", f"{opening}\nconst char table[] = TEXT;\n")
    save("last $#/t.h", SAYS_OLD)
    found, runs = find_compiler(PLATFORMS["sim"], compiler, tmp_path), []
    unit = _objects.Unit("src/t.c", tmp_path, flags, ["-Iabsent", "-Ilast $#"], is_rough=is_rough)
    assert OLD in made()
    real = _objects._Compilation._run
    monkeypatch.setattr(_objects._Compilation, "_run", lambda *a: runs.append(a) or real(*a))
    assert OLD in made()
    assert (not runs) == is_kept
    save(changed, SAYS_NEW)
    assert NEW in made()


@pytest.mark.parametrize(
    ("text", "words"), [(None, "No such file"), ("@flags", "itself"), ("'-Wall", "quotes")]
)
def test_a_bad_flag_file_is_named(tmp_path, text, words):
    config = project(tmp_path, {} if text is None else {"flags": text}, cflags=["@flags"])
    with pytest.raises(SetupError, match=f"@flags.*{words}"):
        build(config, "sim")


@pytest.mark.long
def test_whatever_is_damaged_in_the_cache_is_made_again(tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    monkeypatch.setenv("NPUCHECK_CACHE", str(cache))
    config = project(tmp_path / "port", QUIET_TABLE)
    first = build(config, "sim")
    image = first.elf.read_bytes()

    def flip(path):
        content = path.read_bytes()
        path.write_bytes(content.replace(b"1", b"0").replace(b"quantize", b"quantise"))

    def swap(paths):
        contents = [path.read_bytes() for path in paths]
        for path, content in zip(paths, contents[1:] + contents[:1], strict=True):
            path.write_bytes(content)

    for damage in (
        lambda: [path.write_bytes(b"") for path in cache.glob("objects/*.o")],
        lambda: [flip(path) for path in cache.rglob("*.*")],
        lambda: swap(sorted(cache.glob("objects/*.note"))),
        lambda: first.elf.chmod(0o644),
    ):
        damage()
        assert build(config, "sim") == first
        assert first.elf.read_bytes() == image
        assert os.access(first.elf, os.X_OK)
    with open_device(config.path) as device:
        assert "syn_preprocess_quantize_int8" in device._session.hello.symbols


@pytest.mark.parametrize("command", ["run", "build"])
def test_a_cache_that_cannot_be_written_is_named(tmp_path, command):
    write_port(tmp_path)
    cache = tmp_path / "npucheck.toml" / "cache"
    done = npucheck(command, cwd=tmp_path, env={**os.environ, "NPUCHECK_CACHE": str(cache)})
    said = " ".join((done.stdout + done.stderr).split())
    assert done.returncode == 3
    assert "cannot write to the build cache" in said
    assert "NPUCHECK_CACHE" in said


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("limit", [2000, 100_000])
def test_a_lack_of_room_is_not_blamed_on_the_code(tmp_path, compiler, limit):
    project(tmp_path, {"t.c": f'const char table[200000] = "{tmp_path}";\n'}, compiler)
    done = subprocess.run(
        [*COMMAND, "build"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == 3
    assert "cannot write to the temporary folder" in done.stderr


def test_code_that_speaks_of_a_full_disk_is_still_to_blame(tmp_path):
    with pytest.raises(SetupError, match="does not compile"):
        build(project(tmp_path, {"t.c": "#error No space left on device\n"}), "sim")
