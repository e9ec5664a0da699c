"""What a runtime is tested with: models of one layer, graphs, small arenas and the user's model."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from npucheck.apis.tflite._cases import (
    case_of_a_file,
    case_of_a_plan,
    job_of,
    plan_of,
    with_settings,
)
from npucheck.apis.tflite._client import ARENA, OUT_OF_MEMORY, Outcome, RuntimeClient, refusal_in
from npucheck.apis.tflite._judge import refusal_in_words
from npucheck.apis.tflite._marks import GRAPHS, mark
from npucheck.apis.tflite._requirements import (
    GRAPH,
    GRAPH_CALL,
    MODEL,
    ROUNDING,
    SAME_OUTPUTS,
    SMALL_ARENA,
    OperatorScope,
)
from npucheck.apis.tflite._views import bytes_of, computed_tensors
from npucheck.apis.tflite.models._catalog import OPERATORS
from npucheck.apis.tflite.models._operator import Operator
from npucheck.apis.tflite.models._plans import draw_graph, single
from npucheck.core._case import Case
from npucheck.core._errors import SetupError
from npucheck.guidance._sample import Form, Sample
from npucheck.models._whole import WholeModel
from npucheck.search._dice import Dice
from npucheck.search._draw import Wanted, draw_points
from npucheck.session._request import CannotRunError
from npucheck.suite._outcome import Judged
from npucheck.suite._suite import Suite
from npucheck.verdict import _skips as skips
from npucheck.verdict._tally import ModelNotes

_BUDGETS = (32, 64, 64, 128, 128, 256, 512, 1024)
_LARGE_BUDGET, _CHANCE_OF_LARGE = 16 << 10, 0.01
_FEWEST_MODELS = 4
_AT_A_TIME = 16
# An operator has few models drawn for it, and several types to share its guidance.
_STEERS = 2
_TYPES_FOR_MORE_GRAPHS = 32
_MODELS_FOR_A_TIGHT_ARENA = 80
_CRASHES_BEFORE_LEAVING_OUT = 8
_TRIALS_OF_A_TYPE = 3
_ARENA_STEP = 16
_NO_VARIANT_SHOWN = "no output told the variants apart"
# Of the user's model: the invokes in all, and those after one load without and with state.
_INVOKES, _INVOKES_A_LOAD, _INVOKES_WITH_STATE = 16, 2, 16


def check_operator(suite: Suite, scope: OperatorScope) -> None:
    profile = suite.client(RuntimeClient).profile
    operators = [each for each in scope.operators if each in profile.operators]
    count, dice = _models_per_type(suite), suite.dice()
    tester = _Tester(suite)
    passed = tester.send(tester.single_layers(operators, count, dice))
    wanted = -(-len(operators) * count // _MODELS_FOR_A_TIGHT_ARENA)
    tester.send_in_tight_arenas(dice.random.sample(passed, min(wanted, len(passed))))
    suite.guidance.steer(_sample_of, times=_STEERS)


def _sample_of(case: Case) -> Sample | None:
    if "arena" in case.args or len(steps := plan_of(case)["steps"]) > 1:
        return None
    form = _form_of(OPERATORS[steps[0]["operator"]], "guarded" in case.args)
    return form.sample(case, steps[0]["point"])


@cache
def _form_of(operator: Operator, guarded: bool) -> Form:
    return Form(
        operator.space, None, lambda point: case_of_a_plan(single(operator, point), guarded=guarded)
    )


def check_graphs(suite: Suite) -> None:
    """Only of what the runtime ran right alone, since one bad layer wastes a whole graph."""
    tester, dice = _Tester(suite), suite.dice()
    operators = list(suite.client(RuntimeClient).profile.operators)
    passed = tester.send(tester.single_layers(operators, _TRIALS_OF_A_TYPE, dice))
    passes = Counter(job_of(each.case).operators[0] for each in passed)
    taken = [each for each in operators if passes[each] and each not in tester.failed]
    count = _models_per_type(suite) * (2 + len(taken) // _TYPES_FOR_MORE_GRAPHS) if taken else 0
    passed = tester.send(tester.graphs(taken, count, dice))
    tester.send_in_tight_arenas(passed[:: _MODELS_FOR_A_TIGHT_ARENA // 4])
    suite.cannot_test(ROUNDING, _NO_VARIANT_SHOWN)
    suite.cannot_test(SAME_OUTPUTS[GRAPH], "no graph with inner tensors ran with every layer right")


def check_small_arenas(suite: Suite) -> None:
    tester, dice = _Tester(suite), suite.dice()
    operators = suite.client(RuntimeClient).profile.operators
    chosen = [dice.pick(operators) for _ in range(_models_per_type(suite))]
    cases: list[Case] = []
    for case in tester.single_layers(chosen, 1, dice):
        with suppress(CannotRunError):
            loaded = case_of_a_plan(plan_of(case), only_load=True)
            if len(cases) < len(chosen) and (least := smallest_arena(suite, loaded)):
                sizes = (least - _ARENA_STEP, *(dice.between(0, least - 1) for _ in range(3)))
                cases += [with_settings(loaded, arena=size) for size in sizes]
    suite.sweep(cases)
    suite.cannot_test(SMALL_ARENA.rule, "no model that the runtime loaded needed the arena")


def smallest_arena(suite: Suite, case: Case) -> int | None:
    """The least multiple of 16 in which it runs, or None if it does not run at all.

    These trials are not judged, so a crash only shows that the arena was too small.
    """

    def used_in(size: int | None) -> int | None:
        reply = suite.measure(with_settings(case, arena=size))
        if not reply or len(reply.words) != len(Outcome._fields):
            return None
        outcome = Outcome(*reply.words)
        return None if outcome.status else outcome.arena_used

    if (used := used_in(None)) is None:
        return None
    ample = suite.prepare(with_settings(case, arena=None)).calls[0].buffers[ARENA].size
    # In steps: one that is too small, and one that is large enough.
    low, high = -1, ample // _ARENA_STEP
    # With a hint, move away from it in strides that double. Far smaller arenas tend to crash.
    guess, stride = -(-used // _ARENA_STEP) or None, 1
    while high - low > 1:
        if guess is None or not low < guess < high:
            guess, stride = (low + high) // 2, 0
        fits = used_in(guess * _ARENA_STEP) is not None
        low, high = (low, guess) if fits else (guess, high)
        guess, stride = guess + (-stride if fits else stride), 4 * stride
    return high * _ARENA_STEP


class _Tester:
    """It counts each type's crashes, and leaves out a type that crashes more often than not."""

    def __init__(self, suite: Suite) -> None:
        self.failed: set[Operator | None] = set()
        self._crashes: Counter[Operator | None] = Counter()
        self._returns: Counter[Operator | None] = Counter()
        self._suite = suite

    def single_layers(
        self, operators: Sequence[Operator], count: int, dice: Dice
    ) -> Iterator[Case]:
        """`count` of each. The types take turns, with a few at a time."""
        for made, operator in itertools.product(range(0, count, _AT_A_TIME), operators):
            yield from self._some_layers(operator, min(_AT_A_TIME, count - made), dice)

    def _some_layers(self, operator: Operator, count: int, dice: Dice) -> list[Case]:
        """All go through each step in turn, which is far quicker than one after the other."""
        if self._crashes[operator] >= max(_CRASHES_BEFORE_LEAVING_OUT, self._returns[operator]):
            self._suite.skip(operator.name, skips.MOSTLY_CRASHED, count)
            return []
        wanted = [Wanted(self._budgeted(dice)) for _ in range(count)]
        plans = [single(operator, p) for p in draw_points(operator.space, None, wanted) if p]
        if len(plans) < count:
            self._suite.skip(operator.name, skips.NOT_DRAWN, count - len(plans))
        return [case_of_a_plan(plan, guarded=dice.chance(0.5)) for plan in plans]

    def graphs(self, operators: Sequence[Operator], count: int, dice: Dice) -> Iterator[Case]:
        for _ in range(count):
            dice.budget = dice.pick(_BUDGETS[:5])
            if plan := draw_graph(operators, dice):
                yield case_of_a_plan(plan, guarded=dice.chance(0.5))
            else:
                self._suite.skip(GRAPH_CALL, skips.NOT_DRAWN)

    def send(self, cases: Iterable[Case]) -> list[Judged]:
        """Returns those that ran and broke nothing."""
        passed = []
        for outcome in self._suite.loop.run(cases):
            if not isinstance(outcome, Judged):
                continue
            operator = job_of(outcome.case).operators[0]
            if outcome.case.call == GRAPH_CALL:
                operator = None
            if outcome.spoiled:
                self.failed.add(operator)
            if crash := outcome.result.get("crash"):
                self._crashes[operator] += 1
                what = crash["what"].partition(" at address")[0].partition(", at offset")[0]
                self._suite.tally.reached[mark(operator or GRAPHS, "crashed", what)] += 1
                continue
            self._returns[operator] += 1
            if not (outcome.spoiled or "refused" in outcome.result):
                passed.append(outcome)
        return passed

    def send_in_tight_arenas(self, passed: Iterable[Judged]) -> None:
        cases = []
        for case in (with_settings(each.case, guarded=None) for each in passed):
            with suppress(CannotRunError):
                least = smallest_arena(self._suite, with_settings(case, only="load"))
                if least is not None:
                    cases.append(Case(case.call, with_settings(case, arena=least).args))
        self.send(cases)

    def _budgeted(self, dice: Dice) -> Dice:
        suite = self._suite
        own = dice.with_budget(dice.pick(_BUDGETS[: 4 if suite.slow_link else None]))
        if dice.chance(_CHANCE_OF_LARGE) and not (suite.quick or suite.slow_link):
            own.large, own.budget = True, min(_LARGE_BUDGET, suite.hello.arena_size // 64)
        return own


def _models_per_type(suite: Suite) -> int:
    count = suite.client(RuntimeClient).profile.models_per_type
    return max(min(count, _FEWEST_MODELS), suite.scaled(count))


def check_whole_model(suite: Suite, whole: WholeModel) -> None:
    """Raises SetupError if it is too large for the target."""
    is_first_round = suite.tally.model is None
    notes = suite.tally.model = suite.tally.model or ModelNotes()
    dice, invokes = suite.dice(), _invokes_a_load(suite, whole)
    count = max(2, _INVOKES * (2 if whole.has_state else 1) // (4 if suite.quick else 1) // invokes)
    drawn = (whole.drawn_inputs(dice, number * invokes, invokes) for number in range(count))
    first = case_of_a_file(whole.content, next(drawn))
    recorded = (
        [array[start : start + invokes] for array in arrays]
        for arrays in (whole.recorded if is_first_round else ())
        for start in range(0, len(arrays[0]), invokes)
    )
    can_guard = 4 * _computed_bytes(whole) < suite.hello.arena_size
    cases = (
        case_of_a_file(whole.content, inputs, guarded=can_guard and number % 2 == 0)
        for number, inputs in enumerate(itertools.chain(drawn, recorded))
    )
    _require_room(suite, whole, first)
    suite.cannot_test(ROUNDING, _NO_VARIANT_SHOWN)
    for outcome in suite.loop.run(itertools.chain([first], cases)):
        if isinstance(outcome, Judged) and "outputs" in outcome.result:
            notes.invokes += job_of(outcome.case).invokes
    if set(computed_tensors(whole.model)) <= set(whole.model.outputs):
        suite.cannot_test(SAME_OUTPUTS[MODEL], "the model has no inner tensors")
    if is_first_round:
        notes.recorded = sum(len(arrays[0]) for arrays in whole.recorded)
        _measure(suite, whole, first, notes)


def _computed_bytes(whole: WholeModel) -> int:
    return sum(bytes_of(each) for each in whole.model.tensors if each.data is None)


def _invokes_a_load(suite: Suite, whole: WholeModel) -> int:
    """All inputs and outputs of a load's invokes lie in the agent's memory together."""
    largest = max(bytes_of(each) for each in whole.model.tensors if each.data is None)
    wanted = _INVOKES_WITH_STATE if whole.has_state else _INVOKES_A_LOAD
    return max(1, min(wanted, suite.hello.arena_size // (8 * largest)))


def _require_room(suite: Suite, whole: WholeModel, case: Case) -> None:
    try:
        call = suite.prepare(case).calls[0]
        reply = suite.measure(with_settings(case, only="load"))
    except CannotRunError as error:
        if skips.why_it_cannot_run(error) != skips.TOO_LARGE:
            return
        cause = str(error).replace("the case", "to be run, it")
    else:
        if not (reply and Outcome(*reply.words).status == OUT_OF_MEMORY):
            return
        refusal = refusal_in(reply)
        arena = f"{call.buffers[ARENA].size:,}"
        cause = f"with all {arena} bytes of arena it is refused in {refusal_in_words(refusal)}"
    raise SetupError(f"{whole.name}: too large for this target: {cause}.")


def _measure(suite: Suite, whole: WholeModel, case: Case, notes: ModelNotes) -> None:
    """The cost of an invoke, and the smallest arena, in which the model is then judged too."""
    if not notes.invokes:
        return
    once = case_of_a_file(whole.content, [each[:1] for each in job_of(case).inputs], only="plain")
    if (reply := suite.measure(once)) and reply.cost:
        notes.cost = reply.cost.amount
    # A load is quick, but some runtimes take more memory in an invoke.
    for probe in (with_settings(once, only="load"), once):
        if (least := smallest_arena(suite, probe)) is None:
            return
        (outcome,) = suite.loop.run([with_settings(case, arena=least)])
        if isinstance(outcome, Judged) and "outputs" in outcome.result:
            notes.smallest_arena = least
            return
