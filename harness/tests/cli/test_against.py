"""`run --against` fails on what is worse than in another revision, and on nothing else."""

import json
import shutil
import subprocess

import pytest

from ports import npucheck, quick_run

DECLARATION = """
from npucheck.kernel import *
args = [Input("x", "int16_t", "n"), Output("y", "int16_t", "n"), Value("n", "int")]
HALF = Family(axes={"n": range(1, 1200)}, args=args, reference=lambda x, n: x >> 1)
"""
SOURCE = """
#include <stdint.h>
void %s(const int16_t *x, int16_t *y, int n)
{
    for (int i = 0; i < n; i++) y[i] = x[i] >> 1;
    %s
}
"""
TAIL = "if (n % 4 == 3) y[n - 1] = 0;"
CONFIG = '[implementation]\napis = ["k.py"]\nsources = ["**/*.c"]\n[targets.sim]\ntimeout = 0.1\n'
FLIP = "if (n % 4 == 3) y[0] ^= 1;"
JUNK = "volatile int16_t junk[8]; if (n % 4 == 3) y[0] = junk[3] + "
COUNTS = "static int calls; if (++calls % 9 == 0) y[0] ^= 1;"
# It runs on the sim, but is too slow for every commit.
IN_ONE_TURN = pytest.mark.target("qemu-m4")
# What each function did, what it does now, and how the gate must list that.
PLAIN_EDITS = {
    "same": (TAIL, TAIL, None),
    "long_ones": (TAIL, f"{TAIL} for (int i = 1024; i < n; i++) y[i] = 0;", "newly-wrong"),
    "other_value": (FLIP, FLIP.replace("= 1", "= 2"), "wrong-in-another-way"),
    "fixed": (TAIL, "", "fixed"),
    "garbage": (f"{JUNK} 0;", f"{JUNK} 1;", None),
    "added": (None, TAIL, "newly-wrong"),
}
SUBTLE_EDITS = {
    "more_of_them": (FLIP, f"{FLIP} if (n % 4 == 3) y[1] ^= 1;", "wrong-in-another-way"),
    "half_fixed": (f"{FLIP} if (n % 4 == 3) y[1] ^= 1;", FLIP, None),
    "behind_a_read": (f"{FLIP} if (n % 8 == 3) (void)*(volatile int16_t *)(x + n);", FLIP, "fixed"),
    "counts": (COUNTS, COUNTS, None),
    "remembers": ("", "static int last; y[0] ^= last == 2 && n > 2; last = n;", "newly-wrong"),
    "hangs_more": (
        "for (volatile int i = n; i == 1;) {}",
        "for (volatile int i = n; i == 1 || i == 7;) {}",
        "newly-wrong",
    ),
}


def git(folder, *arguments):
    identity = "-c", "user.name=a", "-c", "user.email=a@example.com"
    command = ["git", *identity, "-c", "protocol.file.allow=always", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=60).stdout


def commit(folder):
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "a commit")


def write(folder, bodies, config=CONFIG):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "k.c").write_text("".join(SOURCE % each for each in bodies.items()))
    (folder / "k.py").write_text(DECLARATION + "".join(f"HALF.kernel({n!r})\n" for n in bodies))
    (folder / "npucheck.toml").write_text(config)


def state_of(folder):
    files = (each for each in folder.rglob("*") if "out" not in each.relative_to(folder).parts)
    return {
        each: (each.stat().st_mtime_ns, each.stat().st_size) for each in files if each.is_file()
    }


def changes(report):
    found = {}
    for each in report["against"]["changes"]:
        found.setdefault(each["function"], set()).add(each["kind"])
    return found


def gate(folder, *arguments, against="HEAD"):
    done, report, _ = quick_run(folder, f"--against={against}", "--reduce-for=0", *arguments)
    return done.returncode, report


def refusal(folder, revision):
    done = npucheck("run", "--effort=quick", f"--against={revision}", cwd=folder)
    assert done.returncode == 2
    return done.stderr


