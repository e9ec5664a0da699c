"""What a report says, in words and groups. Every format draws on these, so they cannot disagree."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from npucheck.report import _layers
from npucheck.report._model import (
    ApiInfo,
    Crash,
    Failure,
    Nature,
    Report,
    RequirementResult,
    RunVerdict,
    Verdict,
    WaiverResult,
)
from npucheck.report._text import counted, duration, percent, printable

# From the worst to the best.
RUN_VERDICTS: dict[RunVerdict, str] = {
    "fails": "Fails",
    "incomplete": "Incomplete",
    "partial": "Partial",
    "conforms-with-waivers": "Conforms with waivers",
    "conforms": "Conforms",
}
VERDICTS: dict[Verdict, str] = {
    "pass": "passed",
    "fail": "failed",
    "error": "in error",
    "waived": "waived",
    "not-tested": "not tested",
    "not-implemented": "not implemented",
    "not-applicable": "not applicable",
}
NATURES: dict[Nature, str] = {
    "simulated": "The code ran as a process on the host, not on silicon.",
    "emulated": "The code ran on an emulated processor, not on silicon.",
    "silicon": "The code ran on a physical device.",
    "unknown": "npucheck cannot tell whether this target is silicon.",
}
_WAIVER_FLAGS = {
    "matches-nothing": "matches no failure in this run",
    "case-passes": "has a saved case that now passes",
}
_GAPS: tuple[Verdict, ...] = ("error", "waived", "not-tested", "not-implemented", "not-applicable")
_LOG_LINES = 10
# How reports of format 1 word a reason that `blocked_by` now gives too.
_PUT_DOWN = re.compile("its misses are put down to ([^;]+);")
NOT_SELECTED = "not selected"

# A requirement's result in each of some runs, or None where a run does not have it.
Row = list[RequirementResult | None]


@dataclass(frozen=True)
class Gap:
    """Requirements that neither passed nor count as failures, for one and the same reason."""

    verdict: Verdict
    reason: str
    results: list[RequirementResult]


def tally(results: Iterable[RequirementResult]) -> dict[Verdict, int]:
    counts = Counter(result.verdict for result in results)
    return {verdict: counts[verdict] for verdict in VERDICTS}


def tally_in_words(results: Iterable[RequirementResult], *always: Verdict) -> str:
    """Leaves out the verdicts that nothing has, except those in `always`."""
    return ", ".join(
        f"{count} {VERDICTS[verdict]}"
        for verdict, count in tally(results).items()
        if count or verdict in always
    )


def by_api(report: Report) -> list[tuple[ApiInfo, list[RequirementResult]]]:
    return [(api, [r for r in report.requirements if r.api == api.name]) for api in report.apis]


def failures_by_level(report: Report) -> dict[str, list[RequirementResult]]:
    levels: dict[str, list[RequirementResult]] = {}
    for result in sorted(report.requirements, key=lambda result: result.level != "MUST"):
        if result.verdict == "fail":
            levels.setdefault(result.level, []).append(result)
    return levels


def gaps(report: Report) -> list[Gap]:
    groups: dict[tuple[Verdict, str], list[RequirementResult]] = {}
    for verdict in _GAPS:
        for result in report.requirements:
            if result.verdict == verdict:
                groups.setdefault((verdict, reason(result)), []).append(result)
    return [Gap(verdict, why, results) for (verdict, why), results in groups.items()]


def reason(result: RequirementResult) -> str:
    """Why a requirement did not pass."""
    if result.verdict == "fail" and result.failure:
        return result.failure.message
    words = result.reason or "no reason was recorded"
    return _PUT_DOWN.sub(r"its wrong answers may come from the failure of \1;", words)


def reasons_by_run(names: Iterable[str], row: "Row") -> dict[str, list[str]]:
    """Why a requirement neither passed nor failed, each with the runs in which that is so."""
    found: dict[str, list[str]] = {}
    for name, result in zip(names, row, strict=True):
        if result and result.verdict not in ("pass", "fail"):
            found.setdefault(reason(result), []).append(name)
    return found


def blockers(*results: RequirementResult) -> list[str]:
    """The requirements whose failure kept these from being tested."""
    names: list[str] = []
    for result in results:
        # An older report has them only in its words.
        put_down = _PUT_DOWN.match(result.reason or "") if result.verdict == "not-tested" else None
        names += result.blocked_by or (put_down[1].split(", ") if put_down else [])
    return list(dict.fromkeys(names))


def blockers_by_implementation(reports: Iterable[Report], row: Row) -> list[tuple[str, str]]:
    pairs = (
        (report.implementation.name, name)
        for report, result in zip(reports, row, strict=True)
        for name in (blockers(result) if result else ())
    )
    return list(dict.fromkeys(pairs))


def anchor(result: RequirementResult) -> str:
    """Where a run's page says the most about it."""
    return f"failure-{result.id}" if result.verdict in ("fail", "waived") else result.id


