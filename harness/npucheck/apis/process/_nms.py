"""Greedy per-class non-maximum suppression.

Near the IoU threshold several answers are right, so an answer that differs from the reference is
verified rather than compared. If it is wrong, the judge looks for the fewest conventions that,
taken the other way, would make it right: those are the SHOULDs that it misses. Only an answer
that no convention explains breaks a MUST.
"""

import math
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import chain, combinations, pairwise

import numpy as np

from npucheck.apis.process._overlaps import Overlaps
from npucheck.apis.process._profile import Profile
from npucheck.apis.process._requirements import NMS
from npucheck.apis.process._stage import FLOAT32, Output, Stage, single
from npucheck.core._case import Array, Result
from npucheck.core._judgement import Judgement
from npucheck.core._requirement import Requirement

BOX_FIELDS = 6
BOX_SIZE = 24

# The likeliest explanation comes first.
_CONVENTIONS = (NMS.equal_score, NMS.ties, NMS.equal_iou, NMS.no_area, NMS.plain_area)
# A miss of any of these changes which boxes are kept, and so how much room they need.
SELECTION = (*_CONVENTIONS, NMS.suppresses, NMS.greedy, NMS.score_threshold, NMS.max_boxes)
# Between these sizes of coordinate, no area overflows or underflows float32.
_SMALLEST, _LARGEST = 2.0**-39, 2.0**62


def nms(boxes: Array, *, iou_threshold: float, score_threshold: float, max_boxes: int) -> Array:
    """The kept rows of float32 `[N, 6]` (x1, y1, x2, y2, score, class), by descending score."""
    thresholds = {"iou_threshold": iou_threshold, "score_threshold": score_threshold}
    stage = Nms.checked(boxes, {**thresholds, "max_boxes": max_boxes})
    return stage.boxes[stage.kept]


