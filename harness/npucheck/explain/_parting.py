"""Which of the rules that inquiries found for one sign are of one bug.

A bug may have several ways in, and an inquiry may catch only a corner of it. So rules are joined
where the code or their overlap says so, and a few failures beside a bug are taken for its own.
"""

from collections import Counter
from itertools import combinations, permutations, product

import numpy as np

from npucheck.core._case import Array
from npucheck.core._symptom import WITH_A_PLACE
from npucheck.explain._calls import Calls
from npucheck.explain._inquiry import Experiment, Inquiry
from npucheck.explain._paths import Paths
from npucheck.explain._rule import Rule, in_words, is_met, names_in
from npucheck.explain._suspect import Suspect
from npucheck.search._dice import Dice

_SHARE_OF_STRAGGLERS, _FAR_LARGER = 0.25, 20
_LEAST_SHARE_ALONE, _MANY_LEFT = 0.3, 0.1
_LEAST_KEPT_BY_A_JOINT_RULE = 0.95


def joined(
    known: list[Suspect], new: Suspect, paths: Paths, experiment: Experiment, dice: Dice
) -> list[Suspect]:
    """With `new`, or with the one that has taken it in."""
    for old in sorted(known, key=lambda each: -_kinship(each, new)):
        is_one = _is_same_bug(old, new, paths)
        # A rough condition would take a sharp one in, and lose nothing by it.
        if is_one is False or (is_one is None and new.is_rough and old.is_plain):
            continue
        joint = _joint_rule(old, new, experiment, dice, is_one=bool(is_one))
        if joint is not None or is_one:
            old.rules = old.rules + new.rules if joint is None else [joint]
            others = [each for each in known if each is not old]
            return joined(others, old, paths, experiment, dice)
    return [*known, new]


def settled(suspects: list[Suspect], paths: Paths) -> list[Suspect]:
    """Each rule was learned before the later ones were known."""
    suspects = sorted(suspects, key=lambda each: each.drawn_failures.sum())
    every = [rule for each in suspects for rule in each.rules]
    for whole, part in combinations(suspects[::-1], 2):
        if {whole, part} <= {*suspects} and (hull := _hull(whole, part, every, paths)) is not None:
            whole.rules = [hull]
            suspects.remove(part)
    for suspect in list(suspects):
        others = [each for each in suspects if each is not suspect]
        # Failures that nothing explains, or that the data decide, are no part of a plain bug.
        if suspect.is_rough and (suspect.depends_on_data or not suspect.is_narrow):
            others = [each for each in others if not each.is_plain]
        if owner := _covering(suspect, others) or _with_straggler(suspect, others, paths):
            owner.stragglers += suspect.rules + suspect.stragglers
            suspects.remove(suspect)
    for suspect in suspects:
        if suspect.is_rough:
            suspect.keep_what_is_needed()
        elif suspect.is_plain:
            others = [each for each in suspects if each is not suspect]
            suspect.drop_wrong_exceptions([r for s in others for r in s.rules + s.stragglers])
        suspect.rules = suspect.calls.widest(suspect.rules)
    for part, whole in permutations(suspects, 2):
        if {part, whole} <= {*suspects} and _is_a_corner_of(whole, part):
            suspects.remove(part)
    for suspect in suspects:
        suspect.branches = _own_branches(suspect, suspects, paths)
    # A failure goes to the first that names it.
    return sorted(suspects, key=lambda each: (each.is_rough, -each.drawn_failures.sum()))


def _is_same_bug(one: Suspect, other: Suspect, paths: Paths) -> bool | None:
    """A place in the code tells, or else a branch that only failing calls take."""
    if one.sign.symptom in WITH_A_PLACE:
        return True
    first, second = (_own_branches(each, [one, other], paths) for each in (one, other))
    if first and second:
        return not first.isdisjoint(second)
    # A refusal is a path of its own, so the trace would show if there were two.
    if one.sign.symptom == "refusal" and paths.are_traced:
        return not (first or second)
    if one.sign.symptom == "stray-write" and _kinship(one, other):
        return True
    are_akin = not (one.is_plain or other.is_plain) and _kinship(one, other) > 0
    is_vague = are_akin or (one.is_rough and other.is_rough)
    if is_vague and _usual_requirement(one) == _usual_requirement(other):
        return True
    return any(_are_ways_in(one.calls, *pair) for pair in product(one.rules, other.rules)) or None


def _are_ways_in(calls: Calls, one: Rule, other: Rule) -> bool:
    """They share several clauses and differ in one, and a call can meet both."""
    first, second = (dict(zip(in_words([rule])[0], rule, strict=True)) for rule in (one, other))
    shared = [first[text] for text in first if text in second]
    owns = [
        [rule[text] for text in rule if text not in first or text not in second]
        for rule in (first, second)
    ]
    rare = [[clause for clause in own if not calls.is_usual(clause)] for own in owns]
    ours, theirs = rare if all(rare) else owns
    is_near = len(shared) > 1 and len(ours) <= 1 >= len(theirs)
    return is_near and bool(calls.meeting((*shared, *ours, *theirs)).any())


def _overlap(one: Suspect, other: Suspect) -> bool:
    """An inquiry ignores the calls of known bugs, so only another bug's rule would shun them."""
    return bool((one.inside & other.inside).any())


