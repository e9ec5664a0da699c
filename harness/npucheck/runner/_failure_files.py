"""The files that a run saves of its failures: cases, their attachments, and reproducers."""

from dataclasses import dataclass, field

from npucheck.config._config import Config
from npucheck.report import _model as model
from npucheck.report._bugs import every_bug
from npucheck.report._bugs import title as bug_title
from npucheck.repro import repro_files
from npucheck.runner._against import against_in
from npucheck.verdict._blame import Blame
from npucheck.verdict._bugs import cases_to_save
from npucheck.verdict._finding import case_path, repro_path, with_bug
from npucheck.verdict._plan import Plan
from npucheck.verdict._tally import FoundBug, Tally


@dataclass
class FailureFiles:
    """`files` has their contents by path. The `report` is told of each."""

    report: model.Report
    config: Config
    plan: Plan
    files: dict[str, str | bytes] = field(default_factory=dict)

    def add_failures(self, blames: dict[str, Blame], found: list[FoundBug]) -> None:
        for name, (finding, bug) in cases_to_save(blames, found).items():
            text = with_bug(finding.case_file, bug) if bug else finding.case_file
            self.files[case_path(name)] = text
            self._add_reproducer(name, finding.program)
            for suffix, content in finding.attachments.items():
                self.files[f"cases/{name}{suffix}"] = bytes.fromhex(content)

    def add_against(self, tally: Tally) -> None:
        plan, report = self.plan, self.report
        if plan.baseline is None:
            return
        report.against, changes = against_in(plan, plan.baseline, tally.compared)
        for found in changes:
            change, failure = found.change, found.change.failure
            if not (failure and plan.out):
                continue
            name = f"{change.requirement}.{change.kind}"
            change.case = case_path(name)
            self.files[change.case] = found.case_file
            failure.replay = plan.replay_command(plan.out / change.case)
            where = report, self.config, plan.firmware, plan.out
            title = f"{change.function} is worse than in {plan.against}"
            self.files |= repro_files(repro_path(name), found.program, failure, *where, title=title)

    def _add_reproducer(self, name: str, program: str) -> None:
        """A bug and a requirement with one name have one case."""
        plan, report = self.plan, self.report
        bug = next((each for each in every_bug(report) if each.id == name), None)
        result = next((each for each in report.requirements if each.id == name), None)
        failures = [each.failure for each in (bug, result) if each and each.failure]
        if not (plan.out and failures):
            return
        title = bug_title(bug) if bug else f"{name}: {result.text if result else ''}"
        where, when = (report, self.config, plan.firmware, plan.out), bug.when if bug else None
        self.files |= repro_files(
            repro_path(name), program, failures[0], *where, title=title, when=when
        )
        failures[-1].repro, failures[-1].attachments = failures[0].repro, failures[0].attachments
        if bug:
            bug.repro = failures[0].repro
