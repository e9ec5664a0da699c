"""What a test's calls of one function did, from its first failure on."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from npucheck.core._case import Array, Case, Result
from npucheck.core._judgement import Judgement, Violation, crash_behind
from npucheck.core._requirement import Scope
from npucheck.core._symptom import SYMPTOMS, Symptom, symptom_of
from npucheck.explain._facts import Describer
from npucheck.explain._rule import Clause, Facts, Rule, clause_holds
from npucheck.kernel._judge import KernelScope
from npucheck.session._request import Request
from npucheck.session._session import Session
from npucheck.verdict._blame import FailureKind
from npucheck.verdict._failing_case import FailingCase

_MOST_CALLS = 4000
_FAILURES_ALWAYS_KEPT = 40
_LARGEST_PASS_KEPT = 4096
_USUAL = 0.55
_BUFFER = re.compile(r"(?:at offset -?\d+ of|wrote outside) (?!the buffers)(\w+)")
_PLACE = re.compile(r" at (\S+:\d+)")


class Sign(NamedTuple):
    """Failures with different signs are never one bug, unless one follows from the other."""

    symptom: Symptom
    detail: str = ""

    @property
    def harm(self) -> int:
        return -SYMPTOMS.index(self.symptom)


@dataclass(eq=False)
class Call:
    """`clear` are the symptoms that it could have shown and did not.

    `kinds` has, for each of its failures, the requirements that it broke. An experiment has none.
    """

    facts: dict[str, float]
    size: int
    # Of a drawn one that passed, only if it is small.
    case: Case | None
    failures: dict[Sign, FailingCase]
    clear: set[Symptom]
    kinds: dict[Sign, list[FailureKind]] = field(default_factory=dict)
    # The requirements that it was judged on.
    checked: Collection[str] = ()
    # Its data would have let a wrong sum show.
    is_telling: bool = True
    has_history: bool = False
    # Of an experiment: the sign that it was made for.
    aim: Sign | None = None
    # Guidance made it from another call, or it was saved.
    is_steered: bool = False
    # Its tensors are those of another failing call, so it is no fair sample.
    is_copy: bool = False

    @property
    def is_experiment(self) -> bool:
        return self.aim is not None


class Calls:
    """Once there are many, `unkept` counts the further failures of the common signs.

    A set of calls is given as a mask over `all`, and is out of date once one is added.
    """

    def __init__(self, session: Session, scope: Scope, describer: Describer | None) -> None:
        self.describer = describer
        self.all: list[Call] = []
        self.unkept: Counter[tuple[Sign, FailureKind]] = Counter()
        self._session = session
        self._scope = scope
        self._kept: Counter[tuple[Sign, FailureKind]] = Counter()
        self._masks: dict[Hashable, Array] = {}
        self._table = np.zeros((len(describer.all) if describer else 0, 0))

    def add(self, call: Call) -> None:
        own = [(sign, kind) for sign, kinds in call.kinds.items() for kind in kinds]
        is_rare = any(self._kept[each] < _FAILURES_ALWAYS_KEPT for each in own)
        if is_rare or call.is_experiment or not self.is_full:
            self.all.append(call)
            self._kept.update(own)
        else:
            self.unkept.update(own)

    @property
    def is_full(self) -> bool:
        return len(self.all) >= _MOST_CALLS

    def described(self, request: Request, result: Result, judgement: Judgement) -> Call:
        case, size = request.case, request.size
        failures: dict[Sign, FailingCase] = {}
        for violation in judgement.violations.values():
            failing = FailingCase((), case, result, violation)
            failures.setdefault(self.sign(violation, result), failing)
        if self.describer is None:
            return Call({}, size, case, failures, set())
        values, clear = self.describer.values(case), set[Symptom]()
        if "crash" not in result:
            clear = {"crash", "hang", "stray-write", "changed-input", "undefined-behaviour"}
            clear.add("refusal")
            if case.repeat:
                clear.add("unrepeatable")
            if case.fence != "none":
                clear.add("stray-read")
            if not any(sign.symptom == "refusal" for sign in failures):
                clear.add("wrong-output")
        clear.difference_update(sign.symptom for sign in failures)
        kept = case if failures or size <= _LARGEST_PASS_KEPT else None
        call = Call(self.describer.facts(values), size, kept, failures, clear)
        call.is_telling = "wrong-output" in clear and self.describer.is_telling(values, result)
        call.checked = {requirement.id for requirement in judgement.checked}
        return call

    def facts_of(self, case: Case) -> dict[str, float]:
        return self.describer.facts(self.describer.values(case)) if self.describer else {}

    def tells(self, call: Call, sign: Sign, *, of_data: bool = False) -> bool:
        """Whether it shows that a call like it passes: in its shape, or `of_data`, in all.

        Without a sanitizer, a stray read shows only if the right buffer is beside the fence, as in
        that read's own experiments.
        """
        if sign.symptom == "wrong-output":
            is_checked = not sign.detail or sign.detail in call.checked
            if not (is_checked and (call.is_telling or of_data)):
                return False
        if sign.symptom == "stray-read" and call.aim != sign:
            return sign.symptom in call.clear and "sanitizer" in self._session.hello.features
        return sign.symptom in call.clear

    def sign(self, violation: Violation, result: Result) -> Sign:
        symptom, message = symptom_of(violation), violation.message
        if symptom == "stray-write":
            return Sign(symptom, found[1] if (found := _BUFFER.search(message)) else "")
        if symptom in ("crash", "stray-read") and (crash := crash_behind(violation, result)):
            return Sign(symptom, self._session.function_of(crash) or "")
        if symptom == "undefined-behaviour":
            return Sign(symptom, found[1] if (found := _PLACE.search(message)) else "")
        if symptom == "refusal":
            return Sign(symptom, message)
        # A declared kernel's requirements on its values differ only in the calls that they bear on.
        is_own = symptom == "wrong-output" and not isinstance(self._scope, KernelScope)
        return Sign(symptom, violation.requirement.id if is_own else "")

    def columns(self, places: Array | slice = slice(None)) -> Facts:
        assert self.describer
        names = self.describer.all
        if new := self.all[self._table.shape[1] :]:
            rows = [[call.facts[name] for name in names] for call in new]
            self._table = np.hstack([self._table, np.array(rows).T])
        return dict(zip(names, self._table[:, places], strict=True))

    def holding(self, clauses: Sequence[Clause]) -> Array:
        """A row for each."""
        columns = self.columns() if clauses else {}
        with np.errstate(all="ignore"):
            rows = [clause_holds(clause, columns) for clause in clauses]
        return np.array(rows, bool).reshape(len(clauses), len(self.all))

    def meeting(self, *rules: Rule) -> Array:
        """Any of them."""
        met = np.zeros(len(self.all), bool)
        for rule in rules:
            met |= self.holding(rule).all(axis=0)
        return met

    def is_usual(self, clause: Clause) -> bool:
        """Most calls meet it, so it cannot say which bug a failure is. It only excepts a few."""
        share = self.meeting((clause,))[self.random].mean()
        return bool(share > _USUAL) and not any(atom.modulus for atom in clause)

    def widest(self, rules: list[Rule]) -> list[Rule]:
        """Without those that add no call to the others."""
        for rule in rules[::-1]:
            others = list(rules)
            others.remove(rule)
            if others and not (self.meeting(rule) & ~self.meeting(*others)).any():
                rules = others
        return rules

    def failing(self, sign: Sign) -> Array:
        return self._where(sign, lambda call: sign in call.failures)

    def passing(self, sign: Sign, *, of_data: bool = False) -> Array:
        return self._where((sign, of_data), lambda call: self.tells(call, sign, of_data=of_data))

    def at_most(self, size: int) -> Array:
        return self._where(size, lambda call: call.size <= size)

    @property
    def drawn(self) -> Array:
        """The run's own."""
        return self._where("drawn", lambda call: not call.is_experiment)

    @property
    def random(self) -> Array:
        """Of the run's own, those that tell how common a thing is. Steered ones come in crowds."""
        found = self.drawn & self._where("unsteered", lambda call: not call.is_steered)
        return found if found.any() else self.drawn

    @property
    def fair(self) -> Array:
        return self._where("fair", lambda call: not call.is_copy)

    def among(self, mask: Array) -> list[Call]:
        return [self.all[place] for place in np.flatnonzero(mask)]

    def _where(self, key: Hashable, test: Callable[[Call], bool]) -> Array:
        known = self._masks.get(key, np.zeros(0, bool))
        self._masks[key] = np.append(known, np.fromiter(map(test, self.all[len(known) :]), bool))
        return self._masks[key]


def by_harm(signs: Iterable[Sign]) -> list[Sign]:
    """Of equals, the commonest comes first, but after all that say where they are."""
    counts = Counter(signs)
    return sorted(counts, key=lambda sign: (-sign.harm, not sign.detail, -counts[sign], sign))
