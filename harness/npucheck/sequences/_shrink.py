"""Simpler sequences: fewer steps, and then plainer ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from npucheck.core._case import Case
from npucheck.core._judgement import Violation
from npucheck.sequences._steps import Step, cut_after
from npucheck.shrink._values import shorter, sublists

_MOST_STEPS_FOR_PAIRS = 16


@dataclass(frozen=True)
class SequenceShrinker:
    """`plainer` gives simpler forms of one step.

    `handles` are the keys under which steps name an object by its number, such as a job. `alike`
    are those of tensors that have to keep one shape throughout a sequence.
    """

    plainer: Callable[[Step], Iterator[Step]]
    handles: Sequence[str] = ()
    alike: Sequence[str] = ()

    def __call__(self, case: Case, violation: Violation) -> Iterator[Case]:
        if (cut := cut_after(case, violation)) is not case:
            yield cut
        for steps in self._simpler(case.args["steps"]):
            yield case.with_args({"steps": steps})

    def _simpler(self, steps: Sequence[Step]) -> Iterator[list[Step]]:
        for key in self.handles:
            for number in sorted({step[key] for step in steps if key in step}):
                yield [step for step in steps if step.get(key) != number]
        yield from sublists(steps)
        # With no handles, nothing says which calls cancel out, as suspend and resume do.
        if not self.handles and len(steps) <= _MOST_STEPS_FOR_PAIRS:
            for pair in combinations(range(len(steps) - 1), 2):
                yield [step for number, step in enumerate(steps) if number not in pair]
        for key in self.alike:
            yield from _with_smaller_tensors(steps, key)
        for number, step in enumerate(steps):
            for plainer in self.plainer(step):
                yield [*steps[:number], plainer, *steps[number + 1 :]]


def _with_smaller_tensors(steps: Sequence[Step], key: str) -> Iterator[list[Step]]:
    tensors = [step[key] for step in steps if key in step]
    if len({tensor.shape for tensor in tensors}) != 1:
        return
    for axis in range(tensors[0].ndim):
        for cut in map(iter, zip(*(shorter(tensor, axis) for tensor in tensors), strict=True)):
            yield [{**step, key: next(cut)} if key in step else step for step in steps]
