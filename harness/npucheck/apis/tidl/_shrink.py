"""Simpler TIDL cases: a few elements, in the one or two layouts that show the failure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from npucheck.apis.tidl import _runs
from npucheck.apis.tidl._functions import sums_exactly
from npucheck.apis.tidl._space import SPACE
from npucheck.core._case import Case
from npucheck.core._judgement import Violation
from npucheck.sequences._steps import without
from npucheck.shrink._point import simpler_args
from npucheck.shrink._values import toward

_Layouts = Sequence[Mapping[str, Any]]


def smaller(case: Case, violation: Violation) -> Iterator[Case]:
    if case.call != _runs.PROCESS_CALL:
        return
    x, layouts = case.args["input"], _runs.layouts(case)
    yield from (case.with_args({"layouts": fewer}) for fewer in _fewer_changes(layouts))
    yield from (case.with_args({"layouts": plainer}) for plainer in _smaller_numbers(layouts))
    if "rsvdPassThrough" in case.args:
        yield replace(case, args=without(case.args, "rsvdPassThrough"))
    for simpler in simpler_args(SPACE, {"input": x}, violation.difference):
        # Other floats would round, and a correct layer might then differ from its function.
        if x.dtype.kind != "f" or sums_exactly(simpler["input"]) or not sums_exactly(x):
            yield case.with_args(simpler)


def _distinct(layouts: _Layouts) -> list[Mapping[str, Any]]:
    return [layout for layout, _ in groupby(layouts)]


def _fewer_changes(layouts: _Layouts) -> Iterator[_Layouts]:
    """Never a layout out of the middle: the next would then be blamed for two changes."""
    for count in range(1, len(layouts)):
        yield layouts[:count]
    for key in dict.fromkeys(key for layout in layouts for key in layout):
        yield _distinct([without(layout, key) for layout in layouts])


def _smaller_numbers(layouts: _Layouts) -> Iterator[_Layouts]:
    for key in ("pad", "output_pad", "extra_pitch", "extra_batch_pitch"):
        for pair in dict.fromkeys(tuple(layout[key]) for layout in layouts if key in layout):
            first, second = pair
            lower = [[n, second] for n in toward(first)] + [[first, n] for n in toward(second)]
            for plainer in lower:
                yield [
                    {**layout, key: plainer} if layout.get(key) == list(pair) else layout
                    for layout in layouts
                ]