@pytest.mark.parametrize("edits", [PLAIN_EDITS, pytest.param(SUBTLE_EDITS, marks=IN_ONE_TURN)])
@pytest.mark.long
def test_only_what_is_worse_fails_and_the_tree_is_left_alone(tmp_path, edits):
    write(tmp_path, {name: old for name, (old, _, _) in edits.items() if old is not None})
    commit(tmp_path)
    write(tmp_path, {name: new for name, (_, new, _) in edits.items()})
    before = state_of(tmp_path)
    status, report = gate(tmp_path)
    assert state_of(tmp_path) == before
    assert changes(report) == {name: {kind} for name, (_, _, kind) in edits.items() if kind}
    worse = next(each for each in report["against"]["changes"] if each["kind"] != "fixed")
    assert status == npucheck("replay", f"out/{worse['case']}", cwd=tmp_path).returncode == 1

    harmless = [name for name, (_, _, kind) in edits.items() if kind in (None, "fixed")]
    status, report = gate(tmp_path, *(f"--only=k.{name}." for name in harmless[:2]), "-j2")
    assert (status, report["verdict"], report["against"]["known"] > 0) == (0, "fails", True)
    assert "<failure" not in (tmp_path / "out" / "junit.xml").read_text()


@IN_ONE_TURN
def test_the_revision_has_its_own_submodule_and_flags_and_shares_what_git_lacks(tmp_path):
    """The bug is a macro's value, so the test fails if the revision gets any of today's."""
    library, project = tmp_path / "library", tmp_path / "project" / "tests"
    library.mkdir()
    (library / "limit.h").write_text("#define LIMIT 3\n")
    commit(library)
    (tmp_path / "sdk").mkdir()
    (tmp_path / "sdk" / "sdk.c").write_text("int from_the_sdk;\n")
    config = (
        '[implementation]\napis = ["k.py"]\nsources = ["*.c", "../../sdk/sdk.c"]\n'
        'compile_commands = "../build/compile_commands.json"\ndefines = ["MORE=0"]\n'
    )
    body = '\n#include "made.h"\n#include "limit.h"\nif (n == LIMIT || n == MORE) y[0] ^= MADE;'
    write(project, {"half": body}, config)
    top = project.parent
    (top / ".gitignore").write_text("build\nout\n")
    (top / ".gitattributes").write_text("tests export-ignore\n")
    (top / "build").mkdir()
    (top / "build" / "made.h").write_text("#define MADE 1\n")
    entry = {"directory": str(top / "build"), "file": "../tests/k.c"}
    entry["command"] = f"cc -I. -I{top}/lib -c ../tests/k.c"
    (top / "build" / "compile_commands.json").write_text(json.dumps([entry]))
    git(top, "init", "-q")
    git(top, "submodule", "add", str(library), "lib")
    commit(top)

    status, report = gate(project)
    assert (status, report["against"]["identical"]) == (0, True)
    assert "today's sdk.c" in report["against"]["notes"][0]
    (top / "lib" / "limit.h").write_text("#define LIMIT 4\n")
    commit(top / "lib")
    (project / "npucheck.toml").write_text(config.replace("MORE=0", "MORE=3"))
    status, report = gate(project)
    assert (status, changes(report)) == (1, {"half": {"newly-wrong"}})
    assert "int16[4]" in report["against"]["changes"][0]["failure"]["calls"][0]


def test_another_folder_will_do_for_a_revision(tmp_path):
    write(tmp_path / "old" / "sub", {"half": TAIL})
    write(tmp_path / "new" / "sub", {"half": TAIL.replace("4 == 3", "2 == 1")})
    status, report = gate(tmp_path / "new" / "sub", against="../../old")
    assert (status, changes(report)) == (1, {"half": {"newly-wrong"}})


