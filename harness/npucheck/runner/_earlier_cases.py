"""The symptom and the condition of a case whose file does not give them."""

from contextlib import suppress

from npucheck.cases._files import Record
from npucheck.config._conditions import about_as_large
from npucheck.core._case import Case
from npucheck.core._symptom import Symptom, symptom_of, symptom_under
from npucheck.explain._rule import expression
from npucheck.kernel._judge import KernelScope
from npucheck.kernel._strategy import draw_cases
from npucheck.search._dice import Dice
from npucheck.search._draw import Wanted
from npucheck.session._session import Session
from npucheck.suite._crash_limits import TestCutShortError
from npucheck.suite._loop import Loop
from npucheck.verdict._plan import Plan
from npucheck.verdict._tally import Tally
from npucheck.verdict._waivers import Waivers

# The most bytes of each call that is drawn beside the case.
_BUDGETS = (64, 256, 1024, 8192) * 75


def symptoms_of(session: Session, record: Record, requirement: str) -> list[Symptom]:
    """Those that it had when it was saved, since the bug may have got worse."""
    if (symptom := symptom_under(requirement)) != "stray-write":
        return [symptom]
    result = record.result or session.run(record.case)
    violations = session.judge(record.case, result).violations.values()
    was_read = any(symptom_of(each) == "stray-read" for each in violations)
    return ["stray-read"] if was_read else ["stray-write", "stray-read"]


def condition_by_size(session: Session, record: Record) -> str | None:
    size, unit = session.config.apis[record.api].size(record.case)
    was = record.footprint or {}
    is_smallest = was.get("reduced") and (was.get("size"), was.get("size_unit")) == (size, unit)
    return about_as_large(record.case) if is_smallest else None


def condition_by_experiment(session: Session, case: Case, symptoms: list[Symptom]) -> str | None:
    """By a short test of its function, which no option of the run changes.

    Only a plain condition will do, or the waiver would fail code that has not changed.
    """
    client = session.client_for(case)
    scope, plan = client._api.calls[case.call], Plan(apis=[client._api.name])
    if not isinstance(scope, KernelScope):
        return None
    loop = Loop(session, plan, Tally(), Waivers(plan, session), seed=0)
    wanted = (Wanted(Dice(seed, budget)) for seed, budget in enumerate(_BUDGETS))
    session.impatient = True
    try:
        with suppress(TestCutShortError):
            list(loop.run([case], place=False))
            if not loop.explainer.functions:
                return None
            list(loop.run(filter(None, draw_cases(scope.kernel, client.profile, wanted))))
        session.abandon()
        loop.explain(None)
    finally:
        session.impatient = False
    for each in loop.explainer.suspects():
        if each.sign.symptom in symptoms and each.is_plain and each.names(each.calls.all[0].facts):
            return expression(each.cover())
    return None
