"""Which corpus a run starts from, and the files that it leaves for the next."""

from collections.abc import Mapping
from pathlib import Path

from npucheck.guidance._corpus import LEARNT, STARTED_FROM, corpus_text, read_corpus
from npucheck.verdict._plan import Plan


class SavedCorpus:
    """A target that is not traced takes what those beside its results folder have learnt."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._own: dict[str, str] = {}

    def load(self) -> None:
        """Into the plan, once it says whether there is a traced build. Raises SetupError."""
        plan = self._plan
        if not plan.guide or plan.model:
            return
        found = [plan.out / LEARNT] if plan.out else []
        if plan.corpus is None:
            self._own = read_corpus([file for file in found if file.is_file()])
            if plan.out and not plan.traced and plan.out.name == plan.target:
                found = sorted(plan.out.parent.glob(f"*/{LEARNT}"))
        files = [file for file in found if file.is_file()] if plan.corpus is None else plan.corpus
        corpus = self._own if plan.traced and plan.corpus is None else read_corpus(files)
        plan.saved_calls = {
            test: corpus[test]
            for test in corpus
            if test.split()[:1] in ([api] for api in plan.apis)
        }

    @property
    def used(self) -> Path | None:
        """Where the calls that this run started from are kept, so that it can be repeated."""
        plan = self._plan
        return plan.out / STARTED_FROM if plan.out and plan.saved_calls else None

    def files(self, learnt: Mapping[str, str]) -> dict[str, bytes]:
        """The tests that did not run keep their lines, unless their declaration has changed."""
        files = {STARTED_FROM: self._plan.saved_calls} if self.used else {}
        if learnt:
            renewed = {tuple(test.split()[:2]) for test in learnt}
            kept = {k: v for k, v in self._own.items() if tuple(k.split()[:2]) not in renewed}
            files[LEARNT] = kept | dict(learnt)
        return {name: corpus_text(corpus).encode() for name, corpus in files.items()}
