"""Sequences to send: in every order, or as an application might come to make its calls."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any, ClassVar, TypeVar

from hypothesis.stateful import RuleBasedStateMachine, rule

from npucheck.core._case import Case
from npucheck.search._dice import Dice
from npucheck.sequences._steps import Step

T = TypeVar("T")

# Hypothesis takes longer over a step than the device does, so each of its steps moves several on.
APPLICATIONS_A_RUN = 16
_CHANCE_OF_ACTING = 0.8


def every_order(calls: Sequence[T], longest: int) -> Iterator[tuple[T, ...]]:
    for length in range(1, longest + 1):
        yield from product(calls, repeat=length)


def each_inserted(
    steps: Sequence[Step], extras: Iterable[Step], places: Iterable[int]
) -> Iterator[list[Step]]:
    for extra, place in product(extras, places):
        yield [*steps[:place], extra, *steps[place:]]


class Application(ABC):
    """Writes one sequence. It consults its own model of the state, and never the device.

    `actions` names the methods that each do something, at a good moment or a bad one. Hypothesis
    chooses among them, and they fill in the details with the dice.
    """

    actions: ClassVar[tuple[str, ...]]

    def __init__(self, dice: Dice) -> None:
        self.dice = dice
        self.steps: list[Step] = []

    @abstractmethod
    def finish(self) -> Case:
        """With last steps that look at whatever the code should still hold."""


class _Applications(RuleBasedStateMachine):
    def __init__(self, applications: Sequence[Application], submit: Callable[[Case], None]) -> None:
        super().__init__()
        # Each takes a rule for an action of its own, so that no two act in the same order.
        self.applications = [
            (each, each.dice.random.sample(each.actions, len(each.actions)))
            for each in applications
        ]
        self._submit = submit

    def teardown(self) -> None:
        for application, _ in self.applications:
            self._submit(application.finish())


def state_machine(
    start: Callable[[Dice], Application], submit: Callable[[Case], None]
) -> Callable[[Dice], RuleBasedStateMachine]:
    """For `Suite.machine`. Each run of it submits APPLICATIONS_A_RUN sequences."""

    def factory(dice: Dice) -> RuleBasedStateMachine:
        applications = [start(dice) for _ in range(APPLICATIONS_A_RUN)]
        return _machine_with(applications[0].actions)(applications, submit)

    return factory


@cache
def _machine_with(actions: tuple[str, ...]) -> type[_Applications]:
    return type("Applications", (_Applications,), {n: _rule(i, n) for i, n in enumerate(actions)})


def _rule(number: int, name: str) -> Callable[..., Any]:
    def act(machine: _Applications) -> None:
        for application, actions in machine.applications:
            if application.dice.chance(_CHANCE_OF_ACTING):
                getattr(application, actions[number])()

    act.__name__ = name
    return rule()(act)
