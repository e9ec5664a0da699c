"""A repeated --target."""

import re

import pytest

from npucheck.report._load import load_report
from ports import npucheck, write_port

RUN = ["run", "--effort=quick", "--only=process.quantize.exact", "--out=out"]
SIMS = {
    "twin": {"kind": "sim"},
    "buggy": {"kind": "sim", "defines": ["BUG_TIES_TO_EVEN"]},
    "unbuildable": {"kind": "sim", "defines": ["float=<b>"]},
    "toolless": {"kind": "sim", "compiler": "./absent"},
}


def on(*targets):
    return [f"--target={name}" for name in targets]


def columns(out):
    return set(re.findall(r'href="([^/"]+)/report\.html', (out / "index.html").read_text()))


@pytest.mark.long
def test_each_gets_its_report_from_one_seed_and_a_later_error_leaves_no_stale_column(tmp_path):
    out = tmp_path / "out"
    write_port(tmp_path, targets=SIMS)
    done = npucheck(*RUN, *on("buggy", "sim", "twin", "sim"), cwd=tmp_path)
    assert done.returncode == 1
    buggy, sim, twin = (load_report(out / name) for name in ("buggy", "sim", "twin"))
    assert [each.verdict for each in (buggy, sim, twin)] == ["fails", "partial", "partial"]
    assert buggy.seed == sim.seed == twin.seed
    assert (sim.cases, sim.case_digest) == (twin.cases, twin.case_digest)
    assert columns(out) == {"buggy", "sim", "twin"}
    case = "out/buggy/cases/process.quantize.exact.jsonl"
    replayed = npucheck("replay", case, *on("buggy", "sim"), cwd=tmp_path)
    assert replayed.returncode == 1
    assert "on sim, passed" in replayed.stdout

    write_port(tmp_path, targets={**SIMS, "twin": SIMS["unbuildable"]})
    done = npucheck(*RUN, *on("twin", "sim"), cwd=tmp_path)
    assert done.returncode == 2
    assert columns(out) == {"sim"}
    assert not (out / "twin" / "report.json").exists()
    page = (out / "index.html").read_text()
    assert "does not compile" in page
    assert str(tmp_path) not in page
    assert "incomplete" in (out / "badge.svg").read_text()

    (tmp_path / "npucheck.toml").write_text("not this")
    assert npucheck(*RUN, *on("twin", "sim"), cwd=tmp_path).returncode == 2
    assert not [*out.glob("index.html"), *out.glob("badge.svg"), *out.glob("sim/report.*")]


def test_an_incomplete_target_is_the_worst(tmp_path):
    write_port(tmp_path, targets=SIMS)
    done = npucheck(*RUN, *on("toolless", "unbuildable"), cwd=tmp_path)
    assert done.returncode == 3
    assert re.findall(r"(\w+) +status (\d)", done.stdout) == [
        ("toolless", "3"),
        ("unbuildable", "2"),
    ]


@pytest.mark.parametrize(
    ("mistake", "words"), [("--target=twim", "Did you mean 'twin'"), ("--port=loop://", "a port")]
)
def test_a_mistake_stops_the_run_before_any_target(tmp_path, mistake, words):
    write_port(tmp_path, targets=SIMS)
    done = npucheck(*RUN, *on("sim", "buggy"), mistake, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_build_and_doctor_take_each_in_turn(tmp_path):
    write_port(tmp_path, targets=SIMS)
    done = npucheck("build", *on("unbuildable", "sim", "twin"), "--out=out", cwd=tmp_path)
    assert done.returncode == 2
    assert {path.parent.name for path in tmp_path.glob("out/*/agent.elf")} == {"sim", "twin"}
    done = npucheck("doctor", *on("toolless", "sim"), cwd=tmp_path)
    assert done.returncode == 3
    assert {"toolless", "sim"} <= set(done.stdout.splitlines())
