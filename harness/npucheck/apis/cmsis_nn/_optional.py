"""The args that a case may leave out: numbers with a default, and those that are never drawn."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, create_model

from npucheck.core._validation import Table
from npucheck.kernel import Scalar, Value
from npucheck.kernel._kernel import Kernel
from npucheck.search._formula import Values
from npucheck.search._space import Space

_SHORT = Annotated[int, Field(ge=-(2**15), lt=2**15)]
# docs/apis/cmsis_nn.md says what each means. They are among a call's values only if given.
_UNDRAWN: dict[str, Any] = {
    "ask": Literal["host", "tflm"],
    **dict.fromkeys(("model_min", "model_max", "model_filter_offset", "unset"), _SHORT),
    **dict.fromkeys(("query_n", "query_h", "query_rows"), Annotated[int, Field(ge=1, lt=2**15)]),
}


class Defaulted(Scalar):
    """A case that leaves it out has its `plain` value."""


def given(name: str, *, otherwise: str) -> Value:
    """An undrawn number, or else the value of that other name."""
    return Value(lambda values: values.get(name, values[otherwise]))


class LenientSpace(Space):
    def __init__(self, strict: Space) -> None:
        vars(self).update(vars(strict))
        self.defaults = {
            scalar.name: scalar.plain for scalar in self.scalars if isinstance(scalar, Defaulted)
        }

    def numbers_in(self, args: Values) -> dict[str, Any]:
        return super().numbers_in({**self.defaults, **args}) | _undrawn_in(args)

    def args(self, values: Values) -> dict[str, Any]:
        is_whole = self.defaults.keys() <= values.keys()
        args = super().args(values if is_whole else {**self.defaults, **values})
        return args if _UNDRAWN.keys().isdisjoint(values.keys()) else args | _undrawn_in(values)


def _undrawn_in(values: Values) -> dict[str, Any]:
    return {name: values[name] for name in _UNDRAWN if name in values and values[name] is not None}


class LenientSchemas(dict[str, tuple[type[Table], type[Table]]]):
    """Each is made when it is first wanted, like the `strict` one that it extends."""

    def __init__(
        self, strict: Mapping[str, tuple[type[Table], type[Table]]], kernels: Mapping[str, Kernel]
    ) -> None:
        self._strict = strict
        self._kernels = kernels

    def __missing__(self, symbol: str) -> tuple[type[Table], type[Table]]:
        (args, result), space = self._strict[symbol], self._kernels[symbol].space
        assert isinstance(space, LenientSpace)
        undrawn: dict[str, Any] = {name: (kind | None, None) for name, kind in _UNDRAWN.items()}
        sizes = dict[str, Annotated[list[int], Field(min_length=2, max_length=2)]]
        self[symbol] = (
            _extended(args, space.defaults, undrawn),
            _extended(result, {}, {"sizes": (sizes | None, None)}),
        )
        return self[symbol]


def _extended(table: type[Table], defaults: Values, added: dict[str, Any]) -> type[Table]:
    relaxed: dict[str, Any] = {
        name: (field.rebuild_annotation(), Field(defaults[field.alias], alias=field.alias))
        for name, field in table.model_fields.items()
        if field.alias and field.alias in defaults
    }
    return create_model(table.__name__, __base__=table, **relaxed, **added)
