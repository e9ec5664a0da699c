"""The cases: what their arguments are, how they are made, and how they are made simpler.

| Call | Arguments |
|---|---|
| An operator's name | `type`, and a point of that operator's space |
| `graph`, `small_arena` | The `steps` of a plan. The second is only loaded |
| `model` | A `file`, and its `inputs`, each with a first dimension for the invokes |

Any may also have the size of its `arena`, and ask for its tensors to be `guarded`. The search
for the smallest arena asks for `only` the "load", or only the "plain" view.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from npucheck.apis.tflite._converter import ConversionError
from npucheck.apis.tflite._requirements import (
    GRAPH_CALL,
    MODEL_CALL,
    SMALL_ARENA_CALL,
    UNUSUAL,
)
from npucheck.apis.tflite._views import ELEMENT_BYTES, Views
from npucheck.apis.tflite.models._catalog import DEFINITIONS, OPERATORS
from npucheck.apis.tflite.models._graph import Layer, Model, Tensor, UncheckableError
from npucheck.apis.tflite.models._operator import Operator
from npucheck.apis.tflite.models._plans import Plan, build, simpler_plans, single
from npucheck.apis.tflite.models._reading import parse_model
from npucheck.apis.tflite.models._reference import simulate
from npucheck.apis.tflite.models._writing import write_model
from npucheck.core._case import Array, Case, PreconditionError
from npucheck.core._errors import SetupError
from npucheck.core._judgement import Violation
from npucheck.shrink._values import plainer_values

SETTINGS = ("arena", "guarded", "only")
_DEPARTURE = re.compile(r"(?:layer (\d+) \S+ )?output(\d*)\[.*, at invoke (\d+)")


@dataclass
class Job:
    """What a case stands for. `operators` go with the layers, and are None where there is none.

    The client keeps the `views` here once it has made them, since a converter takes long. Once it
    has failed it is judged many times over, so the judge keeps what is `allowed` here too.
    """

    model: Model
    inputs: Sequence[Array]
    operators: Sequence[Operator | None]
    unusual: str | None = None
    file: bytes | None = None
    views: Views | ConversionError | None = None
    allowed: dict[Any, Any] | None = None

    @property
    def invokes(self) -> int:
        return len(self.inputs[0])

    @cached_property
    def content(self) -> bytes:
        return self.file or write_model(self.model)


class _Args(dict[str, Any]):
    """Arguments that remember their job, which is needed to send them and again to judge."""

    job: Job


def job_of(case: Case) -> Job:
    """Raises PreconditionError."""
    if isinstance(case.args, _Args):
        return case.args.job
    try:
        if case.call == MODEL_CALL:
            return _job_of_a_file(case.args["file"].tobytes(), case.args["inputs"])
        job = _job_of_a_plan(plan_of(case))
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        raise PreconditionError(f"the arguments describe a model ({error!r:.80})") from None
    if case.call not in (SMALL_ARENA_CALL, GRAPH_CALL, _call_for(job)):
        raise PreconditionError(f"the call for this layer is '{_call_for(job)}'")
    return job


def plan_of(case: Case) -> Plan:
    if case.call in (GRAPH_CALL, SMALL_ARENA_CALL):
        return {"steps": case.args["steps"]}
    name = "-".join([case.call.removesuffix(UNUSUAL).lower(), *case.args["type"].split()])
    point = {key: value for key, value in case.args.items() if key not in ("type", *SETTINGS)}
    return single(OPERATORS[name], point)


def case_of_a_plan(plan: Plan, *, only_load: bool = False, **settings: Any) -> Case:
    job, steps = _job_of_a_plan(plan), plan["steps"]
    if only_load or len(steps) > 1:
        return _case(SMALL_ARENA_CALL if only_load else GRAPH_CALL, job, steps=steps, **settings)
    types = OPERATORS[steps[0]["operator"]].types
    return _case(_call_for(job), job, type=types, **steps[0]["point"], **settings)


def case_of_a_file(content: bytes, inputs: Sequence[Array], **settings: Any) -> Case:
    file = np.frombuffer(content, np.uint8)
    job = _job_of_a_file(content, inputs)
    return _case(MODEL_CALL, job, file=file, inputs=list(inputs), **settings)


def with_settings(case: Case, **settings: Any) -> Case:
    return replace(case, args=_case(case.call, job_of(case), **{**case.args, **settings}).args)


def is_only_loaded(case: Case) -> bool:
    return case.call == SMALL_ARENA_CALL or case.args.get("only") == "load"


def smaller(case: Case, violation: Violation) -> Iterator[Case]:
    settings = {key: case.args[key] for key in SETTINGS if key in case.args}
    only_load = case.call == SMALL_ARENA_CALL
    for key in () if only_load else settings:
        yield with_settings(case, **{key: None})
    if case.call == MODEL_CALL:
        found = (case_of_a_file(*each, **settings) for each in _simpler_files(case, violation))
    else:
        plans = simpler_plans(plan_of(case))
        found = (case_of_a_plan(plan, only_load=only_load, **settings) for plan in plans)
    for each in found:
        yield replace(case, call=each.call, args=each.args)


class Departure(NamedTuple):
    """A wrong output, counted from 0. With no `layer` it is one of the model's own."""

    layer: int | None
    output: int
    invoke: int


