"""Moves of several numbers at once, which bring a comparison to a given gap."""

import math
from collections.abc import Iterator, Sequence

from npucheck.guidance._neighbourhood import Slope
from npucheck.guidance._prober import Probe
from npucheck.guidance._sample import Changes
from npucheck.search._dice import Dice

_FACTORINGS = 4
_PRIMES = (2, 3, 5, 7, 11, 13)


def as_digits(base: Probe, site: int, gap: int, slopes: Sequence[Slope]) -> Iterator[Changes]:
    """Of a packed key. They count from 0, or from the least that each number may be."""
    form, values = base.sample.form, base.sample.values
    for value, wanted, rates in _operands(base, site, gap, slopes):
        for lows in (dict.fromkeys(rates, 0), {name: form.domains[name][0] for name in rates}):
            rest = wanted - value + sum(rates[n] * (values[n] - lows[n]) for n in rates)
            digits = {}
            for name in sorted(rates, key=rates.__getitem__, reverse=True):
                digit, rest = divmod(rest, rates[name])
                digits[name] = form.snapped(name, digit + lows[name])
            yield digits


def as_factors(
    base: Probe, site: int, gap: int, slopes: Sequence[Slope], dice: Dice
) -> Iterator[Changes]:
    """Of a product. A number need not be its factor, but only rise as that does."""
    form, values = base.sample.form, base.sample.values
    for value, wanted, rates in _operands(base, site, gap, slopes):
        factors = {name: value // rate for name, rate in rates.items() if not value % rate}
        for _ in range(_FACTORINGS if len(factors) > 1 and value > 0 and 0 < wanted < 2**31 else 0):
            names = dice.random.sample(sorted(factors), dice.pick((2, len(factors), len(factors))))
            shares = dict.fromkeys(names, 1)
            rest = wanted * math.prod(factors[name] for name in names) // value
            for prime in _PRIMES:
                while rest > 1 and not rest % prime:
                    shares[dice.pick(names)] *= prime
                    rest //= prime
            shares[dice.pick(names)] *= max(1, rest)
            yield {n: form.snapped(n, values[n] + shares[n] - factors[n]) for n in names}


def _operands(
    base: Probe, site: int, gap: int, slopes: Sequence[Slope]
) -> Iterator[tuple[int, int, dict[str, int]]]:
    """For each, what it is, what it is to be, and how fast it rises with each number."""
    seen = base.trace.comparison(site)
    if seen is None or not isinstance(seen.gap, int):
        return
    domains = base.sample.form.domains
    whole = [each for each in slopes if each.knob.name in domains and not each.rise % each.unit]
    for sign, value in ((1, int(seen.first)), (-1, int(seen.second))):
        rates = {knob.name: int(sign * rise // unit) for knob, unit, rise in whole}
        rising = {name: rate for name, rate in rates.items() if rate > 0}
        if len(rising) > 1 and value:
            yield value, value + sign * (gap - seen.gap), rising
