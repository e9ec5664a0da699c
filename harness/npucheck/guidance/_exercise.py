"""Has a rare path judged on many different calls. To reach it once seldom shows a wrong sum.

A walk changes several values at a time, and goes on from the calls whose outputs tell most: those
that are not all alike. Before that come the path's limits, and each axis made long, both with the
loudest data.
"""

import bisect
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from npucheck.core._case import Array, Result, tensors
from npucheck.guidance import _patterns as patterns
from npucheck.guidance._knobs import (
    EVERY_ELEMENT,
    Knob,
    patterned,
    present,
    recut,
)
from npucheck.guidance._limits import Limits
from npucheck.guidance._moves import PATTERNS, Moves
from npucheck.guidance._neighbourhood import Neighbourhood
from npucheck.guidance._prober import Probe, Prober, likely_steps
from npucheck.guidance._sample import REFIT, Changes, Sample
from npucheck.search._dice import Dice
from npucheck.search._parameters import Tensor

_BATCH, _MOST_BATCHES = 8, 14
_RECENT, _STREAMS = 8, 32
_PAST_16_BITS = 76_000
_MOST_SPENT = 1500
# A call may also be twice as large as the one that the walk began at.
_USUAL_BYTES, _USUAL_STEPS = 3 << 10, 100_000
_MOST_BYTES, _MOST_STEPS = 72 << 10, 500_000
_VAST_BYTES, _VAST_STEPS = 200 << 10, 1_500_000
# To add these to a length keeps most of its remainders.
_LONGER = (66_048, 33_024, 4224, 2112, 1056, 576, 288, 144, 96, 48, 16)
_TOWARDS_16_BITS = sorted({*range(16, 1025, 16), *(48 * round(1.15**n) for n in range(22, 53))})
_IN_STREAMS = (patterns.clicks, patterns.clicks, patterns.but_for_a_run, None)
_IN_LONG_CALLS = (*[patterns.noise] * 5, patterns.quiet, patterns.small, patterns.nearly_level)