def departure_in(violation: Violation) -> Departure | None:
    """The one that the judge's message names."""
    if not (found := _DEPARTURE.match(violation.message)):
        return None
    return Departure(int(found[1]) if found[1] else None, int(found[2] or 0), int(found[3]) - 1)


def operator_of(layer: Layer) -> Operator | None:
    """The one whose types suit a layer from a file best. None if the layer has no reference."""
    if layer.operator not in DEFINITIONS:
        return None
    tensors = [each for each in layer.inputs if each]
    given = [each.dtype for each in tensors if each.data is None] or [""]
    phrases = {f"to {each.dtype}" for each in layer.outputs[:1]}
    phrases |= {f"with {each.dtype} weights" for each in tensors if each.data is not None}
    phrases |= {f"with {each.dtype} state" for each in tensors if each.is_variable}
    phrases |= {f"with {each.dtype} bias" for each in tensors[2:][-1:] if each.data is not None}

    def fit(operator: Operator) -> tuple[bool, bool, bool, bool]:
        rest = operator.types.partition(" ")[2]
        is_present = any(each.dtype == operator.dtype for each in (*tensors, *layer.outputs))
        return operator.dtype == given[0], is_present, rest in phrases, not rest

    return max((each for each in OPERATORS.values() if each.name == layer.operator), key=fit)


def _case(call: str, job: Job, /, **args: Any) -> Case:
    kept = _Args(args)
    for key in SETTINGS:
        if key in kept and (kept[key] is None or kept[key] is False):
            del kept[key]
    kept.job = job
    return Case(call, kept)


def _call_for(job: Job) -> str:
    return job.model.layers[0].operator + (UNUSUAL if job.unusual else "")


def _job_of_a_plan(plan: Plan) -> Job:
    model, inputs, unusual = build(plan)
    operators = [OPERATORS[step["operator"]] for step in plan["steps"]]
    if len(operators) > 1:
        content = write_model(model)
        return Job(replace(model, tensors=_in_file_order(model)), inputs, operators, file=content)
    return Job(model, inputs, operators, unusual)


def _in_file_order(model: Model) -> tuple[Tensor, ...]:
    used = (x for each in model.layers for x in (*each.inputs, *each.outputs, *each.intermediates))
    return tuple(dict.fromkeys((*model.inputs, *filter(None, used), *model.outputs)))


@lru_cache(maxsize=2)
def _parsed(content: bytes) -> Model:
    """Raises SetupError."""
    return parse_model(content, "file")


def _job_of_a_file(content: bytes, inputs: Sequence[Array]) -> Job:
    try:
        model = _parsed(content)
    except SetupError as error:
        raise PreconditionError(str(error)) from None
    invokes = len(inputs[0]) if inputs and inputs[0].ndim else 0
    forms = [((invokes, *each.shape), each.dtype) for each in model.inputs]
    if not invokes or [(each.shape, each.dtype.name) for each in inputs] != forms:
        raise PreconditionError("each input has its tensor's type and shape, for each invoke")
    if not all(each.dtype in ELEMENT_BYTES for each in model.outputs):
        raise PreconditionError("the outputs are numbers")
    return Job(model, inputs, list(map(operator_of, model.layers)), file=content)


def _simpler_files(case: Case, violation: Violation) -> Iterator[tuple[bytes, Sequence[Array]]]:
    job, wrong = job_of(case), departure_in(violation)
    if wrong and wrong.invoke + 1 < job.invokes:
        yield job.content, [each[: wrong.invoke + 1] for each in job.inputs]
    if len(job.model.layers) > 1:
        with suppress(UncheckableError):
            yield from _each_layer_alone(job, wrong.layer if wrong else None)
    if job.invokes > 1:
        yield job.content, [each[:1] for each in job.inputs]
        yield job.content, [each[1:] for each in job.inputs]
    for place, array in enumerate(job.inputs if len(job.model.layers) == 1 else ()):
        for plainer in plainer_values(array):
            yield job.content, [*job.inputs[:place], plainer, *job.inputs[place + 1 :]]


def _each_layer_alone(job: Job, only: int | None) -> Iterator[tuple[bytes, list[Array]]]:
    """On the inputs that the reference gives it. Raises UncheckableError."""
    before = replace(job.model, layers=job.model.layers[:only])
    invokes = list(simulate(before, job.inputs))
    for layer in job.model.layers if only is None else [job.model.layers[only]]:
        fed = tuple(dict.fromkeys(each for each in layer.inputs if each and each in invokes[0]))
        if fed:
            alone = Model((replace(layer, index=0),), fed, layer.outputs)
            arrays = [np.stack([known[each] for known in invokes]) for each in fed]
            yield write_model(alone), [a.astype(t.dtype) for a, t in zip(arrays, fed, strict=True)]
