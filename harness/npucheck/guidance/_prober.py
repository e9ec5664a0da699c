"""Tries calls on the traced device, and has those judged that did something new."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

from npucheck.core._case import Case, Result
from npucheck.guidance._reach import Holder
from npucheck.guidance._sample import Changes, Sample
from npucheck.guidance._watch import Watch
from npucheck.search._dice import Dice
from npucheck.session._request import Request
from npucheck.wire._traces import Trace

# The unit of cost is about the host's time for one small call.
_STEPS_IN_A_UNIT, _BYTES_IN_A_UNIT = 24_000, 24_000
_MOST_STEPS = 24_000_000
_COST_OF_A_CRASH, _COST_OF_NO_CALL = 20, 0.3


class Bench(Protocol):
    """The ordinary device, from which every verdict comes."""

    def request(self, case: Case) -> Request | None: ...

    def judge(self, cases: Sequence[Case]) -> list[Result]: ...


class Probe(NamedTuple):
    sample: Sample
    trace: Trace


class Prober:
    """`spent` is the cost so far, and `finds` counts the calls that took a new path."""

    def __init__(
        self, watch: Watch, bench: Bench, dice: Dice, sample_of: Callable[[Case], Sample | None]
    ) -> None:
        self.watch = watch
        self.reach = watch.reach
        self.dice = dice
        self.spent = 0.0
        self.finds = 0
        self._bench = bench
        self._sample_of = sample_of
        # By the identity of their args, which they keep alive.
        self._samples: dict[int, Sample | None] = {}

    def sample_of(self, holder: Holder) -> Sample | None:
        key = id(holder.case.args)
        if key not in self._samples:
            self._samples[key] = self._sample_of(holder.case)
        return self._samples[key]

    def vary(
        self, base: Probe, changes: Iterable[Changes], *, hold: bool = False
    ) -> list[Probe | None]:
        """One for each of `changes`, or None where that makes no legal call of a fair size."""
        samples = []
        for each in changes:
            sample = base.sample.varied(each, self.dice)
            if sample and likely_steps(sample, base) > _MOST_STEPS / 2:
                sample = None
            samples.append(sample.holding(each) if sample and hold else sample)
        return self.probe(samples)

    def probe(
        self, samples: Sequence[Sample | None], *, operands: bool = True
    ) -> list[Probe | None]:
        requests = [self._bench.request(sample.case) if sample else None for sample in samples]
        traces = iter(
            self.watch.trace(list(filter(None, requests)), _MOST_STEPS, operands=operands)
        )
        probes, new = list[Probe | None](), []
        for sample, request in zip(samples, requests, strict=True):
            if not (sample and request):
                self.spent += _COST_OF_NO_CALL
                probes.append(None)
                continue
            probe, paths = Probe(sample, next(traces)), len(self.reach.paths)
            self.spent += cost_of(probe.trace) + request.memory / _BYTES_IN_A_UNIT
            self.spent += _COST_OF_A_CRASH if probe.trace.crashed else 0
            if self.reach.is_new(probe.trace) or (probe.trace.crashed and probe.trace.marks):
                new.append(probe)
            self.finds += len(self.reach.paths) > paths
            probes.append(probe)
        self.judge(new)
        return probes

    def judge(self, probes: Sequence[Probe]) -> list[Result]:
        """A result is empty if its call was skipped."""
        if not probes:
            return []
        self.spent += len(probes)
        self._samples.update({id(each.sample.case.args): each.sample for each in probes})
        with self.watch.knowing((each.sample.case, each.trace) for each in probes):
            return self._bench.judge([each.sample.case for each in probes])


def cost_of(trace: Trace) -> float:
    return 1 + trace.steps / _STEPS_IN_A_UNIT


def likely_steps(sample: Sample, base: Probe) -> float:
    """They are taken to grow as the product of the axes does."""
    growth = sample.values["_steps"] / max(1, base.sample.values["_steps"])
    return float(min(base.trace.steps * growth, 4 * sample.values["_steps"]))
