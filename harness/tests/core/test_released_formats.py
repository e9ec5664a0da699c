"""What users stored with format 1 must open whole. The files under test are never made again."""

import gzip
import io
import json

import pytest
from rich.console import Console

from npucheck.cli._judge import judge_command
from npucheck.cli._replay import replay_command
from npucheck.config._config import load_config
from npucheck.report._load import load_report
from npucheck.targets._open import qemu_command
from npucheck.targets._settings import TargetSettings
from npucheck.verdict._plan import Plan
from ports import DATA, FIRST_APIS, npucheck, quick_run

STORED = DATA / "format-1"


def test_a_configuration_and_its_saved_case(tmp_path):
    done, report, _ = quick_run(tmp_path, "--config", STORED / "npucheck.toml")
    assert (done.returncode, report["waivers"][0]["status"]) == (0, "applied")


@pytest.mark.parametrize("api", FIRST_APIS)
def test_saved_failures_open_and_pass_on_the_sample(api, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = sorted(STORED.glob(f"cases/{api}.*.jsonl"))
    assert files
    assert replay_command(files, Plan(), Console(file=io.StringIO())) == 0
    if api != "npu_hal":
        assert judge_command(files, load_config(), print) == 1


def test_a_report_loses_nothing(tmp_path):
    stored = json.loads(gzip.decompress((STORED / "report.json.gz").read_bytes()))
    (tmp_path / "report.json").write_text(json.dumps(stored))
    assert load_report(tmp_path).model_dump(mode="json", exclude_unset=True) == stored


@pytest.mark.qemu
def test_a_flashed_agent_is_refused_with_the_way_to_rebuild_it(tmp_path):
    elf = tmp_path / "agent.elf"
    elf.write_bytes(gzip.decompress((STORED / "agent-m3.elf.gz").read_bytes()))
    command = json.dumps(qemu_command(TargetSettings(kind="qemu-m3"), elf))
    (tmp_path / "npucheck.toml").write_text(f"[targets.old]\ncommand = {command}\n")
    done = npucheck("run", "--target=old", cwd=tmp_path)
    assert done.returncode == 2
    assert "npucheck export-agent" in " ".join(done.stderr.split())
