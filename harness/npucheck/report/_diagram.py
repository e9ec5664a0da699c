"""Laying out a state diagram: the busiest state in the middle, and the others in a ring."""

import cmath
import itertools
import math
from collections import Counter
from dataclasses import dataclass

from npucheck.report._model import Transition

WIDTH, HEIGHT = 620, 380
BOX_HEIGHT = 36
_RING = complex(235, 165)
_BEND = 54
_MOST_STATES = 8


@dataclass(frozen=True)
class State:
    name: str
    centre: complex
    reached: bool

    @property
    def width(self) -> int:
        return 28 + 9 * len(self.name)


@dataclass(frozen=True)
class Arrow:
    """A quadratic curve that stands for all the transitions from one state to another."""

    start: complex
    control: complex
    end: complex
    transitions: list[Transition]

    @property
    def middle(self) -> complex:
        return (self.start + 2 * self.control + self.end) / 4

    @property
    def taken(self) -> bool:
        return any(transition.cases for transition in self.transitions)


@dataclass(frozen=True)
class Diagram:
    states: list[State]
    arrows: list[Arrow]


def lay_out(transitions: list[Transition]) -> Diagram | None:
    """Transitions that stay in their state get no arrow. None if there are too many states."""
    moves: dict[tuple[str, str], list[Transition]] = {}
    for each in transitions:
        if each.source != each.destination:
            moves.setdefault((each.source, each.destination), []).append(each)
    busiest_first = [name for name, _ in Counter(itertools.chain(*moves)).most_common()]
    if not 0 < len(busiest_first) <= _MOST_STATES:
        return None
    hub, *others = busiest_first
    centre = complex(WIDTH, HEIGHT) / 2
    turns = (cmath.rect(1, math.tau * (n / len(others) + 0.5)) for n in range(len(others)))
    ring = [centre + complex(t.real * _RING.real, t.imag * _RING.imag) for t in turns]
    places = min(
        (
            {hub: centre, **dict(zip(order, ring, strict=True))}
            for order in itertools.permutations(others)
        ),
        key=lambda places: round(sum(abs(places[a] - places[b]) ** 2 for a, b in moves)),
    )
    reached = {name for t in transitions if t.cases for name in (t.source, t.destination)}
    states = {name: State(name, place, name in reached) for name, place in places.items()}
    arrows = [
        _arrow(states[a], states[b], each, two_way=(b, a) in moves)
        for (a, b), each in moves.items()
    ]
    return Diagram(list(states.values()), arrows)


def _arrow(source: State, target: State, transitions: list[Transition], *, two_way: bool) -> Arrow:
    along = target.centre - source.centre
    control = source.centre + along / 2 - 1j * along / abs(along) * _BEND * two_way
    return Arrow(_edge(source, control), control, _edge(target, control), transitions)


def _edge(state: State, towards: complex) -> complex:
    """Where a line from the state's centre leaves its box."""
    way = towards - state.centre
    reach = max(abs(way.real) / (state.width / 2 + 4), abs(way.imag) / (BOX_HEIGHT / 2 + 4))
    return state.centre + way / reach
