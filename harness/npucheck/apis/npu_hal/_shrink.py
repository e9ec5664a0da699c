"""Makes a failing sequence shorter and plainer, and puts one into words."""

from collections.abc import Iterator, Sequence

import numpy as np

from npucheck.apis.npu_hal._misses import Miss
from npucheck.apis.npu_hal._steps import Step
from npucheck.core._case import Case
from npucheck.core._judgement import Violation
from npucheck.core._words import Size
from npucheck.shrink._values import plainer_values, shorter, sublists, toward

_SHORT_ENOUGH_TO_SHOW = 12


def smaller(case: Case, violation: Violation) -> Iterator[Case]:
    steps = case.args["steps"]
    if isinstance(violation, Miss) and violation.step + 1 < len(steps):
        yield case.with_args({"steps": steps[: violation.step + 1]})
    for fewer in _fewer_steps(steps):
        yield case.with_args({"steps": fewer})
    for number, step in enumerate(steps):
        for plainer in _plainer(step):
            yield case.with_args({"steps": [*steps[:number], plainer, *steps[number + 1 :]]})


def _fewer_steps(steps: Sequence[Step]) -> Iterator[list[Step]]:
    yield from sublists(steps)
    # Calls often cancel out in pairs, such as suspend and resume, which need not be neighbours.
    if len(steps) <= 16:
        for last in range(2, len(steps) - 1):
            for first in range(last):
                yield [step for number, step in enumerate(steps) if number not in (first, last)]


def _without(step: Step, *keys: str) -> Step:
    return {key: value for key, value in step.items() if key not in keys}


def _plainer(step: Step) -> Iterator[Step]:
    for key in ("throughout", "fault", "null", "index", "fill"):
        if key in step:
            yield _without(step, key)
    if step["call"] != "set_input" and "during" not in step and {"data", "size"} & set(step):
        yield _without(step, "data", "size", "fill")
    for key, goal in (("index", 1), ("fill", 1), ("size", 1)):
        if step.get(key, 0) > goal:
            yield from ({**step, key: value} for value in toward(step[key], goal))
    if "data" in step:
        yield from _plainer_data(step)
    if "during" in step:
        yield from ({**step, "during": plainer} for plainer in _plainer(step["during"]))


def _plainer_data(step: Step) -> Iterator[Step]:
    data = step["data"].reshape(-1)
    if "size" in step:
        yield _without(step, "size", "fill")
    elif data.size > 8:
        # Where the length or the sum is what matters, one repeated byte shows it as well.
        for fill in (0, 1, 255, int(data.mean()) % 256):
            for last in (1, 2):
                yield {**step, "data": np.array([last], np.uint8), "size": data.size, "fill": fill}
    for plainer in (*shorter(data, 0), *plainer_values(data)):
        yield {**step, "data": plainer}


def size(case: Case) -> Size:
    return len(case.args["steps"]), "calls"


def describe(case: Case) -> list[str]:
    start = "straight after power-on" if case.args.get("power_on") else "after init and deinit"
    steps = enumerate(case.args["steps"], 1)
    return [f"{start}:", *(f"{number}. {_describe(step)}" for number, step in steps)]


def _describe(step: Step) -> str:
    call = step["call"]
    if "during" in step:
        inner = _describe(step["during"])
        when = "at many moments while BUSY" if step.get("throughout") else "while BUSY"
        return f"set_input({_payload(step)}), invoke(); from an interrupt {when}: {inner}"
    words = [f"index {step['index']}"] if "index" in step else []
    words += [f"{step['null']} = NULL"] if "null" in step else []
    if call == "get_output" and "size" in step:
        words.append(f"*size = {step['size']}")
    elif "data" in step or "size" in step:
        words.append(_payload(step))
    text = f"{call}({', '.join(words)})"
    if call == "set_input" and "data" in step and not step.get("keep"):
        return f"{text}, and then its buffer is overwritten"
    return f"{text}, with a hardware fault" if step.get("fault") else text


def _payload(step: Step) -> str:
    if "data" not in step:
        return f"{step['size']} bytes"
    data = step["data"].reshape(-1)
    shown = ", ".join(map(str, data[:_SHORT_ENOUGH_TO_SHOW]))
    if data.size > _SHORT_ENOUGH_TO_SHOW:
        shown += f", ... ({data.size} bytes)"
    padding = step.get("size", 0) - data.size
    return (
        f"{padding} bytes of {step.get('fill', 0)} then [{shown}]" if padding > 0 else f"[{shown}]"
    )
