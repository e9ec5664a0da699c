"""Functions of a built-in API that do not fit the user's header, or do not link."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

from npucheck.core._api import Api

# Older compilers only warn of these, and the call would then be made with the wrong arguments.
STRICT_FLAGS = tuple(
    f"-Werror={name}"
    for name in ("incompatible-pointer-types", "int-conversion", "implicit-function-declaration")
)
_COMPLAINT = re.compile(r"(?:the compiler objects|error): (.*?)(?: \[-W.*)?$", re.MULTILINE)
_UNDEFINED = re.compile(r"undefined reference to [`'](.+)'|undefined symbol: (.+)")


def complaint_in(error: str) -> str:
    found = _COMPLAINT.search(error)
    return found[1] if found else error.partition("\n")[0]


def undefined_in(error: str) -> set[str]:
    return set(map("".join, _UNDEFINED.findall(error)))


def unbound_symbols(
    api: Api[Any], present: Collection[str], error_with: Callable[[list[str]], str]
) -> dict[str, str]:
    """Each that has to go for the rest to build, with the reason.

    `error_with` builds as if the code had only some symbols. If no function at all would be left,
    the trouble is of another kind, and none has to go.
    """
    if error_with([]):
        return {}
    functions = api.client._symbols
    helpers = [
        name for scope in api.calls.values() for name in scope.needs if name not in functions
    ]
    # A call is compiled once all that it needs is there, so the last to come gets the blame.
    order = dict.fromkeys([*helpers, *functions, *api.client._optional_symbols])
    bound: list[str] = []
    unbound: dict[str, str] = {}

    def add(names: Sequence[str]) -> None:
        if not (error := error_with([*bound, *names])):
            bound.extend(names)
        elif len(names) == 1:
            unbound[names[0]] = error
        else:
            add(names[: len(names) // 2])
            add(names[len(names) // 2 :])

    add([name for name in order if name in present])
    return unbound if set(bound).intersection(functions) else {}
