"""The summary at the end of a run. It prints only `Text`, so nothing is read as rich's markup."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from npucheck.report import _against as against
from npucheck.report import _bugs as bugs
from npucheck.report import _layers as layers
from npucheck.report import _operators as operators
from npucheck.report import _outline as outline
from npucheck.report._commands import from_here, quoted
from npucheck.report._coverage import coverage_lines
from npucheck.report._evidence import LABEL_WIDTH, evidence
from npucheck.report._groups import Group, groups, in_words
from npucheck.report._model import (
    Bug,
    Failure,
    ModelInfo,
    OperatorResult,
    Report,
    RequirementResult,
    RunVerdict,
    Verdict,
)
from npucheck.report._text import counted, duration, printable, printable_lines

STYLES: dict[Verdict | RunVerdict, str] = {
    "pass": "green",
    "fail": "red",
    "error": "red",
    "waived": "magenta",
    "not-tested": "yellow",
    "not-implemented": "cyan",
    "not-applicable": "default",
    "conforms": "green",
    "conforms-with-waivers": "magenta",
    "partial": "cyan",
    "fails": "red",
    "incomplete": "yellow",
}
IDS_NAMED = 6


def print_summary(report: Report, console: Console, out: Path | None) -> None:
    """`out` is the folder that the report was written to, if it was."""
    if report.incomplete_reason and not (report.cases or report.link.bytes_received):
        _print_verdict(report, console, out)  # The reason is all that there is to tell.
        return
    _print_apis(report, console)
    _print_operators(report.operators, console)
    found = groups([report])
    print_groups(found, console)
    if report.model:
        _print_layers(report.model, console)
    for number, group in enumerate(found, 1):
        if len(found) > 1:
            print_heading(f"{number}. {printable(group.title)}", "red", console)
        console.print()
        print_failure(group.cases()[0].result, console, out)
        _print_bug(group.lead, console)
    _print_gaps(report, console)
    _print_waivers(report, console)
    _print_skipped(report, console)
    if names := report.unchecked_functions:
        print_heading(outline.on_unchecked_functions(report), "default", console)
        more = [f"and {len(names) - IDS_NAMED} more in the report"] if names[IDS_NAMED:] else []
        _print_prose(printable(", ".join(names[:IDS_NAMED] + more)), console, "dim")
    if warnings := outline.warnings(report):
        print_heading("Notices", "yellow", console)
        for warning in warnings:
            _print_prose(warning, console)
    if branches := list(coverage_lines(report)):
        print_heading("Coverage", "default", console)
        for line in branches:
            print_line(f"  {line}", console)
    _print_verdict(report, console, out)
    _print_against(report, console, out)


def print_groups(found: Sequence[Group], console: Console, runs: Sequence[str] = ()) -> None:
    """Given the names of several `runs`, each group says on which of them it shows."""
    if found:
        print_heading(f"Failed: {in_words(found)}", "red", console)
    for number, group in enumerate(found, 1):
        print_line(Text(f"{number:>3}. {printable(group.title)}", "bold"), console)
        facts = [*(group.where(runs) if runs else ()), *group.in_brief]
        _print_prose(printable(" ".join(facts)), console, indent=5)


def print_failure(result: RequirementResult, console: Console, out: Path | None = None) -> None:
    """`out` is the report's folder."""
    label = (f"{result.verdict.upper()} ", f"bold {STYLES[result.verdict]}")
    print_line(Text.assemble(label, (printable(result.id), "bold"), f" ({result.level})"), console)
    _print_prose(f"{result.text} [{result.source}]", console, "dim")
    _print_field("found", printable(outline.reason(result)), console, "bold")
    if result.verdict == "fail" and result.failure and result.reason:
        _print_field("waiver", printable(result.reason), console, "yellow")
    if not (failure := result.failure):
        return
    for name, text in evidence(failure):
        _print_field(name, text, console, "red" if text.lstrip().startswith("^") else "")
    _print_field("cases", outline.extent(result), console)
    _print_commands(failure, console, out)


