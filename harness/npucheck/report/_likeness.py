"""Whether a failure is plainly another than a known one of the same requirement.

One bug gives different counterexamples on different seeds, efforts and targets, so that they differ
means nothing. Each test here asks for more than chance or a stuck reduction would bring about.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from npucheck.report._model import Crash, Failure, Footprint, Report, RequirementResult
from npucheck.report._outline import crash_place
from npucheck.report._text import counted

# A reduction can end in a local minimum, so sizes count only when they are this far apart.
_TIMES_THE_SIZE = 16
LEAST_TELLING_SIZE = 64

# Cases are made in batches that share their main parameters, so several count as one draw.
_MISSES_IN_A_DRAW = 4
_CHANCE = 1e-5
_LEAST_SHARE = 0.1

# Runs that drew about as many cases drew the same mix. Others need a wider gap between the rates.
_SAME_MIX = 1.25
_TIMES_THE_RATE = 2
_TIMES_THE_RATE_IN_ANOTHER_MIX = 10
_DEVIATIONS = 4.5

# Starts a trait that may vary by target, as what comes of undefined behaviour does.
OF_THE_ANSWER = "an answer"


def why_another(known: Footprint, new: Footprint) -> str | None:
    """None if they may be one bug."""
    for test in (_by_crash, _by_size, _by_traits, _by_rate):
        if why := next(test(known, new), None):
            return why
    return None


def far_smaller(size: int, than: int) -> bool:
    return than >= max(LEAST_TELLING_SIZE, _TIMES_THE_SIZE * size)


def shared_traits(footprint: Footprint, target: str) -> dict[str, int]:
    """Those of all its failures, which the same bug should have on `target` too."""
    return {
        name: count
        for name, count in footprint.traits.items()
        if count == footprint.misses
        and (target == footprint.target or not name.startswith(OF_THE_ANSWER))
    }


def is_new_crash(crash: Crash, known: Footprint, target: str) -> bool:
    return bool(known.crashes) and not any(
        _same_crash(crash, each, same_target=known.target == target) for each in known.crashes
    )


def merged(footprints: Sequence[Footprint]) -> Footprint:
    """Several known failures as one, unlike which a failure is unlike them all."""
    smallest = min(footprints, key=lambda each: each.size)
    alike = len({(each.effort, each.target) for each in footprints}) == 1
    counted_all = all(each.misses for each in footprints)
    traits = sum((Counter(each.traits) for each in footprints), Counter[str]())
    return Footprint(
        size=smallest.size,
        size_unit=smallest.size_unit,
        reduced=all(each.reduced and each.size_unit == smallest.size_unit for each in footprints),
        crashes=[crash for each in footprints for crash in each.crashes],
        misses=sum(each.misses for each in footprints) if counted_all else 0,
        cases=min(each.cases for each in footprints),
        traits=dict(traits) if counted_all else {},
        effort=smallest.effort if alike else "",
        target=smallest.target if alike else "",
    )


def footprint_in(report: Report, result: RequirementResult) -> Footprint | None:
    if result.failure is None:
        return None
    stopped = report.verdict == "incomplete" or any(
        "stopped" in (each.reason or "") for each in report.requirements if each.api == result.api
    )
    return result.failure.footprint or guessed_footprint(result.failure).model_copy(
        update={
            "misses": 0 if stopped else result.failed_cases,
            "cases": result.cases,
            "effort": report.effort,
            "target": report.target.name,
        }
    )


def guessed_footprint(failure: Failure) -> Footprint:
    """For a failure that was saved without one, and so does not say if its reduction finished.

    Values are zeroed last, and a narrow counter stops a reduction at a power of two.
    """
    inputs = [each.values for each in failure.pictures if each.role == "input"]
    values = [value for each in inputs for value in each]
    zeroed = 2 * sum(value in ("0", "0.0") for value in values) >= len(values)
    at_an_edge = failure.size >= 256 and 1 in (
        failure.size.bit_count(),
        (failure.size - 1).bit_count(),
    )
    return Footprint(
        size=failure.size,
        size_unit=failure.size_unit,
        reduced=not failure.intermittent and (zeroed or at_an_edge),
        crashes=[failure.crash] if failure.crash else [],
    )


def _by_crash(known: Footprint, new: Footprint) -> Iterator[str]:
    for crash in new.crashes:
        if is_new_crash(crash, known, new.target):
            was = _crash_in_words(known.crashes[0])
            yield f"it is '{_crash_in_words(crash)}', and the known one is '{was}'"


def _same_crash(one: Crash, other: Crash, *, same_target: bool) -> bool:
    kinds = {one.kind, other.kind}
    # These stop wherever time or the stack runs out, and not every target can tell the second.
    if kinds <= {"hang"} or ("stack-overflow" in kinds and not same_target):
        return True
    if len(kinds) > 1 or kinds == {"stack-overflow"}:
        return len(kinds) == 1
    if one.function and other.function and one.function != other.function:
        return False
    says_why = one.kind == "assert" or (one.kind == "crash" and same_target)
    return not says_why or _cause(one) == _cause(other)


def _cause(crash: Crash) -> str:
    return "".join(filter(str.isalpha, crash.what.partition(" at address")[0]))


def _crash_in_words(crash: Crash) -> str:
    return f"{crash.what} {crash_place(crash)}".rstrip()


def _by_size(known: Footprint, new: Footprint) -> Iterator[str]:
    if known.reduced and known.size_unit == new.size_unit and far_smaller(new.size, known.size):
        yield (
            f"it shows with {counted(new.size, new.size_unit[:-1])}, and the known one could not "
            f"be reduced below {known.size:,}"
        )


def _by_traits(known: Footprint, new: Footprint) -> Iterator[str]:
    lacking = {
        name: new.misses - new.traits.get(name, 0) for name in shared_traits(known, new.target)
    }
    for name in sorted(lacking, key=lambda name: -lacking[name]) if new.traits else ():
        is_common = lacking[name] >= _LEAST_SHARE * new.misses
        if is_common and _chance_of_none(known.misses, new.misses, lacking[name]) < _CHANCE:
            yield (
                f"all {known.misses:,} cases of the known one had {name}, and {lacking[name]:,} "
                f"of these {new.misses:,} do not"
            )


def _chance_of_none(old: int, new: int, odd: int) -> float:
    """That of `old + new` failures of one bug, the `odd` ones would all fall among the new."""

    def log_factorial(misses: int) -> float:
        return math.lgamma(max(0, misses) / _MISSES_IN_A_DRAW + 1)

    possible = log_factorial(old + new) - log_factorial(old + new - odd)
    return math.exp(log_factorial(new) - log_factorial(new - odd) - possible)


def _by_rate(known: Footprint, new: Footprint) -> Iterator[str]:
    # After a crash a test sends other cases, or none.
    comparable = (known.effort, known.target) == (new.effort, new.target) and not new.crashes
    if not (comparable and known.misses and known.cases and new.cases):
        return
    was, now = known.misses / known.cases, new.misses / new.cases
    overall = min(1, (known.misses + new.misses) / (known.cases + new.cases))
    variance = _MISSES_IN_A_DRAW * overall * (1 - overall) * (1 / known.cases + 1 / new.cases)
    same_mix = 1 / _SAME_MIX <= new.cases / known.cases <= _SAME_MIX
    times = _TIMES_THE_RATE if same_mix else _TIMES_THE_RATE_IN_ANOTHER_MIX
    if now >= times * was and now - was > _DEVIATIONS * math.sqrt(variance):
        yield (
            f"it fails {new.misses:,} of {new.cases:,} cases, and the known one failed "
            f"{known.misses:,} of {known.cases:,} at the same effort"
        )
