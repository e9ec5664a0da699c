"""The user's defines and warnings do not break our C, and what changes the ABI reaches it."""

import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

from npucheck.build._firmware import build
from npucheck.cli._export import export_agent
from npucheck.clients.process import ProcessClient
from npucheck.config._config import load_config
from npucheck.config._user_paths import without_local_paths
from npucheck.core._paths import API_HEADER_FOLDERS, FIXTURES
from npucheck.device import open_device
from ports import failing, npucheck, quick_run, write_port

STRICT = ["-std=c89", "-pedantic-errors", "-Wall", "-Werror", "-Werror=declaration-after-statement"]


def test_every_binding_survives_the_users_macros_and_warnings(tmp_path):
    config = load_config(FIXTURES / "npucheck.toml")
    apis = config.implementation.apis
    symbols = {name for api in apis for name in config.apis[api].client._symbols}
    # Only the bindings matter here, so anything of the right name will do.
    (tmp_path / "all.c").write_text("".join(f"char {name};\n" for name in sorted(symbols)))
    (tmp_path / "board.h").write_text("#define RUN (1)\n#define DESCRIBE 2\n#define used 3\n")
    implementation = {
        "apis": apis,
        "sources": ["all.c"],
        "defines": ["FAULT=0", "OUT", "call=1", "operation=2", "buffers=", "delay=3", "run=4"],
        "cflags": [*STRICT, "-Wno-builtin-declaration-mismatch", "-include", "board.h"],
    }
    implementation["defines"] += ["ARM_NN_ENABLE_F32=1", "ARM_NN_ENABLE_F16=1"]
    implementation["optimization"] = "-O0"
    config = write_port(
        tmp_path, implementation=implementation, targets={"sim": {"sanitizers": False}}
    )
    firmware = build(load_config(config), "sim")
    assert firmware.warnings == []


@pytest.mark.parametrize("language", [STRICT, ["-xc++", "-Wall", "-Werror"]])
def test_our_headers_suit_old_c_and_cpp(language):
    # Zephyr's own headers need C99 too.
    folders = [*API_HEADER_FOLDERS, *[FIXTURES / "compat"] * (language != STRICT)]
    headers = [
        path.relative_to(folder)
        for folder in folders
        for path in folder.rglob("*.h")
        if not re.search(r"npucheck_binding\.h|#error|includes this once for", path.read_text())
    ]
    command = ["cc", "-fsyntax-only", "-xc", *language, *(f"-idirafter{f}" for f in folders), "-"]
    text = "".join(f"#include <{name}>\n" for name in headers)
    subprocess.run(command, input=text, text=True, check=True, timeout=60)


def test_flags_that_change_the_abi_reach_the_binding(tmp_path):
    flags = ["-fpack-struct", "-fshort-enums", "-funsigned-char"]
    config = write_port(tmp_path, implementation={"cflags": flags})
    with open_device(config) as device:
        result = device.client(ProcessClient).quantize(np.float32([2.5, -1]), scale=1)
    assert result["out"].tolist() == [3, -1]


@pytest.mark.qemu
def test_flags_that_an_ide_gives_to_both_compiler_and_linker_are_taken(tmp_path):
    flags = {
        "cflags": ["--specs=nano.specs"],
        "ldflags": ["-specs=nano.specs", "-Wl,--fatal-warnings"],
    }
    firmware = build(load_config(write_port(tmp_path, implementation=flags)), "qemu-m33")
    assert "--specs=nano.specs" in firmware.flags


def test_the_exported_agent_survives_the_users_macros_warnings_and_headers(tmp_path):
    sources = [path for path in export_agent(tmp_path, None) if path.suffix == ".c"]
    (tmp_path / "board.h").write_text(
        "#include <stdio.h>\n#include <string.h>\n#define RESET 0\n#define GUARD(x) x\n"
    )
    (tmp_path / "cann" / "aclnn").mkdir(parents=True)
    (tmp_path / "cann" / "aclnn" / "acl_meta.h").write_text("#include <cstdint>\n")
    macros = ["FAULT=0", "OUT", "call=1", "PROTOCOL=2", "NAME=3", "MEASURE", "arena", "used=4"]
    warnings = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wdeclaration-after-statement"]
    command = ["cc", "-fsyntax-only", "-std=c11", "-Werror", *warnings, "-include", "board.h"]
    command += ["-Icann", *(f"-D{macro}" for macro in macros)]
    command += [f"-idirafter{folder}" for folder in (".", "agent", "include", "compat")]
    subprocess.run([*command, *sources], cwd=tmp_path, check=True, timeout=120)


@pytest.mark.parametrize(
    ("flag", "shown"),
    [
        ("-Isrc/hal/inc", "-Isrc/hal/inc"),
        ("-includebuild/gen/auto.h", "-includebuild/gen/auto.h"),
        ("-I/home/me/port/src/hal/inc", "-I./src/hal/inc"),
        ("-isystem/opt/sdk/inc", "-isystem.../inc"),
        ("-L/opt/sdk/lib", "-L.../lib"),
    ],
)
def test_only_an_absolute_path_is_shortened_in_a_report_or_a_build_command(flag, shown):
    assert without_local_paths(flag, Path("/home/me/port")) == shown


def test_define_sets_a_macro_for_one_run(tmp_path):
    write_port(tmp_path, "LEVEL=1", implementation={"cflags": ["-Werror"]})
    given = ["--define", "BUG_TIES_TO_EVEN", "--define", "LEVEL=(1 + 1)"]
    done, report, requirements = quick_run(tmp_path, "--only=process.quantize.exact", *given)
    assert done.returncode == 1
    assert report["build"]["flags"][-2:] == ["-DBUG_TIES_TO_EVEN", "-DLEVEL=(1 + 1)"]
    (name,) = failing(requirements)
    replay = shlex.split(requirements[name]["failure"]["replay"])[1:]
    assert npucheck(*replay, cwd=tmp_path).returncode == 1
    assert npucheck(*replay[:2], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--define=-DX"], "--define: write NAME or NAME=value"),
        (["--define=X", "--target=serial"], "does not build the firmware of 'serial'"),
    ],
)
def test_a_define_that_cannot_apply_is_refused(tmp_path, arguments, words):
    done = npucheck("build", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert words in done.stderr
