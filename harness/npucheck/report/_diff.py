"""What changed between two runs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from rich.console import Console
from rich.text import Text

from npucheck.core._errors import SetupError
from npucheck.report import _calls as calls
from npucheck.report._against import KINDS
from npucheck.report._bugs import are_one, condition, every_bug, title
from npucheck.report._layers import shapes
from npucheck.report._model import Bug, LayerResult, Report, RequirementResult, Verdict
from npucheck.report._outline import reason
from npucheck.report._terminal import IDS_NAMED, STYLES, by_scope, print_heading, print_line
from npucheck.report._text import counted, listed, printable

_HEADINGS: dict[Verdict, str] = {
    "fail": "Newly failing",
    "error": "Newly in error",
    "not-tested": "Newly untested",
    "not-implemented": "Newly not implemented",
    "waived": "Newly waived",
    "not-applicable": "Newly not applicable",
    "pass": "Newly passing",
}
RunsCalls: TypeAlias = Mapping[str, calls.FunctionCalls]


@dataclass(frozen=True)
class VerdictChange:
    """Of a requirement or a layer.

    `old` is None for a requirement that the old run lacks. One that the new run lacks is
    `not-tested`. `another` marks a failing layer that breaks a further requirement.
    """

    id: str
    old: Verdict | None
    new: Verdict
    why: str
    another: bool = False

    @property
    def regressed(self) -> bool:
        """A waiver or a profile is a decision that someone took, so neither counts."""
        lost = self.old == "pass" and self.new in ("not-tested", "not-implemented")
        return lost or self.another or self.new in ("fail", "error")


@dataclass(frozen=True)
class CostChange:
    function: str
    workload: str
    measure: str
    old: int
    new: int

    @property
    def regressed(self) -> bool:
        return self.new > self.old


@dataclass(frozen=True)
class Diff:
    """`calls` are the changes among the `shared` calls, and `bugs` are new ones among the rest."""

    old: Report
    new: Report
    verdicts: list[VerdictChange]
    costs: list[CostChange]
    cost_threshold: float
    caveats: list[str]
    shared: int
    calls: list[calls.ChangedCount]
    bugs: list[Bug]

    @property
    def regressions(self) -> int:
        unfinished = self.new.verdict == "incomplete" and self.old.verdict != "incomplete"
        changes: list[VerdictChange | CostChange] = [*self.verdicts, *self.costs]
        # The calls behind a changed verdict are not counted again.
        failing = [each.id for each in self.verdicts if each.regressed]
        told = {bug.function for bug in every_bug(self.new) if set(bug.requirements) & set(failing)}
        worse = {each.function for each in self.calls if each.kind != "fixed"} - told
        return (
            unfinished + len(worse) + len(self.bugs) + sum(change.regressed for change in changes)
        )

    @property
    def regressed(self) -> bool:
        return self.regressions > 0


def diff_reports(
    old: Report,
    new: Report,
    cost_threshold: float,
    old_calls: RunsCalls | None = None,
    new_calls: RunsCalls | None = None,
) -> Diff:
    """`cost_threshold` is in percent: a cost that moves by no more than that has not changed."""
    if not cost_threshold >= 0:
        raise SetupError(f"The cost threshold is {cost_threshold}. Give a percentage, 0 or more.")
    same_target = old.target.name == new.target.name
    costs = list(_cost_changes(old, new, cost_threshold)) if same_target else []
    verdicts = [*_verdict_changes(old, new), *_layer_changes(old, new)]
    caveats = list(_caveats(old, new))
    # These may fail at any call, so that one did not before says nothing.
    unsteady = {bug.function for bug in every_bug(old) if _is_unsteady(bug)}
    pairs = {
        function: ((old_calls or {})[function], own)
        for function, own in (new_calls or {}).items()
        if same_target and function in (old_calls or {}) and function not in unsteady
    }
    shared = {function: calls.shared(*pair) for function, pair in pairs.items()}
    # A new waiver is a decision that someone took.
    with_waived = _waivers(new) <= _waivers(old)
    changed = [
        change
        for function, pair in pairs.items()
        for change in calls.changes(function, *pair, with_waived=with_waived)
    ]
    settled = {name for name, (_, own) in pairs.items() if own.failed.keys() <= shared[name]}
    settled |= {each.function for each in changed if each.kind != "fixed"}
    bugs = [bug for bug in _new_bugs(old, new) if bug.function not in settled]
    failing = {bug.function for bug in every_bug(new) if bug.verdict == "fail"} - settled
    vague = sorted({bug.function for bug in every_bug(old) if not bug.when} & failing)
    if vague and old != new:
        caveats.append(f"A known bug of {listed(vague)} has no condition, and may hide a new one.")
    if new_calls and old_calls is None:
        caveats.append(f"The old run has no {calls.CALLS} beside it, so only bugs are compared.")
    count = sum(map(len, shared.values()))
    return Diff(old, new, verdicts, costs, cost_threshold, caveats, count, changed, bugs)


def print_diff(diff: Diff, console: Console) -> None:
    for label, report in (("Old", diff.old), ("New", diff.new)):
        run = f"{report.implementation.name} on {report.target.name}, {report.started}"
        verdict = (report.verdict, STYLES[report.verdict])
        print_line(Text.assemble(f"{label}: {printable(run)}: ", verdict), console)
    for caveat in diff.caveats:
        print_line(Text(printable(caveat), "yellow"), console)
    _print_calls_and_bugs(diff, console)
    if others := [change for change in diff.verdicts if change.another]:
        print_heading(f"Failing in another way: {len(others)}", "red", console)
        for change in others:
            print_line(printable(f"  {change.id} ({change.new}): {change.why}"), console)
    for new, heading in _HEADINGS.items():
        if changes := [each for each in diff.verdicts if each.new == new and not each.another]:
            print_heading(f"{heading}: {len(changes)}", STYLES[new], console)
            for line in _verdict_lines(changes):
                print_line(printable(line), console)
    if diff.costs:
        print_heading(f"Costs that moved by more than {diff.cost_threshold:g}%", "default", console)
    for cost in diff.costs:
        percent = f" ({cost.new / cost.old - 1:+.1%})" if cost.old else ""
        line = f"  {cost.function}, {cost.workload}: {cost.old:,} -> {cost.new:,} {cost.measure}"
        print_line(Text(printable(line) + percent, "red" if cost.regressed else "green"), console)
    if diff.regressed:
        print_heading(f"{counted(diff.regressions, 'regression')}.", "red", console)
    else:
        print_heading("No regression.", "green", console)


def _print_calls_and_bugs(diff: Diff, console: Console) -> None:
    if diff.shared:
        print_line(f"Both runs made the same {counted(diff.shared, 'call')}.", console)
    for kind, heading in KINDS.items():
        if counts := [each for each in diff.calls if each.kind == kind]:
            print_heading(heading, "green" if kind == "fixed" else "red", console)
        for count in counts:
            words = f"  {count.function}: {counted(count.calls, 'call')} ({count.symptom})"
            print_line(printable(words), console)
    if diff.bugs:
        print_heading(f"Bugs that the old run does not list: {len(diff.bugs)}", "red", console)
        for bug in diff.bugs:
            print_line(printable(f"  {title(bug)}. {condition(bug) or ''}".rstrip()), console)
        print_line("  It did not make those calls. `run --against` can tell for sure.", console)


def _verdict_lines(changes: list[VerdictChange]) -> Iterator[str]:
    """Many that went unchecked for one reason are counted, so that they bury no failure."""
    alike: dict[str, list[str]] = {}
    for change in changes:
        why = f": {change.why}" if change.why else ""
        alike.setdefault(f"(was {change.old or 'absent'}){why}", []).append(change.id)
    unchecked = changes[0].new.startswith("not-")
    for note, names in alike.items():
        for name in by_scope(names) if unchecked and len(names) > IDS_NAMED else names:
            yield f"  {name} {note}"


def _verdict_changes(old: Report, new: Report) -> Iterator[VerdictChange]:
    before = {result.id: result for result in old.requirements}
    for result in new.requirements:
        earlier = before.pop(result.id, None)
        was = earlier.verdict if earlier else None
        if was != result.verdict:
            yield VerdictChange(result.id, was, result.verdict, _why(result))
    for name, gone in before.items():
        if gone.verdict in ("pass", "fail", "waived"):
            yield VerdictChange(name, gone.verdict, "not-tested", "it is not in the new run")


def _layers(report: Report) -> dict[tuple[str, str], LayerResult]:
    layers = report.model.layers if report.model else []
    return {(f"layer {each.index} ({each.operator})", shapes(each)): each for each in layers}


def _layer_changes(old: Report, new: Report) -> Iterator[VerdictChange]:
    """A requirement that fails in both runs may have spread to other layers."""
    before = _layers(old)
    for key, layer in _layers(new).items():
        if not (earlier := before.get(key)):
            continue
        known = {each.requirement for each in earlier.failures if each.verdict == "fail"}
        fresh = [
            each.requirement
            for each in layer.failures
            if each.verdict == "fail" and each.requirement not in known
        ]
        why = f"it breaks {listed(fresh)}" if fresh else layer.reason or ""
        if earlier.verdict != layer.verdict:
            yield VerdictChange(key[0], earlier.verdict, layer.verdict, why)
        elif fresh:
            yield VerdictChange(key[0], earlier.verdict, layer.verdict, why, another=True)


def _new_bugs(old: Report, new: Report) -> Iterator[Bug]:
    """Under requirements that failed before as well. The others show by their verdicts."""
    sources = [
        (each.implementation.source_hash, each.build and each.build.id) for each in (old, new)
    ]
    if sources[0][0] and sources[0] == sources[1]:
        return
    failed = {each.id for each in old.requirements if each.verdict == "fail"}
    known = list(every_bug(old))
    for bug in every_bug(new):
        is_hidden = bug.verdict == "fail" and failed.issuperset(bug.requirements)
        if is_hidden and not any(are_one(bug, each) for each in known):
            yield bug


def _is_unsteady(bug: Bug) -> bool:
    is_intermittent = bool(bug.failure and bug.failure.intermittent)
    return is_intermittent or "unrepeatable" in (bug.symptom, *bug.also_shows)


def _waivers(report: Report) -> set[tuple[str | None, ...]]:
    return {(each.requirement, each.reason, each.case, each.when) for each in report.waivers}


def _why(result: RequirementResult) -> str:
    return "" if result.verdict == "pass" else reason(result)


def _cost_changes(old: Report, new: Report, threshold: float) -> Iterator[CostChange]:
    before = _measures(old)
    for key, now in _measures(new).items():
        was = before.get(key, now)
        if abs(now - was) * 100 > was * threshold:
            yield CostChange(*key, was, now)


def _measures(report: Report) -> dict[tuple[str, str, str], int]:
    """Of a stack too small to measure, its bound stands in."""
    found: dict[tuple[str, str, str], int | None] = {}
    for cost in report.costs:
        what = cost.function, cost.workload
        found[*what, cost.unit] = cost.count
        found[*what, "bytes of stack"] = cost.stack_bytes or cost.stack_under
        found[*what, "bytes of code"] = cost.code_bytes
    unit = report.model.cost_unit if report.model else None
    for what, layer in _layers(report).items():
        found[*what, unit or ""] = layer.cost
        found[*what, "bytes of stack"] = layer.stack_bytes or layer.stack_under
        found[*what, "bytes of scratch"] = layer.scratch_bytes
    return {key: amount for key, amount in found.items() if amount is not None}


def _caveats(old: Report, new: Report) -> Iterator[str]:
    if new.incomplete_reason:
        yield f"The new run is incomplete: {new.incomplete_reason}"
    if (old.seed, old.effort) != (new.seed, new.effort):
        yield "The runs differ in seed or effort, so they drew different cases."
    if (old.model and old.model.sha256) != (new.model and new.model.sha256):
        yield (
            "The runs are not of one model, so only layers with the same number, operator and "
            "shapes are compared."
        )
    clocks = old.target.clock_hz, new.target.clock_hz
    if None not in clocks and clocks[0] != clocks[1]:
        yield "The core's clock differs, and with it the cycles that flash makes the code wait."
    if old.target.name != new.target.name:
        yield "The targets differ, so costs are not compared."
    elif lost := _measures(old).keys() - _measures(new).keys():
        yield f"The new run lacks {counted(len(lost), 'cost figure')} of the old one."
