"""`npucheck init` on small projects, each laid out in a way that real ones are."""

import json
import subprocess
import tomllib

import pytest

from npucheck.build._firmware import build
from npucheck.cli._init import init_command
from npucheck.config._config import load_config
from npucheck.core._errors import SetupError
from npucheck.discovery import _search, _tree
from ports import failing, npucheck, quick_run

HEAD = "#include <errno.h>\n#include <stddef.h>\n#include <stdint.h>\n"
SIGNATURE = "int syn_hal_dsp_argmax(const int8_t *in, size_t n, uint32_t *index)"


def argmax(first="", before="", signature=SIGNATURE):
    """A correct function of the API `dsp`, which does `first` once its arguments are checked."""
    return f"""{HEAD}{before}
{signature}
{{
    if (!in || !n || !index) return -EINVAL;
    {first}
    *index = 0;
    for (size_t i = 1; i < n; i++) if (in[i] > in[*index]) *index = i;
    return 0;
}}
"""


class Project:
    def __init__(self, folder, files):
        self.folder = folder
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")

    def init(self, status=0):
        lines = []
        assert init_command(self.folder / "npucheck.toml", lines.append) == status, lines
        self.said = "\n".join(lines)
        self.text = (self.folder / "npucheck.toml").read_text("utf-8")
        self.tables = tomllib.loads(self.text)
        return self.tables["implementation"]

    def edit(self, name, old, new):
        text = (self.folder / name).read_text("utf-8")
        assert old in text
        (self.folder / name).write_text(text.replace(old, new), "utf-8")


@pytest.fixture
def project(tmp_path):
    return lambda files: Project(tmp_path / "my pört [v2]", files)


def test_code_that_forgets_stdint_gets_it(project):
    it = project({"argmax.c": argmax().replace("#include <stdint.h>", "")})
    assert it.init()["cflags"] == ["-include", "stdint.h"]


def test_an_inline_function_that_links_only_when_optimised_is_no_obstacle(project):
    helper = "inline int is_empty(size_t n) { return n == 0; }"
    port = project({"dsp.c": argmax("if (is_empty(n)) return -EINVAL;", before=helper)})
    assert port.init()["sources"] == ["dsp.c"]
    assert "is_empty" not in port.said


def test_it_takes_what_the_api_needs_and_nothing_else(project):
    uses = '#include "lib/util.h"\n#include "settings.h"\n#include <string.h>\n'
    other_core = "\n#ifdef __arm__\nwide();\n#endif"
    it = project(
        {
            "sö urce [1]/argmax.c": "\ufeff"
            + argmax("helper(MINE);" + other_core, uses).replace("\n", "\r\n"),
            "sö urce [1]/private/settings.h": "#define MINE 1",
            "other/settings.h": "#error",
            "deep/er/include/lib/util.h": "void helper(int); void wide(void); extern int level;",
            "libc/string.h": "#error",
            "util [x]/helper.c": '#include "lib/util.h"\nvoid helper(int n) { level = n; }',
            "util [x]/level.c": "int level;",
            "util [x]/wide.c": "#ifdef __arm__\nvoid wide(void) {}\n#endif",
            "app/main.c": "int main(void) { return syn_hal_dsp_argmax(0, 0, 0); }",
            "samples/one/argmax.c": argmax(),
            "unit_tests/helper.c": "void helper(int n) {}",
            "tests/hooks.c": "void npucheck_reset(void) {}",
            "third_party/nn/pool.c": "void maxpool2d(int a, int b, int c, int d, int e) {}",
            "out/CMakeCache.txt": "",
            "out/argmax.c": argmax(),
        }
    )
    (it.folder / "util [x]" / "loop").symlink_to("..")
    (it.folder / "alias").symlink_to("util [x]")
    (it.folder / "gone.c").symlink_to("gone.c")
    written = it.init()
    assert written["apis"] == ["dsp"]
    assert written["sources"] == ["sö urce [1]/argmax.c", "tests/hooks.c", "util [[]x]/*.c"]
    assert sorted(written["include"]) == ["deep/er/include", "sö urce [1]/private"]
    assert "Left out third_party/nn/pool.c, which has functions of pooling" in it.said
    assert len(load_config(it.folder).sources("sim").files) == 5


