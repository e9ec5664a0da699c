"""A generated model as plain data, which a case can hold: drawn, built and made simpler.

A plan is `{"steps": [...]}`, with a step for each layer, in the order in which they run:

- `operator` is a key of `OPERATORS`, and `point` a point of that operator's space.
- `sources` names the inputs that are tensors of earlier steps, as `{"x": [step, tensor]}`. That
  tensor is an output's number, or the name of an input that the two steps share.
- `is_output` makes its outputs the model's, even if later steps use them.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from npucheck.apis.tflite.models._catalog import OPERATORS
from npucheck.apis.tflite.models._graph import Layer, Model, Tensor, UncheckableError
from npucheck.apis.tflite.models._operator import Draft, Operator
from npucheck.apis.tflite.models._reference import simulate
from npucheck.core._case import Array, PreconditionError
from npucheck.search._dice import Dice
from npucheck.search._draw import draw_point
from npucheck.search._formula import Values
from npucheck.shrink._point import refitted, simpler_args

Plan: TypeAlias = Values

_LAYERS = (2, 3, 3, 4, 5, 6, 8)
_TRIES_FOR_A_LAYER = 4
# Of a tensor that a further layer takes, as a multiple of the budget.
_MOST_ELEMENTS = 4


class Trial(NamedTuple):
    """`inputs` go with the model's. Each has a first dimension for the invokes, and most a recipe.

    `unusual` says why no converter is known to emit the model, which makes it a SHOULD.
    """

    model: Model
    inputs: tuple[Array, ...]
    unusual: str | None


def single(operator: Operator, point: Values) -> Plan:
    """The plan of one layer, from `draw_point(operator.space, None, dice)` or a sweep."""
    return {"steps": [_step(operator, point, {}, is_output=True)]}


def build(plan: Plan) -> Trial:
    """Raises PreconditionError, though never for a plan that came from this module."""
    return _Graph(plan["steps"]).trial()


def draw_graph(operators: Sequence[Operator], dice: Dice) -> Plan | None:
    """A few layers of those `operators`, with shared tensors and several inputs and outputs."""
    graph, count = _Graph([]), dice.pick(_LAYERS)
    invokes = dice.pick((2, 2, 3))
    for _ in range(count * _TRIES_FOR_A_LAYER):
        if len(graph.steps) < count:
            with suppress(PreconditionError):
                _grow(graph, operators, dice, invokes)
    return {"steps": graph.steps} if len(graph.steps) > 1 else None


def simpler_plans(plan: Plan) -> Iterator[Plan]:
    """Boldest first: one layer alone, one layer fewer, then a simpler point.

    All can be built, and none is `unusual` unless `plan` is.
    """
    was_unusual = build(plan).unusual
    for steps in _simpler_steps(plan["steps"]):
        try:
            is_unusual = _Graph(steps).trial().unusual
        except PreconditionError:
            continue
        if was_unusual or not is_unusual:
            yield {"steps": steps}


class _Graph:
    """`tensors` has those that are computed or fed, by step and then by number or name."""

    def __init__(self, steps: Sequence[Values]) -> None:
        self.steps: list[Values] = []
        self.layers: list[Layer] = []
        self.drafts: list[Draft] = []
        self.tensors: dict[tuple[int, int | str], Tensor] = {}
        for step in steps:
            self.add(step)

    def add(self, step: Values) -> None:
        draft, layer = self.drafted(step)
        layer.index = len(self.steps)
        self.tensors |= {(layer.index, name): tensor for name, tensor in draft.inputs.items()}
        self.tensors |= {(layer.index, n): tensor for n, tensor in enumerate(layer.outputs)}
        self.steps.append(step)
        self.layers.append(layer)
        self.drafts.append(draft)

    def drafted(self, step: Values) -> tuple[Draft, Layer]:
        operator = OPERATORS[step["operator"]]
        given = {name: self.tensors.get(tuple(at)) for name, at in step["sources"].items()}
        draft = Draft(operator, step["point"], {k: v for k, v in given.items() if v})
        layer = draft.build()
        if not draft.given.keys() == given.keys() <= draft.inputs.keys():
            raise PreconditionError("each source is an earlier tensor, and feeds an input")
        return draft, layer

    def trial(self) -> Trial:
        fed = {tensor: array for draft in self.drafts for tensor, array in draft.fed.items()}
        if not fed or len({draft["invokes"] for draft in self.drafts}) != 1:
            raise PreconditionError("it has an input, and one number of invokes")
        used = {tensor for layer in self.layers for tensor in layer.inputs}
        outputs = [
            tensor
            for step, layer in zip(self.steps, self.layers, strict=True)
            for tensor in layer.outputs
            if step["is_output"] or tensor not in used
        ]
        unusual = next((draft.unusual for draft in self.drafts if draft.unusual), None)
        model = Model(tuple(self.layers), tuple(fed), tuple(outputs))
        return Trial(model, tuple(fed.values()), unusual)


def _step(operator: Operator, point: Values, sources: Values, *, is_output: bool) -> Values:
    return {"operator": operator.id, "point": point, "sources": sources, "is_output": is_output}


def _grow(graph: _Graph, operators: Sequence[Operator], dice: Dice, invokes: int) -> None:
    """Try to add a layer. One that is unusual would make the whole graph a SHOULD."""
    pins: dict[str, Any] = {"invokes": invokes}
    sources: dict[str, Any] = {}
    if graph.steps:
        places = list(graph.tensors)
        place = places[-1] if dice.chance(0.6) else dice.pick(places)
        x, sources["x"] = graph.tensors[place], list(place)
        operators = [each for each in operators if each.dtype == x.dtype]
        if not operators or x.size > _MOST_ELEMENTS * dice.budget:
            return
    operator = dice.pick(operators)
    if sources:
        if (taken := operator.declaration.takes(x.shape)) is None:
            return
        pins |= taken
    if (point := draw_point(operator.space, None, dice, pins)) is None:
        return
    step = _step(operator, point, sources, is_output=dice.chance(0.2))
    draft, _ = graph.drafted(step)
    if draft.unusual:
        return
    own = draft.inputs.get("x2")
    form = own and (own.dtype, own.shape)
    if fitting := [at for at, each in graph.tensors.items() if (each.dtype, each.shape) == form]:
        with suppress(PreconditionError):
            graph.add({**step, "sources": sources | {"x2": list(dice.pick(fitting))}})
            return
    graph.add(step)


def _simpler_steps(steps: Sequence[Values]) -> Iterator[list[Values]]:
    places = range(len(steps))
    if len(steps) > 1:
        loose = _cut_loose(steps)
        yield from (_only([place], steps, loose) for place in places)
        for dropped in reversed(places if len(steps) > 2 else ()):
            yield _only([place for place in places if place != dropped], steps, loose)
        for invokes in range(1, steps[0]["point"]["x"].shape[0]):
            yield [{**step, "point": _first_invokes(step, invokes)} for step in steps]
    for place, step in enumerate(steps):
        if step["is_output"] and place < len(steps) - 1:
            yield [*steps[:place], {**step, "is_output": False}, *steps[place + 1 :]]
        for point in simpler_args(OPERATORS[step["operator"]].space, step["point"], None):
            yield [*steps[:place], {**step, "point": point}, *steps[place + 1 :]]


def _first_invokes(step: Values, invokes: int) -> Values:
    space, point = OPERATORS[step["operator"]].space, step["point"]
    return next(refitted(space, point, space.numbers_in(point) | {"invokes": invokes}, {}))


def _cut_loose(steps: Sequence[Values]) -> list[Values]:
    """Each step's point, with the arrays and the scale that its sources give it."""
    graph = _Graph(steps)
    trial = graph.trial()
    try:
        invokes = list(simulate(trial.model, trial.inputs))
    except UncheckableError:
        return [step["point"] for step in steps]
    points: list[Values] = []
    for step, draft in zip(steps, graph.drafts, strict=True):
        point = dict(step["point"])
        for name, tensor in draft.given.items():
            arrays = np.stack([known[tensor] for known in invokes])
            changes = {name: arrays.astype(point[name].dtype).reshape(point[name].shape)}
            scaling: dict[str, float] = {f"{name}_zero": tensor.zero_point}
            scaling |= {f"{name}_scale": tensor.scale} if tensor.is_quantized else {}
            for change in (changes, {k: v for k, v in scaling.items() if k in point}):
                with suppress(PreconditionError):
                    draft.operator.space.values(point | change, None)
                    point |= change
        points.append(point)
    return points


def _only(kept: list[int], steps: Sequence[Values], loose: list[Values]) -> list[Values]:
    """An input whose source is not kept becomes one of the model's."""
    found: list[Values] = []
    for place in kept:
        before = steps[place]["sources"]
        sources = {k: [kept.index(at), which] for k, (at, which) in before.items() if at in kept}
        point = steps[place]["point"] if len(sources) == len(before) else loose[place]
        found.append({**steps[place], "point": point, "sources": sources})
    return found
