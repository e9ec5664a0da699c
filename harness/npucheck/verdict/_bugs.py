"""From the bugs that the tests found to those of the report: joined, ranked and named."""

import json
import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from npucheck.config._conditions import holds_for
from npucheck.core._catalog import Catalog
from npucheck.core._symptom import SYMPTOMS, WITH_A_PLACE, symptom_under
from npucheck.kernel._judge import KernelScope
from npucheck.report._model import Bug
from npucheck.verdict._blame import Blame, answer_for
from npucheck.verdict._finding import case_path, failure_named
from npucheck.verdict._plan import Plan
from npucheck.verdict._tally import Finding, FoundBug, Tally

_MOST_LINES = 6
# A bug that needs many elements is met by fewer models, whatever its share of our calls.
_SIZE_CLASSES = (64, 4096)
# A call that only these bear on is one that few models make.
_UNUSUAL = "headroom"


def settled_bugs(tally: Tally, blames: Mapping[str, Blame], plan: Plan) -> list[FoundBug]:
    """The worst first, each with its id, verdict and requirements."""
    joined: list[FoundBug] = []
    # Tests end in any order, so this one depends on nothing but the bugs.
    for found in sorted(tally.bugs, key=_merit):
        if same := next((each for each in joined if _are_one(each, found)), None):
            _join(same, found)
        else:
            joined.append(replace(found, bug=found.bug.model_copy(), kinds=list(found.kinds)))
    for found in list(joined):
        if cause := _blamed(found, joined, blames, plan):
            _join(cause, replace(found, finding=cause.finding))
            joined.remove(found)
    listed = [found for found in joined if _judge(found, blames, plan)]
    listed.sort(key=_rank)
    taken = {n for n, blame in blames.items() if blame.finding}
    for found in listed:
        found.bug.id = name = found.bug.requirements[0]
        is_its_case = name in blames and _is_same_case(blames[name].finding, found.finding)
        names = (f"{name}.{number}" for number in range(2, len(taken) + 3))
        if not is_its_case or any(each.bug.id == name for each in listed if each is not found):
            found.bug.id = next(each for each in (name, *names) if each not in taken)
        taken.add(found.bug.id)
    return listed


def in_report(
    found: Sequence[FoundBug],
    tally: Tally,
    plan: Plan,
    apis: Catalog,
    lines: Callable[[list[int]], list[str]],
) -> list[Bug]:
    """One that looks like an earlier one in another function is listed under that."""
    listed: list[Bug] = []
    for each in found:
        bug = each.bug
        bug.case, bug.failure = case_path(bug.id), failure_named(each.finding, bug.id, plan)
        bug.cases = tally.made[bug.function] - tally.skipped.get(bug.function, Counter()).total()
        bug.cases = max(bug.cases, bug.failed_cases)
        bug.lines = lines(each.branches)[:_MOST_LINES] if each.branches else []
        bug.waiver = _waiver(each, apis) if bug.verdict == "fail" else ""
        if first := next((other for other in listed if _belongs_under(other, bug)), None):
            first.elsewhere.append(bug)
        else:
            listed.append(bug)
    return listed


def cases_to_save(
    blames: Mapping[str, Blame], found: Sequence[FoundBug]
) -> dict[str, tuple[Finding, FoundBug | None]]:
    """By name: each requirement's case and each bug's, with the bug that it shows."""
    cases: dict[str, tuple[Finding, FoundBug | None]] = {}
    for name, blame in blames.items():
        if blame.finding:
            own = [each for each in found if name in each.bug.requirements]
            alike = [each for each in own if _is_same_case(each.finding, blame.finding)]
            # Of several bugs, nothing says which one a lesser symptom's case belongs to.
            cases[name] = blame.finding, next(iter(alike or (own if len(own) == 1 else [])), None)
    return cases | {each.bug.id: (each.finding, each) for each in found}


def _merit(found: FoundBug) -> tuple[object, ...]:
    """A test that saw few of a bug's failures may have seen only a corner of it."""
    bug = found.bug
    harm = SYMPTOMS.index(bug.symptom)
    return harm, -bug.failed_cases, bug.when is None, found.finding.rank, bug.when or ""


def _are_one(first: FoundBug, later: FoundBug) -> bool:
    """Of two tests, or of a test and a saved failure."""
    one, other = first.bug, later.bug
    if (one.function, first.waiver) != (other.function, later.waiver):
        return False
    if first.waiver is not None:
        return True
    is_alike = (one.symptom, one.detail) == (other.symptom, other.detail)
    if first.test == later.test or not (is_alike or other.symptom in one.also_shows):
        return False
    if one.when is None or first.cover is None or not other.numbers:
        return True
    return one.when == other.when or holds_for(first.cover, other.numbers)


