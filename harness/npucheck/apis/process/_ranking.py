"""Argmax and top-k, which emit `syn_classification_t` records."""

from typing import ClassVar

import numpy as np

from npucheck.apis.process._profile import Profile
from npucheck.apis.process._requirements import ARGMAX, TOP_K, RankingScope
from npucheck.apis.process._stage import FLOAT32, INT8, UINT8, Output, Stage, single
from npucheck.core._case import Array, Result
from npucheck.core._judgement import Judgement
from npucheck.core._requirement import Requirement

RECORD = np.dtype([("index", "<u4"), ("score", "<f4")])
RECORD_SIZE = RECORD.itemsize
# Up to this many scores, one sort is quicker than picking out the contenders first.
_SORTED_WHOLE = 512


def argmax(scores: Array) -> int:
    """The flat index of the highest score; of several, the lowest index."""
    return int(Argmax.checked(scores, None).ranking(1)[0])


def top_k(scores: Array, *, k: int) -> Array:
    """The flat indices of up to `k` highest scores, descending; ties go to the lowest index."""
    return TopK.checked(scores, {"k": k}).ranking(k)


class Ranking(Stage):
    scope: ClassVar[RankingScope]
    takes = (FLOAT32, INT8, UINT8)

    def open_point(self) -> Requirement | None:
        if not self.data.size:
            return self.scope.empty
        if self.data.dtype == UINT8:
            return self.scope.uint8
        is_finite = self.data.dtype == INT8 or b"\0" not in np.isfinite(self.data).tobytes()
        return None if is_finite else self.scope.not_finite

    @property
    def shape(self) -> tuple[int, ...]:
        return (min(self.config.get("k", 1), self.data.size),)

    @property
    def needed(self) -> int:
        return self.shape[0] * RECORD_SIZE

    def ranking(self, count: int) -> Array:
        """The indices of up to `count` of the highest scores, the earlier first among equals."""
        # Widened first, because -128 has no opposite in int8.
        keys = np.negative(self.data.ravel(), dtype=FLOAT32)
        if keys.size <= max(count, _SORTED_WHOLE):
            return keys.argsort(kind="stable")[:count]
        contenders = np.flatnonzero(~(keys > np.partition(keys, count - 1)[count - 1]))
        return contenders[np.argsort(keys[contenders], kind="stable")[:count]]

    def judge_output(
        self, result: Result, capacity: int, profile: Profile, judgement: Judgement
    ) -> None:
        records, header = result["classifications"], result.get("header")
        size = len(records) * RECORD_SIZE if header is None else header["size"]
        whole = size == len(records) * RECORD_SIZE == self.needed
        why = f"the size is {size}, expected {self.needed}: {self.shape[0]} records"
        if not judgement.check(self.blame_for_refusal() or self.scope.size, whole, why):
            return
        if header is not None:
            output = Output(size, header["dtype"], tuple(header["shape"]), b"")
            self.judge_layout(output, self.shape, judgement)
        indices = [record["index"] for record in records]
        if self._judge_indices(indices, judgement):
            scores = [single(record["score"]) for record in records]
            own = self.data.reshape(-1)[indices].tolist()
            judgement.check(
                self.scope.scores, scores == own, lambda: f"the scores are {scores}, expected {own}"
            )

    def _judge_indices(self, indices: list[int], judgement: Judgement) -> bool:
        flat, count = self.data.reshape(-1), len(indices)
        leaders = self.ranking(count + 1)
        expected, leading = leaders[:count].tolist(), flat[leaders].tolist()

        def why() -> str:
            return f"the indices are {indices}, expected {expected}"

        distinct = len(set(indices)) == count and max(indices) < flat.size
        scores = flat[indices].tolist() if distinct else []
        highest = sorted(scores, reverse=True) == leading[:count]
        if not judgement.check(self.scope.highest, highest, why):
            return False
        descending = scores == leading[:count]
        if leading[0] != leading[count - 1]:
            judgement.check(TOP_K.order, descending, why)
        if len(set(leading)) < len(leading):
            lowest = indices == expected if descending else set(indices) == set(expected)
            judgement.check(self.scope.ties, lowest, why)
        return True


class Argmax(Ranking):
    scope = ARGMAX


class TopK(Ranking):
    scope = TOP_K

    def flaw(self) -> Requirement | None:
        return None if self.config["k"] > 0 else TOP_K.zero_k

    def limits(self, profile: Profile) -> list[Requirement]:
        return TOP_K.k.reached(self.config["k"], profile.max_k)

    def blame_for_refusal(self) -> Requirement | None:
        return TOP_K.k_above_count if self.config["k"] > self.data.size else None
