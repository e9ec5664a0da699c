"""What is npucheck's own in a failure, explained beside it."""

from collections.abc import Iterator

from npucheck.report._arrays import compared
from npucheck.report._model import Failure, Picture, RequirementResult

# By API and by a word in the case's calls, the arguments that the C function does not have.
_OUR_ARGUMENTS = {
    ("pooling mask tidl", "fill="): (
        "`fill` is npucheck's: the byte that it puts in the output before the call, to see which "
        "cells are written."
    ),
    ("tidl", "layouts="): (
        "The layer is run once for each of `layouts`; `{}` is the least that it asks for. `pad` "
        "is the lines above and below a channel, and the cells beside a row. `extra_pitch` and "
        "`extra_batch_pitch` add unused cells after each channel and each image, in the input and "
        "in the output. `beyond` is the byte in the padding that the layer did not ask for."
    ),
    ("cmsis_nn", "same="): (
        "`same` is npucheck's: 1 or True is TFLite's SAME padding, from which it works out the C "
        "function's padding and output size. Otherwise the padding is `pad_h` and `pad_w`."
    ),
    ("cmsis_nn", "trim_h="): (
        "With SAME, the output is the input times the stride, less `trim_h` rows and `trim_w` "
        "columns."
    ),
    ("cmsis_nn", "_shared="): (
        "A `_shared` number is npucheck's. It says along which axes that input is broadcast: the "
        "sum of 1 for its first axis, 2 for the second, 4 for the third and 8 for the fourth."
    ),
    ("cmsis_nn", "order="): (
        "`order` is npucheck's: the input's axes as digits from 1, so 2134 swaps the first two."
    ),
}


def on_calls(result: RequirementResult) -> list[str]:
    calls = "".join(result.failure.calls) if result.failure else ""
    return [
        note
        for (apis, word), note in _OUR_ARGUMENTS.items()
        if result.api in apis.split() and word in calls
    ]


def on_pictures(failure: Failure) -> Iterator[str]:
    if padded := next((each for each in failure.pictures if each.cell_roles and each.shape), None):
        yield _on_padding(padded)
    if note := on_fill(failure):
        yield note


def on_fill(failure: Failure) -> str | None:
    """Only where the first difference or the padding shows it: any cell may by chance."""
    if not (pair := compared(failure)) or (fill := pair[1].fill) is None:
        return None
    padding = [at for at, role in enumerate(pair[1].cell_roles or "") if role in "xy."]
    places = [at for at in (*pair[1].wrong[:1], *padding) if at < len(pair[1].values)]
    if not any(picture.values[at] == fill for picture in pair for at in places):
        return None
    return (
        f"npucheck fills the output with {fill} before the call, so a cell that holds {fill} was "
        "probably not written."
    )


def on_message(failure: Failure) -> str | None:
    if " at offset " not in failure.message:
        return None
    return "An offset counts bytes from the start of that buffer, and not elements."


def on_rivals(failure: Failure) -> str | None:
    if not failure.rivals:
        return None
    others = " or ".join(f"`{name}`" for name in failure.rivals)
    return (
        f"The bug may not be in this rule: each wrong answer could also come from breaking {others}"
        ". A longer run may tell them apart."
    )


def _on_padding(picture: Picture) -> str:
    indices = (
        "Indices count from the tensor's first element, as in the message, so the lines above it "
        "are negative."
        if picture.origin
        else "Its indices count the buffer's planes, lines and cells, unlike the message's."
    )
    return (
        "This is the whole buffer, of which the active cells are the tensor. The line pitch, from "
        f"one row to the next, is {picture.shape[-1]} here: a row and the x padding that parts it "
        "from the next. The y padding lies above and below the rows. Unused cells make up the "
        f"channel pitch, from one channel to the next. {indices}"
    )
