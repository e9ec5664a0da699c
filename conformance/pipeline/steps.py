"""Short ways to write steps."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from npucheck.apis.pipeline._requirements import CALL
from npucheck.core._case import Array, Case
from npucheck.search import _contents as contents
from npucheck.search._dice import Dice
from npucheck.sequences._steps import Step, step


def sequence(*steps: Step) -> Case:
    return Case(CALL, {"steps": list(steps)})


def mark(dice: Dice, **config: Any) -> Step:
    """The keys of a stage of the application's own, whose tag shows in the result."""
    return {"stage": "mark", "config": {"tag": dice.between(0, 255), **config}}


def adding(before: Iterable[Step] = (), after: Iterable[Step] = (), pipe: int = 0) -> list[Step]:
    return [
        step("create", pipe=pipe),
        *(step("add_preprocess", pipe=pipe, **stage) for stage in before),
        step("add_model", pipe=pipe),
        *(step("add_postprocess", pipe=pipe, **stage) for stage in after),
    ]


def built(before: Iterable[Step] = (), after: Iterable[Step] = (), pipe: int = 0) -> list[Step]:
    return [*adding(before, after, pipe), step("build", pipe=pipe)]


def submit(data: Array, job: int = 0, pipe: int = 0, **keys: Any) -> Step:
    return step("submit", pipe=pipe, job=job, **{"in": data}, **keys)


def collect(job: int = 0) -> list[Step]:
    return [step("wait", job=job), step("get_result", job=job)]


def inference(data: Array, job: int = 0, pipe: int = 0, **keys: Any) -> list[Step]:
    return [submit(data, job, pipe, **keys), *collect(job)]


def noise(dice: Dice, shape: Sequence[int] = (1, 4), dtype: type[np.generic] = np.int8) -> Array:
    """The default is what `mark` leaves as it is, so that any pipeline feeds the same model."""
    return contents.noise(dice, dtype, shape)
