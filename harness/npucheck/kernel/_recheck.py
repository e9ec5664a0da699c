"""Before the C is blamed for a wrong answer, a user's reference must give its own again."""

import time
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from npucheck.core._case import Array
from npucheck.kernel._expected import bound_of, expected_outputs
from npucheck.kernel._kernel import Kernel
from npucheck.search._formula import Values, in_brief

# One that is wrong nine times in ten is then found out in all but one run in a million.
_THOROUGH_CHECKS = 3
_THOROUGH_ASKS = 48
_THOROUGH_SECONDS = 1


class Recheck:
    """`afresh` gives the kernels from a second run of their file.

    Those have seen none of the calls that passed, so they show up a reference that keeps state,
    such as a cache, even if it would repeat its wrong answer for ever.
    """

    def __init__(self, afresh: Callable[[], Mapping[str, Kernel]]) -> None:
        self._afresh = afresh
        self._checks = 0

    def require_same(self, kernel: Kernel, values: Values, expected: Mapping[str, Array]) -> None:
        """Raises SetupError."""
        # Copies, since the reference may write each answer over its last.
        first = {name: array.copy() for name, array in expected.items()}
        bounds = _bounds(kernel, first, values)
        for asked in self._kernels_to_ask(kernel):
            again = expected_outputs(asked, asked.reference, values) if asked.reference else first
            if any(again[name].tobytes() != first[name].tobytes() for name in first):
                culprit = "the reference"
            elif _bounds(asked, first, values) != bounds:
                culprit = "the tolerance"
            else:
                continue
            given = in_brief({name: values[name] for name in kernel.space.names})
            raise kernel.family.origin.mistake(
                f"{culprit} of {kernel.symbol} gave two answers to one call, with {given}. "
                "It must not depend on chance, the time or earlier calls"
            )

    def _kernels_to_ask(self, kernel: Kernel) -> Iterator[Kernel]:
        self._checks += 1
        yield self._afresh().get(kernel.symbol, kernel)
        end = time.monotonic() + _THOROUGH_SECONDS
        for _ in range(_THOROUGH_ASKS if self._checks <= _THOROUGH_CHECKS else 0):
            yield kernel
            if time.monotonic() > end:
                return


def _bounds(kernel: Kernel, expected: Mapping[str, Array], values: Values) -> list[bytes]:
    return [
        bound_of(tolerance, expected[name].astype(np.float64), values).tobytes()
        for name, tolerance in kernel.tolerances.items()
        if tolerance
    ]
