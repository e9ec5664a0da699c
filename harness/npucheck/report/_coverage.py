"""What the terminal says of the branches that were reached."""

from collections.abc import Iterator

from npucheck.report._model import Report
from npucheck.report._text import printable, ranges, share

_FUNCTIONS_SHOWN = 5
_LINES_SHOWN = 12


def coverage_lines(report: Report) -> Iterator[str]:
    """Every function, if every call was traced. Otherwise those that have most left."""
    rows = report.coverage
    if rows:
        reached, total = sum(r.branches_reached for r in rows), sum(r.branches for r in rows)
        yield f"Branches that a judged call took: {share(reached, total)}"
    partial = [row for row in rows if row.missed_lines]
    partial.sort(key=lambda row: row.branches_reached - row.branches)
    shown = rows if report.traced_every_call else partial[:_FUNCTIONS_SHOWN]
    for row in shown:
        missed = row.missed_lines[: None if report.traced_every_call else _LINES_SHOWN]
        rest = f"; not {row.file}:{ranges(missed)}" if missed else ""
        more = ", ..." if len(missed) < len(row.missed_lines) else ""
        taken = share(row.branches_reached, row.branches)
        yield printable(f"{row.function or row.file}: {taken}{rest}{more}")
    if len(shown) < len(partial):
        yield f"and {len(partial) - len(shown)} more: see the report, or give --coverage."
    if report.untraced:
        yield printable(report.untraced)
