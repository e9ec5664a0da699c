"""Each command that a report prints, given to a shell as it stands."""

import gzip
import html
import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bench.rig.cable import Cable
from npucheck.report._commands import FROM_WHERE, command_line, from_here, quoted
from npucheck.report._load import load_report
from ports import DATA, npucheck, on_path, write_port

EXACT = "process.quantize.exact"
QUICK = ("--effort=quick", "--seed=1", f"--only={EXACT}")


def shell(command, folder, env=None):
    return subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=env or on_path(),
        capture_output=True,
        text=True,
        timeout=300,
    )


def on_page(file):
    blocks = re.findall(r'class="command"><pre>(.*?)</pre>', file.read_text("utf-8"))
    return {html.unescape(re.sub("<[^>]+>", "", block)) for block in blocks}


def in_text(text):
    return set(re.findall(r"^ *(?:replay +)?(npucheck (?:replay|run) .*)$", text, re.MULTILINE))


@pytest.mark.long
def test_every_format_of_every_target_prints_commands_that_work(tmp_path):
    start = tmp_path / "start here"
    start.mkdir()
    twin = {"twin": {"kind": "sim"}}
    config = write_port(tmp_path / "it's my pört", targets=twin)
    out = Path('-a  "b" $c & <d>')
    options = (f"--config={config}", f"--out={out}", "--target=sim", "--target=twin")
    options += ("--define=BUG_TIES_TO_EVEN=(1 < 2)",)
    done = npucheck("run", *QUICK, *options, cwd=start, env=on_path(), fresh=True)
    assert "Fails on sim and twin." in done.stdout
    npucheck("report", start / out / "sim", start / out / "twin", "--out=site", cwd=tmp_path)

    replays, repeats = {}, {}
    for target in ("sim", "twin"):
        folder = start / out / target
        report = load_report(folder)
        (failure,) = (each.failure for each in report.requirements if each.failure)
        replays[target], repeats[target] = failure.replay, report.command
        both = {failure.replay, report.command}
        assert on_page(folder / "report.html") == both
        assert on_page(tmp_path / "site/runs" / target / "report.html") == both
        assert in_text((folder / "summary.md").read_text("utf-8")) == both
        allure = (json.loads(f.read_bytes()) for f in folder.glob("allure-results/*-result.json"))
        trace = next(each["statusDetails"]["trace"] for each in allure if each["name"] == EXACT)
        for text in (ElementTree.parse(folder / "junit.xml").findtext(".//failure"), trace):
            assert (in_text(text), FROM_WHERE in text) == ({failure.replay}, True)
    assert in_text(done.stdout) == set(replays.values())
    for matrix in (start / out, tmp_path / "site"):
        assert on_page(matrix / "index.html") == {replays["sim"], *repeats.values()}
        for file in filter(Path.is_file, matrix.rglob("*")):
            assert bytes(tmp_path) not in file.read_bytes(), file

    for command in (*replays.values(), repeats["twin"]):
        again = shell(command, start)
        assert (again.returncode, f"FAIL {EXACT}" in again.stdout) == (1, True), again.stderr
    assert in_text(shell(replays["twin"], start).stdout) == {replays["twin"]}


@pytest.mark.long
def test_a_replay_keeps_the_port(tmp_path):
    write_port(tmp_path, "BUG_TIES_TO_EVEN")
    npucheck("build", "--out=built", cwd=tmp_path)
    with Cable([tmp_path / "built/agent.elf"]) as cable:
        options = ("--target=serial", f"--port={cable.port}", "--reduce-for=1s")
        npucheck("run", *QUICK, *options, cwd=tmp_path, env=on_path())
        replay, repeat = sorted(on_page(tmp_path / "reports/local/serial/report.html"))
        assert f"FAIL {EXACT}" in shell(replay, tmp_path).stdout
    assert f"--port {cable.port}" in repeat


def test_a_site_points_the_replays_of_a_released_report_at_its_own_cases(tmp_path):
    old = shutil.copytree(DATA / "format-1", tmp_path / "old")
    (old / "report.json").write_bytes(gzip.decompress((old / "report.json.gz").read_bytes()))
    write_port(tmp_path)
    npucheck("report", "old", "--out=my site", cwd=tmp_path)
    page = tmp_path / "my site/runs/qemu-m33/report.html"
    (replay,) = (each for each in on_page(page) if EXACT in each)
    assert "passed" in shell(replay.replace("--target qemu-m33", "--target sim"), tmp_path).stdout
    text = page.read_text("utf-8")
    assert "the folder in which this site was made" in text
    assert "syn_postprocess_nms" in text


def test_off_the_path_a_command_names_the_program_by_its_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = os.environ["PATH"].split(os.pathsep)
    bare = [each for each in folders if not shutil.which("npucheck", path=each)]
    monkeypatch.setenv("PATH", os.pathsep.join(bare))
    command = command_line(["--version"])
    assert not command.startswith(("npucheck", sysconfig.get_path("scripts")))
    assert shell(command, tmp_path, os.environ).stdout.startswith("npucheck ")


def test_a_path_is_relative_even_through_a_link(tmp_path, monkeypatch):
    (tmp_path / "real/deep").mkdir(parents=True)
    (tmp_path / "link").symlink_to("real/deep")
    monkeypatch.chdir(tmp_path / "link")
    assert from_here(tmp_path / "link/a.toml") == "a.toml"
    assert from_here(tmp_path / "link/../a.toml") == "../a.toml"


@pytest.mark.parametrize("word", ["a\tb\n1", "é \x1b'\\", "~ * !", ""])
def test_any_word_survives_being_printed(word, tmp_path):
    assert quoted(word).isprintable()
    assert shell(f"printf %s. {quoted(word)}", tmp_path).stdout == f"{word}."
