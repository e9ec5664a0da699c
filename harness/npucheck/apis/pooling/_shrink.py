"""Simpler pooling cases: one window or a few pixels, of four channels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from npucheck.apis.pooling import _arguments, _kernels
from npucheck.apis.pooling._arguments import DEFAULT_FILL, Job
from npucheck.core._case import Array, Case
from npucheck.core._judgement import Violation
from npucheck.kernel import Input, Scalar
from npucheck.search._origin import Origin
from npucheck.search._space import Space
from npucheck.shrink._point import smaller_shapes
from npucheck.shrink._values import kept_indices, plainer_values, shorter, sublists, toward

_SIDES = ("height", "width")
_WINDOW = ("shape", "start", "stride")
_LENGTHS = {"": 1, "shape_": 1, "stride_": 1, "start_": 0, "spare_": 0}
# X is as large as its windows make it, with some rows and columns to spare.
_MAX_POOL = Space(
    {f"{key}{side}": range(least, 2**31) for key, least in _LENGTHS.items() for side in _SIDES},
    [Input("X", "int8_t", ["rows", "columns", "channels"]), Scalar("channels", "uint32_t")],
    {
        name: f"start_{side} + ({side} - 1) * stride_{side} + shape_{side} + spare_{side}"
        for name, side in zip(("rows", "columns"), _SIDES, strict=True)
    },
    (),
    Origin.of_caller(),
)


def smaller(case: Case, violation: Violation) -> Iterator[Case]:
    at = violation.difference.first if violation.difference else None
    for key in ("also_with", "past_end"):
        if key in case.args:
            yield replace(case, args=_without(case.args, key))
    yield from _fewer_channels(case, at[-1] if at else None)
    if len(jobs := _arguments.jobs(case)) > 1:
        yield from (_with_jobs(case, fewer) for fewer in sublists(jobs, least=1))
    if _arguments.is_max(case):
        yield from _smaller_geometry(case)
    else:
        yield from _simpler_average(case, at[0] if at else 0)
    yield from _plainer_jobs(case)
    if case.args.get("fill", DEFAULT_FILL) != DEFAULT_FILL:
        yield case.with_args({"fill": DEFAULT_FILL})
    yield from (case.with_args({"X": x}) for x in _plainer_images(case.args["X"], at))


def _without(table: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}


def _replaced(values: Sequence[int], axis: int, value: int) -> list[int]:
    changed = list(values)
    changed[axis] = value
    return changed


def _plainer_images(x: Array, at: Sequence[int] | None) -> Iterator[Array]:
    if at:
        one_channel = np.zeros_like(x)
        one_channel[..., at[-1]] = x[..., at[-1]]
        if not np.array_equal(one_channel, x):
            yield one_channel
    yield from plainer_values(x)


def _with_jobs(case: Case, jobs: Sequence[Job]) -> Case:
    others = _without(case.args, "jobs", "job_params", "chan_start", "chan_count")
    return replace(case, args=others | _arguments.job_args(jobs))


def _plainer_jobs(case: Case) -> Iterator[Case]:
    """A lone job, grown to the whole of Y along one axis."""
    if len(jobs := _arguments.jobs(case)) == 1:
        start, size = jobs[0]
        for axis, length in enumerate(_arguments.y_shape(case)):
            if size[axis] < length:
                grown = _replaced(start, axis, 0), _replaced(size, axis, length)
                yield _with_jobs(case, [grown])


def _jobs_within(case: Case, axis: int, keep: Array) -> Case:
    """Fit the jobs to a Y that keeps only some places of an axis."""
    fitted: list[Job] = []
    for start, size in _arguments.jobs(case):
        first, end = np.searchsorted(keep, [start[axis], start[axis] + size[axis]]).tolist()
        if end > first:
            fitted.append((_replaced(start, axis, first), _replaced(size, axis, end - first)))
    if not fitted and _arguments.is_ext(case):
        start, size = _arguments.jobs(case)[0]
        fitted = [(_replaced(start, axis, 0), _replaced(size, axis, len(keep)))]
    return _with_jobs(case, fitted) if fitted else case


def _fewer_channels(case: Case, wrong: int | None) -> Iterator[Case]:
    count = case.args["X"].shape[2]
    choices = list(kept_indices(count, least=4, step=4))
    if wrong is not None and count > 4:
        choices.insert(0, np.arange(4) + wrong // 4 * 4)
    for keep in choices:
        changes = {"X": case.args["X"].take(keep, 2)}
        if _arguments.is_max(case):
            changes["y_params"] = case.args["y_params"] | {"channels": len(keep)}
        yield _jobs_within(case, -1, keep).with_args(changes)


def _smaller_geometry(case: Case) -> Iterator[Case]:
    x, y, window = (case.args[key] for key in ("X", "y_params", "pooling_window"))
    flat: dict[str, Any] = {"X": x, "channels": x.shape[2]}
    for axis, side in enumerate(_SIDES):
        flat |= {f"{key}_{side}": window[key][axis] for key in _WINDOW} | {side: y[side]}
        covered = (
            flat[f"start_{side}"] + (y[side] - 1) * flat[f"stride_{side}"] + flat[f"shape_{side}"]
        )
        flat[f"spare_{side}"] = x.shape[axis] - covered
    for new in smaller_shapes(_MAX_POOL, flat):
        simpler = {key: [new[f"{key}_{side}"] for side in _SIDES] for key in _WINDOW}
        sizes = {side: new[side] for side in _SIDES}
        changes = {"X": new["X"], "y_params": y | sizes, "pooling_window": window | simpler}
        # A stride that is never taken has to follow the image.
        simpler["stride"][:] = np.minimum(simpler["stride"], np.add(new["X"].shape[:2], 1)).tolist()
        for keeps_last in (False, True)[: 1 + _arguments.is_ext(case)]:
            fewer = case.with_args(changes)
            for axis, side in enumerate(_SIDES):
                first = keeps_last * (y[side] - sizes[side])
                fewer = _jobs_within(fewer, axis, first + np.arange(sizes[side]))
            yield fewer
    if "dilation" in window:
        yield case.with_args({"pooling_window": _without(window, "dilation")})


def _simpler_average(case: Case, channel: int) -> Iterator[Case]:
    x, bias, scale, shift = (case.args[key] for key in ("X", "bias", "scale", "shift"))

    def total(image: Array, factor: int) -> int:
        return factor * int(image[..., channel].sum(dtype=np.int64))

    def rebalanced(image: Array, factor: int) -> Iterator[Case]:
        """First with the bias making up the difference, so that a tie or a limit is kept."""
        balance = bias + total(x, scale) - total(image, factor)
        if balance != bias and abs(balance) <= _kernels.ACCUMULATOR_LIMIT:
            yield case.with_args({"X": image, "scale": factor, "bias": balance})
        yield case.with_args({"X": image, "scale": factor})

    for axis in (0, 1):
        for image in shorter(x, axis):
            yield from rebalanced(image, scale)
    if min(x.shape[:2]) > 1:
        yield case.with_args({"X": x.reshape(1, -1, x.shape[2])})
    for factor in toward(scale, 1):
        yield from rebalanced(x, factor)
    for fewer in toward(shift):
        kept = ((bias + total(x, scale)) >> (shift - fewer)) - total(x, scale)
        yield case.with_args({"shift": fewer, "bias": kept})
    for value in toward(bias):
        yield case.with_args({"bias": value})