def _print_against(report: Report, console: Console, out: Path | None) -> None:
    if not (found := report.against):
        return
    print_heading(printable(against.title(found)), "default", console)
    _print_prose(against.extent(found), console)
    if found.costs:
        _print_prose(against.on_costs(found), console)
    for note in found.notes:
        _print_prose(note, console, "yellow")
    for costs, words in against.costs(found):
        _print_prose(words, console, "red" if costs.slower else "green")
    for change in sorted(found.changes, key=lambda each: each.kind != "fixed"):
        words = f"{against.KINDS[change.kind]}: {against.heading(change)}"
        print_heading(printable(words), "green" if change.kind == "fixed" else "red", console)
        _print_field("before", printable(change.before), console)
        _print_field("now", printable(change.now), console, "bold")
        if change.failure:
            for name, text in evidence(change.failure):
                _print_field(name, text, console)
            _print_commands(change.failure, console, out)
    print_heading(
        against.conclusion(report), "red" if against.regressed(found) else "green", console
    )


def _print_commands(failure: Failure, console: Console, out: Path | None) -> None:
    if failure.replay:
        _print_field("replay", printable(failure.replay), console, "cyan")
    if failure.repro:
        script = from_here((out or Path()) / failure.repro / "run.sh")
        _print_field("repro", f"sh {quoted(script)}", console, "cyan")
    if failure.standalone:
        _print_field("as C", printable(str((out or Path()) / failure.standalone)), console)
    if failure.attachments:
        paths = (str((out or Path()) / each) for each in failure.attachments)
        _print_field("files", printable(" ".join(paths)), console)


def _print_bug(bug: Bug, console: Console) -> None:
    lines = [("when", bug.when or bugs.condition(bug)), ("", bugs.support(bug))]
    if bug.lines:
        lines.append(("lines", f"only its failing calls reach {', '.join(bug.lines)}"))
    for number, other in enumerate(bug.elsewhere[:IDS_NAMED]):
        when = f", when {other.when}" if other.when else ""
        lines.append(("" if number else "also in", f"{other.function}{when}"))
    if bug.elsewhere[IDS_NAMED:]:
        lines.append(("", f"and {len(bug.elsewhere) - IDS_NAMED} more in the report"))
    lines += [("" if n else "to waive", line) for n, line in enumerate(bug.waiver.splitlines())]
    for label, text in lines:
        if text:
            _print_field(label, printable(text), console)


def _print_waivers(report: Report, console: Console) -> None:
    if lines := outline.waiver_shares(report):
        print_heading("Waivers", "magenta", console)
    for line in lines:
        _print_prose(printable(line), console)


def print_heading(title: str, style: str, console: Console) -> None:
    console.print()
    print_line(Text(title, f"bold {style}"), console)


def print_line(line: Text | str, console: Console) -> None:
    """Never wrapped, so that a command can be copied and a marker stays under its value."""
    console.print(Text(line) if isinstance(line, str) else line, soft_wrap=True)


def _print_prose(text: str, console: Console, style: str = "", indent: int = 2) -> None:
    for line in Text(printable_lines(text), style).wrap(console, max(20, console.width - indent)):
        line.rstrip()
        print_line(Text.assemble(" " * indent, line), console)


def _print_field(label: str, text: str, console: Console, style: str = "") -> None:
    print_line(Text.assemble((f"  {label:<{LABEL_WIDTH}}", "dim"), (text, style)), console)


def _print_apis(report: Report, console: Console) -> None:
    console.print()
    width = max((len(api.name) for api in report.apis), default=0)
    for api, results in outline.by_api(report):
        counts = Text(", ").join(
            Text(f"{count} {outline.VERDICTS[verdict]}", STYLES[verdict])
            for verdict, count in outline.tally(results).items()
            if count
        )
        name = (f"{printable(api.name):<{width}}", "bold")
        print_line(Text.assemble(name, f" {counted(api.cases, 'case'):>15}  ", counts), console)


def _print_operators(rows: Sequence[OperatorResult], console: Console) -> None:
    if not rows:
        return
    print_heading("Operators", "default", console)
    width = max(len(printable(row.operator)) for row in rows)
    for name, own in operators.by_operator(rows):
        cells = (
            Text(
                printable(f"{row.types}: {operators.outcome(row)}"), STYLES[operators.verdict(row)]
            )
            for row in own
        )
        print_line(
            Text.assemble(f"  {printable(name):<{width}}  ", Text("; ").join(cells)), console
        )
    for line in operators.variants(rows):
        _print_prose(printable(line), console, "dim")
    if any(row.refused for row in rows):
        _print_prose("The report has the runtime's reasons for refusing.", console, "dim")


