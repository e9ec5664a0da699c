"""Laying out the arrays of a failure: as grids, as plots, and as lines of text."""

import math
from dataclasses import dataclass
from itertools import zip_longest

from npucheck.report._model import Failure, Picture
from npucheck.report._text import listed, printable

_WIDEST_ROW = 40
_TEXT_COLUMNS = 60
_FEWEST_TO_PLOT = 12
PLOT_WIDTH, PLOT_HEIGHT = 640, 140
CELL_ROLES = {"A": "active", "x": "x-padding", "y": "y-padding", ".": "unused"}
_NO_CELL = "-"


@dataclass(frozen=True)
class Cell:
    value: str
    index: str
    wrong: bool
    role: str | None


@dataclass(frozen=True)
class Row:
    label: str
    cells: list[Cell | None]
    """None only completes the row, as where a picture starts in the middle of one."""
    starts_plane: bool


@dataclass(frozen=True)
class Plot:
    """Coordinates run from the top left corner. Values that are not finite are left out."""

    low: float
    high: float
    first: str
    last: str
    expected: list[tuple[float, float]]
    actual: list[tuple[float, float]]
    wrong: list[float]


def index_of(picture: Picture, position: int) -> str:
    """Where `values[position]` lies, as a message would name it, such as `[1, 0, 2]`."""
    rest, index = picture.start + position, []
    for length in reversed(picture.shape[1:]):
        rest, place = divmod(rest, max(length, 1))
        index.append(place)
    places = zip_longest([rest, *reversed(index)], picture.origin[: len(index) + 1], fillvalue=0)
    return str([place - origin for place, origin in places])


def is_excerpt(picture: Picture) -> bool:
    return len(picture.values) < math.prod(picture.shape)


def rest(picture: Picture) -> str | None:
    """What the elements that it does not draw hold, if that can be said briefly."""
    if picture.usual is None or not is_excerpt(picture):
        return None
    others = [f"{index_of(picture, at - picture.start)} is {value}" for at, value in picture.others]
    if not others:
        return f"All other elements are {picture.usual}."
    return f"Elsewhere, {listed(others)}. The rest are {picture.usual}."


def grid(picture: Picture) -> list[Row]:
    """One row for each run of the last axis, or rows of a fixed width where that would not fit."""
    axes = [length for length in picture.shape if length > 1]
    if picture.cell_roles and len(picture.shape) > 1 and min(picture.shape[-2:]) > 0:
        axes = picture.shape
    if len(axes) > 1 and axes[-1] <= _WIDEST_ROW:
        width, plane = axes[-1], axes[-1] * axes[-2]
    else:
        width, plane = 16 if max(map(len, picture.values), default=0) <= 4 else 8, 0
    wrong, roles = set(picture.wrong), picture.cell_roles or ""
    indent = picture.start % width
    cells: list[Cell | None] = [None] * indent
    cells += (
        None
        if roles[at : at + 1] == _NO_CELL
        else Cell(value, index_of(picture, at), at in wrong, CELL_ROLES.get(roles[at : at + 1]))
        for at, value in enumerate(picture.values)
    )
    return [
        Row(
            label=index_of(picture, at - indent),
            cells=cells[at : at + width],
            starts_plane=bool(at and plane) and (picture.start + at - indent) % plane == 0,
        )
        for at in range(0, len(cells), width)
    ]


def compared(failure: Failure) -> tuple[Picture, Picture] | None:
    """The expected and the actual array, if the failure has both and they line up."""
    by_role = {picture.role: picture for picture in failure.pictures}
    expected, actual = by_role.get("expected"), by_role.get("actual")
    if expected and actual and 0 < len(expected.values) == len(actual.values):
        return expected, actual
    return None


def plot(failure: Failure) -> Plot | None:
    """Expected against actual, where there are too many values to take in as numbers."""
    pair = compared(failure)
    if not pair or len(pair[0].values) < _FEWEST_TO_PLOT or pair[1].cell_roles:
        return None
    expected, actual = map(_finite_values, pair)
    levels = [*expected.values(), *actual.values()]
    low, high = min(levels, default=0.0), max(levels, default=0.0)
    if not 0 < high - low < math.inf:
        return None
    count = len(pair[1].values)

    def across(at: int) -> float:
        return round((at + 0.5) / count * PLOT_WIDTH, 1)

    def points(values: dict[int, float]) -> list[tuple[float, float]]:
        return [
            (across(at), round((high - value) / (high - low) * PLOT_HEIGHT, 1))
            for at, value in values.items()
        ]

    first, last = index_of(pair[1], 0), index_of(pair[1], count - 1)
    wrong = [across(at) for at in pair[1].wrong if at < count]
    return Plot(low, high, first, last, points(expected), points(actual), wrong)


def comparison_lines(failure: Failure) -> list[tuple[str, str]]:
    """Expected above actual, a line's worth around the first difference, which is underlined."""
    if not (pair := compared(failure)):
        return []
    expected, actual = map(_printable_values, pair)
    first = min((at for at in pair[1].wrong if at < len(actual)), default=None)
    width = max(1, *map(len, expected + actual))
    count = max(1, _TEXT_COLUMNS // (width + 1))
    start = max(0, min((first or 0) - count // 2, len(actual) - count))
    before = "... " if pair[1].start + start else ""
    after = " ..." if pair[1].start + start + count < math.prod(pair[1].shape) else ""

    def line(values: list[str]) -> str:
        return before + " ".join(v.rjust(width) for v in values[start : start + count]) + after

    lines = [
        (pair[0].label or "expected", line(expected)),
        (pair[1].label or "actual", line(actual)),
    ]
    if first is not None:
        indent = " " * (len(before) + (first - start) * (width + 1))
        lines.append(("", f"{indent}{'^' * width} at {index_of(pair[1], first)}"))
    return lines


def _printable_values(picture: Picture) -> list[str]:
    roles = picture.cell_roles or ""
    return [
        _NO_CELL if roles[at : at + 1] == _NO_CELL else printable(value)
        for at, value in enumerate(picture.values)
    ]


def _finite_values(picture: Picture) -> dict[int, float]:
    try:
        values = [float(value) for value in picture.values]
    except ValueError:
        return {}
    return {at: value for at, value in enumerate(values) if math.isfinite(value)}
