"""summary.md, for a pull request or the summary page of a CI job."""

import html
import re
import textwrap
from collections.abc import Iterator

from npucheck.report import _against as against
from npucheck.report import _bugs as bugs
from npucheck.report import _layers as layers
from npucheck.report import _operators as operators
from npucheck.report import _outline as outline
from npucheck.report._evidence import evidence_text
from npucheck.report._groups import Group, groups, in_words
from npucheck.report._model import Against, ModelInfo, OperatorResult, Report, RequirementResult
from npucheck.report._text import counted, printable, printable_lines, shortened

# GitHub refuses a comment of more than 65,536 characters, so only the first few get their evidence.
_FAILURES_IN_FULL = 10
_GROUPS_NAMED = 20
_EVIDENCE_LIMIT = 1500
_TEXT_LIMIT = 300
_LAYERS_LIMIT = 20_000
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def escaped(text: str) -> str:
    """Text that Markdown shows as it is: no markup, no link, and no mention of a user."""
    plain = html.escape(_MARKUP.sub(r"\\\g<0>", printable(text)), quote=False)
    return plain.replace("@", "@&#8203;")


def summary_markdown(report: Report) -> str:
    return "\n\n".join(_paragraphs(report)) + "\n"


def _paragraphs(report: Report) -> Iterator[str]:
    target = report.target
    if report.against:
        yield from _against(report, report.against)
    yield f"## npucheck: {outline.RUN_VERDICTS[report.verdict]}"
    yield (
        f"Tested {_brief(outline.subject(report)['Implementation'])} on {_brief(target.name)} "
        f"({target.nature}): {counted(report.cases, 'case')}, {_brief(report.effort)} effort, "
        f"seed {report.seed}. {outline.explanation(report)}"
    )
    if report.incomplete_reason:
        yield f"**Incomplete:** {_brief(report.incomplete_reason)}"
    yield "\n".join(_table(report))
    if found := groups([report]):
        yield from _failures(found)
    if report.model:
        yield from _layers(report.model)
    if report.operators:
        yield from _operators(report.operators)
    if gaps := outline.gaps(report):
        yield "### Neither passed nor failed"
        yield "\n".join(
            f"- **{len(gap.results)} {outline.VERDICTS[gap.verdict]}**: {_brief(gap.reason)} "
            f"({_brief(', '.join(result.id for result in gap.results))})"
            for gap in gaps
        )
    if shares := outline.waiver_shares(report):
        yield "### Waivers"
        yield _capped([f"- {_brief(line.replace('`', ''))}" for line in shares])
    if report.skipped:
        yield "### Skipped cases"
        yield "\n".join(
            f"- **{sum(functions.values()):,}**: {_brief(reason)} ({_brief(', '.join(functions))})"
            for reason, functions in outline.skipped_by_reason(report).items()
        )
    if report.unchecked_functions:
        names = _brief(", ".join(report.unchecked_functions))
        yield f"{outline.on_unchecked_functions(report)} {names}"
    if warnings := outline.warnings(report):
        yield "### Notices"
        yield "\n".join(f"- **Notice**: {_brief(warning)}" for warning in warnings)
    yield "To repeat the run, from the folder in which it was started:"
    yield _code(printable(report.command))


def _against(report: Report, found: Against) -> Iterator[str]:
    yield f"## {_brief(against.title(found))}: {against.conclusion(report)}"
    yield f"{against.extent(found)} {against.on_costs(found) if found.costs else ''}".strip()
    changes = sorted(found.changes, key=lambda each: each.kind == "fixed")
    lines = [
        f"- **{against.KINDS[each.kind]}**: {_brief(against.heading(each))}. "
        f"Before: {_brief(each.before)}. Now: {_brief(each.now)}."
        for each in changes
    ]
    lines += (f"- {_brief(words)}" for _, words in against.costs(found))
    if lines := lines + [f"- {_brief(note)}" for note in found.notes]:
        yield _capped(lines)


def _table(report: Report) -> Iterator[str]:
    totals = outline.tally(report.requirements)
    shown = [v for v, count in totals.items() if count or v in ("pass", "fail", "not-tested")]
    yield f"| API | {' | '.join(outline.VERDICTS[v].capitalize() for v in shown)} | Cases |"
    yield "|---|" + "--:|" * (len(shown) + 1)
    rows = [(_brief(api.name), outline.tally(rs), api.cases) for api, rs in outline.by_api(report)]
    for name, counts, cases in (*rows, ("**All**", totals, report.cases)):
        yield f"| {name} | {' | '.join(str(counts[v]) for v in shown)} | {cases:,} |"


def _layers(model: ModelInfo) -> Iterator[str]:
    yield f"### Layers of {_brief(model.file)}"
    heading, *rows = (f"| {' | '.join(map(_brief, row))} |" for row in layers.table(model))
    for number, layer in enumerate(model.layers):
        rows[number] += f" {_brief(', '.join(each.requirement for each in layer.failures))} |"
    figures = "--:|" * (len(layers.table(model)[0]) - 4)
    yield _capped([f"{heading} Breaks |", f"|--:|---|---|---|{figures}---|", *rows])
    if unchecked := layers.unchecked(model):
        yield "### Layers that were not checked"
        yield _capped([f"- {_brief(which)}: {_brief(reason)}" for which, reason in unchecked])


def _operators(rows: list[OperatorResult]) -> Iterator[str]:
    yield "### Operators"
    lines = ["| Operator | By type |", "|---|---|"]
    for name, own in operators.by_operator(rows):
        cells = "; ".join(f"{row.types}: {operators.outcome(row)}" for row in own)
        lines.append(f"| {_brief(name)} | {_brief(cells)} |")
    yield _capped(lines)


def _capped(lines: list[str]) -> str:
    whole = "\n".join(lines)
    if len(whole) <= _LAYERS_LIMIT:
        return whole
    return whole[:_LAYERS_LIMIT].rpartition("\n")[0] + "\n\nThe rest are in report.html."


def _failures(found: list[Group]) -> Iterator[str]:
    yield f"### Failed: {in_words(found)}"
    yield "\n".join(
        f"{number}. **{_brief(group.title)}**. {_brief(' '.join(group.in_brief).replace('`', ''))}"
        for number, group in enumerate(found[:_GROUPS_NAMED], 1)
    )
    for group in found[:_FAILURES_IN_FULL]:
        yield from _failure(group.cases()[0].result)
        if group.lead.waiver:
            yield f"{_brief(bugs.support(group.lead) or '')} To waive it:".lstrip()
            yield _code(printable_lines(shortened(group.lead.waiver, _EVIDENCE_LIMIT)))
    shown = {group.lead.requirements[0] for group in found[:_FAILURES_IN_FULL]}
    names = dict.fromkeys(name for group in found for name in group.requirements)
    if rest := [name for name in names if name not in shown]:
        yield "### The other failures"
        yield "\n".join(f"- {_brief(name)}" for name in rest)


def _failure(result: RequirementResult) -> Iterator[str]:
    yield f"#### {_brief(result.id)}"
    required, found = _brief(result.text), _brief(outline.reason(result))
    yield f"**Required** ({result.level}): {required}\\\n**Found:** {found}"
    if evidence := evidence_text(result, _EVIDENCE_LIMIT):
        yield _code(evidence)


def _brief(text: str) -> str:
    return escaped(shortened(text, _TEXT_LIMIT))


def _code(text: str) -> str:
    """An indented block, which unlike a fenced one cannot be closed from inside."""
    return textwrap.indent(text, "    ")
