"""[[waivers]]: the failures, and the unchecked layers of a model, that a configuration excuses."""

from typing import Self

from pydantic import Field, NonNegativeInt, model_validator

from npucheck.config._conditions import Condition
from npucheck.core._catalog import Catalog
from npucheck.core._validation import Table


class Waiver(Table):
    """It has a `requirement` that may fail, or an `operator` whose layers may go unchecked."""

    requirement: str = ""
    reason: str = Field(pattern=r"\S")
    targets: list[str] | None = None
    case: str | None = None
    when: str | None = None
    operator: str | None = None
    layers: list[NonNegativeInt] | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _require_one_subject(self) -> Self:
        if self.layers and not self.operator:
            raise ValueError('`layers` needs their `operator`, such as operator = "SVDF"; add it')
        if not (self.requirement or self.operator):
            raise ValueError("add the key `requirement`, or for a model's layers, `operator`")
        if self.operator and (self.requirement or self.case or self.when):
            raise ValueError(
                "a waiver with an `operator` excuses no failure, so it takes no `requirement`, "
                "`case` or `when`. Make it two waivers"
            )
        return self

    def holds_on(self, target: str) -> bool:
        return self.targets is None or target in self.targets

    def names_layer(self, operator: str, index: int) -> bool:
        return operator == self.operator and (self.layers is None or index in self.layers)

    def calls(self, apis: Catalog) -> list[str]:
        """Those that can break the requirement. There are none if its id is mistyped."""
        api = apis.get(self.requirement.partition(".")[0])
        scopes = api.calls.items() if api else ()
        return [call for call, scope in scopes if any(r.id == self.requirement for r in scope)]

    def check_condition(self, apis: Catalog) -> None:
        if self.when is None:
            return
        try:
            condition = Condition(self.when)
            if calls := self.calls(apis):
                schemas = apis[self.requirement.partition(".")[0]].schemas
                condition.check_names(schemas[call][0] for call in calls)
        except ValueError as error:
            raise ValueError(self.mistake(error)) from None

    def mistake(self, error: ValueError) -> str:
        return f"for {self.requirement}, when = {self.when!r:.200}: {error}"