@pytest.mark.qemu
def test_of_several_backends_it_takes_one_that_runs_anywhere_and_names_the_rest(project):
    it = project(
        {
            "a/dsp.c": argmax("*(volatile uint32_t *)0x40000000 = 1;"),
            "b/dsp.c": argmax(before="#include <chip_sdk.h>"),
            "c/dsp.c": argmax("start_engine();", "void start_engine(void);"),
            "d/dsp.c": argmax(before="#include <sys/epoll.h>"),
            "plain_c/dsp.c": argmax("pause_a_bit();", "void pause_a_bit(void);"),
            "arch/linux.c": "#include <sys/epoll.h>\nvoid pause_a_bit(void) {}",
            "arch/cm.c": 'void pause_a_bit(void) { __asm__("dsb"); }',
        }
    )
    assert it.init()["sources"] == ["plain_c/dsp.c"]
    assert it.tables["targets"] == {
        "sim": {"sources": ["arch/linux.c"]},
        "qemu-m33": {"sources": ["arch/cm.c"]},
    }
    assert "Chose plain_c/dsp.c. The same symbols are in a/dsp.c, c/dsp.c, d/dsp.c" in it.said
    assert "Left out b/dsp.c: it does not compile: chip_sdk.h" in it.said
    build(load_config(it.folder), "qemu-m33")


def test_two_modules_each_get_their_own_header_of_one_name(project):
    it = project(
        {
            "a/src/dsp.c": argmax("helper(A);", '#include "config.h"\nvoid helper(int);'),
            "a/inc/config.h": "#define A 1",
            "b/src/helper.c": '#include "config.h"\nvoid helper(B n) {}',
            "b/inc/config.h": "#define B int",
        }
    )
    assert it.init()["compile_commands"] == "npucheck_commands.json"
    build(load_config(it.folder.rename(it.folder.with_name("moved"))), "sim")


def test_a_backend_that_does_not_link_or_run_gives_way(project):
    crashes = argmax("*registers = 1;", "int *registers = (int *)64;")
    it = project(
        {"a.c": argmax("engine();", "void engine(void);"), "hw.c": crashes, "second.c": argmax()}
    )
    assert it.init()["sources"] == ["second.c"]
    assert "Left out a.c: it needs engine, which nothing here provides" in it.said
    assert "Left out hw.c: a small call of syn_hal_dsp_argmax cannot be made here" in it.said


@pytest.mark.qemu
def test_code_for_a_cortex_m_alone_is_tried_there(project):
    it = project({"dsp.c": argmax('__asm__("dsb");')})
    assert it.init()["sources"] == ["dsp.c"]
    assert "--target qemu-m33`" in it.said


def test_it_finds_the_defines_and_says_which(project):
    chip = '#if CHIP == 2\n#elif CHIP == 3\n#else\n#error "no chip"\n#endif\n'
    calls = "\n#ifndef NO_ENGINE\nengine();\n#endif\nstatic char a[CONFIG_ROOM + DEPTH];"
    guarded = f"#if defined(USE_REF) && !defined(__XS3A__)\n{argmax(calls, 'void engine();')}#endif"
    it = project(
        {
            "dsp.c": '#include "chip.h"\n' + guarded,
            "chip.h": f"#ifndef CHIP_H\n#define CHIP_H\n{chip}#endif",
            "Kconfig": 'config ROOM\n\tint "Room"\n\tdefault 9 if BIG\n\tdefault 300\n',
            "Makefile": "CFLAGS += -DDEPTH=4",
        }
    )
    defines = {"CHIP=2", "USE_REF", "NO_ENGINE", "CONFIG_ROOM=300", "DEPTH=4"}
    assert set(it.init()["defines"]) == defines
    assert "Defined USE_REF" in it.said
    assert "Took CONFIG_ROOM=300 from Kconfig" in it.said