def _print_layers(model: ModelInfo, console: Console) -> None:
    print_heading(f"Layers of {printable(model.file)}", "default", console)
    rows = [list(map(printable, row)) for row in layers.table(model)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row, layer in zip(rows, (None, *model.layers), strict=True):
        cells = map("{:{}{}}".format, row, "><<<>>>", widths)
        print_line(
            Text(f"  {'  '.join(cells)}", STYLES[layer.verdict] if layer else "dim"), console
        )
        for failure in layer.failures if layer else ():
            words = f"{failure.requirement} {layers.extent(failure)}"
            _print_prose(printable(words), console, STYLES[failure.verdict], indent=9)
    if unchecked := layers.unchecked(model):
        print_heading("Layers that were not checked", "yellow", console)
        for which, reason in unchecked:
            _print_prose(printable(f"{which}: {reason}"), console)


def _print_gaps(report: Report, console: Console) -> None:
    """The requirements that the profile rules out are only counted, on their API's line."""
    counts = outline.tally(report.requirements)
    heading = None
    for gap in outline.gaps(report):
        if gap.verdict == "not-applicable":
            continue
        if gap.verdict != heading:
            heading = gap.verdict
            title = f"{outline.VERDICTS[heading].capitalize()}: {counts[heading]}"
            print_heading(title, STYLES[heading], console)
        _print_prose(gap.reason, console)
        names = [result.id for result in gap.results]
        if len(names) > IDS_NAMED and gap.reason == outline.NOT_SELECTED:
            names = [counted(len(names), "requirement")]
        elif len(names) > IDS_NAMED and gap.verdict != "waived":
            ending, *others = {name.rpartition(".")[2] for name in names}
            of_all = f"{ending}, of {counted(len(names), 'function')}"
            names = by_scope(names) if others else [of_all]
        _print_prose(", ".join(names), console, "dim", indent=4)


def _print_skipped(report: Report, console: Console) -> None:
    if report.skipped:
        print_heading(f"Skipped cases: {outline.skipped_in_all(report):,}", "default", console)
    for reason, functions in outline.skipped_by_reason(report).items():
        _print_prose(printable(f"{sum(functions.values()):,}: {reason}"), console)
        names = [f"{function} {count:,}" for function, count in functions.items()]
        if len(names) > IDS_NAMED:
            names[IDS_NAMED:] = [f"and {len(names) - IDS_NAMED} more in the report"]
        _print_prose(printable(", ".join(names)), console, "dim", indent=4)


def by_scope(ids: list[str]) -> list[str]:
    scopes: dict[str, list[str]] = {}
    for name in ids:
        scopes.setdefault(name.rpartition(".")[0] or name, []).append(name)
    return [
        names[0] if len(names) == 1 else f"{len(names)} of {scope}"
        for scope, names in scopes.items()
    ]


def _print_verdict(report: Report, console: Console, out: Path | None) -> None:
    console.print()
    if report.incomplete_reason:
        why = printable_lines(report.incomplete_reason)
        print_line(Text(f"Incomplete: {why}", "yellow"), console)
    name, target = outline.subject(report)["Implementation"], report.target
    lines = [
        f"Tested {name} on {target.name} ({target.nature}): {counted(report.cases, 'case')} "
        f"in {duration(report.seconds)}, seed {report.seed}"
    ]
    if report.model:
        lines.append(layers.summary(report.model))
    if out:
        lines.append(f"Report: {out / 'report.html'}")
    for line in lines:
        print_line(printable(line), console)
    if report.unchecked_values:
        functions = printable(", ".join(report.unchecked_values))
        print_line(Text(f"Nothing checked the values of {functions}.", "yellow"), console)
    if report.model:
        print_line(layers.method(report.model), console)
    verdict = (f"Verdict: {report.verdict}", f"bold {STYLES[report.verdict]}")
    counts = outline.tally_in_words(report.requirements, "pass", "not-tested")
    print_line(Text.assemble(verdict, f" ({counts})"), console)
    if conclusion := layers.conclusion(report):
        print_line(Text(printable(conclusion), "bold"), console)
