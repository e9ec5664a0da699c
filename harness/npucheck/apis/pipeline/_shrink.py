"""Makes a failing sequence shorter and plainer, and puts one into words."""

from collections.abc import Iterator, Sequence

from npucheck.apis.pipeline._judge import Miss
from npucheck.apis.pipeline._steps import BUILT_IN, Step
from npucheck.apis.process._configs import plainer_configs
from npucheck.core._case import Case
from npucheck.core._judgement import Violation
from npucheck.core._words import call_in_words
from npucheck.shrink._values import plainer_values, shorter, sublists

_OPTIONAL = ("callback", "priority", "later", "null", "model", "unsigned")


def smaller(case: Case, violation: Violation) -> Iterator[Case]:
    steps = case.args["steps"]
    if isinstance(violation, Miss) and not violation.callback and violation.step + 1 < len(steps):
        yield case.with_args({"steps": steps[: violation.step + 1]})
    for others in (*_without_one(steps), *sublists(steps), *_with_smaller_inputs(steps)):
        yield case.with_args({"steps": others})
    for number, step in enumerate(steps):
        for plainer in _plainer(step):
            yield case.with_args({"steps": [*steps[:number], plainer, *steps[number + 1 :]]})


def _without_one(steps: Sequence[Step]) -> Iterator[list[Step]]:
    """Without all that names one pipeline, or one job."""
    for key in ("pipe", "job"):
        for number in sorted({step[key] for step in steps if key in step}):
            yield [step for step in steps if step.get(key) != number]


def _with_smaller_inputs(steps: Sequence[Step]) -> Iterator[list[Step]]:
    """All are cut alike, since they feed one model."""
    inputs = [step["in"] for step in steps if "in" in step]
    for axis in range(inputs[0].ndim if len({each.shape for each in inputs}) == 1 else 0):
        for cut in map(iter, zip(*(shorter(each, axis) for each in inputs), strict=True)):
            yield [{**step, "in": next(cut)} if "in" in step else step for step in steps]


def _plainer(step: Step) -> Iterator[Step]:
    for unwanted in _OPTIONAL:
        if unwanted in step:
            yield {key: value for key, value in step.items() if key != unwanted}
    if "in" in step:
        yield from ({**step, "in": plainer} for plainer in plainer_values(step["in"]))
    config = step.get("config")
    if config and step["stage"] in BUILT_IN:
        for plainer in plainer_configs(BUILT_IN[step["stage"]].scope.symbol, config):
            yield {**step, "config": plainer}
    elif config:
        for unwanted in config:
            yield {**step, "config": {key: config[key] for key in config if key != unwanted}}


def describe(case: Case) -> list[str]:
    return [
        f"{number}. {call_in_words(Case(step['call'], _arguments(step)))[0]}"
        for number, step in enumerate(case.args["steps"], 1)
    ]


def _arguments(step: Step) -> Step:
    return {key: value for key, value in step.items() if key != "call"}
