"""Symptoms: the few ways in which a call can go wrong, in words that all APIs share."""

from typing import Literal, TypeAlias, get_args

from npucheck.core._judgement import Judgement, Violation

# From the most harmful to the least.
Symptom: TypeAlias = Literal[
    "stray-write",
    "changed-input",
    "wrong-output",
    "crash",
    "hang",
    "broken-convention",
    "unrepeatable",
    "needs-alignment",
    "refusal",
    "leak",
    "stray-read",
    "undefined-behaviour",
]
SYMPTOMS: tuple[Symptom, ...] = get_args(Symptom)
# These happen at a known place in the code, so failures at one place are of one bug.
WITH_A_PLACE: tuple[Symptom, ...] = ("crash", "stray-read", "undefined-behaviour")

# By the end of a requirement's id. Any other is about what a call answers.
_BY_ENDING: dict[str, Symptom] = {
    "in-bounds": "stray-write",
    "inputs-intact": "changed-input",
    "no-crash": "crash",
    "unusual-no-crash": "crash",
    "no-hang": "hang",
    "calling-convention": "broken-convention",
    "repeatable": "unrepeatable",
    "alignment": "needs-alignment",
    "succeeds": "refusal",
    "no-leak": "leak",
    "reads-in-bounds": "stray-read",
    "no-undefined-behaviour": "undefined-behaviour",
}


def symptom_under(requirement: str, *, only_reads: bool = False) -> Symptom:
    """A stray access is a read only if that was shown."""
    if only_reads:
        return "stray-read"
    if requirement == "tflite.small_arena.refused":
        return "crash"
    return _BY_ENDING.get(requirement.rpartition(".")[2], "wrong-output")


def symptom_of(violation: Violation) -> Symptom:
    return symptom_under(violation.requirement.id, only_reads=violation.only_reads)


def symptoms_in(judgement: Judgement) -> list[Symptom]:
    """Of one call, the most harmful first. There are none if it passed."""
    return sorted(set(map(symptom_of, judgement.violations.values())), key=SYMPTOMS.index)
