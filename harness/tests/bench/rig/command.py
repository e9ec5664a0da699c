"""npucheck as its user runs it."""

import json
import subprocess
from dataclasses import dataclass

import warm


@dataclass
class Outcome:
    status: int
    output: str
    report: dict | None

    @property
    def verdicts(self):
        return {each["id"]: each["verdict"] for each in self.report["requirements"]}


def npucheck(folder, *arguments):
    done = warm.run(arguments, cwd=folder, stderr=subprocess.STDOUT)
    assert "Traceback" not in done.stdout, done.stdout
    return Outcome(done.returncode, " ".join(done.stdout.split()), None)


def run(folder, *arguments, effort="quick", out="out"):
    outcome = npucheck(folder, "run", "--effort", effort, "--seed", 7, "--out", out, *arguments)
    report = folder / out / "report.json"
    outcome.report = json.loads(report.read_text("utf-8")) if report.exists() else None
    return outcome


def configure(folder, target, **settings):
    """Add a target to the folder's npucheck.toml. JSON's values are also TOML's."""
    lines = [f"{key} = {json.dumps(value, default=str)}" for key, value in settings.items()]
    with (folder / "npucheck.toml").open("a", encoding="utf-8") as file:
        print(f"\n[targets.{target}]", *lines, sep="\n", file=file)


def seen_here(verdicts):
    """All but those on undefined behaviour, which must be not tested off the sim."""
    unseen = {name for name in verdicts if name.endswith(".no-undefined-behaviour")}
    assert {verdicts[name] for name in unseen} <= {"not-tested", "not-implemented"}
    return {name: verdict for name, verdict in verdicts.items() if name not in unseen}
