"""Each file is built with the flags that the user's own build gives it."""

import json

import pytest

from npucheck.build._firmware import build
from npucheck.config import _compile_commands
from npucheck.config._compile_commands import CompileCommands
from npucheck.config._config import load_config
from npucheck.core._errors import SetupError
from npucheck.device import open_device
from ports import write_port

FOR_ANOTHER_CHIP = (
    "-mcpu=cortex-m33 -mthumb -mabi=aapcs --sysroot=/nowhere -specs=picolibc.specs -nostdinc "
    "-isystem ../libc -fno-pie -ffreestanding -Werror -D_FORTIFY_SOURCE=1 -MD -MT x.o -MF x.d "
    "--param=min-pagesize=0 -o -Dout.o -c"
)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text if isinstance(text, str) else json.dumps(text))


def entry(file, command):
    return {"directory": ".", "file": f"../{file}", "command": f"cc {command} ../{file}"}


def configure(folder, entries):
    write(folder, {"build/compile_commands.json": entries})
    return write_port(folder, implementation={"compile_commands": "build/compile_commands.json"})


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("-DA -D B=2 -UC -U D -Wp,-DE,-MD,x.d", "-DA -DB=2 -UC -UD -DE"),
        (r"""-DA=\"x\" '-DB="y z"' """, '-DA="x"|-DB="y z"'),
        ("-I. -I ../a -isystem../b -iquote ../c", "-Ibuild -Ia -isystemb -iquotec"),
        ("-imacros auto.h -I../gen -include stdint.h", "-imacrosgen/auto.h -Igen -includestdint.h"),
        (
            "-Xclang -include-pch -Xclang p -Xclang -include -Xclang ../gen/auto.h",
            "-includegen/auto.h",
        ),
        ("--preinclude=../gen/auto.h --define=A", "-includegen/auto.h -DA"),
        ("@flags.rsp -O3 -fshort-enums", "-std=c99 -fshort-enums -DFROM_A_FILE"),
        (FOR_ANOTHER_CHIP, ""),
    ],
)
def test_only_what_the_source_means_is_kept(tmp_path, given, kept):
    files = {"gen/auto.h": "", "libc/stdio.h": "", "build/flags.rsp": "-std=c99\r\n-DFROM_A_FILE"}
    write(tmp_path, files)
    twice = [entry("a.c", given), entry("a.c", f"{given} -O2 -o other.o")]
    path = tmp_path / "build" / "compile_commands.json"
    path.write_bytes(json.dumps(twice, indent=1).replace("\n", "\r\n").encode("utf-8-sig"))
    words = CompileCommands(path)[tmp_path / "a.c"].words(tmp_path)
    assert words == kept.split("|" if "|" in kept else None)


@pytest.mark.parametrize(
    ("flags", "output"),
    [("-Ilib.p -fpch-preprocess -include all.h", "gch"), ("-include-pch lib.p/all.h.pch", "pch")],
    ids=["gcc", "clang"],
)
def test_a_header_that_meson_precompiles_is_read_from_its_source(tmp_path, flags, output):
    header = entry("pch/all.h", "-c") | {"output": f"lib.p/all.h.{output}"}
    write(tmp_path, {"build/commands.json": [entry("a.c", flags), header], "pch/all.h": ""})
    command = CompileCommands(tmp_path / "build" / "commands.json")[tmp_path / "a.c"]
    assert command.words(tmp_path)[-1] == "-includepch/all.h"


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ("[{", "cannot be read.*line 1"),
        ({}, "not a list"),
        ([{"file": "a.c", "arguments": "cc"}], "entry 1 needs"),
        ([entry("home/ci/quantize.c", "")], "none of the sources.*another folder or machine"),
        ([entry("src/quantize.c", "-imacros gen/auto.h")], "gen/auto.h is not there"),
        ([entry("src/quantize.c", "@gone.rsp")], "gone.rsp"),
        ([entry("src/quantize.c", "-D'A")], "quantize.c: No closing quotation"),
        ([entry("src/quantize.c", " " * 2000)], "larger than"),
    ],
)
def test_a_file_that_cannot_be_used_is_named(tmp_path, monkeypatch, entries, words):
    monkeypatch.setattr(_compile_commands, "LARGEST_FILE", 2000)
    with pytest.raises(SetupError, match=rf"compile_commands\.json.*{words}"):
        load_config(configure(tmp_path, entries)).sources("sim")


def test_each_file_gets_its_own_flags_and_a_change_is_noticed(tmp_path):
    tmp_path /= "twö words"
    hooks = 'void npucheck_setup(void) { printf("%d %d %d\\n", LEVEL, CONFIG_POOL, other()); }'
    write(
        tmp_path,
        {
            "src/hooks.c": f"#include <stdio.h>\nint other(void);\n{hooks}",
            "lib/other.c": '#include <zephyr/kernel.h>\nextern "C" int other() { return LEVEL; }',
            "os/zephyr/kernel.h": "#error needs the real kernel",
            "libc/stdio.h": "#error of another C library",
            "build/autoconf.h": "#define CONFIG_POOL 7",
            # The binding has to read this as quantize.c does.
            "include/synaptic/syn_infer.h": "#if LEVEL < 3 || CONFIG_POOL < 7\n#error\n#endif\n"
            "#include_next <synaptic/syn_infer.h>",
        },
    )

    def log_with(level):
        own = f"-DLEVEL={level} -I../include -imacros autoconf.h {FOR_ANOTHER_CHIP}"
        cpp = ["g++", "-std=c++17", "-DLEVEL=1", "-D__ZEPHYR__=1", "-I../os"]
        other = {"directory": str(tmp_path / "build"), "file": "../lib/other.c", "arguments": cpp}
        config = configure(tmp_path, [other, entry("src/quantize.c", own)])
        with open_device(config) as device:
            device.reboot()
            return device.log[-1]

    assert log_with(3) == "3 7 1"
    write(tmp_path, {"build/autoconf.h": "#define CONFIG_POOL 8"})
    assert log_with(4) == "4 8 1"
    (note,) = build(load_config(tmp_path), "sim").warnings
    assert "src/hooks.c is not in compile_commands.json: it gets quantize.c's flags" in note
