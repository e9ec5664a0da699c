"""What became of each layer, as text that the run counts among all that its cases reached."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple, TypeAlias, cast

from npucheck.apis.tflite.models._operator import Operator

Fate: TypeAlias = Literal["right", "wrong", "crashed", "refused", "unjudged", "variant"]

GRAPHS = "several layers"
_OPENING = "tflite\t"


class Mark(NamedTuple):
    """`subject` is an operator's id, GRAPHS, or the number of a layer of the user's model.

    `detail` is the reason or the variant. For a layer of the user's that is right, it is the
    share of its outputs that are undefined. For a wrong one, the requirement and then the message.
    """

    subject: str
    fate: Fate
    detail: str = ""


def mark(subject: Operator | int | str, fate: Fate, detail: str = "") -> str:
    name = subject.id if isinstance(subject, Operator) else subject
    return f"{_OPENING}{name}\t{fate}\t{detail}"


def marks_in(reached: Mapping[str, int]) -> Iterator[tuple[Mark, int]]:
    """With their counts, the most common first."""
    for text, count in sorted(reached.items(), key=lambda pair: (-pair[1], pair[0])):
        if text.startswith(_OPENING):
            subject, fate, detail = text.removeprefix(_OPENING).split("\t", 2)
            yield Mark(subject, cast(Fate, fate), detail), count
