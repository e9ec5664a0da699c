"""Functions of a built-in API that cannot be called as the user's header declares them."""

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


def unbound_symbols(
    api: Api[Any], present: Collection[str], error_with: Callable[[list[str]], str]
) -> dict[str, str]:
    """Each that has to go for the binding to compile, with the compiler's complaint.

    `error_with` compiles the binding as if the code had only some symbols.
    """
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
            found = _COMPLAINT.search(error)
            unbound[names[0]] = found[1] if found else error.partition("\n")[0]
        else:
            add(names[: len(names) // 2])
            add(names[len(names) // 2 :])

    add([name for name in order if name in present])
    return unbound
