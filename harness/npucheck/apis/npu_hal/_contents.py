"""Follows what the HAL holds through a sequence, and judges each output that is read.

A wrong output may be the fault of the inference, or of any call since that should have left the
data alone. So each datum carries the requirements that it has `relied` on. With none the inference
is blamed, with one that requirement, and with several the one about mixes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from npucheck.apis.npu_hal import _requirements as r
from npucheck.apis.npu_hal._inference import WINNING_SCORE, stub_output
from npucheck.apis.npu_hal._ledger import Ledger
from npucheck.apis.npu_hal._profile import Profile
from npucheck.apis.npu_hal._steps import content_of, entry_size, is_short_read
from npucheck.core._case import Array
from npucheck.core._judgement import Difference
from npucheck.core._requirement import Requirement
from npucheck.sequences._steps import Step

_SHOULD_KEEP = {
    "get_output": r.OUTPUT_KEEPS_DATA,
    "suspend": r.SUSPEND_KEEPS_DATA,
    "resume": r.SUSPEND_KEEPS_DATA,
}


@dataclass
class _Datum:
    """An input, or the output that it leads to.

    `shows` is what a right answer proves besides. `voided` is the OPEN point that has since made
    the answer free.
    """

    input: bytes
    shows: tuple[Requirement, ...]
    relied: set[Requirement] = field(default_factory=set)
    voided: Requirement | None = None


def _blame(relied: set[Requirement]) -> Requirement | None:
    if r.INVOKE_UNDISTURBED in relied:
        return r.INVOKE_UNDISTURBED
    return r.MIXED_KEEPS_DATA if len(relied) > 1 else next(iter(relied), None)


class Contents:
    def __init__(self, profile: Profile, ledger: Ledger) -> None:
        self._profile = profile
        self._ledger = ledger
        # The inputs whose right answer has been seen, with that answer.
        self._proven: dict[bytes, Array] = {}
        # The inputs that the inference got wrong, which can show nothing about other calls.
        self._disproven: set[bytes] = set()
        self.forget()

    def forget(self) -> None:
        self._model_relied: set[Requirement] = set()
        self._input: _Datum | None = None
        self._output: _Datum | None = None

    def suspect(self, step: Step, status: str) -> Requirement | None:
        """What else than the call itself to blame for refusing `step`, which should have worked."""
        if step["call"] == "get_output" and self._output:
            return _blame(self._output.relied | self._read_relies(step))
        if step["call"] in ("set_input", "invoke") and status == "EPERM":
            return _blame(self._model_relied)
        return _blame(self._input.relied) if step["call"] == "invoke" and self._input else None

    def refused(self, rule: Requirement | None) -> None:
        if rule is r.OUTPUT_NONE and self._output and self._output.voided:
            self._ledger.choose(self._output.voided, "drops the data")
        elif rule is r.OUTPUT_NONE or rule is r.OUTPUT_SIZE_SHORT:
            self._ledger.choose(rule, "fails")
        self._rely(r.REFUSAL_HARMLESS)

    def worked(self, step: Step, answer: Mapping[str, Any]) -> None:
        call = step["call"]
        if call == "deinit":
            self.forget()
        elif call == "load_model":
            self._model_relied = set()
            self._void(self._input, r.LOAD_CLEARS)
            self._void(self._output, r.LOAD_CLEARS)
        elif call == "set_input":
            self._set_input(step)
        elif call in ("invoke", "invoke_async"):
            self._invoke(step)
        elif call == "get_output":
            self._read(step, answer)
        if call in _SHOULD_KEEP:
            self._rely(_SHOULD_KEEP[call])

    def _rely(self, requirement: Requirement) -> None:
        self._model_relied.add(requirement)
        for datum in filter(None, (self._input, self._output)):
            datum.relied.add(requirement)

    def _void(self, datum: _Datum | None, open_point: Requirement) -> None:
        if datum and not datum.voided:
            datum.voided = open_point

    def _model_is_there(self) -> None:
        if blamed := _blame(self._model_relied):
            self._ledger.passed(blamed)
        self._model_relied = set()

    def _set_input(self, step: Step) -> None:
        self._model_is_there()
        self._void(self._output, r.OUTPUT_AFTER_INPUT)
        content, earlier = content_of(step), self._input
        self._input = None
        if content is not None:
            shows = [] if step.get("keep") else [r.INPUT_COPIES]
            if earlier and len(content) < len(earlier.input):
                shows.append(r.INPUT_REPLACES)
            self._input = _Datum(content, tuple(shows))

    def _invoke(self, step: Step) -> None:
        self._model_is_there()
        self._output = None
        if given := self._input:
            relied = {r.INVOKE_UNDISTURBED} if "during" in step else set(given.relied)
            self._output = _Datum(given.input, given.shows, relied, given.voided)
            given.relied.add(r.INVOKE_KEEPS_INPUT)
        self._model_relied.add(r.INVOKE_KEEPS_INPUT)

    def _read_relies(self, step: Step) -> set[Requirement]:
        return set() if entry_size(step, self._profile) else {r.OUTPUT_SIZE_ZERO}

    def _expected(self, datum: _Datum) -> tuple[Array | None, Requirement]:
        if not self._profile.model:
            return stub_output(datum.input), r.INVOKE_WINNER
        if datum.input in self._profile.golden:
            return np.frombuffer(self._profile.golden[datum.input], np.int8), r.INVOKE_GOLDEN
        return self._proven.get(datum.input), r.INVOKE_SAME_ANSWER

    def _read(self, step: Step, answer: Mapping[str, Any]) -> None:
        size, datum = answer.get("size"), self._output
        actual = np.frombuffer(np.asarray(answer.get("output", b"")).tobytes(), np.int8)
        if datum is None:
            self._ledger.choose(r.OUTPUT_NONE, "gives some bytes" if size else "gives no bytes")
            return
        expected, inference = self._expected(datum)
        if datum.voided:
            if expected is not None and not is_short_read(step, self._profile):
                same = size == expected.size and np.array_equal(actual, expected)
                self._ledger.choose(datum.voided, "keeps the data" if same else "drops the data")
        elif is_short_read(step, self._profile):
            cut = size == step["size"] or (expected is not None and size != expected.size)
            self._ledger.choose(r.OUTPUT_SIZE_SHORT, "truncates" if cut else "gives the whole size")
        elif expected is None:
            self._first_sight(datum, size, actual, step)
        elif datum.relied and datum.input in self._disproven:
            self.forget()
        elif self._is_right(datum, inference, expected, size, actual, step):
            self._proven[datum.input] = expected
        else:
            if not (datum.relied or self._read_relies(step)):
                self._disproven.add(datum.input)
            self.forget()

    def _first_sight(self, datum: _Datum, size: Any, actual: Array, step: Step) -> None:
        """A real model's answer to a new input, which later ones have to agree with."""
        if datum.relied or self._read_relies(step):
            return
        self._ledger.passed(r.OUTPUT_SIZE)
        if size and size == actual.size:
            self._proven[datum.input] = actual
        else:
            limit = self._profile.output_limit
            what = f"size is {size}, expected 1 to {limit} (the profile's output_limit)"
            self._ledger.fail(r.OUTPUT_SIZE, what)

    def _is_right(
        self,
        datum: _Datum,
        inference: Requirement,
        expected: Array,
        size: Any,
        actual: Array,
        step: Step,
    ) -> bool:
        ledger = self._ledger
        blamed = _blame(datum.relied | self._read_relies(step))
        # Lost data leaves no output or another input's, but not one of another form.
        sized = blamed if blamed and (not size or datum.input in self._proven) else r.OUTPUT_SIZE
        if not ledger.expect(sized, "size", size, expected.size):
            return False
        if actual.tobytes() == expected.tobytes():
            ledger.judgement.checked.update([blamed] if blamed else [inference, *datum.shows])
            if inference is r.INVOKE_WINNER and not blamed:
                ledger.passed(r.INVOKE_ZEROS)
            return True
        actual = np.resize(actual, expected.size)
        wrong, requirement = actual != expected, r.INVOKE_ZEROS
        decisive = wrong
        if inference is r.INVOKE_WINNER:
            winners = actual == WINNING_SCORE
            decisive = winners != (expected == WINNING_SCORE)
            if winners.sum() > 1 and datum.input not in self._proven:
                blamed = None
        if decisive.any():
            # How an input was passed is blamed only if the same bytes have been answered right.
            passing = datum.shows[-1] if datum.shows and datum.input in self._proven else None
            wrong, requirement = decisive, blamed or passing or inference
        elif not blamed:
            ledger.judgement.checked.update([inference, *datum.shows])
        difference = Difference("output", expected, actual, wrong)
        ledger.fail(requirement, str(difference), difference)
        return requirement is r.INVOKE_ZEROS
