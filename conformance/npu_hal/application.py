"""What an application does with the HAL."""

from npucheck.apis.npu_hal._machine import IDLE, OFF, START, SUSPENDED, can_run
from npucheck.apis.npu_hal._sequence import advance
from npucheck.core._case import Case
from npucheck.search._dice import Dice
from npucheck.sequences._draw import Application
from npucheck.sequences._steps import Step

from .strategies import (
    ANSWER,
    ASYNC,
    CAPS,
    DEINIT,
    FAULT,
    INIT,
    INVOKE,
    READ,
    RESUME,
    STATE,
    SUSPEND,
    Steps,
    sequence,
)


class HalApplication(Application):
    actions = ("infer", "prepare", "use", "misuse", "save_power", "start_over", "break_down")

    def __init__(self, make: Steps, misuses: list[Step], dice: Dice) -> None:
        super().__init__(dice)
        self._make = make
        self._misuses = misuses
        self._states = START
        if dice.chance(0.7):
            self.infer()

    def _do(self, *steps: Step) -> None:
        for step in self._make.sendable(steps):
            self._states = advance(self._states, step, self._make.profile)
            self.steps.append(step)

    def _maybe_in(self, phase: str) -> bool:
        return any(state.phase == phase for state in self._states)

    def _get_ready(self) -> None:
        if self._maybe_in(SUSPENDED):
            self._do(RESUME)
        if self._maybe_in(OFF):
            self._do(INIT)
        if any(state.phase != IDLE for state in self._states):
            self._do(DEINIT, INIT)
        if any(state.model != "model" for state in self._states):
            self._do(self._make.any_model(self.dice))

    def infer(self) -> None:
        """Any input is answered at once, so that a wrong answer is blamed on the inference."""
        self._get_ready()
        self._do(self._make.any_input(self.dice), *ANSWER)

    def prepare(self) -> None:
        if self.dice.chance(0.5):
            self._get_ready()
        self._do(self._make.plain_input(), *[INVOKE] * self.dice.between(0, 1))

    def use(self) -> None:
        calls = (INVOKE, INVOKE, READ, READ, ASYNC, CAPS, STATE, *self._make.odd_reads()[:4])
        self._do(*(self.dice.pick(calls) for _ in range(self.dice.between(1, 3))))

    def misuse(self) -> None:
        self._do(*(self.dice.pick(self._misuses) for _ in range(self.dice.between(1, 2))))

    def save_power(self) -> None:
        ways = ([SUSPEND], [RESUME], [SUSPEND, RESUME], [SUSPEND, RESUME], [SUSPEND] * 2 + [RESUME])
        self._do(*self.dice.pick(ways))

    def start_over(self) -> None:
        model = self._make.any_model(self.dice)
        self._do(*self.dice.pick(([DEINIT], [INIT], [DEINIT, INIT], [model], [model])))

    def break_down(self) -> None:
        self._do(FAULT if can_run(self._states) and self.dice.chance(0.5) else INVOKE)

    def finish(self) -> Case:
        self._do(*[RESUME] * self._maybe_in(SUSPENDED), READ, *ANSWER)
        return sequence(*self.steps)
