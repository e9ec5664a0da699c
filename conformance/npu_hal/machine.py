"""A Hypothesis state machine that writes sequences. It consults the model, never the device."""

from collections.abc import Callable

from hypothesis.stateful import RuleBasedStateMachine, rule

from npucheck.apis.npu_hal._machine import IDLE, OFF, START, SUSPENDED, can_run
from npucheck.apis.npu_hal._sequence import advance
from npucheck.apis.npu_hal._steps import Step
from npucheck.core._case import Case
from npucheck.search._dice import Dice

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

SEQUENCES_A_RUN = 5


class _Application:
    """Each method is something that an application does, at a good moment or a bad one."""

    def __init__(self, steps: Steps, misuses: list[Step], dice: Dice) -> None:
        self._make = steps
        self._misuses = misuses
        self._dice = dice
        self._states = START
        self._steps: list[Step] = []
        if dice.chance(0.7):
            self.infer()

    def _do(self, *steps: Step) -> None:
        for step in self._make.sendable(steps):
            self._states = advance(self._states, step, self._make.profile)
            self._steps.append(step)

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
            self._do(self._make.any_model(self._dice))

    def infer(self) -> None:
        """Any input is answered at once, so that a wrong answer is blamed on the inference."""
        self._get_ready()
        self._do(self._make.any_input(self._dice), *ANSWER)

    def prepare(self) -> None:
        if self._dice.chance(0.5):
            self._get_ready()
        self._do(self._make.plain_input(), *[INVOKE] * self._dice.between(0, 1))

    def use(self) -> None:
        calls = (INVOKE, INVOKE, READ, READ, ASYNC, CAPS, STATE, *self._make.odd_reads()[:4])
        self._do(*(self._dice.pick(calls) for _ in range(self._dice.between(1, 3))))

    def misuse(self) -> None:
        self._do(*(self._dice.pick(self._misuses) for _ in range(self._dice.between(1, 2))))

    def save_power(self) -> None:
        ways = ([SUSPEND], [RESUME], [SUSPEND, RESUME], [SUSPEND, RESUME], [SUSPEND] * 2 + [RESUME])
        self._do(*self._dice.pick(ways))

    def start_over(self) -> None:
        model = self._make.any_model(self._dice)
        self._do(*self._dice.pick(([DEINIT], [INIT], [DEINIT, INIT], [model], [model])))

    def break_down(self) -> None:
        self._do(FAULT if can_run(self._states) and self._dice.chance(0.5) else INVOKE)

    def finish(self) -> Case:
        """Ends by looking at whatever the HAL should still hold."""
        self._do(*[RESUME] * self._maybe_in(SUSPENDED), READ, *ANSWER)
        return sequence(*self._steps)


def _rule(action: Callable[[_Application], None]) -> Callable[..., object]:
    def act(machine: "Applications") -> None:
        for application in machine.applications:
            if machine.dice.chance(0.8):
                action(application)

    act.__name__ = action.__name__
    return rule()(act)


class Applications(RuleBasedStateMachine):
    """Hypothesis takes longer over a step than the device does, so each step moves several
    applications on, and each of those fills in the details with the dice."""

    def __init__(
        self, steps: Steps, misuses: list[Step], dice: Dice, submit: Callable[[Case], None]
    ) -> None:
        super().__init__()
        self.dice = dice
        self.applications = [_Application(steps, misuses, dice) for _ in range(SEQUENCES_A_RUN)]
        self._submit = submit

    infer = _rule(_Application.infer)
    prepare = _rule(_Application.prepare)
    use = _rule(_Application.use)
    misuse = _rule(_Application.misuse)
    save_power = _rule(_Application.save_power)
    start_over = _rule(_Application.start_over)
    break_down = _rule(_Application.break_down)

    def teardown(self) -> None:
        for application in self.applications:
            self._submit(application.finish())
