"""The whole of it: search, try out, and explain."""

from pathlib import Path

from npucheck.discovery._account import asks_of, notes_on
from npucheck.discovery._hooks import fit_hooks
from npucheck.discovery._search import Outcome, Search
from npucheck.discovery._tree import Tree, unlikeliness


def fitted(folder: Path) -> Outcome:
    search = Search(Tree(folder))
    outcome = search.best()
    crashing = fit_hooks(outcome)
    # A backend for one chip may well build on any, and only show what it is when it runs.
    for_a_chip = {
        file: "a small call crashes here, perhaps for want of its hardware"
        for file in outcome.choice.passed_over.values()
        if unlikeliness(file) and crashing & outcome.choice.files[file].symbols.defined
    }
    if for_a_chip:
        other = search.without(outcome, for_a_chip)
        if other.score >= outcome.score and fit_hooks(other) < crashing:
            outcome = other
    outcome.draft.notes[:0] = notes_on(outcome, search)
    outcome.draft.asks[:0] = asks_of(outcome)
    return outcome
