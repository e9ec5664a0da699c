"""Checking tables and records that users write, with errors that name the place and the cure."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from npucheck.core._errors import unknown


class Table(BaseModel):
    """A table of known keys with strict types. A mistyped key is named with the nearest one."""

    model_config = ConfigDict(
        strict=True, frozen=True, defer_build=True, arbitrary_types_allowed=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        if isinstance(table, Mapping):
            known = {field.alias or name for name, field in cls.model_fields.items()}
            for key in table:
                if key not in known:
                    raise ValueError(unknown("key", str(key), known))
        return table


def _fit_for_a_command(text: str) -> str:
    if "\0" in text:
        raise ValueError("a command cannot take a NUL character; remove it")
    return text


def _names_a_macro(text: str) -> str:
    if not (text[:1].isidentifier() and text.replace("\t", "").isprintable()):
        raise ValueError("write NAME or NAME=value, without -D")
    return text


Argument: TypeAlias = Annotated[str, AfterValidator(_fit_for_a_command)]
Define: TypeAlias = Annotated[Argument, AfterValidator(_names_a_macro)]

TableT = TypeVar("TableT", bound=BaseModel)


def parse(model: type[TableT], table: object) -> TableT:
    """Check `table`, or raise a ValueError that gives the dotted place of the first mistake."""
    try:
        return model.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part) for part in first["loc"])
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "missing":
            problem = "this key is required; add it"
        elif first["type"] == "model_type":
            problem = "should be a table of keys and values"
        elif first["type"] == "list_type":
            problem = "should be a list, in [ ]"
        raise ValueError(f"{place}: {problem}" if place else problem) from None
