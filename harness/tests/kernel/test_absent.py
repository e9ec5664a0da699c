"""A kernel that the user declared must be there."""

import re
import subprocess

import pytest

from kernel.projects import HALF, HALF_C, write_project
from kernel.test_mistakes import complaint
from kernel.test_own_kernels import DOCS, edit
from ports import npucheck, quick_run

BOTH = f'{HALF}HALF.kernel("half")\nHALF.kernel("half_fast")\n'
FAST = "half_fast(const int16_t *x, int16_t *y, int n) { half(x, y, n); }\n"
CALLER = "void caller(int16_t *x) { half_fast(x, x, 1); }"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (f"void {FAST.replace('fast', 'fsat')}", "Did you mean 'half_fsat'?"),
        (f"static void {FAST}{CALLER}", "It is static or inline"),
        (f"static inline void {FAST}", "static, inline or a macro"),
        (f"inline void {FAST}", "static, inline or a macro"),
        ("#define half_fast half", "static, inline or a macro"),
    ],
    ids=["misspelt", "static", "static-inline", "inline", "macro"],
)
def test_it_is_a_mistake_with_its_cure(tmp_path, code, words):
    said = complaint(write_project(tmp_path, BOTH, HALF_C + code))
    assert said.startswith("k.py: line 5: this declares half_fast")
    assert words in said


def test_the_only_kernel_gets_the_nearest_name_too(tmp_path):
    said = complaint(write_project(tmp_path, f'{HALF}HALF.kernel("halv")', HALF_C))
    assert "Did you mean 'half'?" in said


def test_in_cpp_it_needs_c_linkage(tmp_path):
    code = HALF_C.replace("void", 'extern "C" void') + f"void {FAST}"
    assert 'It is C++: declare it extern "C"' in complaint(
        write_project(tmp_path, BOTH, code, "k.cpp")
    )


def test_the_run_exits_2_unless_it_is_optional_or_there(tmp_path):
    write_project(tmp_path, BOTH, HALF_C)
    done = npucheck("run", "--effort=quick", cwd=tmp_path)
    assert (done.returncode, "optional=True" in done.stderr) == (2, True)

    edit(tmp_path / "k.py", '"half_fast"', '"half_fast", optional=True')
    done, report, requirements = quick_run(tmp_path)
    assert (done.returncode, report["verdict"]) == (0, "partial")
    assert requirements["k.half_fast.values"]["verdict"] == "not-implemented"

    (tmp_path / "k.c").write_text(f"{HALF_C}void {FAST}")
    assert quick_run(tmp_path)[2]["k.half_fast.values"]["verdict"] == "pass"


def test_ones_own_firmware_must_have_it_too(tmp_path):
    write_project(tmp_path, BOTH, HALF_C)
    guide = (DOCS / "own-firmware.md").read_text()
    (tmp_path / "port.c").write_text(re.search(r"```c\n(/\* port.c.*?)```", guide, re.DOTALL)[1])
    assert npucheck("export-agent", "agent", cwd=tmp_path).returncode == 0
    build = "cc -o firmware *.c agent/{agent,bindings}/*.c -Iagent -Iagent/agent"
    subprocess.run(["bash", "-c", build], cwd=tmp_path, check=True, timeout=120)
    with (tmp_path / "npucheck.toml").open("a") as config:
        config.write('[targets.mine]\ncommand = ["./firmware"]\n')
    done = npucheck("run", "--target=mine", cwd=tmp_path)
    assert done.returncode == 2
    assert "half_fast, which the firmware does not have" in " ".join(done.stderr.split())
