"""Makes the published reports from real runs: `python -m tools.publish`.

The runs are made in a scratch folder that is laid out like the checkout, so that the commands on
their pages work from its top.
"""

import argparse
import gzip
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from collections.abc import Sequence
from pathlib import Path

import tomli_w

from npucheck.core._catalog import API_NAMES
from npucheck.core._paths import FIXTURES
from npucheck.report._html import report_page
from npucheck.report._load import load_report
from npucheck.report._matrix import Run
from npucheck.report._site import front
from npucheck.targets._platforms import VIRTUAL
from tools.proof.planting import listed, plant

ROOT = Path(__file__).parents[1]
SAMPLE, PLANTED_BUGS = Path("reports/sample"), Path("reports/planted-bugs")
PLANTED_SOURCES = PLANTED_BUGS / "sources"
SCREENSHOT = Path("docs/report.png")

# The pages of runs that pass are nearly alike, so only this target's is kept.
WITH_A_PAGE = "qemu-m33"
# The others run at quick effort, to keep the whole within about ten minutes on two cores.
AT_STANDARD_EFFORT = ("sim", "qemu-m33", "qemu-m55")
# Chosen to show each kind of picture, and failures that share a cause.
PLANTED = (
    "known-invoke-while-suspended",
    "known-resize-reads-int8-as-unsigned",
    "quantize-halves-to-even",
    "maxpool-reads-32-past-x",
    "known-mask-last-maximum",
    "known-tidl-last-x-run-missed",
)


def _run(module: str, *arguments: str | Path, folder: Path, status: int = 0) -> None:
    command = [sys.executable, "-m", module, *arguments]
    # With npucheck on the PATH, the pages' commands name it plainly.
    path = {"PATH": f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, cwd=folder, env=os.environ | path, timeout=1800, check=False)
    if done.returncode != status:
        raise SystemExit(f"{module} did not exit {status}, so nothing is published")


def _keep(run: Path, names: Sequence[str]) -> None:
    """Leave of a run's files only these, and its report.json in gzip."""
    report = json.dumps(json.loads((run / "report.json").read_bytes()), separators=(",", ":"))
    for path in run.iterdir():
        if path.name not in names:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    (run / "report.json.gz").write_bytes(gzip.compress(report.encode(), mtime=0))


def _sample(top: Path, targets: Sequence[str], options: Sequence[str]) -> None:
    runs = []
    for target in targets:
        out, has_page = SAMPLE / target, target == WITH_A_PAGE
        effort = "standard" if target in AT_STANDARD_EFFORT else "quick"
        own = [f"--target={target}", f"--effort={effort}", f"--out={out}"]
        _run("npucheck", "run", *own, *options, folder=top)
        runs.append(Run(load_report(top / out), target, f"{target}/report.html" * has_page or None))
        (top / out / "report.html").write_text(
            report_page(runs[-1].report, "../index.html"), "utf-8"
        )
        _keep(top / out, ["report.html"] * has_page)
    for name, content in front(runs, {}).items():
        (top / SAMPLE / name).write_bytes(content)


def _plant(top: Path, apis: Sequence[str]) -> bool:
    """Whether any of the bugs is in these APIs."""
    known = {fault.id: fault for fault in listed("faults", API_NAMES)}
    faults = [known[name] for name in PLANTED if known[name].api in apis]
    shutil.rmtree(top / PLANTED_SOURCES, ignore_errors=True)
    if faults:
        edits = [edit for fault in faults for edit in fault.edits]
        with_faults = list(dict.fromkeys(fault.api for fault in faults))
        plant(top / PLANTED_SOURCES, with_faults, edits, name="sample-with-planted-bugs")
        _keep_only_edited(top / PLANTED_SOURCES, {edit.file for edit in edits})
    return bool(faults)


def _keep_only_edited(folder: Path, edited: set[str]) -> None:
    """They are published, so that the commands on the page work. The rest are the sample's own."""
    config = tomllib.loads((folder / "npucheck.toml").read_text(encoding="utf-8"))
    sources, include = [], []
    for copy in sorted(each for each in folder.iterdir() if each.is_dir()):
        sample = f"{'../' * len(PLANTED_SOURCES.parts)}firmware_fixtures/{copy.name}/sample"
        names = {path: path.relative_to(folder).as_posix() for path in sorted(copy.iterdir())}
        # A file finds the header beside it first, so an edited header needs all of its users.
        is_whole = any(name in edited and name.endswith(".h") for name in names.values())
        include += [] if is_whole else [sample]
        for path, name in names.items():
            if not (is_kept := is_whole or name in edited):
                path.unlink()
            if path.suffix == ".c":
                sources.append(name if is_kept else f"{sample}/{path.name}")
    config["implementation"] |= {"sources": sources, "include": include}
    (folder / "npucheck.toml").write_text(tomli_w.dumps(config), encoding="utf-8")


def _planted_bugs(top: Path, options: Sequence[str]) -> None:
    own = [f"--target={WITH_A_PAGE}", f"--config={PLANTED_SOURCES}", f"--out={PLANTED_BUGS}"]
    _run("npucheck", "run", *own, *options, folder=top, status=1)
    _keep(
        top / PLANTED_BUGS, ["report.html", "summary.md", "junit.xml", "cases", "repro", "sources"]
    )
    (top / SCREENSHOT).parent.mkdir()
    _run("tools.screenshot", top / PLANTED_BUGS / "report.html", top / SCREENSHOT, folder=ROOT)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--api", action="append", choices=API_NAMES, help="only this API; repeatable")
    add("--target", action="append", choices=VIRTUAL, help="only this target; repeatable")
    add("--effort", choices=["quick", "standard"], help="for every run")
    add("-j", "--jobs", type=int, default=2)
    add("--into", type=Path, default=ROOT, help="in place of the checkout")
    return parser.parse_args()


def main() -> None:
    asked = _options()
    apis = asked.api or API_NAMES
    options = ["--seed=1", f"-j{asked.jobs}", *([f"--effort={asked.effort}"] * bool(asked.effort))]
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        shutil.copytree(FIXTURES, top / "firmware_fixtures")
        narrowed = [f"--api={api}" for api in asked.api or []]
        _sample(top, asked.target or VIRTUAL, [*options, *narrowed])
        if _plant(top, apis):
            _planted_bugs(top, options)
        for made in (SAMPLE, PLANTED_BUGS):
            shutil.rmtree(asked.into / made, ignore_errors=True)
            if (top / made).exists():
                shutil.copytree(top / made, asked.into / made)
        if (top / SCREENSHOT).exists():
            (asked.into / SCREENSHOT).parent.mkdir(exist_ok=True)
            shutil.copy(top / SCREENSHOT, asked.into / SCREENSHOT)


if __name__ == "__main__":
    main()
