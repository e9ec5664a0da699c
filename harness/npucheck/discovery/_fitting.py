"""The whole of it: search, try out, and explain."""

import re
from dataclasses import replace
from pathlib import Path

from npucheck.core._errors import SetupError
from npucheck.discovery._account import asks_of, notes_on
from npucheck.discovery._draft import Draft
from npucheck.discovery._hooks import fit_hooks
from npucheck.discovery._runtime import add_npu_adapter, fitted_to_tflm, note_unbuilt_tflm
from npucheck.discovery._search import Search
from npucheck.discovery._tree import Tree, unlikeliness

_UNAVAILABLE = re.compile(r"\b(ENOSYS|ENOTSUP|EOPNOTSUPP|ENODEV)\b")
# In a backend that is meant to run anywhere, these are bugs, and for the run to report.
_FATAL = re.compile(r"no-(crash|hang):")


def fitted(folder: Path) -> tuple[Draft, bool]:
    """The draft, and whether a trial build of it works."""
    tree = Tree(folder)
    if runtime := fitted_to_tflm(tree):
        return runtime
    search = Search(tree)
    outcome = search.best()
    failures = fit_hooks(outcome)
    # A placeholder, or a backend for one chip, may build anywhere and only show when it runs.
    useless = {
        file: f"a small call of {function} cannot be made here"
        for file in outcome.choice.passed_over.values()
        for function, failure in failures.items()
        if function in outcome.choice.files[file].symbols.defined
        and (_UNAVAILABLE.search(failure) or (unlikeliness(file) and _FATAL.search(failure)))
    }
    if useless:
        other = search.without(outcome, useless)
        if other.score >= outcome.score and len(fit_hooks(other)) < len(failures):
            outcome = other
    if outcome.firmware:
        _follow_macros(outcome.draft)
    outcome.draft.notes[:0] = notes_on(outcome, search)
    outcome.draft.asks[:0] = asks_of(outcome)
    note_unbuilt_tflm(tree, outcome.draft)
    add_npu_adapter(tree, outcome.draft)
    return outcome.draft, outcome.firmware is not None


def _follow_macros(draft: Draft) -> None:
    """No profile is written, since each run derives it from the macros as they are by then."""
    sources = [name for name in draft.shared.sources if name not in draft.new_files]
    on_disk = replace(draft, shared=replace(draft.shared, sources=sources))
    config = replace(on_disk.config(), stated_profiles=draft.profiles)
    config = config.with_defines(draft.target, [])
    for api in draft.apis:
        try:
            config.profile(api)
        except SetupError as error:
            draft.asks.append(str(error).removeprefix(f"{config.path}: "))
    draft.notes += config.profile_notes