class Walk:
    """Over the calls that have `mark`. `donors` lend the values that ordinary calls have."""

    def __init__(
        self, prober: Prober, mark: int, start: Sequence[Probe], donors: Sequence[Sample]
    ) -> None:
        self._prober = prober
        self._dice = prober.dice
        self._mark = mark
        self._pool = list(start)
        self._first = self._longest = start[0]
        self._near = Neighbourhood(prober, start[0])
        self._limits: Limits | None = None
        self._form = start[0].sample.form
        donors = [each for each in donors if each.form is self._form] or [start[0].sample]
        self._moves = Moves(self._form, donors, self._dice)
        # The names on which the path depends.
        self._held = start[0].sample.held
        self._last_to_spend = prober.spent + _MOST_SPENT
        # In steps for each of a call's `_steps`, the most that a costly call took off the path.
        self._cost_of_straying = 0.0
        # For a tensor that has to be quiet, about the loudest that it may be.
        self._reaches: dict[str, float] = {}
        # By axis, a length that left the path, where no such length kept to it.
        self._too_long: dict[str, int] = {}
        # The marks that every call on the path had.
        self.shared: set[int] = set()

    def run(self, wanted: int) -> bool:
        """Until so many calls with telling outputs are judged. False if the path has no guard."""
        if self._is_dear:
            self._judge_anew([self._first] * 3)
            self._judge(list(self._extremes(self._first, is_first=False)))
            return False
        self._survey(self._near)
        self._near.keep_remainders(sorted(self._held))
        self._near.find_twins(self._held, self._mark)
        self._limits = limits = Limits(self._prober, self._near, self._mark)
        # Otherwise it goes by the luck of the data, as a clamp does, or is on every path.
        if not (self._held or limits.is_bounded_by(self._form.free)):
            self.shared = set.intersection(
                *(set(each.trace.marks) for each in self._pool),
                *(set(p.trace.marks) for probes in self._near.nudged.values() for p in probes),
            )
            return False
        if self._is_a_mode and not limits.is_bounded_by(self._form.space.axes):
            self._step()
            self._step()
            return False
        bounds = [*limits.at_bounds(), *limits.filled_up()]
        others = [*limits.other_ways(self._held), *limits.coincidences(self._held)]
        others += [*limits.at_multiples(), *limits.with_a_flag_turned(self._held)]
        for probe in bounds + others:
            self._pool.append(Probe(probe.sample.holding(self._held, only=True), probe.trace))
        self._judge_anew([*bounds, *others, *limits.below_bounds(set(), _BATCH)])
        extremes = [self._extremes(each, is_first=False) for each in bounds]
        self._judge([*self._extremes(self._first, is_first=True), *itertools.chain(*extremes)])
        tries, wanted = 4 if wanted > 0 else 2, wanted - self._step()
        self._stress(tries)
        for _ in range(_MOST_BATCHES):
            if wanted > 0:
                wanted -= self._step()
        self._cut_streams()
        return True

    def leave_the_plain(self, share: float) -> None:
        """Before `run`, start from a call with fewer numbers of 0 or 1."""
        if self._is_dear:
            return
        plain = self._first
        self._near.nudge()
        self._first = Limits(self._prober, self._near, self._mark).less_plain(
            lambda probe: self._fits(probe.sample, plain, _USUAL_BYTES, _USUAL_STEPS), share
        )
        if self._first is not plain:
            self._near = Neighbourhood(self._prober, self._first)
            self._pool.append(self._first)

    def go_far(self) -> None:
        """After `run`, two axes long at once, which gives tiles a corner, and one far longer."""
        small = min(self._pool, key=lambda probe: probe.trace.steps)
        axes = self._dice.random.sample(self._axes, min(2, len(self._axes)))
        vast = [self._longer(small, [axis], _LONGER, _VAST_BYTES, _VAST_STEPS) for axis in axes]
        pairs = list(itertools.combinations(self._axes, 2))
        corners = [
            self._longer(
                self._dice.pick((small, self._first)), pair, _LONGER[-self._dice.between(2, 4) :]
            )
            for pair in self._dice.random.sample(pairs, min(4, len(pairs)))
        ]
        tensors = self._form.space.tensors
        chosen = self._dice.random.sample(tensors, len(tensors))
        chosen.sort(key=lambda tensor: len(tensor.shape) < 2)
        self._judge([*corners, *vast, *(self._past_16_bits(small, each) for each in chosen[:3])])

    def _past_16_bits(self, base: Probe, tensor: Tensor) -> Sample | None:
        """With that tensor so large, by two of its axes at once. No one axis may have the room."""
        sample = base.sample
        axes = [axis for axis in self._form.space.axes_of(tensor) if axis in self._axes]
        axes = self._dice.random.sample(axes, min(2, len(axes)))
        for more in _TOWARDS_16_BITS if len(axes) > 1 else ():
            outline = sample.outlined(self._lengths(sample, dict.fromkeys(axes, more)))
            if outline and math.prod(outline.values["_shapes"][tensor.name]) > _PAST_16_BITS:
                return self._longer(base, axes, [more], _VAST_BYTES, 3 * _VAST_STEPS)
        return None

    @property
    def _is_dear(self) -> bool:
        return self._first.trace.steps > _MOST_STEPS

    @property
    def _is_a_mode(self) -> bool:
        """Whether one flag or the like leads to the path, which the usual calls then try well."""
        domains = [
            self._form.domains.get(name) for name in self._held - self._form.space.axes.keys()
        ]
        return len(self._held) == len(domains) == 1 and 0 < len((domains[0] or ())[:5]) < 5

    def _cut_streams(self) -> None:
        """What a block on the path leaves in the state shows only in a later block."""
        if self._form.stream_axis is None:
            return
        dice, samples = self._dice, []
        for _ in range(_STREAMS):
            sample = dice.pick((dice.pick(self._pool), self._first)).sample
            changes = self._with_contents(sample, patterns.noise) | recut(sample, dice)
            for name in self._held_tensors(sample):  # Other blocks may hold what they like.
                pattern = dice.pick(_IN_STREAMS)
                changes |= patterned(sample, name, pattern, dice) if pattern else {}
            samples.append(sample.varied(changes, dice))
        self._judge(samples)

    def scan(self, scanned: set[int]) -> Iterator[None]:
        """After `run`, every value below the path's small bounds. It pauses after each batch."""
        below = self._limits.below_bounds(scanned) if self._limits else iter(())
        while batch := list(itertools.islice(below, 2 * _BATCH)):
            self._judge_anew(batch)
            yield

    def _judge_anew(self, probes: Sequence[Probe]) -> None:
        """With other contents, since those of a probe are repeated to fit, and may be plain."""
        samples = [
            sample.varied(self._with_contents(sample, patterns.noise), self._dice) or sample
            for sample, _ in probes
        ]
        results = self._judge(samples)
        self._prober.judge(
            [probe for probe, (_, result) in zip(probes, results, strict=True) if result is None]
        )

    def _extremes(self, base: Probe, *, is_first: bool) -> Iterator[Sample | None]:
        """Every tensor at its lowest, or at its highest, and then each at either."""
        sample = base.sample
        for end in (-math.inf, math.inf, *[0] * 2 * is_first):
            changes: dict[str, Any] = {REFIT: self._held}
            for name in self._free_tensors(sample):
                changes |= Knob(name, EVERY_ELEMENT).set(
                    sample, end or self._dice.pick((-math.inf, math.inf))
                )
            yield sample.varied(changes, self._dice)

    def _held_tensors(self, sample: Sample) -> list[str]:
        return [n for n in present(sample) if self._form.tensors[n]._is_drawn and n in self._held]

    def _free_tensors(self, sample: Sample) -> list[str]:
        tensors = self._form.tensors
        return [
            name for name in present(sample) if tensors[name]._is_drawn and name not in self._held
        ]

    def _survey(self, near: Neighbourhood) -> None:
        """Learns what the path depends on, from one change at a time."""
        near.nudge()
        sample, dice = self._first.sample, self._dice
        held = {
            name
            for name, probes in near.nudged.items()
            if probes and self._mark not in probes[0].trace.marks
        }
        self._held = frozenset(held)
        self._pool = [
            Probe(each.sample.holding(held, only=True), each.trace) for each in self._pool
        ]
        self._moves.hold(self._held)
        for name in present(sample):
            tried = [*dict.fromkeys(PATTERNS)] * 2 if name in held else []
            kept = self._keep([patterned(sample, name, each, dice) for each in tried])
            self._adopt(name, [probe for probe in kept if probe])
            if name in held and self._form.tensors[name]._is_drawn:
                self._find_reach(name)
            for pattern in tried:
                count = sum(
                    bool(keeps) for each, keeps in zip(tried, kept, strict=True) if each is pattern
                )
                self._moves.note_pattern(name, pattern, count)

    def _find_reach(self, name: str) -> None:
        """A narrow sum behind a test for small values overflows only at the edge of that test."""
        sample = self._first.sample
        low, high = patterns.limits(self._form.tensors[name], sample.values[name])
        reaches = [2**bits - 1 for bits in range(1, int(min(high - low, 2**32)).bit_length())]

        def is_too_loud(reach: int) -> bool:
            pattern = partial(patterns.within, reach)
            return not self._keep([patterned(sample, name, pattern, self._dice)])[0]

        if place := bisect.bisect(reaches, False, key=is_too_loud):
            self._reaches[name] = reaches[place - 1]

    def _adopt(self, name: str, probes: Sequence[Probe]) -> None:
        """The most varied contents that the path allows, since level ones hide much."""
        varied = sorted(probes, key=lambda probe: -len(np.unique(probe.sample.values[name])))[:4]
        adopted = [Probe(each.sample.holding(self._held, only=True), each.trace) for each in varied]
        self._pool += adopted * 2
        self._judge_anew(adopted * 2)

    def _keep(self, changes: Sequence[Changes]) -> list[Probe | None]:
        """None for each that leaves the path."""
        samples = [self._first.sample.varied(each, self._dice) for each in changes]
        probes = self._prober.probe(samples, operands=False)
        return [probe if probe and self._mark in probe.trace.marks else None for probe in probes]

    def _step(self) -> int:
        """Returns how many of the judged calls had telling outputs."""
        moves, samples = [], []
        for _ in range(_BATCH):
            base = self._dice.pick(self._pool[-_RECENT:] if self._dice.chance(0.5) else self._pool)
            chosen, changes = self._moves.choose(base.sample)
            sample = base.sample.varied(changes, self._dice)
            if sample is None:
                self._moves.learn(chosen, is_on_path=False)
            room = self._dice.pick((1, 1, 3))
            if sample is None or self._fits(sample, base, _USUAL_BYTES, _USUAL_STEPS, room):
                moves.append(chosen)
                samples.append(sample)
        telling = 0
        for chosen, (probe, result) in zip(moves, self._judge(samples), strict=True):
            if probe:
                self._moves.learn(chosen, is_on_path=result is not None)
            if probe and result is not None:
                telling += (tells := _is_telling(result))
                if tells or self._dice.chance(0.25):
                    self._pool.append(probe)
        return telling

    @property
    def _axes(self) -> list[str]:
        """Those that may well grow without leaving the path."""
        axes = [axis for axis in self._form.space.axes if axis in self._form.movable]
        return [a for a in axes if a not in self._held or self._near.may_grow(a, self._mark)]

    def _stress(self, tries: int) -> None:
        """Only a long axis has seams between tiles, or overflows a narrow sum or index."""
        dice, growing = self._dice, self._axes
        tries *= 2 if self._reaches else 1
        for axis in (axis for axis in self._form.space.axes if axis in self._form.movable):
            samples = []
            for number in range(tries if axis in growing else 1):
                base = self._first if number < 2 else dice.pick(self._pool)
                is_loud, length = bool(number % 2), base.sample.values[axis]
                first = dice.pick((768, 288, 32 * length) if is_loud else (288, 288, 144))
                steps = [first, *(more for more in _LONGER if more < first)]
                most = _MOST_STEPS if number < 2 else _USUAL_STEPS
                samples.append(self._longer(base, [axis], steps, most_steps=most, is_loud=is_loud))
            judged = self._judge(samples)
            left = [probe.sample.values[axis] for probe, _ in judged if probe]
            if left and all(result is None for _, result in judged):
                self._too_long[axis] = min(left)

    def _longer(
        self,
        base: Probe,
        axes: Sequence[str],
        steps: Sequence[int],
        most_bytes: int = _MOST_BYTES,
        most_steps: int = _MOST_STEPS,
        *,
        is_loud: bool = False,
    ) -> Sample | None:
        """By the first of `steps` that fits, and with any tail that the path allows."""
        dice, sample = self._dice, base.sample
        contents = self._with_contents(sample, patterns.loud if is_loud else _for_a_long_call)
        for name in self._held_tensors(sample):  # The path may want few that stand out.
            if name not in contents and dice.chance(0.5):
                diluted = partial(patterns.diluted, sample.values[name].size)
                contents |= patterned(sample, name, diluted, dice)
        tails = {axis: 0 if axis in self._held else dice.between(0, 15) for axis in axes}
        for more in steps:
            lengths = self._lengths(sample, {axis: more + tails[axis] for axis in axes})
            outline = sample.outlined(lengths)
            if outline and not self._fits(outline, base, most_bytes, most_steps):
                continue
            longer = sample.varied(contents | lengths, dice)
            if longer and self._fits(longer, base, most_bytes, most_steps):
                return longer
        return None

    def _lengths(self, sample: Sample, more: Mapping[str, int]) -> dict[str, Any]:
        """With so much `more`, but an axis that the path bounds only as long as it has been."""
        lengths = {
            axis: self._form.snapped(axis, sample.values[axis] + more[axis]) for axis in more
        }
        for axis, length in lengths.items():
            if length >= self._too_long.get(axis, math.inf):
                lengths[axis] = max(each.sample.values[axis] for each in self._pool)
        return dict(self._near.with_twins(lengths))

    def _with_contents(self, sample: Sample, pattern: patterns.Pattern) -> dict[str, Any]:
        changes: dict[str, Any] = {REFIT: self._held}
        for name in self._free_tensors(sample):
            changes |= patterned(sample, name, pattern, self._dice)
        for name, reach in self._reaches.items():
            banded = patterns.at_the_ends_of if pattern is patterns.loud else patterns.within
            if sample.values[name] is not None and self._dice.chance(0.75):
                lesser = math.ceil(reach * self._dice.pick((1, 1, 0.8, 0.5)))
                changes |= patterned(sample, name, partial(banded, lesser), self._dice)
        return changes

    def _fits(
        self, sample: Sample, base: Probe, most_bytes: int, most_steps: int, room: int = 1
    ) -> bool:
        first = self._first
        if self._prober.spent > self._last_to_spend:
            room, most_bytes, most_steps = 1, _USUAL_BYTES, _USUAL_STEPS // 4
        if sample.values["_bytes"] > room * max(most_bytes, 2 * first.sample.values["_bytes"]):
            return False
        # The longest call so far shows best what each element costs.
        growth = sample.values["_steps"] / max(1, self._longest.sample.values["_steps"])
        own_steps = self._longest.trace.steps - self._prober.reach.least_steps
        steps = max(likely_steps(sample, base), own_steps * growth / 2)
        steps = max(steps, self._cost_of_straying * sample.values["_steps"] / 4)
        return steps <= max(most_steps, 2 * room * first.trace.steps)

    def _judge(self, samples: Sequence[Sample | None]) -> list[tuple[Probe | None, Result | None]]:
        """Those that are on the path have a result."""
        probes = self._prober.probe(samples, operands=False)
        on_path = [probe for probe in probes if probe and self._mark in probe.trace.marks]
        for sample, trace in filter(None, probes):
            if trace.steps > _VAST_STEPS and self._mark not in trace.marks:
                cost = trace.steps / max(1, sample.values["_steps"])
                self._cost_of_straying = max(self._cost_of_straying, cost)
        for probe in on_path:
            self._longest = max(self._longest, probe, key=lambda each: each.sample.values["_steps"])
            self.shared = (self.shared or set(probe.trace.marks)).intersection(probe.trace.marks)
        results = dict(zip(map(id, on_path), self._prober.judge(on_path), strict=True))
        return [(probe, results.get(id(probe))) for probe in probes]


def _for_a_long_call(tensor: Tensor, array: Array, dice: Dice) -> Array:
    return dice.pick(_IN_LONG_CALLS)(tensor, array, dice)


def _is_telling(result: Result) -> bool:
    """A clamp or a zero may hide a wrong sum, and then makes the outputs alike."""
    arrays = [array for _, array in tensors(result) if array.size]
    if not arrays:
        return bool(result)
    values = max(arrays, key=np.size).ravel()[:64].tolist()
    if len(values) == 1:
        return abs(values[0]) not in (0, 127, 128)
    return len(set(values)) >= min(3, len(values))
