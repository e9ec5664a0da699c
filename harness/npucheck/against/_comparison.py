"""One test's calls, sent to the earlier revision as well.

A call on which the two differ is only a suspect, since the devices have not had quite the same
history. It counts once it has been made again on both, after a restart and the same earlier calls.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from npucheck.against._costs import compare_costs
from npucheck.against._sameness import Reply, is_known, manner
from npucheck.core._case import Case, PreconditionError
from npucheck.core._judgement import Violation
from npucheck.core._requirement import Level, Requirement, Scope
from npucheck.core._symptom import symptom_of, symptoms_in
from npucheck.report._model import ChangeKind
from npucheck.session._request import CannotRunError, Request
from npucheck.session._session import Session
from npucheck.verdict._failing_case import FailingCase
from npucheck.verdict._plan import Plan
from npucheck.verdict._tally import Compared

_BATCH, _BYTES_OF_A_BATCH = 32, 1 << 20
# Each costs the earlier revision a restart. After so many, it gets only the calls that fail today.
_MOST_CRASHES, _A_HANG_COUNTS_AS = 100, 25
_MOST_SUSPECTS, _MOST_FIXES_TRIED, _MOST_HISTORIES = 2000, 8, 12
_MOST_WAITED_OUT = 2
_GARBAGE = (0x00, 0xFF, 0x4B, 0x80, 0x7F, 0xFE, 0x01, 0xA7)
_SHORT_HISTORY = 4
_PASSES, _CANNOT = "passes", "cannot make this call"


@dataclass(frozen=True)
class Change:
    """The calls of one function that differ in one way. `failing` is one of them.

    `other` is what the other build made of that one, in words.
    """

    kind: ChangeKind
    calls: int
    failing: FailingCase
    other: str


@dataclass(frozen=True)
class _Made:
    case: Case
    today: Reply
    earlier: Callable[[], Sequence[Case]]
    request: Request | None = None


class Comparison:
    def __init__(self, today: Session, old: Session, plan: Plan, compared: Compared) -> None:
        self._today, self._old = today, old
        self._plan = plan
        self._compared = compared
        self._waiting: list[_Made] = []
        self._bytes = 0
        self._overdue: list[Case] = []
        self._crashes: Counter[str] = Counter()
        self._failed_before: set[Requirement] = set()
        self._suspects: dict[tuple[str, Requirement, ChangeKind], list[FailingCase]] = {}
        self._counts: Counter[tuple[str, Requirement, ChangeKind]] = Counter()
        self._passed: dict[str, dict[int, Case]] = {}
        self._histories = 0
        old.abandon()
        old.reboot()
        old.impatient = True

    def add(self, request: Request, today: Reply, earlier: Callable[[], Sequence[Case]]) -> None:
        """Today's device may be busy, so only the earlier revision's is used."""
        if today.judgement.violations or self._crashes[request.case.call] < _MOST_CRASHES:
            self._waiting.append(_Made(request.case, today, earlier, request))
            self._bytes += request.memory
        if len(self._waiting) >= _BATCH or self._bytes > _BYTES_OF_A_BATCH:
            self._send_waiting()

    def add_overdue(self, case: Case) -> None:
        """One that was not waited for, since its function is known to hang."""
        self._overdue.append(case)

    def add_saved(self, earlier: Sequence[Case], case: Case) -> None:
        if today := _afresh(self._today, earlier, case):
            made = _Made(case, today, lambda: earlier)
            self._note(made, _afresh(self._old, earlier, case))

    def changes(self) -> Iterator[Change]:
        """Once the test is over."""
        self._send_waiting()
        self._wait_out_overdue()
        self._today.impatient = True
        try:
            for key, suspects in self._suspects.items():
                if change := self._first_confirmed(key[2], suspects, self._counts[key]):
                    yield change
        finally:
            self._today.impatient = False
        for function, cases in self._passed.items():
            threshold = self._plan.cost_threshold
            if costs := compare_costs(self._today, self._old, function, cases, threshold):
                self._compared.costs.append(costs)

    def keeps_its_kind(self, kind: ChangeKind, failing: FailingCase) -> bool:
        """A quick look, for a reduction."""
        words = self._differs(self._old, failing, thorough=False)
        return words is not None and (words in (_PASSES, _CANNOT)) == (kind == "newly-wrong")

    def before(self, failing: FailingCase) -> str | None:
        """What the earlier revision does, in words, unless it fails in the same way."""
        return self._differs(self._old, failing, thorough=True)

    def _send_waiting(self) -> None:
        waiting, self._waiting, self._bytes = self._waiting, [], 0
        posted: list[_Made] = []
        for made in waiting:
            try:
                if made.case.probe:
                    self._collect(posted)
                    self._note(made, self._judged(made.case, self._old.run(made.case)))
                else:
                    self._old.post(self._old.prepare(made.case))
                    posted.append(made)
            except (CannotRunError, PreconditionError):
                self._note(made, None)
        self._collect(posted)

    def _collect(self, posted: list[_Made]) -> None:
        for made in posted:
            request, result = self._old.collect()
            if "unjudged" in result:
                self._note(made, None)
            elif not made.today.judgement.violations and _are_equal(made.request, request):
                self._note(made, made.today)
            else:
                self._note(made, self._judged(made.case, result))
        posted.clear()

    def _judged(self, case: Case, result: dict[str, object]) -> Reply:
        return Reply(result, self._old.judge(case, result))

    def _note(self, made: _Made, old: Reply | None) -> None:
        """`old` is None if the earlier revision cannot take the call."""
        case, today, scope = made.case, made.today, self._scope(made.case)
        self._compared.calls += old is not None
        failures, before = self._selected(today), self._selected(old) if old else []
        if old and (crash := old.result.get("crash")):
            self._crashes[case.call] += _A_HANG_COUNTS_AS if crash["kind"] == "hang" else 1
        self._failed_before.update(each.requirement for each in before)
        new = [each for each in failures if not (old and is_known(each, [old], scope))]
        self._compared.known += bool(failures and not new)
        for violation in new:
            self._suspect(
                "wrong-in-another-way" if before else "newly-wrong", made, today, violation
            )
        # A crash may hide the rest.
        if old and before and "crash" not in today.result:
            for violation in before:
                if symptom_of(violation) not in symptoms_in(today.judgement):
                    self._suspect("fixed", made, old, violation)
        is_right = old and not (today.judgement.violations or old.judgement.violations)
        if old and is_right and old is not today:
            self._note_lost_checks(old, today)
        if is_right and made.request and self._today.hello.cost_unit == "instructions":
            self._passed.setdefault(case.call, {}).setdefault(_size_class(made.request), case)

    def _note_lost_checks(self, old: Reply, today: Reply) -> None:
        for requirement in old.judgement.checked - today.judgement.checked:
            if requirement.level is Level.MUST and self._plan.selects(requirement):
                self._compared.notes.add(
                    f"Some calls that passed {requirement.id} in that revision no longer reach "
                    "it, as when a model is now refused."
                )

    def _suspect(self, kind: ChangeKind, made: _Made, reply: Reply, violation: Violation) -> None:
        key = made.case.call, violation.requirement, kind
        self._counts[key] += 1
        suspects = self._suspects.setdefault(key, [])
        if len(suspects) < (_MOST_FIXES_TRIED if kind == "fixed" else _MOST_SUSPECTS):
            suspects.append(FailingCase(made.earlier(), made.case, reply.result, violation))

    def _wait_out_overdue(self) -> None:
        waits = 0
        for case in self._overdue:
            old = _afresh(self._old, (), case)
            if old and old.result.get("crash", {}).get("kind") == "hang":
                continue
            if waits == _MOST_WAITED_OUT:
                self._compared.notes.add(
                    f"Some calls of {case.call} were overdue, and not compared."
                )
                break
            waits += 1
            if today := _afresh(self._today, (), case):
                self._note(_Made(case, today, tuple), old)

    def _first_confirmed(
        self, kind: ChangeKind, suspects: list[FailingCase], count: int
    ) -> Change | None:
        wrong, other = (self._old, self._today) if kind == "fixed" else (self._today, self._old)
        size = self._today.client_for(suspects[0].case)._api.size
        unsettled, self._histories = [], 0
        for suspect in sorted(suspects, key=lambda each: size(each.case)[0]):
            verdicts = []
            for failing in self._recurrences(wrong, suspect):
                differs = self._differs(other, failing, thorough=True)
                if confirmed := differs and self._from_power_on(wrong, other, failing):
                    return Change(kind, count, *confirmed)
                verdicts.append(failing)
            if verdicts:
                count -= 1
                self._compared.known += kind != "fixed"
            else:
                unsettled.append(suspect)
        if kind == "fixed" or not count:
            return None
        requirement = suspects[0].violation.requirement
        if requirement not in self._failed_before and unsettled:
            failing = replace(unsettled[0].with_recent_history(), intermittent=True)
            return Change(kind, count, failing, "never broke this requirement")
        self._compared.notes.add(
            f"{count:,} failures of {requirement.id} did not recur steadily, or were too many to "
            "try again. The earlier revision fails it too, so they are taken as known."
        )
        return None

    def _from_power_on(
        self, wrong: Session, other: Session, failing: FailingCase
    ) -> tuple[FailingCase, str] | None:
        """A reboot leaves the memory as it was, and a known stray read may find what is there."""
        for session in (wrong, other):
            session.target.close()
            session.connect(restart=False)
        reply = _afresh(wrong, failing.earlier, failing.case)
        if not (reply and (found := reply.judgement.violations.get(failing.violation.requirement))):
            return None
        failing = replace(failing, result=reply.result, violation=found)
        words = self._differs(other, failing, thorough=True)
        return (failing, words) if words else None

    def _recurrences(self, session: Session, suspect: FailingCase) -> Iterator[FailingCase]:
        """Alone, and then after ever more of what came before it, until it fails as it did."""
        history, case, scope = suspect.earlier, suspect.case, self._scope(suspect.case)
        cases = [case]
        if case.placement.interrupts and case.probe != "convention":
            cases.insert(0, replace(case, placement=case.placement._replace(interrupts=0)))
        trials: list[tuple[Sequence[Case], Case]] = [((), each) for each in cases]
        trials += [(history[-_SHORT_HISTORY:], case)] if history else []
        trials += [(history, case)] if len(history) > _SHORT_HISTORY else []
        for earlier, trial in trials:
            if len(earlier) > _SHORT_HISTORY:
                self._histories += 1
                if self._histories > _MOST_HISTORIES:
                    return
            seen = []
            for _ in range(2):
                reply = _afresh(session, earlier, trial)
                if not (
                    reply
                    and (found := reply.judgement.violations.get(suspect.violation.requirement))
                ):
                    break
                seen.append(FailingCase(earlier, trial, reply.result, found))
            else:
                yield seen[0]
                if manner(seen[0].violation, scope) == manner(suspect.violation, scope):
                    return

    def _differs(self, other: Session, failing: FailingCase, *, thorough: bool) -> str | None:
        earlier, case, scope = failing.earlier, failing.case, self._scope(failing.case)
        if (first := _afresh(other, earlier, case)) is None:
            return _CANNOT
        replies = [first]
        for variant in _variants(case, first, len(earlier)) if thorough else ():
            if is_known(failing.violation, replies, scope):
                break
            if reply := _afresh(other, earlier, variant):
                # When an interrupt comes is a matter of luck, and so is the harm that it does.
                if variant.placement.interrupts != case.placement.interrupts:
                    if reply.judgement.violations.keys() - first.judgement.violations.keys():
                        return None
                    continue
                replies.append(reply)
        if is_known(failing.violation, replies, scope):
            return None
        return "; ".join(each.message for each in first.judgement.violations.values()) or _PASSES

    def _selected(self, reply: Reply) -> list[Violation]:
        return [v for v in reply.judgement.violations.values() if self._plan.selects(v.requirement)]

    def _scope(self, case: Case) -> Scope:
        return self._today.client_for(case)._api.calls[case.call]


def _variants(case: Case, first: Reply, history: int) -> Iterator[Case]:
    """The same call in circumstances that a right answer does not depend on."""
    kind = first.result.get("crash", {}).get("kind")
    if kind == "hang":
        return
    if kind in ("memory", "read-only"):
        unprotected = case.placement._replace(protected=False)
        yield (case := replace(case, fence="none", placement=unprotected, probe=None))
    # What lies beyond a buffer then changes, and with it any answer that is made of that.
    yield replace(case, placement=case.placement._replace(apart=not case.placement.apart))
    for garbage in _GARBAGE[: 2 if history > _SHORT_HISTORY else None]:
        yield replace(case, placement=case.placement._replace(garbage=garbage))
    for seed in range(1, 256, 2) if case.placement.interrupts and not history else ():
        yield replace(case, placement=case.placement._replace(interrupts=seed))


def _afresh(session: Session, earlier: Sequence[Case], case: Case) -> Reply | None:
    """It leaves out the `earlier` calls that this build cannot take."""
    session.reboot()
    for each in earlier:
        with suppress(CannotRunError, PreconditionError):
            session.post(session.prepare(each))
    while session.waiting:
        session.collect()
    try:
        result = session.run(case)
    except (CannotRunError, PreconditionError):
        return None
    return Reply(result, session.judge(case, result))


def _are_equal(one: Request | None, other: Request) -> bool:
    def answers(request: Request) -> list[object]:
        return [(each.words, each.buffers, each.changed, each.effects) for each in request.replies]

    return (
        one is not None
        and len(other.replies) == len(other.messages)
        and answers(one) == answers(other)
    )


def _size_class(request: Request) -> int:
    """One call of each is kept for its cost: four classes to every doubling of the size."""
    shift = max(0, request.memory.bit_length() - 3)
    return request.memory >> shift << shift
