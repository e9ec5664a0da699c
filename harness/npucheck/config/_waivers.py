"""[[waivers]]: the failures, and the unchecked layers of a model, that a configuration excuses."""

from typing import Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from npucheck.config._conditions import Condition
from npucheck.core._catalog import Catalog
from npucheck.core._errors import unknown
from npucheck.core._symptom import Symptom, symptom_under
from npucheck.core._validation import Table
from npucheck.kernel._names import names_of


class Waiver(Table):
    """It excuses some symptoms of a function, under a condition.

    A `requirement` stands for its functions and its symptoms, and a saved `case` for all three.
    One with an `operator` lets that operator's layers go unchecked.
    """

    function: str | None = None
    symptom: list[Symptom] | None = Field(default=None, min_length=1)
    requirement: str = ""
    reason: str = Field(pattern=r"\S")
    targets: list[str] | None = None
    case: str | None = None
    when: str | None = None
    operator: str | None = None
    layers: list[NonNegativeInt] | None = Field(default=None, min_length=1)

    @field_validator("symptom", mode="before")
    @classmethod
    def _take_one_as_a_list(cls, symptom: object) -> object:
        return [symptom] if isinstance(symptom, str) else symptom

    @model_validator(mode="after")
    def _require_one_subject(self) -> Self:
        if self.layers and not self.operator:
            raise ValueError('`layers` needs their `operator`, such as operator = "SVDF"; add it')
        if self.operator and any(
            (self.requirement, self.function, self.symptom, self.case, self.when)
        ):
            raise ValueError(
                "a waiver with an `operator` excuses no failure, so it takes no `requirement`, "
                "`function`, `symptom`, `case` or `when`. Make it two waivers"
            )
        if not (self.requirement or self.case or self.operator or (self.function and self.symptom)):
            raise ValueError(
                "add the keys `function` and `symptom`, or `requirement`, or `case`, or for a "
                "model's layers, `operator`"
            )
        return self

    def holds_on(self, target: str) -> bool:
        return self.targets is None or target in self.targets

    def names_layer(self, operator: str, index: int) -> bool:
        return operator == self.operator and (self.layers is None or index in self.layers)

    @property
    def subject(self) -> str:
        """In words."""
        if self.requirement or not (self.function and self.symptom):
            return self.requirement or self.case or ""
        return f"{', '.join(self.symptom)} of {self.function}"

    def excused(self, apis: Catalog) -> dict[str, list[str]]:
        """The ids of the requirements that it bears on, each with the calls that can break it.

        There are none if `requirement` is mistyped.
        """
        if self.requirement:
            api = apis.get(self.requirement.partition(".")[0])
        else:
            api = apis.of_call(self.function, None) if self.function else None
        found: dict[str, list[str]] = {}
        for call, scope in api.calls.items() if api else ():
            for each in scope if self.function in (None, call) else ():
                symptoms = {symptom_under(each.id, only_reads=each is scope.reads_in_bounds)}
                symptoms.add(symptom_under(each.id))
                is_named = not self.symptom or not symptoms.isdisjoint(self.symptom)
                if is_named and self.requirement in ("", each.id):
                    found.setdefault(each.id, []).append(call)
        return found

    def check(self, apis: Catalog) -> None:
        """Raises ValueError."""
        if self.function and not apis.of_call(self.function, None):
            known = (call for api in apis.values() for call in api.calls)
            raise ValueError(unknown("function", self.function, known))
        excused = self.excused(apis)
        if self.symptom and not excused and self.model_copy(update={"symptom": None}).excused(apis):
            raise ValueError(f"for {self.subject}: it has no such `symptom`. Copy the bug's waiver")
        try:
            condition = None if self.when is None else Condition(self.when)
            if condition and excused:
                api = apis[next(iter(excused)).partition(".")[0]]
                calls = {call for each in excused.values() for call in each}
                names = [name for call in calls for name in names_of(api, call) or ()]
                condition.check_names((api.schemas[call][0] for call in calls), names)
        except ValueError as error:
            raise ValueError(self.mistake(error)) from None

    def mistake(self, error: ValueError) -> str:
        return f"for {self.subject}, when = {self.when!r:.200}: {error}"