def _join(found: FoundBug, more: FoundBug) -> None:
    bug, other = found.bug, more.bug
    found.kinds += more.kinds
    bug.failed_cases += other.failed_cases
    symptoms = {bug.symptom, *bug.also_shows, other.symptom, *other.also_shows} - {bug.symptom}
    bug.also_shows = sorted(symptoms, key=SYMPTOMS.index)
    is_inside = bug.when is None or (other.numbers and holds_for(bug.when, other.numbers))
    is_inside = is_inside and (bug.symptom, bug.detail) == (other.symptom, other.detail)
    if more.finding.rank < found.finding.rank and is_inside:
        found.finding, bug.numbers = more.finding, other.numbers
    # Without a condition, one has at most a guess from its size, which the other may well break.
    if found.ways and more.ways:
        found.ways = found.ways + more.ways if other.when or not bug.when else found.ways
    elif not bug.when:
        found.ways = []


def _blamed(
    found: FoundBug, others: Sequence[FoundBug], blames: Mapping[str, Blame], plan: Plan
) -> FoundBug | None:
    """The bug that answers for all of this one's failures, unless a condition sets it apart."""
    own = {each.kind.requirement for each in found.kinds}
    answers = {answer_for(each.kind, blames, plan)[0] for each in found.kinds}
    is_apart = found.bug.when and not found.bug.detail
    if is_apart or own & answers:
        return None
    return next(
        (
            o
            for o in others
            if o is not found and any(k.kind.requirement in answers for k in o.kinds)
        ),
        None,
    )


def _judge(found: FoundBug, blames: Mapping[str, Blame], plan: Plan) -> bool:
    """False if only requirements that were not selected answer for it."""
    answers = Counter[tuple[str, str]]()
    for each in found.kinds:
        answers[answer_for(each.kind, blames, plan)] += each.count
    chosen = [answer for answer, _ in answers.most_common() if plan.selects_id(answer[0])]
    found.bug.verdict = "fail" if any(verdict == "fail" for _, verdict in chosen) else "waived"
    names = [found.finding.requirement, *(name for name, _ in chosen)]
    found.bug.requirements = list(dict.fromkeys(names))
    if found.waiver is not None:
        waiver = next(each for each in plan.waivers if each.source == found.waiver)
        found.bug.when, found.ways = waiver.when, [[waiver.when]] if waiver.when else []
        found.bug.why_no_condition = None if waiver.when else "its waiver has none"
    return bool(chosen) and plan.selects_id(found.finding.requirement)


def _rank(found: FoundBug) -> tuple[object, ...]:
    bug = found.bug
    is_unusual = bug.depends_on_data or bug.requirements[0].endswith(_UNUSUAL)
    size = found.finding.failure.size
    harm = SYMPTOMS.index(bug.symptom)
    needs = bisect(_SIZE_CLASSES, size)
    return bug.verdict, harm, is_unusual, needs, -(bug.share or 0), bug.requirements, size


def _is_same_case(one: Finding | None, other: Finding | None) -> bool:
    return bool(one and other and one.case_file == other.case_file)


def _belongs_under(first: Bug, bug: Bug) -> bool:
    known = first, *first.elsewhere
    is_new = all(each.function != bug.function for each in known)
    return is_new and any(_are_twins(each, bug) for each in known)


def _are_twins(one: Bug, other: Bug) -> bool:
    if (one.symptom, one.verdict) != (other.symptom, other.verdict):
        return False
    if one.requirements[0].partition(".")[0] != other.requirements[0].partition(".")[0]:
        return False
    if one.symptom in WITH_A_PLACE and one.detail == other.detail:
        return bool(one.detail)
    if one.lines and other.lines and not set(one.lines).isdisjoint(other.lines):
        return True
    rules = {each.requirements[0].rpartition(".")[2] for each in (one, other)}
    if rules == {_UNUSUAL}:
        return True
    if not (one.when and other.when) or "True" in (one.when, other.when):
        return False
    if one.when != other.when and bool(one.lines) != bool(other.lines):
        return False
    first, second = ({*re.findall(r"[\w.]+", each)} for each in (one.when, other.when))
    are_alike = len(first & second) >= max(len(first), len(second)) / 2
    return are_alike and holds_for(one.when, other.numbers) and holds_for(other.when, one.numbers)


def _waiver(found: FoundBug, apis: Catalog) -> str:
    """Only a declared kernel's requirements on its values are all about one answer."""
    bug = found.bug
    api = apis[bug.requirements[0].partition(".")[0]]
    symptoms = found.symptoms
    subjects: Iterable[dict[str, object]] = [{"function": bug.function, "symptom": symptoms}]
    if not isinstance(api.calls[bug.function], KernelScope):
        subjects = (
            {"requirement": name}
            | ({} if symptom_under(name) in symptoms else {"symptom": ["stray-read"]})
            for name in bug.requirements
        )
    when = {"when": found.cover} if found.cover else {}
    tables = ({**subject, **when, "reason": "Say why it may stay."} for subject in subjects)
    return "\n".join("[[waivers]]\n" + "".join(map(_line, each.items())) for each in tables)


def _line(entry: tuple[str, object]) -> str:
    key, value = entry
    return (
        f"{key} = {json.dumps(value[0] if isinstance(value, list) and not value[1:] else value)}\n"
    )
