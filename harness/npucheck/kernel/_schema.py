"""What declared values look like in a case file."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeAlias

from pydantic import Field, create_model

from npucheck.core._validation import Table
from npucheck.search._parameters import Scalar

# By name, a type and a default, which is `...` for none.
Fields: TypeAlias = Mapping[str, tuple[Any, Any]]


def type_of(scalar: Scalar) -> Any:
    """Any value of its C type. Its declared range is a precondition, and no matter of form."""
    if scalar.ctype.is_float:
        return float
    low, high = scalar.ctype.limits
    whole: Any = Annotated[int, Field(ge=low, le=high)]
    return whole | bool if scalar.ctype.name == "bool" else whole


def table_of(fields: Fields) -> type[Table]:
    """Through aliases, since a name such as `copy` is taken in a model."""
    numbered: dict[str, Any] = {
        f"field_{index}": (kind, Field(default, alias=name))
        for index, (name, (kind, default)) in enumerate(fields.items())
    }
    return create_model("Declared", __base__=Table, **numbered)
