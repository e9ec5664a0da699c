"""What a report says of costs, in words that a run's page and the matrix share."""

from collections.abc import Iterator, Sequence

from npucheck.report._model import Cost, LayerResult, ModelInfo, Report
from npucheck.report._text import listed

INTRODUCTION = (
    "One fixed workload for each function. Stack is the most that the call used. Code is all of "
    "the implementation's code and constants that the function reaches, without the C library."
)
_UNITS = {
    "instructions": "Instructions are counted by the emulator: they repeat exactly, but they are "
    "not cycles, and cannot be compared with them.",
    "cycles": "Cycles are read from the processor's counter.",
}


def size(number: int | None) -> str:
    return "not measured" if number is None else f"{number:,} B"


def stack(cost: Cost | LayerResult) -> str:
    return f"under {size(cost.stack_under)}" if cost.stack_under else size(cost.stack_bytes)


def function(cost: Cost) -> list[tuple[str, str]]:
    """Figures, each with what it counts."""
    return [(f"{cost.count:,}", cost.unit), (stack(cost), "stack"), (size(cost.code_bytes), "code")]


def layer(row: LayerResult, model: ModelInfo) -> Iterator[tuple[str, str]]:
    """Those of its figures that were measured."""
    if row.cost is not None:
        yield f"{row.cost:,}", model.cost_unit or "cost"
        yield stack(row), "stack"
    if row.scratch_bytes is not None:
        yield size(row.scratch_bytes), "scratch"


def notes(reports: Sequence[Report]) -> Iterator[str]:
    """How to read the figures of these runs, and why some have none."""
    units = {unit for report in reports for unit in _units(report)}
    yield from (words for unit, words in _UNITS.items() if unit in units)
    clocks = {
        each.target.name: each.target.clock_hz for each in reports if "cycles" in _units(each)
    }
    for name, hertz in clocks.items():
        if hertz:
            yield f"On {name} they were counted at {hertz / 1e6:g} MHz."
    rows: list[Cost | LayerResult] = [cost for report in reports for cost in report.costs]
    rows += (row for report in reports if report.model for row in report.model.layers)
    if any(row.stack_under for row in rows):
        yield (
            'A stack of "under N B" was too small to measure: the call went no deeper than the '
            "measuring itself does."
        )
    unmeasured = [report.target for report in reports if not _units(report)]
    if names := [*dict.fromkeys(each.name for each in unmeasured if each.nature == "simulated")]:
        yield (
            f"There are no costs for {listed(names)}: there the code is built for the host's "
            "processor, whose instructions, stack and code size say nothing of a chip's. An "
            "emulated target, such as qemu-m33, has them."
        )
    if names := [*dict.fromkeys(each.name for each in unmeasured if each.nature != "simulated")]:
        yield (
            f"There are no costs for {listed(names)}: its firmware has no counter, or no workload "
            "ran to its end."
        )


def _units(report: Report) -> set[str]:
    of_layers = [report.model.cost_unit] if report.model and report.model.cost_unit else []
    return {*(cost.unit for cost in report.costs), *of_layers}