class Nms(Stage):
    scope = NMS
    takes = (FLOAT32,)
    takes_empty = True

    def flaw(self) -> Requirement | None:
        if self.data.nbytes % BOX_SIZE:
            return NMS.whole_boxes
        return None if self.config["max_boxes"] > 0 else NMS.zero_max_boxes

    def open_point(self) -> Requirement | None:
        boxes, threshold = self.boxes, single(self.config["iou_threshold"])
        sizes = np.abs(boxes[:, :4])
        if not (
            math.isfinite(threshold + single(self.config["score_threshold"]))
            and np.isfinite(boxes).all()
            and sizes.max(initial=0) <= _LARGEST
            and sizes.min(initial=1, where=sizes > 0) >= _SMALLEST
        ):
            return NMS.not_finite
        if not 0 <= threshold <= 1:
            return NMS.odd_threshold
        return NMS.inverted if (boxes[:, 2:4] < boxes[:, :2]).any() else None

    def limits(self, profile: Profile) -> list[Requirement]:
        return NMS.boxes.reached(self.data.size // BOX_FIELDS, profile.max_input_boxes)

    def blame_for_refusal(self) -> Requirement | None:
        return None if self.data.size else NMS.no_boxes

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.kept), BOX_FIELDS)

    @property
    def work(self) -> int:
        return (2 * (self.data.size // BOX_FIELDS)) ** 2

    @property
    def most_needed(self) -> int:
        return min(self.data.size // BOX_FIELDS, int(self.config["max_boxes"])) * BOX_SIZE

    @cached_property
    def boxes(self) -> Array:
        whole = self.data.size - self.data.size % BOX_FIELDS
        return self.data.reshape(-1)[:whole].reshape(-1, BOX_FIELDS)

    @cached_property
    def _overlaps(self) -> Overlaps:
        with np.errstate(all="ignore"):
            return Overlaps(self.boxes[:, :4], single(self.config["iou_threshold"]))

    @cached_property
    def _rivals(self) -> Array:
        """Pairs of different boxes of one class."""
        rivals: Array = np.equal.outer(self.boxes[:, 5], self.boxes[:, 5])
        rivals.flat[:: len(rivals) + 1] = False
        return rivals

    @cached_property
    def _candidates(self) -> list[int]:
        scores, least = self.boxes[:, 4].tolist(), single(self.config["score_threshold"])
        passing = [index for index, score in enumerate(scores) if score >= least]
        return sorted(passing, key=scores.__getitem__, reverse=True)

    @cached_property
    def _survivors(self) -> list[int]:
        suppresses = (self._overlaps.excess > 0) & self._rivals
        survivors, suppressed = [], np.zeros(len(suppresses), bool)
        for index in self._candidates:
            if not suppressed[index]:
                survivors.append(index)
                suppressed |= suppresses[index]
        return survivors

    @property
    def kept(self) -> list[int]:
        return self._survivors[: self.config["max_boxes"]]

    @property
    def has_one_answer(self) -> bool:
        return not (self._overlaps.maybe & ~self._overlaps.surely & self._rivals).any()

    def judge_output(
        self, result: Result, capacity: int, profile: Profile, judgement: Judgement
    ) -> None:
        output = Output.of(result)
        count = output.size // BOX_SIZE
        whole = count * BOX_SIZE == output.size == len(output.content)
        # A size that was never set shows as a shape that has fewer boxes.
        stale = output.shape[1:] == (BOX_FIELDS,) and output.shape[0] == len(self.kept) < count
        why = f"the size is {output.size}, expected {min(self.needed, capacity)}"
        if not judgement.check(NMS.size, whole and not stale, why):
            return
        self.judge_layout(output, (count, BOX_FIELDS), judgement)
        room = min(capacity // BOX_SIZE, self.config["max_boxes"])
        judgement.checked.update(self._exercised())
        if output.content != self.boxes[self.kept[:room]].tobytes():
            self._verify(output.content, room, judgement)

    def _exercised(self) -> Iterator[Requirement]:
        if not self.data.size:
            yield NMS.no_boxes
        if len(self._candidates) < len(self.boxes):
            yield NMS.score_threshold
        kept = self.kept
        if not kept:
            return
        yield from (NMS.copies, NMS.greedy)
        scores = self.boxes[kept, 4].tolist()
        excess, rivals = self._overlaps.excess[kept][:, kept], self._rivals[kept][:, kept]
        closest = excess.max(initial=-math.inf, where=rivals)
        features = {
            NMS.suppresses: len(self._survivors) < len(self._candidates),
            NMS.max_boxes: len(kept) < len(self._survivors),
            NMS.per_class: np.count_nonzero(excess > 0) > len(kept),
            NMS.equal_score: scores[-1] == single(self.config["score_threshold"]),
            NMS.equal_iou: closest == 0 and (self._overlaps.equal[kept][:, kept] & rivals).any(),
            NMS.ties: len(set(scores)) < len(scores),
            NMS.order: scores[0] != scores[-1],
            NMS.plain_area: closest > -single(self.config["iou_threshold"]),
            NMS.no_area: rivals[self._overlaps.no_area[kept]].any(),
        }
        yield from (requirement for requirement, present in features.items() if present)

    def _verify(self, content: bytes, room: int, judgement: Judgement) -> None:
        unused: dict[bytes, list[int]] = {}
        for index, box in enumerate(self.boxes):
            unused.setdefault(box.tobytes(), []).append(index)
        kept = []
        for place, box in enumerate(np.frombuffer(content, FLOAT32).reshape(-1, BOX_FIELDS)):
            if not unused.get(box.tobytes()):
                judgement.fail(NMS.copies, f"out[{place}] is {box}, which is no further input box")
                return
            kept.append(unused[box.tobytes()].pop(0))

        summary = f"kept input boxes {kept}, expected {self.kept[:room]}"
        pairs = list(pairwise((-self.boxes[index, 4], index) for index in kept))
        if any(first[0] > second[0] for first, second in pairs):
            judgement.fail(NMS.order, summary)
        elif any(first > second for first, second in pairs):
            judgement.fail(NMS.ties, summary)

        # Where no choice of conventions helps, blame what is left under the most lenient one.
        for count in range(len(_CONVENTIONS) + 1):
            choices = combinations(_CONVENTIONS, count)
            explanations = [each for each in choices if not self._objection(kept, room, each)]
            if explanations:
                for convention in set(explanations[0]) - set(judgement.violations):
                    judgement.fail(convention, summary)
                    rivals = (other for other in explanations if convention not in other)
                    judgement.add_alternatives(convention, chain.from_iterable(rivals))
                return
        if objection := self._objection(kept, room, _CONVENTIONS[:-1]):
            judgement.fail(objection[0], f"{objection[1]}: {summary}")

    @cached_property
    def _pixel_overlaps(self) -> Overlaps:
        return Overlaps(self.boxes[:, :4], single(self.config["iou_threshold"]), added=1)

    def _objection(
        self, kept: list[int], room: int, waived: Collection[Requirement]
    ) -> tuple[Requirement, str] | None:
        """Why greedy suppression cannot keep this set of boxes, with some conventions left free."""
        scores, least = self.boxes[:, 4], single(self.config["score_threshold"])
        overlaps = self._pixel_overlaps if NMS.plain_area in waived else self._overlaps
        if len(kept) > room:
            return NMS.max_boxes, f"there are more than {room} boxes"
        if low := [index for index in kept if scores[index] < least]:
            return NMS.score_threshold, f"box {low[0]} is below the score threshold"
        clashes = np.argwhere((overlaps.surely & self._rivals)[kept][:, kept])
        if len(clashes):
            first, second = (kept[place] for place in clashes[0])
            return NMS.suppresses, f"boxes {first} and {second} overlap too much"

        maybe = overlaps.maybe
        if NMS.equal_iou in waived:
            maybe = maybe | overlaps.equal
        if NMS.no_area in waived:
            maybe = maybe | overlaps.either_without_area
        # ahead[i, j]: kept box i is taken before box j.
        tied = np.equal.outer(scores[kept], scores)
        if NMS.ties not in waived:
            tied &= np.less.outer(kept, np.arange(len(scores)))
        ahead = np.greater.outer(scores[kept], scores) | tied
        covered = ahead & maybe[kept]
        missing = scores > least if NMS.equal_score in waived else scores >= least
        missing[kept] = False
        missing &= ~(covered & self._rivals[kept]).any(axis=0)
        if len(kept) == room:
            missing &= ~ahead.all(axis=0)
        if not missing.any():
            return None
        box = int(missing.argmax())
        if ((ahead & overlaps.surely[kept]).any(axis=0) | ~missing).all():
            return NMS.per_class, f"box {box} is overlapped only by another class"
        return NMS.greedy, f"nothing suppresses box {box}"
