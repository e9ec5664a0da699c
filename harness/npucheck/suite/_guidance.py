"""Joins a test's loop to the traced device, and to the corpus."""

from collections.abc import Callable, Sequence
from functools import partial

from npucheck.core._case import Case, PreconditionError, Result
from npucheck.guidance import _patterns as patterns
from npucheck.guidance._breeding import Breeder
from npucheck.guidance._corpus import cases_in, lines_of
from npucheck.guidance._guide import Guide
from npucheck.guidance._knobs import patterned, present
from npucheck.guidance._sample import REFIT, Form, Sample
from npucheck.guidance._watch import Watch
from npucheck.search._dice import Dice
from npucheck.search._space import Space
from npucheck.session._request import CannotRunError, Request
from npucheck.session._session import Session
from npucheck.session._tracer import Tracer
from npucheck.suite._loop import Loop
from npucheck.suite._outcome import Judged
from npucheck.verdict._plan import Plan
from npucheck.verdict._tally import Tally

SampleOf = Callable[[Case], Sample | None]

_QUICK_SHARE = 0.1


class Guidance:
    """With no `tracer` it only sends the corpus, and near relatives of that."""

    def __init__(
        self, session: Session, plan: Plan, loop: Loop, tracer: Tracer | None, seed: int
    ) -> None:
        self._session = session
        self._plan = plan
        self._loop = loop
        self._dice = Dice(seed, 1024)
        self._watch = Watch(tracer, every_call=plan.coverage) if tracer else None
        self._guide: Guide | None = None
        self._effort = _QUICK_SHARE if plan.effort == "quick" else 1
        self._has_steered = False
        self._saved: list[Case] = []
        if self._watch:
            loop.on_judged = self._watch.note_judged

    def send_corpus(self, test: str, tally: Tally) -> None:
        saved = list(cases_in(self._plan.saved_calls.get(test, ""), self._session.config.apis))
        self._saved = [case for case in saved if case and self._is_defined(case)]
        if len(self._saved) < len(saved):
            tally.notices.add("Some calls of the corpus are no longer legal, and were left out.")
        self.judge(self._saved)

    @property
    def is_tracing(self) -> bool:
        """Whether it will steer by what the code does."""
        return bool(self._watch and self._plan.guide)

    def glance(self, sample_of: SampleOf) -> None:
        """After a few of the usual cases, so that a fast path's bug is met early."""
        if self._watch and self._plan.guide:
            self._guide = self._guide or Guide(self._watch, self, self._dice, sample_of)
            self._guide.glance(self._effort)

    def steer(self, sample_of: SampleOf, times: int = 1) -> None:
        """With so many `times` the usual budget."""
        if not self._plan.guide:
            return
        if self._watch is None:
            self._send_relatives(sample_of)
            return
        self._guide = self._guide or Guide(self._watch, self, self._dice, sample_of)
        for _ in range(times if self._effort == 1 else 1):
            self._guide.steer(self._effort)
        self._has_steered = True

    def breed(self, make: Callable[[Dice], Case | None]) -> None:
        """For a strategy that is written by hand, and whose cases stand alone."""
        if self._watch and self._plan.guide:
            Breeder(self._watch, self, self._dice, make).breed(self._effort)
            self._has_steered = True

    def finish(self, test: str, api: str, tally: Tally) -> None:
        if self._watch:
            self._watch.catch_up()
            tally.branches.update(self._watch.reach.branches)
            if self._has_steered:
                tally.corpus[test] = lines_of(self._watch.reach, test, api)

    def request(self, case: Case) -> Request | None:
        return self._loop.prepared(case)

    def judge(self, cases: Sequence[Case]) -> list[Result]:
        outcomes = self._loop.run(cases, place=False)
        results = {id(each.case.args): each.result for each in outcomes if isinstance(each, Judged)}
        return [results.get(id(case.args), {}) for case in cases]

    def _is_defined(self, case: Case) -> bool:
        try:
            client = self._session.client_for(case)
            client._api.require_defined(case, client.profile)
        except (PreconditionError, CannotRunError):
            return False
        return True

    def _send_relatives(self, sample_of: SampleOf) -> None:
        """The same numbers, and so mostly the same paths, with other contents."""
        dice, relatives = self._dice, []
        for sample in filter(
            None, map(sample_of, self._saved if self._plan.effort != "quick" else ())
        ):
            drawn = [name for name in present(sample) if sample.form.tensors[name]._is_drawn]
            changes = {
                k: v
                for name in drawn
                for k, v in patterned(sample, name, patterns.fresh, dice).items()
            }
            if relative := sample.varied(changes | {REFIT: frozenset()}, dice):
                relatives.append(relative.case)
        for _ in self._loop.run(relatives):
            pass


def samples_of(
    symbol: str, space: Space, profile: object, stream_axis: str | None = None
) -> SampleOf:
    """For a declared kernel. A call that is there to be refused is not varied."""
    form = Form(space, profile, partial(Case, symbol), stream_axis)

    def sample_of(case: Case) -> Sample | None:
        return (
            form.sample(case, case.args)
            if case.call == symbol and not case.args.get("null")
            else None
        )

    return sample_of
