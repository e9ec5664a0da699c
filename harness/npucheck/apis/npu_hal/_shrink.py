"""Plainer forms of a step, and a step in words."""

from collections.abc import Iterator

import numpy as np

from npucheck.core._case import Case
from npucheck.sequences._shrink import SequenceShrinker
from npucheck.sequences._steps import Step, steps_in_words, without
from npucheck.shrink._values import plainer_values, shorter, toward

_SHORT_ENOUGH_TO_SHOW = 12


def _plainer(step: Step) -> Iterator[Step]:
    for key in ("throughout", "fault", "null", "index", "fill"):
        if key in step:
            yield without(step, key)
    if step["call"] != "set_input" and "during" not in step and {"data", "size"} & set(step):
        yield without(step, "data", "size", "fill")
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
        yield without(step, "size", "fill")
    elif data.size > 8:
        # Where the length or the sum is what matters, one repeated byte shows it as well.
        for fill in (0, 1, 255, int(data.mean()) % 256):
            for last in (1, 2):
                yield {**step, "data": np.array([last], np.uint8), "size": data.size, "fill": fill}
    for plainer in (*shorter(data, 0), *plainer_values(data)):
        yield {**step, "data": plainer}


smaller = SequenceShrinker(_plainer)


def describe(case: Case) -> list[str]:
    start = "straight after power-on" if case.args.get("power_on") else "after init and deinit"
    return [f"{start}:", *steps_in_words(case, _describe)]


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