def test_a_value_that_only_the_user_knows_is_asked_for(project):
    demand = '#ifndef LONGEST\n#error "define it"\n#endif'
    it = project({"dsp.c": argmax("if (n > LONGEST) return -EINVAL;", demand)})
    assert it.init(status=2)["defines"] == []
    assert "To do: Nothing here gives a value for LONGEST" in it.said
    with pytest.raises(SetupError, match="define it"):
        build(load_config(it.folder), "sim")
    it.edit("npucheck.toml", '# "LONGEST=",', '"LONGEST=9999", #')
    build(load_config(it.folder), "sim")


@pytest.mark.parametrize(
    "files",
    [
        {
            "names.h": "#define GLUE(a, b) a##b\n#define DSP(name) GLUE(syn_hal_dsp_, name)",
            "k.c": argmax(
                "", '#include "names.h"', SIGNATURE.replace("syn_hal_dsp_argmax", "DSP(argmax)")
            ),
        },
        {"body.inc": argmax().replace("\n", "\r"), "k.c": '// old\r#include "body.inc"'},
        {
            "k.cpp": argmax("if (!nn::Gate().open()) return 1;", '#include "gate.hpp"\nextern "C"'),
            "inc/gate.hpp": "namespace nn { struct Gate { Gate(); bool open() const; }; }",
            "gate.cc": '#include "gate.hpp"\n'
            "namespace nn { Gate::Gate() {} bool Gate::open() const { return true; } }",
        },
    ],
    ids=["pasted", "included", "c++"],
)
def test_a_symbol_is_found_however_it_is_written(project, files):
    it = project(files)
    assert it.init()["sources"] == sorted(n for n in files if n.endswith((".c", ".cc", ".cpp")))
    assert "A trial build for sim works" in it.said
    assert "fails" not in it.said


def test_a_source_that_another_includes_and_a_header_above_an_include_folder(project):
    it = project(
        {
            "src/x/all.c": '#include "../common/size.h"\n#include "dsp.c"',
            "src/x/dsp.c": argmax("static size a;"),
            "common/size.h": "typedef int size;",
        }
    )
    assert it.init()["sources"] == ["src/x/all.c"]
    assert "Left out" not in it.said
    build(load_config(it.folder), "sim")


@pytest.mark.parametrize(
    ("name", "content", "status", "words"),
    [
        ("k.c", argmax(before=r'#include "Inc\Size.H"').encode(), 2, "spell inc/size.h with /"),
        ("k.c", argmax(before='#include "made.h"').encode(), 2, "makes made.h from made.h.in"),
        ("k.c", argmax().encode("utf-16"), 2, "k.c is in UTF-16"),
        ("k.cc", argmax().encode(), 0, 'k.cc: its functions are not declared extern "C"'),
    ],
    ids=["windows", "template", "utf-16", "c++"],
)
def test_the_cause_is_named(project, monkeypatch, name, content, status, words):
    monkeypatch.setattr(_search, "_OTHER_TARGETS", ())
    it = project({"inc/size.h": "", "made.h.in": ""})
    (it.folder / name).write_bytes(content)
    it.init(status)
    assert words in it.said


def test_a_placeholder_gives_way(project):
    it = project({"stub.c": argmax("return -ENOSYS;"), "real.c": argmax()})
    assert it.init()["sources"] == ["real.c"]


def test_a_library_serves_where_no_source_does(project):
    it = project({"k.c": argmax()})
    subprocess.run("cc -c k.c && ar rc libk.a k.o && rm k.c", shell=True, cwd=it.folder, check=True)
    assert it.init()["sources"] == ["libk.a"]


POOL = """#include "pool.h"
static char *base;
static size_t size, used;
int pool_init(%s) { base = memory; size = bytes; return 0; }
void pool_reset(void) { used = 0; }
void *pool_take(size_t n) { return used + n > size ? NULL : base + (used += n) - n; }
"""


def with_a_pool(project, parameters):
    header = f"{HEAD}int pool_init({parameters}); void pool_reset(void); void *pool_take(size_t);"
    takes = argmax("if (!pool_take(1 << 20)) return -ENOMEM;", '#include "pool.h"')
    return project({"dsp.c": takes, "pool.h": header, "pool.c": POOL % parameters})


