"""What the client of any API with sequences does."""

from collections.abc import Sequence

from npucheck.core._case import Case, Result
from npucheck.core._client import Client, ProfileT
from npucheck.core._judgement import Violation
from npucheck.sequences._steps import Step, cut_after


class SequenceClient(Client[ProfileT]):
    def run(self, steps: Sequence[Step]) -> Result:
        """The result has one answer for each step, under `steps`."""
        (call,) = self._api.calls
        return self._run(Case(call, {"steps": list(steps)}))

    def _up_to(self, violation: Violation, case: Case) -> Case:
        return cut_after(case, violation)
