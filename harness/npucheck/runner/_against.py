"""A run's part in --against: the earlier build, a case for each regression, and the report."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from npucheck.against._baseline import build_baseline, open_baseline
from npucheck.against._comparison import Change, Comparison
from npucheck.cases._files import read_records
from npucheck.core._errors import SetupError
from npucheck.report._model import Against, ChangedCalls
from npucheck.report._text import listed
from npucheck.repro import case_program
from npucheck.runner._reduce import Reducer
from npucheck.session._session import Session
from npucheck.verdict._failing_case import FailingCase
from npucheck.verdict._finding import case_file, describe_failure
from npucheck.verdict._plan import Baseline, Plan
from npucheck.verdict._tally import Compared, FoundChange

MakeReducer = Callable[[FailingCase, float, Callable[[FailingCase], bool]], Reducer]


def has_a_baseline(plan: Plan) -> bool:
    """One that can differ from today's image."""
    if not (plan.baseline and plan.firmware):
        return False
    return plan.baseline.firmware.build_id != plan.firmware.build_id


def start_baseline(plan: Plan, session: Session, scratch: Path, compared: Compared) -> None:
    """Fills in the plan's `baseline`, and sends it the saved failures."""
    plan.baseline = baseline = build_baseline(plan, session.config, scratch)
    compared.notes.update(baseline.notes)
    if not has_a_baseline(plan):
        return
    with closing(open_baseline(baseline, session.config, plan)) as old:
        compared.notes.update(_on_functions(plan, session, old))
        comparison = Comparison(session, old, plan, compared)
        paths = sorted(plan.out.glob("cases/*.jsonl")) if plan.out and not plan.model else []
        for path in (
            *paths,
            *filter(None, map(session.config.waiver_case, session.config.waivers)),
        ):
            with suppress(SetupError):  # The run has a notice for each that it cannot read.
                *earlier, last = read_records(path, session.config.apis)
                if last.api in plan.apis:
                    comparison.add_saved([each.case for each in earlier], last.case)
        record_changes(comparison, session, plan, compared)


def record_changes(
    comparison: Comparison,
    session: Session,
    plan: Plan,
    compared: Compared,
    reducer: MakeReducer | None = None,
) -> None:
    for change in comparison.changes():
        # First as it was seen, since the run may be stopped during its reduction.
        compared.changes.append(_found(change, session, ""))
        if change.kind == "fixed":
            continue
        if reducer and not change.failing.intermittent:
            suits = partial(comparison.keeps_its_kind, change.kind)
            reducing = reducer(change.failing, plan.reduce_seconds, suits)
            reducing.run()
            if not reducing.best.intermittent and (other := comparison.before(reducing.best)):
                change = Change(change.kind, change.calls, reducing.best, other)
        compared.changes[-1] = _found(change, session, case_program(change.failing, session))


def against_in(
    plan: Plan, baseline: Baseline, compared: Compared
) -> tuple[Against, list[FoundChange]]:
    """Several tests may have found one change. That with the shortest case stands for it."""
    merged: dict[tuple[str, str, str], FoundChange] = {}
    for found in sorted(compared.changes, key=lambda each: (len(each.case_file), each.case_file)):
        change = found.change
        first = merged.setdefault((change.function, change.requirement, change.kind), found)
        first.change.calls += change.calls if first is not found else 0
    changes = [merged[key] for key in sorted(merged)]
    against = Against(
        name=plan.against or "",
        commit=baseline.commit,
        identical=not has_a_baseline(plan),
        calls=compared.calls,
        known=compared.known,
        changes=[each.change for each in changes],
        costs=sorted(compared.costs, key=lambda each: (each.function, each.before, each.now)),
        cost_threshold=plan.cost_threshold,
        notes=sorted(compared.notes),
    )
    return against, changes


def _found(change: Change, session: Session, program: str) -> FoundChange:
    failing, is_fixed = change.failing, change.kind == "fixed"
    words = failing.violation.message, change.other
    calls = ChangedCalls(
        kind=change.kind,
        function=failing.case.call,
        requirement=failing.violation.requirement.id,
        calls=change.calls,
        before=words[0 if is_fixed else 1],
        now=words[1 if is_fixed else 0],
        failure=None if is_fixed else describe_failure(failing, session, replay=""),
    )
    return FoundChange(calls, "" if is_fixed else case_file(failing, session), program)


def _on_functions(plan: Plan, today: Session, old: Session) -> Iterator[str]:
    functions = [name for api in plan.apis for name in today.config.apis[api].client._symbols]
    now, before = today.hello.symbols, old.hello.symbols
    if new := [name for name in functions if name in now - before]:
        yield f"That revision lacks {listed(new)}, so any failure there is new."
    if gone := [name for name in functions if name in before - now]:
        yield f"That revision has {listed(gone)}, and this one does not."
