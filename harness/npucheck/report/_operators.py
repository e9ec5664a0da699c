"""What a report says of a runtime's operators, in words that every format shares."""

from collections.abc import Sequence
from itertools import groupby

from npucheck.report._model import OperatorResult, Verdict

INTRODUCTION = (
    "What became of the generated layers of each operator and type. A runtime may refuse a model, "
    "but may not crash on it or give wrong values."
)


def verdict(row: OperatorResult) -> Verdict:
    if row.wrong or row.crashed:
        return "fail"
    if row.right:
        return "pass"
    return "not-implemented" if row.refused else "not-tested"


def outcome(row: OperatorResult) -> str:
    """Such as `right`, `3 wrong, 2 crashed` or `right, 5 refused`."""
    counts = {"wrong": row.wrong, "crashed": row.crashed, "refused": row.refused}
    parts = [f"{count} {word}" for word, count in counts.items() if count]
    if verdict(row) == "not-implemented":
        return "refused"
    return ", ".join(["right"] * (verdict(row) == "pass") + parts) or "not judged"


def reasons(row: OperatorResult) -> list[str]:
    return [
        *(f"{count} crashed: {why}" for why, count in row.crashes.items()),
        *(f"{count} refused in {why}" for why, count in row.refusals.items()),
        *row.variants,
    ]


def by_operator(rows: Sequence[OperatorResult]) -> list[tuple[str, list[OperatorResult]]]:
    return [(name, list(own)) for name, own in groupby(rows, lambda row: row.operator)]


def variants(rows: Sequence[OperatorResult]) -> list[str]:
    """A line for each variant of the arithmetic that was seen, with the operators that have it."""
    users: dict[str, dict[str, None]] = {}
    for row in rows:
        for variant in row.variants:
            users.setdefault(variant, {})[row.operator] = None
    return [f"{name.capitalize()}: {', '.join(users[name])}" for name in sorted(users)]
