"""Ways to make numbers, arrays and lists simpler. Each yields only strictly simpler values."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from npucheck.core._case import Array

T = TypeVar("T")


def toward(value: int, goal: int = 0) -> Iterator[int]:
    """`goal`, then integers ever closer to `value`."""
    distance = value - goal
    while distance:
        yield value - distance
        distance = int(distance / 2)


def kept_indices(length: int, *, least: int = 1, step: int = 1) -> Iterator[Array]:
    """Which places of an axis to keep after cutting out a run of whole `step`s, longest first."""
    everything = np.arange(length)
    units = length // step
    cut = units - -(-least // step)
    while cut > 0:
        starts = dict.fromkeys([units - cut, *range(0, units - cut, max(cut, units // 16))])
        for start in starts:
            yield np.delete(everything, slice(start * step, (start + cut) * step))
        cut = cut - cut // 2 if cut > 1 else 0


def shorter(array: Array, axis: int, *, least: int = 1, step: int = 1) -> Iterator[Array]:
    for keep in kept_indices(array.shape[axis], least=least, step=step):
        yield array.take(keep, axis)


def sublists(items: Sequence[T], *, least: int = 0) -> Iterator[list[T]]:
    for keep in kept_indices(len(items), least=least):
        yield [items[index] for index in keep]


def plainer_numbers(value: float) -> Iterator[float]:
    """Plainer float32 values: 0, then 1, -1 and 0.5, then fewer digits."""
    favourites = (0.0, 1.0, -1.0, 0.5)
    if value in favourites:
        yield from favourites[: favourites.index(value)]
        return
    yield from favourites
    for digits in (1, 2, 4):
        rounded = float(np.float32(min(3e38, max(-3e38, float(f"{value:.{digits}g}")))))
        if rounded == value or not np.isfinite(value):
            return
        yield rounded


def plainer_values(array: Array) -> Iterator[Array]:
    """The same shape with runs of elements zeroed and, in a small array, each made plainer."""
    flat = array.reshape(-1)
    run = flat.size
    while run > max(1, flat.size // 32):
        for start in range(0, flat.size, run):
            if flat[start : start + run].any():
                yield _with(array, slice(start, start + run), 0)
        run //= 2
    if flat.size <= 32:
        whole = array.dtype.kind in "iu"
        for index, value in enumerate(flat):
            for plainer in toward(int(value)) if whole else plainer_numbers(float(value)):
                changed = _with(array, slice(index, index + 1), plainer)
                if changed.tobytes() != array.tobytes():
                    yield changed


def _with(array: Array, where: slice, value: float) -> Array:
    changed = array.copy()
    with np.errstate(over="ignore"):  # A rounder number may be too large for 16 bits.
        changed.reshape(-1)[where] = value
    return changed
