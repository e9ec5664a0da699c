"""Requirements that a built-in kernel has besides its values. Not public."""

from dataclasses import dataclass

from npucheck.core._requirement import RULING, Level
from npucheck.search._formula import Written


@dataclass(frozen=True)
class Rule:
    """It bears on the calls `when` a formula holds. One of `profile` alone can rule it out."""

    name: str
    text: str
    when: Written = True
    level: Level = Level.SHOULD
    source: str = RULING


@dataclass(frozen=True)
class Special(Rule):
    """A wrong value in such a call is blamed on this rule, unless plainer calls fail too."""


@dataclass(frozen=True, kw_only=True)
class Finer(Rule):
    """Values that pass must also lie within this `tolerance`, of this `reference` if given."""

    tolerance: Written
    reference: Written | None = None


@dataclass(frozen=True, kw_only=True)
class Alternative(Rule):
    """This `reference` is right too. `choices` put the usual one and this one into words."""

    level: Level = Level.OPEN
    reference: Written
    choices: tuple[str, str]


@dataclass(frozen=True, kw_only=True)
class Refusal(Rule):
    """Such a call must give this `status`. With none, it may give any error or the right answer."""

    status: str | None = None


@dataclass(frozen=True, kw_only=True)
class AllowedStatus(Rule):
    """In a kernel with no output, this `status` counts as success. The report says which it saw."""

    level: Level = Level.OPEN
    status: str
