"""What changed between two runs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Console
from rich.text import Text

from npucheck.core._errors import SetupError
from npucheck.report._layers import shapes
from npucheck.report._likeness import far_smaller, footprint_in, why_another
from npucheck.report._model import Failure, LayerResult, Report, RequirementResult, Verdict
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
# A run that should have had this many failures, and had none, did not have the bug.
_SURE_TO_SHOW = 30


@dataclass(frozen=True)
class VerdictChange:
    """Of a requirement or a layer.

    `old` is None for a requirement that the old run lacks. One that the new run lacks is
    `not-tested`. `another` marks one whose failure is plainly not one that the old run had.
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
    old: Report
    new: Report
    verdicts: list[VerdictChange]
    costs: list[CostChange]
    cost_threshold: float
    caveats: list[str]

    @property
    def regressions(self) -> int:
        unfinished = self.new.verdict == "incomplete" and self.old.verdict != "incomplete"
        changes: list[VerdictChange | CostChange] = [*self.verdicts, *self.costs]
        return unfinished + sum(change.regressed for change in changes)

    @property
    def regressed(self) -> bool:
        return self.regressions > 0


def diff_reports(old: Report, new: Report, cost_threshold: float) -> Diff:
    """`cost_threshold` is in percent: a cost that moves by no more than that has not changed."""
    if not cost_threshold >= 0:
        raise SetupError(f"The cost threshold is {cost_threshold}. Give a percentage, 0 or more.")
    same_target = old.target.name == new.target.name
    costs = list(_cost_changes(old, new, cost_threshold)) if same_target else []
    verdicts = [*_verdict_changes(old, new), *_layer_changes(old, new)]
    return Diff(old, new, verdicts, costs, cost_threshold, list(_caveats(old, new)))


def print_diff(diff: Diff, console: Console) -> None:
    for label, report in (("Old", diff.old), ("New", diff.new)):
        run = f"{report.implementation.name} on {report.target.name}, {report.started}"
        verdict = (report.verdict, STYLES[report.verdict])
        print_line(Text.assemble(f"{label}: {printable(run)}: ", verdict), console)
    for caveat in diff.caveats:
        print_line(Text(printable(caveat), "yellow"), console)
    if others := [change for change in diff.verdicts if change.another]:
        print_heading(f"Failing in another way: {len(others)}", "red", console)
        for change in others:
            print_line(printable(f"  {change.id} ({change.new}): {change.why}"), console)
        print_line("  If that is expected, compare with the new report from now on.", console)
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
        if earlier and (why := _why_another(old, earlier, new, result)):
            words = f"{result.failure.message}. " if result.failure else ""
            words += f"This is not the old failure: {why}"
            yield VerdictChange(result.id, was, result.verdict, words, another=True)
        elif was != result.verdict:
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


def _why_another(
    old: Report, earlier: RequirementResult, new: Report, result: RequirementResult
) -> str | None:
    if result.failure is None or (old.build and new.build and old.build.id == new.build.id):
        return None
    waivers = [each for each in old.waivers if each.requirement == result.id]
    if (earlier.verdict, result.verdict) == ("pass", "waived"):
        expected = earlier.cases * result.failed_cases / max(1, result.cases)
        is_new = waivers and old.target.name == new.target.name and expected >= _SURE_TO_SHOW
        return "the old run had its waiver too, but passed" if is_new else None
    known, now = footprint_in(old, earlier), footprint_in(new, result)
    # Beside a waiver, a report shows the failure that it does not excuse, if there is one.
    beside_waiver = any(each.status == "applied" for each in waivers)
    if not (known and now) or (earlier.verdict != result.verdict and beside_waiver):
        return None
    if now.reduced and now.size_unit == known.size_unit and far_smaller(known.size, now.size):
        return f"it cannot be reduced below {now.size:,} {now.size_unit}, and that had {known.size}"
    if (
        earlier.failure
        and old.target.name == new.target.name
        and _is_other_symptom(earlier.failure, result.failure)
    ):
        return f"of the same call, that one said '{earlier.failure.message}'"
    # Equal digests mean the very same calls, so chance has no part. Saved cases may add a few.
    same_calls = old.case_digest and (old.case_digest, known.target) == (
        new.case_digest,
        now.target,
    )
    is_steady = not any(each.failure and each.failure.intermittent for each in (earlier, result))
    if same_calls and is_steady and now.misses > 1.25 * known.misses + 8 and known.misses:
        return f"of the same calls, {now.misses:,} fail where {known.misses:,} did"
    return why_another(known, now)


def _is_other_symptom(old: Failure, new: Failure) -> bool:
    """Numbers may be garbage, and a report without a footprint may word its messages otherwise."""
    comparable = all(
        each.footprint and not (each.crash or each.intermittent) for each in (old, new)
    )
    same_call = old.calls == new.calls and "..." not in "".join(new.calls)
    return comparable and same_call and _words(old.message) != _words(new.message)


def _words(message: str) -> set[str]:
    return set(re.findall(r"\b[A-Za-z_]{2,}\b", message)) - {"nan", "inf"}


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