@IN_ONE_TURN
def test_a_revision_that_cannot_be_compared_is_never_a_pass(tmp_path):
    write(first := tmp_path / "first", {"half": "not C"})
    (first / ".gitignore").write_text("*.o\nreports\n")
    commit(first)
    write(first, {"half": TAIL})
    assert "does not build" in refusal(first, "HEAD")
    assert "folder under test itself" in refusal(first, ".")
    commit(first)
    git(tmp_path, "clone", "--depth=1", first.as_uri(), "shallow")
    assert "clone is shallow" in refusal(tmp_path / "shallow", "HEAD~1")
    shutil.rmtree(tmp_path / "shallow" / ".git")
    assert "git tracks none" in refusal(tmp_path / "shallow", "HEAD")

    subprocess.run(["cc", "-c", "k.c"], cwd=first, check=True, timeout=60)
    (first / "k.c").write_text("int glue;\n")
    (first / "npucheck.toml").write_text(CONFIG.replace('"**/*.c"', '"k.c", "k.o"'))
    commit(first)
    assert "both would be linked with today's" in refusal(first, "HEAD")


@IN_ONE_TURN
def test_a_change_that_reaches_both_builds_is_never_a_pass(tmp_path):
    """As with CMake's precompiled header, which git ignores and which includes the real one."""
    write(tmp_path, {"half": '\n#include "build/all.h"\ny[0] ^= BUG;'})
    (tmp_path / ".gitignore").write_text("build\nout\n*.a\n")
    (tmp_path / "bug.h").write_text("#define BUG 0\n")
    (tmp_path / "build").mkdir()
    (tmp_path / "build/all.h").write_text('#include "../bug.h"\n')
    commit(tmp_path)
    assert gate(tmp_path)[0] == 0
    (tmp_path / "bug.h").write_text("#define BUG 1\n")
    assert "reads today's bug.h" in refusal(tmp_path, "HEAD")

    subprocess.run(["ar", "rc", "libk.a"], cwd=tmp_path, check=True, timeout=60)
    for flags in (["-L", ".", "-lk"], ["-Wl,--whole-archive,libk.a,--no-whole-archive"]):
        write(tmp_path, {"half": ""}, CONFIG + f"ldflags = {json.dumps(flags)}\n")
        commit(tmp_path)
        assert "both would be linked with today's" in refusal(tmp_path, "HEAD")


@IN_ONE_TURN
def test_a_known_failure_does_not_excuse_calls_that_can_no_longer_be_made(tmp_path):
    def project(size):
        write(tmp_path, {"half": TAIL})
        with (tmp_path / "k.c").open("a") as source:
            source.write(
                f"int size(void) {{ return {size}; }} void zero(int *y, void *s) {{ *y = 0; }}"
            )
        with (tmp_path / "k.py").open("a") as declarations:
            declarations.write(
                'args = [Output("y", "int", "1"), Scratch(Call("size"))]\n'
                'Family(axes="n", args=args, reference=lambda: [0]).kernel("zero")\n'
            )

    project(4)
    commit(tmp_path)
    project(1 << 30)
    status, report = gate(tmp_path)
    assert (status, changes(report)) == (3, {})
    assert "of zero were judged" in report["incomplete_reason"]


@pytest.mark.qemu("qemu-m33")
def test_a_lost_fast_path_fails_by_its_instructions(tmp_path):
    write(tmp_path, {"half": TAIL})
    commit(tmp_path)
    write(tmp_path, {"half": f"{TAIL} for (volatile int i = 0; n > 600 && i < n; i++) {{}}"})
    status, report = gate(tmp_path, "--target=qemu-m33")
    (costs,) = report["against"]["costs"]
    assert (status, changes(report), costs["faster"]) == (1, {}, 0)
    assert 0 < costs["slower"] < costs["calls"] / 2
    assert gate(tmp_path, "--target=qemu-m33", "--cost-threshold=400")[0] == 0


@pytest.mark.qemu("qemu-m55")
def test_what_a_known_stray_read_finds_is_no_regression(tmp_path):
    """The two devices have had other calls, whose data a reboot leaves in their memory."""
    reads = "if (n % 4 == 3) y[0] ^= 1 | x[-300];"
    write(tmp_path, {"half": reads})
    commit(tmp_path)
    write(tmp_path, {"half": f"static volatile int moves[9]; moves[n % 9] = n; {reads}"})
    status, report = gate(tmp_path, "--target=qemu-m55")
    assert (status, report["against"]["known"] > 20) == (0, True)
