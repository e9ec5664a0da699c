"""Every operator that has a reference, and each type in which its layers are drawn."""

from npucheck.apis.tflite.models import _binary
from npucheck.apis.tflite.models._operator import Definition, Operator

_FAMILIES = (_binary,)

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
