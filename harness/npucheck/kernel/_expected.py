"""What a reference and a tolerance allow for one call."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from npucheck.core._case import Array, is_real
from npucheck.kernel._kernel import Kernel
from npucheck.search._derivation import has_unbounded, is_float
from npucheck.search._formula import Formula, Values, in_brief
from npucheck.search._parameters import Tensor


@np.errstate(all="ignore")
def expected_outputs(kernel: Kernel, reference: Formula, values: Values) -> dict[str, Array]:
    """What the reference gives, once it is known to be something that the C could give."""
    answer = reference.on_values(values)
    if (
        len(kernel.outputs) == 1
        and not kernel.ignoring
        and _is_just_right(kernel.outputs[0], answer, values)
    ):
        return {kernel.outputs[0].name: answer}
    names = [each.name for each in kernel.outputs]
    if not isinstance(answer, Mapping):
        several = len(names) > 1 and isinstance(answer, tuple | list) and len(answer) == len(names)
        answer = dict(zip(names, answer, strict=True)) if several else {names[0]: answer}
    expected = {}
    problem: str | None
    for output in kernel.outputs:
        if answer.get(output.name) is None:
            problem = f"nothing for {output.name}. Return {', '.join(names)}"
        else:
            try:
                array = np.asarray(answer[output.name])
                array = (
                    array.astype(np.float32)
                    if array.dtype.kind == "V" and is_real(array.dtype)
                    else array
                )
                if output.ignore and array.shape == values["_shapes"][output.name]:
                    array = _blanked(output.ignore, array, values)
                expected[output.name] = array
                problem = _flaw(output, array, values, exact=not kernel.tolerances[output.name])
            except ValueError:
                problem = f"rows of unequal length for {output.name}"
        if problem:
            given = in_brief({name: values[name] for name in reference.names if name in values})
            raise reference.origin.mistake(
                f"given {given or 'nothing'}, the reference of {kernel.symbol} returned {problem}"
            )
        expected[output.name] = array.reshape(values["_shapes"][output.name])
    return expected


def without_ignored(kernel: Kernel, arrays: Mapping[str, Any], values: Values) -> dict[str, Any]:
    """With 0 in the elements that do not matter, so that no comparison sees them."""
    return dict(arrays) | {
        each.name: _blanked(each.ignore, arrays[each.name], values)
        for each in kernel.outputs
        if each.ignore and each.name in arrays
    }


def ignored(ignore: Formula, shape: tuple[int, ...], values: Values) -> Array:
    given = ignore(values)
    with suppress(ValueError):
        if (cells := np.broadcast_to(given, shape)).dtype.kind == "b":
            return cells
    raise ignore.origin.mistake(
        f"{ignore.role} must give true or false for each element of {list(shape)}"
    )


def _blanked(ignore: Formula, array: Array, values: Values) -> Array:
    return np.where(ignored(ignore, array.shape, values), np.zeros((), array.dtype), array)


def _is_just_right(output: Tensor, answer: object, values: Values) -> bool:
    return (
        isinstance(answer, np.ndarray)
        and not output.ctype.is_float
        and (answer.dtype, answer.shape) == (output.ctype.dtype, values["_shapes"][output.name])
    )


def _flaw(output: Tensor, array: Array, values: Values, *, exact: bool) -> str | None:
    name, shape, (low, high) = output.name, values["_shapes"][output.name], output.ctype.limits
    if _is_just_right(output, array, values):
        return None
    if array.dtype.kind not in "iufb":
        return f"{array.dtype} for {name}, and not real numbers"
    if array.shape != shape and not (shape == (1,) and array.ndim == 0):
        return f"the shape {list(array.shape)} for {name}, which is declared as {list(shape)}"
    if array.dtype.kind == "f":
        if np.isnan(array).any() and not (output.ctype.is_float and has_unbounded(values)):
            return f"NaN in {name}. Keep such calls out, with a range or with `requires`"
        if exact and not output.ctype.is_float and (array != np.rint(array)).any():
            return f"fractions in {name}. Round them as the C should, or give a `tolerance`"
        array = array[np.isfinite(array)] if output.ctype.is_float else array
    if array.size and not low <= array.min().item() <= array.max().item() <= high:
        stray = array.min() if array.min().item() < low else array.max()
        return (
            f"{stray} in {name}, which {output.ctype.name} cannot hold. Saturate it as the C "
            "should, or keep such calls out with a range or with `requires`"
        )
    return None


def _finite(value: Any) -> Any:
    if not is_float(value) or np.isfinite(value).all():
        return value
    return np.where(np.isfinite(value), value, 0) if isinstance(value, np.ndarray) else 0.0


def bound_of(tolerance: Formula, expected: Array, values: Values) -> Any:
    """The formula gets 0 in place of each NaN and infinity."""
    finite = {name: _finite(values[name]) for name in tolerance.names if name in values}
    given = tolerance({**values, **finite, "expected": _finite(expected)})
    try:
        bound = np.broadcast_to(np.asarray(given, np.float64), expected.shape)
    except (TypeError, ValueError):
        bound = None
    if bound is None or not (np.isfinite(bound) & (bound >= 0)).all():
        raise tolerance.origin.mistake(
            "the tolerance must give a finite number that is not negative, or one for each "
            f"element of {list(expected.shape)}"
        )
    return bound
