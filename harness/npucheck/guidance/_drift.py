"""Random moves that keep a call at a comparison, for when no slope leads to its other side.

A call may meet the conditions before by accident, as an axis of length 1 is also a broadcast one.
Moves that change nothing at first can turn that into a call which has room to go on.
"""

import math
from typing import Any

from npucheck.guidance._prober import Probe, Prober
from npucheck.guidance._sample import Changes, Sample
from npucheck.search._dice import Dice

_BATCH, _BATCHES = 4, 14
_FEW_VALUES = 32


def drifted(prober: Prober, probe: Probe, site: int) -> Probe:
    """Its operands are at least as near each other as they were."""

    def distance(other: Probe) -> float:
        seen = other.trace.comparison(site)
        return abs(seen.gap) if seen and math.isfinite(seen.gap) else math.inf

    for _ in range(_BATCHES):
        if not prober.reach.goes_one_way(site):
            break
        moves = [_any_move(probe.sample, prober.dice) for _ in range(_BATCH)]
        others = [each for each in prober.vary(probe, moves) if each and distance(each) < math.inf]
        probe = min([*others, probe], key=distance)
    return probe


def _any_move(sample: Sample, dice: Dice) -> Changes:
    form, changes = sample.form, dict[str, Any]()
    names = [name for name in form.movable if name in form.domains]
    axes = [name for name in names if name in form.space.axes]
    if axes and form.layouts and dice.chance(0.5):
        layout, axis = dice.pick(form.layouts), dice.pick(axes)
        longer = form.snapped(axis, sample.values[axis] + dice.between(1, 4))
        return {axis: longer, layout: dice.pick(form.domains[layout])}
    for name in dice.random.sample(names, min(len(names), dice.pick((1, 1, 2)))):
        value, domain = sample.values[name], form.domains[name]
        if name not in form.space.axes and len(domain[: _FEW_VALUES + 1]) <= _FEW_VALUES:
            other = dice.pick(domain)
        else:
            other = dice.pick((value + 1, value + 2, 2 * value, value - 1, dice.between(1, 9)))
        like = [n for n in names if sample.values[n] == value > 1] if dice.chance(0.4) else []
        changes |= {each: form.snapped(each, other) for each in (name, *like)}
    return changes
