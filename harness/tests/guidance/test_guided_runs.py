import json
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import tomli_w

from ports import CLANG_TARGETS, every_target, failing, npucheck

SOURCE = Path(__file__).with_name("fast_paths.c")
DECLARATIONS = """
from npucheck.kernel import Family, Input, Output, Scalar

SCALE = Family(
    axes={"rows": range(1, 65), "cols": range(1, 65)},
    args=[
        Input("x", "int8_t", "rows cols"), "rows", "cols",
        Scalar("offset", "int32_t", -20000, 20000), Output("y", "int32_t", "rows cols"),
    ],
    reference=lambda x, offset: 3 * x + offset,
)
for name in ("by_guard", "by_table", "by_contents"):
    SCALE.kernel(name)
"""
WRONG = {f"fast.{name}.values" for name in ("by_guard", "by_table", "by_contents")}


def write_project(folder, sources=("fast_paths.c",)):
    shutil.copy(SOURCE, folder)
    (folder / "fast.py").write_text(DECLARATIONS)
    implementation = {"name": "fast", "apis": ["fast.py"], "sources": list(sources)}
    targets = every_target()
    config = {"implementation": implementation, "targets": targets}
    (folder / "npucheck.toml").write_text(tomli_w.dumps(config))


def run(folder, *arguments, target="sim", out=None):
    out = out or f"out/{target}"
    options = "--seed=1", "--reduce-for=0", f"--target={target}", f"--out={out}"
    done = npucheck("run", *options, *arguments, cwd=folder)
    report = json.loads((folder / out / "report.json").read_text())
    return done, report, failing({each["id"]: each for each in report["requirements"]})


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guided")
    write_project(folder)
    return folder, *run(folder, "--guide")


@pytest.mark.long
def test_guidance_finds_what_blind_draws_do_not(first_run):
    folder, _, _, failed = first_run
    assert failed == WRONG
    assert not run(folder, "--no-guide", out="blind")[2]


def test_the_branch_that_no_call_can_take_is_named(first_run):
    _, done, report, _ = first_run
    line = next(n for n, text in enumerate(SOURCE.read_text().splitlines(), 1) if "never" in text)
    missed = {each["function"]: each["missed_lines"] for each in report["coverage"]}
    assert missed == {"by_guard": [line], "by_table": [], "by_contents": [], "scale": []}
    assert f"not fast_paths.c:{line}\n" in done.stdout


@pytest.mark.long
def test_a_seed_and_a_corpus_repeat_a_run_on_any_number_of_workers(first_run):
    folder, _, first, _ = first_run
    only = "--only=fast.by_table"
    _, second, _ = run(folder, "--guide", only, "--corpus=out/sim/corpus.jsonl", out="second")
    again = shlex.split(second["command"])[2:]
    assert "second/corpus-used.jsonl" in again
    assert (
        run(folder, "--guide", *again, "-j2", out="third")[1]["case_digest"]
        == second["case_digest"]
    )
    assert "--corpus none" in first["command"]


def test_a_target_that_cannot_be_traced_says_so_and_takes_the_corpus_beside_it(first_run):
    folder = first_run[0] / "elsewhere"
    shutil.copytree(
        first_run[0] / "out" / "sim", folder / "out" / "sim", ignore=shutil.ignore_patterns("cases")
    )
    write_project(folder, sources=["fast.o"])
    subprocess.run(["cc", "-g", "-c", "fast_paths.c", "-o", "fast.o"], cwd=folder, check=True)
    config = tomllib.loads((folder / "npucheck.toml").read_text())
    config["targets"] = {"prebuilt": {"kind": "sim"}}
    (folder / "npucheck.toml").write_text(tomli_w.dumps(config))
    done, report, failed = run(folder, "--guide", "--effort=quick", target="prebuilt")
    assert "fast.by_table.values" in failed
    assert not report["coverage"]
    assert "No branch was traced, since the code under test is prebuilt" in done.stdout


def test_a_file_that_is_no_corpus_is_refused(first_run):
    folder = first_run[0]
    done = npucheck("run", "--guide", "--corpus=fast.py", "--out=refused", cwd=folder)
    assert done.returncode == 2
    assert "fast.py: line 2 is not from a corpus" in done.stderr  # The first is blank.


@pytest.mark.parametrize(
    "target",
    [
        *(
            pytest.param(name, marks=pytest.mark.qemu(name))
            for name in ("qemu-m3", "qemu-m55", "qemu-rv32")
        ),
        *CLANG_TARGETS,
    ],
)
def test_every_kind_of_core_and_compiler_is_traced(tmp_path, target):
    write_project(tmp_path)
    _, _, failed = run(
        tmp_path, "--guide", "--only=fast.by_table.values", "--fail-fast", target=target
    )
    assert failed == {"fast.by_table.values"}
