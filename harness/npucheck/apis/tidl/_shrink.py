"""Simpler TIDL cases: a few elements, in the one or two layouts that show the failure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from npucheck.apis.tidl import _runs
from npucheck.apis.tidl._functions import sums_exactly
from npucheck.core._case import Array, Case
from npucheck.core._judgement import Violation
from npucheck.shrink._values import plainer_values, shorter, toward

_Layouts = Sequence[Mapping[str, Any]]


def smaller(case: Case, violation: Violation) -> Iterator[Case]:
    if case.call != _runs.PROCESS_CALL:
        return
    x, layouts = case.args["input"], _runs.layouts(case)
    yield from (case.with_args({"layouts": fewer}) for fewer in _fewer_changes(layouts))
    yield from (case.with_args({"input": part}) for part in _parts(x, violation))
    yield from (case.with_args({"layouts": plainer}) for plainer in _smaller_numbers(layouts))
    if "rsvdPassThrough" in case.args:
        args = {key: value for key, value in case.args.items() if key != "rsvdPassThrough"}
        yield replace(case, args=args)
    for plainer in plainer_values(x):
        # Other floats would round, and a correct layer might then differ from its function.
        if x.dtype.kind != "f" or sums_exactly(plainer) or not sums_exactly(x):
            yield case.with_args({"input": plainer})


def _distinct(layouts: _Layouts) -> list[Mapping[str, Any]]:
    return [layout for layout, _ in groupby(layouts)]


def _fewer_changes(layouts: _Layouts) -> Iterator[_Layouts]:
    """Never a layout out of the middle: the next would then be blamed for two changes."""
    for count in range(1, len(layouts)):
        yield layouts[:count]
    for key in dict.fromkeys(key for layout in layouts for key in layout):
        yield _distinct([{k: v for k, v in layout.items() if k != key} for layout in layouts])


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


def _parts(x: Array, violation: Violation) -> Iterator[Array]:
    if violation.difference and violation.difference.wrong.shape[:2] == x.shape[:2] != (1, 1):
        image, channel = violation.difference.first[:2]
        yield x[image, channel][np.newaxis, np.newaxis].copy()
    for axis in range(4):
        yield from shorter(x, axis)