def _joint_rule(
    old: Suspect, new: Suspect, experiment: Experiment, dice: Dice, *, is_one: bool
) -> Rule | None:
    """One that does as well as those of both, even once it has been tested."""
    calls, sign = old.calls, old.sign

    def of_neither() -> Array:
        """A new failure inside the joint rule bears it out."""
        return calls.failing(sign) & ~calls.meeting(*old.rules, *new.rules, inquiry.rule)

    def does_as_well() -> bool:
        taken, failing = calls.meeting(inquiry.rule), calls.failing(sign)
        for own in (old.inside & failing, new.inside & failing):
            if (own & taken).sum() < _LEAST_KEPT_BY_A_JOINT_RULE * own.sum():
                return False
        inside = old.inside | new.inside
        allowed = 1 + (1 - _LEAST_KEPT_BY_A_JOINT_RULE) * (taken & failing).sum()
        return bool((old.passing & taken & ~inside).sum() <= allowed)

    seed = calls.all[(old.inside & calls.failing(sign)).argmax()]
    inquiry = Inquiry(calls, sign, seed, of_neither, dice)
    inquiry.depends_on_data = old.depends_on_data
    inquiry.rule = next((rule for rule in old.rules if is_met(rule, seed.facts)), ())
    inquiry.is_one_bug = is_one and not old.depends_on_data
    is_vague = old.depends_on_data and old.is_rough
    inquiry.refit("all", only_floors=is_vague)
    if does_as_well() and not is_vague:
        inquiry.confirm(experiment)
    return inquiry.rule if does_as_well() else None


def _hull(whole: Suspect, part: Suspect, every: list[Rule], paths: Paths) -> Rule | None:
    """What both rules have, if most such calls fail and the rules are only a near fit.

    Their other clauses then cut up a bug that has no short condition, each as chance had it.
    """
    calls, hull = whole.calls, whole.rules[0]
    for way in in_words(whole.rules + part.rules):
        hull = tuple(clause for clause in hull if in_words([(clause,)])[0][0] in way)
    inside = calls.meeting(hull) & calls.random
    failing = inside & calls.failing(whole.sign)
    is_common = failing.sum() > (inside & whole.passing).sum()
    leaves_many = (failing & ~calls.meeting(*every)).sum() > _MANY_LEFT * failing.sum()
    # A requirement that is written by hand makes one narrow claim.
    is_narrow = whole.sign.symptom == "wrong-output" and bool(whole.sign.detail)
    large = [s for s in (whole, part) if 2 * s.drawn_failures.sum() > whole.drawn_failures.sum()]
    # Where most calls fail, one clause may be precise by chance.
    stands = any(s.is_plain if hull or s.rules[0][1:] else s.is_sure for s in large)
    is_one = is_common and (is_narrow or leaves_many or not stands)
    is_one = is_one and _is_same_bug(whole, part, paths) is not False
    return hull if is_one else None


def _covering(suspect: Suspect, others: list[Suspect]) -> Suspect | None:
    """An early rule may have caught only a corner of what later ones say better."""
    # A rough rule is wide, and so overlaps others by chance.
    others = [each for each in others if each.is_rough == suspect.is_rough]
    own = suspect.inside & suspect.calls.failing(suspect.sign)
    alone = own & ~suspect.calls.meeting(*(rule for each in others for rule in each.rules))
    if alone.sum() >= _LEAST_SHARE_ALONE * own.sum():
        return None
    return max(others, key=lambda each: (own & each.inside).sum())


def _with_straggler(few: Suspect, others: list[Suspect], paths: Paths) -> Suspect | None:
    """A few failures that are much like a bug's are likelier its own than another's."""
    # One clause that always fails is no corner of anything.
    if few.is_plain and few.is_sure and all(len(rule) == 1 for rule in few.rules):
        return None
    whole = max(others, key=lambda each: _kinship(each, few), default=None)
    if not (whole and _overlap(whole, few)) or _is_same_bug(whole, few, paths) is False:
        return None
    known, more = (
        [call.size for call in few.calls.among(mask)]
        for mask in (whole.drawn_failures, few.drawn_failures & ~whole.inside)
    )
    is_far_larger = min(more, default=0) > _FAR_LARGER * min(known, default=0)
    is_alike = 2 * _kinship(whole, few) >= _kinship(few, few) and not is_far_larger
    return whole if is_alike and len(more) <= _SHARE_OF_STRAGGLERS * len(known) else None


def _is_a_corner_of(vague: Suspect, narrow: Suspect) -> bool:
    """Where the data decide, a few calls with like numbers may fail often, but not always."""
    return (
        vague.rules == [()]
        and narrow.is_narrow
        and not narrow.is_sure
        and _usual_requirement(narrow) == _usual_requirement(vague)
        and narrow.drawn_failures.sum() <= _SHARE_OF_STRAGGLERS * vague.drawn_failures.sum()
    )


def _own_branches(suspect: Suspect, rivals: list[Suspect], paths: Paths) -> set[int]:
    """The passes that are nearest to its condition say the most."""
    if not suspect.is_narrow:
        return set()
    calls = suspect.calls
    places = np.flatnonzero(calls.passing(suspect.sign) & ~suspect.inside)
    nearest = (calls.all[n] for n in places[suspect.distances[places].argsort(kind="stable")])
    passing = [call for call in nearest if call.case and not call.failures]
    failing = suspect.inside & calls.failing(suspect.sign)
    shared = calls.meeting(*(r for each in rivals if each is not suspect for r in each.rules))
    return paths.only_of(calls.among(failing & ~shared) or calls.among(failing), passing)


def _kinship(one: Suspect, other: Suspect) -> int:
    """How many names their conditions share."""
    first, second = ({n for rule in each.rules for n in names_in(rule)} for each in (one, other))
    return len(first & second)


def _usual_requirement(suspect: Suspect) -> list[str]:
    own = suspect.calls.among(suspect.drawn_failures)
    broken = Counter(kind.requirement for call in own for kind in call.kinds.get(suspect.sign, ()))
    return [name for name, _ in broken.most_common(1)]