def test_a_pool_is_set_up_and_emptied_so_that_the_run_accuses_nobody(project):
    it = with_a_pool(project, "void *memory, size_t bytes")
    (it.folder / "npucheck_hooks.c").write_text("/* mine */")
    assert "npucheck_hooks1.c" in it.init()["sources"]
    assert (it.folder / "npucheck_hooks.c").read_text() == "/* mine */"
    assert "calls pool_init at boot and pool_reset before each case" in it.said
    done, _, requirements = quick_run(it.folder, "--only=dsp.argmax")
    assert (done.returncode, failing(requirements)) == (0, set())
    assert sum(each["cases"] for each in requirements.values()) > 100


def test_set_up_that_cannot_be_guessed_stops_the_run_until_it_is_written(project):
    it = with_a_pool(project, "void *memory, size_t bytes, int bank")
    it.init(status=2)
    assert "returned ENOMEM" in it.said
    assert "finish npucheck_setup in npucheck_hooks.c" in it.said
    with pytest.raises(SetupError, match="Set the code up here"):
        build(load_config(it.folder), "sim")
    it.edit(
        "npucheck_hooks.c",
        "/* pool_init(void *memory, size_t bytes, int bank); */\n#error",
        "static char all[1 << 20]; pool_init(all, 1 << 20, 0); //",
    )
    build(load_config(it.folder), "sim")


def test_the_builds_own_flags_are_used_and_decide_between_backends(project):
    it = project(
        {
            "ref/dsp.c": argmax(),
            "fast/dsp.c": argmax("static char a[ROOM + MORE];", '#include "generated.h"'),
            "out/gen/generated.h": "#define MORE 1",
            "out/build.ninja": "",
            "build-old/compile_commands.json": "[",
        }
    )
    command = "xcc -DROOM=3 -Igen -c ../fast/dsp.c"
    entry = {"directory": str(it.folder / "out"), "file": "../fast/dsp.c", "command": command}
    (it.folder / "out/compile_commands.json").write_text(json.dumps([entry]))
    written = it.init()
    assert written["compile_commands"] == "out/compile_commands.json"
    assert written["sources"] == ["fast/dsp.c"]
    assert written.keys().isdisjoint({"defines", "include"})
    assert "Not used: build-old/compile_commands.json cannot be read" in it.said


def test_functions_of_the_platform_are_asked_for(project, monkeypatch):
    monkeypatch.setattr(_search, "_OTHER_TARGETS", ())
    it = project({"dsp.c": argmax("clock_on();", "void clock_on(void);")})
    it.init(status=2)
    assert "To do: Nothing that builds here defines clock_on" in it.said
    it.edit("npucheck_hooks.c", "clock_on", "*/ void clock_on(void) {} /*")
    build(load_config(it.folder), "sim")


def test_what_does_not_build_is_written_down_with_the_reason(project):
    it = project({"dsp.c": argmax(before="#include <chip_sdk.h>")})
    written = it.init(status=2)
    assert (written["apis"], written["sources"]) == (["dsp"], ["dsp.c"])
    assert "chip_sdk.h: No such file" in it.said


def test_with_no_api_it_says_so_and_no_run_passes(project):
    it = project(
        {
            "pool.c": "void maxpool2d(float *x) {}",
            "tests/dsp.c": argmax(),
            "ti.c": "int TIDL_customLayerProcess() {}",
        }
    )
    assert it.init()["apis"] == []
    assert "ti.c has TIDL_customLayerProcess. To check it, see docs/apis/tidl.md" in it.said
    for words in ("Found no API", "own-kernels.md", "has 1 parameter, not 5", "tests/dsp.c"):
        assert words in it.said
    done = npucheck("run", cwd=it.folder)
    assert done.returncode == 2
    assert "apis: it is empty" in done.stderr


def test_a_huge_tree_is_refused(project, monkeypatch):
    monkeypatch.setattr(_tree, "MOST_ENTRIES", 2)
    with pytest.raises(SetupError, match="over 2 files and folders"):
        project(dict.fromkeys("abc", "")).init()