def all_pass(rows: Iterable[Row]) -> bool:
    return all(result and result.verdict == "pass" for row in rows for result in row)


def folds(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """First the rows to look at, under no name, and then those that start folded, by why."""
    passed, left_out = "passed", "not applicable, not implemented or not selected"
    mixed = "passed in the runs that tested them"
    parts: dict[str, list[Row]] = {"": [], passed: [], mixed: [], left_out: []}
    for row in rows:
        verdicts = {each.verdict for each in row if each and not _is_left_out(each)}
        if verdicts == {"pass"}:
            parts[passed if all_pass([row]) else mixed].append(row)
        else:
            parts["" if verdicts else left_out].append(row)
    return {name: part for name, part in parts.items() if part}


def _is_left_out(result: RequirementResult) -> bool:
    return result.verdict in ("not-applicable", "not-implemented") or result.reason == NOT_SELECTED


def unseen_words(row: Row) -> str:
    """What a search should find a row by, besides its text: C functions, and where it crashed."""
    results = [result for result in row if result]
    words = [name for result in results for name in result.functions if name not in result.id]
    crashes = (result.failure.crash for result in results if result.failure)
    return " ".join(dict.fromkeys([*words, *map(crash_place, filter(None, crashes))]))


def waiver_flag(waiver: WaiverResult) -> str | None:
    return _WAIVER_FLAGS.get(waiver.status)


def on_unchecked_functions(report: Report) -> str:
    count = counted(len(report.unchecked_functions), "function")
    return f"Not checked: {count} of the sources, for which npucheck has no test."


def waiver_shares(report: Report) -> list[str]:
    """A new bug with a waiver's symptom would go unseen in these calls."""
    return [
        f"The waiver for {waiver.requirement} covers {percent(waiver.share)} of the calls"
        + (f": `{waiver.when}`" if waiver.when not in (None, "True") else ".")
        for waiver in report.waivers
        if waiver.share is not None
    ]


def warnings(report: Report) -> list[str]:
    """Flagged waivers and notices: worth a look, though they fail nothing."""
    flagged = [
        f"The waiver for {waiver.requirement} {flag}. Its reason: {waiver.reason}"
        for waiver in report.waivers
        if (flag := waiver_flag(waiver))
    ]
    return flagged + report.notices


def explanation(report: Report) -> str:
    """The run's verdict in a sentence or two."""
    counts = tally(report.requirements)
    failed = " and ".join(
        counted(len(results), f"{level} requirement")
        for level, results in failures_by_level(report).items()
    )
    sentences = [*filter(None, [_layers.conclusion(report)])]
    if report.model:
        sentences += [_layers.summary(report.model), _layers.method(report.model)]
    if report.verdict == "incomplete" or report.incomplete_reason:
        sentences.append("The run is incomplete, so it cannot show conformance.")
    if failed:
        sentences.append(f"{failed} failed.")
    elif report.verdict != "incomplete":
        exception = f", except for {counts['waived']} waived" if counts["waived"] else ""
        sentences.append(f"Every requirement that was tested holds{exception}.")
    unproven = [
        f"{counts[verdict]} {'is' if counts[verdict] == 1 else 'are'} {VERDICTS[verdict]}"
        for verdict in ("not-implemented", "not-tested")
        if counts[verdict]
    ]
    if unproven:
        total = counted(len(report.requirements), "requirement")
        sentences.append(f"Of {total}, {' and '.join(unproven)}.")
    if report.unchecked_values:
        functions = counted(len(report.unchecked_values), "function")
        sentences.append(f"Nothing checked the values of {functions}: see the notices.")
    if report.model:
        sentences.append("Other shapes and weights were not tried.")
    return " ".join(sentences)


def skipped_in_all(report: Report) -> int:
    return sum(sum(skipped.reasons.values()) for skipped in report.skipped)


def skipped_by_reason(report: Report) -> dict[str, dict[str, int]]:
    """For each reason, the functions and their counts, with the largest first."""
    counts: dict[str, Counter[str]] = {}
    for skipped in report.skipped:
        for why, count in skipped.reasons.items():
            counts.setdefault(why, Counter())[skipped.function] = count
    ranked = sorted(counts.items(), key=lambda pair: -pair[1].total())
    return {why: dict(functions.most_common()) for why, functions in ranked}


def subject(report: Report) -> dict[str, str]:
    """What was tested, as labelled facts."""
    code, build = report.implementation, report.build
    facts = {
        "Implementation": code.name + (" (npucheck's own sample)" if code.is_sample else ""),
        "Revision": code.revision,
        "Source hash": code.source_hash,
    }
    if report.model:
        facts |= {"Model": report.model.file, "Model hash": report.model.sha256}
    if build:
        facts |= {
            "Compiler": build.compiler,
            "Optimisation": build.optimization,
            "Flags": " ".join(build.flags),
            "Sanitizers": ", ".join(build.sanitizers),
            "Build id": build.id,
        }
    return {label: value for label, value in facts.items() if value}


def conditions(report: Report) -> dict[str, str]:
    """Where and how it was tested, as labelled facts."""
    target, link = report.target, report.link
    clock = f", core at {target.clock_hz / 1e6:g} MHz" if target.clock_hz else ""
    facts = {
        "Target": f"{target.name} ({target.nature}): {target.description}{clock}",
        "Started": report.started,
        "Effort": f"{report.effort}: {counted(report.cases, 'case')} in "
        f"{duration(report.seconds)} on {counted(report.workers, 'worker')}",
        "Seed": str(report.seed),
        "Case digest": report.case_digest,
        "Link": f"{link.bytes_sent:,} B sent, {link.bytes_received:,} B received, "
        f"{counted(link.retries, 'frame')} retried, {counted(link.restarts, 'restart')}",
        "Versions": ", ".join(f"{name} {version}" for name, version in report.versions.items()),
    }
    return {label: value for label, value in facts.items() if value}


def profile(api: ApiInfo) -> str:
    return ", ".join(f"{key} = {value}" for key, value in api.profile.items())


def environment(report: Report) -> dict[str, str]:
    """Every fact about the run, for the formats that keep them in one flat list."""
    facts: dict[str, str] = {"Verdict": report.verdict}
    if report.incomplete_reason:
        facts["Incomplete"] = report.incomplete_reason
    if report.unchecked_values:
        facts["Unchecked values"] = ", ".join(report.unchecked_values)
    if report.model:
        facts["Layers"] = f"{_layers.summary(report.model)} {_layers.method(report.model)}"
    facts |= subject(report) | conditions(report)
    facts |= {f"Profile {api.name}": profile(api) for api in report.apis if api.profile}
    facts["Command"] = report.command
    return {printable(label): printable(value) for label, value in facts.items()}


def crash_place(crash: Crash) -> str:
    line = f":{crash.line}" if crash.line else ""
    parts = (crash.function and f"in {crash.function}", crash.file and f"at {crash.file}{line}")
    return " ".join(part for part in parts if part)


def extent(result: RequirementResult) -> str:
    """How often a requirement failed, and how small its case became."""
    words = f"{result.failed_cases:,} of {counted(result.cases, 'case')} failed."
    if failure := result.failure:
        if failure.unconfirmed:
            return f"{words} The run stopped before this one was reduced."
        if failure.intermittent:
            return f"{words} Intermittent: it did not recur after a restart."
        if failure.size:
            return f"{words} Reduced to {counted(failure.size, failure.size_unit[:-1])}."
    return words


def crash_lines(failure: Failure) -> list[tuple[str, str]]:
    """The labelled lines that tell of a crash, if there was one."""
    if not (crash := failure.crash):
        return []
    # The message is usually the crash's own words, which need not be said twice.
    what = "" if crash.what in failure.message else f": {crash.what}"
    return [
        ("crash", f"{crash.kind} {crash_place(crash)}".rstrip() + what),
        *([("landed", crash.near)] if crash.near else []),
        *(("fault", status) for status in crash.fault_status),
        *(("log", line) for line in crash.log[-_LOG_LINES:]),
    ]
