"""Every operator that has a reference, and each type in which its layers are drawn."""

from npucheck.apis.tflite.models import (
    _binary,
    _movement,
    _pools,
    _recurrent,
    _reductions,
    _resizing,
    _unary,
    _weighted,
)
from npucheck.apis.tflite.models._operator import Definition, Operator

_FAMILIES = (_weighted, _pools, _binary, _unary, _reductions, _movement, _resizing, _recurrent)

DEFINITIONS: dict[str, Definition] = {
    name: definition for family in _FAMILIES for name, definition in family.DEFINITIONS.items()
}
_ALL = [
    Operator(name, types, definition.declare)
    for name, definition in sorted(DEFINITIONS.items())
    for types in definition.types
]
# By `Operator.id`.
OPERATORS = {operator.id: operator for operator in _ALL}
