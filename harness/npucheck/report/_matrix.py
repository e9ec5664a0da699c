"""Several runs side by side: their requirements, costs and layers, with a column for each run."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from npucheck.report._commands import FROM_WHERE
from npucheck.report._groups import Group, groups
from npucheck.report._html import render
from npucheck.report._model import ApiInfo, Cost, ModelInfo, Report, Verdict
from npucheck.report._outline import Row, warnings

_GROUPED: tuple[Verdict, ...] = ("fail", "waived")


@dataclass(frozen=True)
class Run:
    """`page` is the address of its own, if it has one. `from_where` goes with its commands."""

    report: Report
    name: str
    page: str | None
    from_where: str = FROM_WHERE


def matrix_page(runs: Sequence[Run], without_report: dict[str, str]) -> str:
    """`without_report` says why, for each target that has no run."""
    implementations: dict[str, list[Run]] = {}
    for run in runs:
        implementations.setdefault(run.report.implementation.name, []).append(run)
    runs = [run for group in implementations.values() for run in group]
    found = {verdict: _groups(implementations, verdict) for verdict in _GROUPED}
    anchors: dict[tuple[str, str], str] = {}
    for name, suffix, own in chain(*found.values()):
        for group in own:
            for requirement in group.requirements:
                anchors.setdefault((name, requirement), f"failure-{requirement}{suffix}")
    return render(
        "site.html",
        implementations=implementations,
        runs=runs,
        without_report=without_report,
        matrix=_requirements(runs),
        found=found,
        anchors=anchors,
        notices=_notices(runs),
        costs=_costs(runs),
        models=_models(runs),
    )


def _groups(
    implementations: dict[str, list[Run]], verdict: Verdict
) -> list[tuple[str, str, list[Group]]]:
    """For each implementation that has any: its name, the end of its anchors, and its groups."""
    return [
        (name, f"-{number}" * (number > 1), own)
        for number, (name, runs) in enumerate(implementations.items(), 1)
        if (own := groups([run.report for run in runs], verdict))
    ]


def _requirements(runs: list[Run]) -> list[tuple[ApiInfo, list[Row]]]:
    """For each API, a row for each requirement, with None where a run does not have it."""
    apis: dict[str, tuple[ApiInfo, dict[str, Row]]] = {}
    for column, run in enumerate(runs):
        for api in run.report.apis:
            apis.setdefault(api.name, (api, {}))
        for result in run.report.requirements:
            apis[result.api][1].setdefault(result.id, [None] * len(runs))[column] = result
    return [(api, list(rows.values())) for api, rows in apis.values()]


def _notices(runs: list[Run]) -> dict[str, list[str]]:
    """Each with the runs that have it."""
    found: dict[str, list[str]] = {}
    for run in runs:
        thin = [each.function for each in run.report.skipped if each.too_few]
        skips = [f"Too few cases of {name} were judged for a pass." for name in thin]
        for words in dict.fromkeys((*warnings(run.report), *skips)):
            found.setdefault(words, []).append(run.name)
    return found


def _costs(runs: list[Run]) -> dict[tuple[str, str], dict[str, Cost]]:
    """By function and workload, then by the run's name."""
    rows: dict[tuple[str, str], dict[str, Cost]] = {}
    for run in runs:
        for cost in run.report.costs:
            rows.setdefault((cost.function, cost.workload), {})[run.name] = cost
    return rows


def _models(runs: list[Run]) -> list[tuple[ModelInfo, list[Run]]]:
    """Each model, and the runs of it."""
    models: dict[tuple[str, int], tuple[ModelInfo, list[Run]]] = {}
    for run in runs:
        if model := run.report.model:
            models.setdefault((model.sha256, len(model.layers)), (model, []))[1].append(run)
    return list(models.values())
