"""A port of CMSIS-NN that has a prefix of its own in place of `arm_`."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from npucheck.core._catalog import api_named
from npucheck.discovery._forms import wrong_form
from npucheck.discovery._suspects import Suspects
from npucheck.discovery._tree import Place, Tree, place_of

_API, _HEADER, _USUAL = "cmsis_nn", "arm_nnfunctions.h", "arm_"
# Any library may have a softmax_s8 or two.
_FEWEST_FUNCTIONS = 3


def port_headers(tree: Tree, profiles: Mapping[str, object]) -> list[tuple[str, str]]:
    """Its own header of Arm's name, if it has one for the frameworks. Its sources do not use it."""
    files = [file for file in tree.ending_in(_HEADER) if place_of(file) == Place.OWN]
    return [(_HEADER, min(files, key=len))] if files and _API in profiles else []


def port_profiles(tree: Tree, suspects: Suspects) -> dict[str, dict[str, Any]]:
    """With the prefix under which the project's own code has the most functions, if not Arm's."""

    def prefixes_of(symbol: str) -> set[str]:
        stem = symbol.removeprefix(_USUAL)
        return {
            name.removesuffix(stem)
            for file, name in suspects.ending_in(stem)
            if place_of(file) == Place.OWN
            and name in tree.outline(file).defined
            and not wrong_form(tree.outline(file), name, symbol)
        }

    client = api_named(_API).client
    counts = Counter(prefix for symbol in client._symbols for prefix in prefixes_of(symbol))
    prefix = max(sorted(counts), key=lambda each: (counts[each], each == _USUAL), default=_USUAL)
    if prefix == _USUAL or counts[prefix] < _FEWEST_FUNCTIONS:
        return {}
    symbols = dict.fromkeys([*client._symbols, *client._optional_symbols])
    unrenamed = [each for each in symbols if prefixes_of(each) & {prefix, _USUAL} == {_USUAL}]
    return {_API: {"prefix": prefix} | ({"unrenamed": unrenamed} if unrenamed else {})}
