"""Coarse facts about a failure, of the sort that one bug has in all its cases and another lacks."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from npucheck.core._case import Array, Case
from npucheck.core._judgement import Violation
from npucheck.report._likeness import OF_THE_ANSWER

_STEPS = (1, 4, 16, 256, 4096, 65536)
_MAGNITUDES = (0, 6, 16, 31, 64)
_MOST_ITEMS_NAMED = 4
# Statuses, states, and floats that are no numbers.
_TELLING_WORDS = re.compile(r"\b(?:[A-Z][A-Z_0-9]+|nan|inf)\b")


def traits_of(case: Case, violation: Violation) -> set[str]:
    """In a name, `[]` stands for some item of a list."""
    answer = [f"with {word}" for word in _TELLING_WORDS.findall(violation.message)]
    if (difference := violation.difference) is not None:
        with np.errstate(all="ignore"):
            actual, expected = (
                each[difference.wrong] for each in (difference.actual, difference.expected)
            )
            answer += ["too high"] * bool((actual > expected).all())
            answer += ["too low"] * bool((actual < expected).all())
    of_the_answer = (f"{OF_THE_ANSWER} {each}" for each in answer)
    return {f"call == {case.call!r}", *_traits(case.args, ""), *of_the_answer}


def _traits(value: Any, name: str) -> Iterator[str]:
    if isinstance(value, np.ndarray):
        yield from _of_a_tensor(value, name)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _traits(item, f"{name}.{key}" if name else key)
    elif isinstance(value, list | tuple):
        yield from (f"len({name}) > {step}" for step in _STEPS if len(value) > step)
        is_short = len(value) <= _MOST_ITEMS_NAMED
        for index, item in enumerate(value):
            named = is_short and not isinstance(item, Mapping)
            yield from _traits(item, f"{name}[{index if named else ''}]")
    elif value is None or isinstance(value, str | bool):
        yield f"{name} == {value!r}"
    elif isinstance(value, int | float | np.number):
        yield f"{name} != 0" if value else f"{name} == 0"
        yield from (f"{name} > {step}" for step in _STEPS if value > step)
        if value < 0:
            yield f"{name} < 0"


def _of_a_tensor(tensor: Array, name: str) -> Iterator[str]:
    yield f"{name}.dtype == {tensor.dtype.name!r}"
    yield from (f"{name}.size > {step}" for step in _STEPS if tensor.size > step)
    for axis, length in enumerate(reversed(tensor.shape), 1):
        yield from (f"{name}.shape[-{axis}] > {step}" for step in _STEPS if length > step)
    if not tensor.size:
        return
    with np.errstate(all="ignore"):
        low, high = float(tensor.min()), float(tensor.max())
    yield from (f"{end}({name}) < 0" for end, value in (("min", low), ("max", high)) if value < 0)
    yield from (f"max(abs({name})) > 2**{n}" for n in _MAGNITUDES if max(-low, high) > 2**n)
