"""Plainer forms of a step."""

from collections.abc import Iterator

from npucheck.apis.pipeline._configs import plainer_configs
from npucheck.apis.pipeline._steps import BUILT_IN
from npucheck.sequences._shrink import SequenceShrinker
from npucheck.sequences._steps import Step, without
from npucheck.shrink._values import plainer_values

_OPTIONAL = ("callback", "priority", "later", "null", "model", "unsigned")


def _plainer(step: Step) -> Iterator[Step]:
    yield from (without(step, key) for key in _OPTIONAL if key in step)
    if "in" in step:
        yield from ({**step, "in": plainer} for plainer in plainer_values(step["in"]))
    config = step.get("config")
    if config and step["stage"] in BUILT_IN:
        for plainer in plainer_configs(BUILT_IN[step["stage"]].scope.symbol, config):
            yield {**step, "config": plainer}
    elif config:
        yield from ({**step, "config": without(config, key)} for key in config)


# The inputs are cut alike, since they feed one model.
smaller = SequenceShrinker(_plainer, handles=("pipe", "job"), alike=("in",))
