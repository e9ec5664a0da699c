"""Hypothesis as a source of examples: seeded, with no database, and the same on every worker.

Its own shrinking is not used. A failure is reduced as concrete data, on the device.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import hypothesis
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers
from hypothesis.stateful import RuleBasedStateMachine, run_state_machine_as_test

from npucheck.search._parameters import Scalar


def draw_examples(
    strategies: Mapping[str, st.SearchStrategy[Any]], count: int, seed: int
) -> list[dict[str, Any]]:
    """Each has a value from every strategy."""
    examples = []

    @hypothesis.seed(seed)
    @_settings(count)
    # The number keeps it from ending early once it has tried every value of a small strategy.
    @hypothesis.given(st.integers(0, 2**32 - 1), st.tuples(*strategies.values()))
    def keep(_: int, values: tuple[Any, ...]) -> None:
        examples.append(dict(zip(strategies, values, strict=True)))

    with _no_constants_from_modules():
        keep()
    return examples


def values_of(scalar: Scalar) -> st.SearchStrategy[Any]:
    if scalar.choices:
        return st.sampled_from(scalar.choices)
    if not scalar.ctype.is_float:
        return st.integers(scalar.low, scalar.high)
    # Numbers so small that a product underflows are the target's to treat as it likes.
    floats = st.floats(scalar.low, scalar.high, width=32 if scalar.ctype.word_count == 1 else 64)
    return floats.map(lambda value: value if abs(value) > 1e-12 else scalar.plain)


def run_machine(
    factory: Callable[[], RuleBasedStateMachine], count: int, steps: int, seed: int
) -> None:
    with _no_constants_from_modules():
        # It takes any factory, though its annotation asks for a class.
        seeded: Any = hypothesis.seed(seed)(factory)
        run_state_machine_as_test(seeded, settings=_settings(count, steps))


def _settings(count: int, steps: int = 1) -> hypothesis.settings:
    return hypothesis.settings(
        max_examples=count,
        stateful_step_count=steps,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )


@contextmanager
def _no_constants_from_modules() -> Iterator[None]:
    """Hypothesis mixes in literals from whichever modules are loaded, and has no setting for it.

    That would make a seed's cases depend on the tests that a worker has run before.
    """
    original = providers._get_local_constants
    providers._get_local_constants = providers.Constants  # type: ignore[attr-defined]
    providers.CONSTANTS_CACHE.cache.clear()
    try:
        yield
    finally:
        providers._get_local_constants = original
        providers.CONSTANTS_CACHE.cache.clear()
