"""The steps that sequences are made of, for one profile on one target."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from npucheck.apis.npu_hal._requirements import CALL, FAULT_HOOK, symbol
from npucheck.apis.npu_hal._steps import CLASSES, MAX_BYTES, SLOT_BYTES
from npucheck.clients.npu_hal import NpuHalClient
from npucheck.core._case import Array, Case
from npucheck.search._contents import draw_array, noise
from npucheck.search._dice import Dice
from npucheck.search._lengths import FRAME_SIZES, beside_edges
from npucheck.sequences._steps import Step, step
from npucheck.suite._suite import Suite

INIT, DEINIT, SUSPEND, RESUME = map(step, ("init", "deinit", "suspend", "resume"))
CAPS, STATE, LOAD, READ = map(step, ("get_caps", "get_state", "load_model", "get_output"))
INVOKE, ASYNC = step("invoke"), step("invoke_async")
FAULT = step("invoke", fault=True)
ANSWER = (INVOKE, READ)

# Every bit of a uint8_t, so that no narrower or signed test of it goes unseen.
BAD_INDICES = (1, 2, 4, 8, 16, 32, 64, 127, 128, 255)
# Room for a case's other buffers, and for the guards around them all.
_OVERHEAD = 1024
_BRITTLE = 8


def sequence(*steps: Step, power_on: bool = False) -> Case:
    return Case(CALL, {"steps": list(steps), **({"power_on": True} if power_on else {})})


class Steps:
    """Makes only steps that the profile defines."""

    def __init__(self, suite: Suite) -> None:
        self.profile = suite.client(NpuHalClient).profile
        self._hello = suite.hello
        self._plain_count = 0

    def can_send(self, each: Step) -> bool:
        needs = [symbol(each["call"]), *[FAULT_HOOK] * ("fault" in each)]
        unreadable = "data" not in each and each.get("size", 0) > self._hello.readable
        payload = each["call"] in ("load_model", "set_input") and "null" not in each
        return self._hello.symbols.issuperset(needs) and not (payload and unreadable)

    def sendable(self, steps: Iterable[Step]) -> list[Step]:
        return list(filter(self.can_send, steps))

    def _input(self, data: Array, size: int, fill: int = 0, **more: Any) -> Step:
        padding = {"size": size, "fill": fill} if size > data.size else {}
        return step("set_input", data=data[-size:] if size < data.size else data, **padding, **more)

    def plain_input(self, **more: Any) -> Step:
        """An input that any sound inference gets right, and of another class than the last few.

        Bugs in the inference then stay out of the verdicts on the calls around it.
        """
        self._plain_count += 1
        size = self.profile.input_size or min(4, self.profile.input_limit)
        data = np.full(min(size, 4), 0, np.uint8)
        data[0] = 1 + self._plain_count % (CLASSES - 2)
        return self._input(data, size, **{"keep": True, **more})

    def sized_input(self, dice: Dice, size: int) -> Step:
        """Random bytes, sent whole if the link and the target allow it."""
        if size + _OVERHEAD > self._hello.arena_size:
            return step("set_input", size=size)
        sent = size if size <= max(dice.budget, 64) else dice.between(1, 16)
        fill = dice.pick((255, 129, 127, 1, dice.between(0, 255)))
        return self._input(_some_bytes(dice, sent), size, fill)

    def frame(self, dice: Dice, size: int) -> Step:
        """Noise from end to end, so that a block which is lost, repeated or stale shows."""
        return self._input(noise(dice, np.uint8, [size]), size)

    def frame_sizes(self, most: int = 1 << 20) -> list[int]:
        profile = self.profile
        sizes = [profile.input_size] if profile.input_size else [*FRAME_SIZES, profile.input_limit]
        most = min(most, profile.input_limit, self._hello.arena_size - _OVERHEAD)
        return sorted({size for size in sizes if size <= most})

    def any_input(self, dice: Dice) -> Step:
        limit = min(self.profile.input_limit, self._hello.arena_size - _OVERHEAD)
        if dice.chance(0.1):
            size = max(1, limit - dice.pick((0, 0, 1, 2, 3)))
        else:
            size = dice.count(limit if dice.chance(0.3) else min(limit, dice.budget))
        return self.sized_input(dice, self.profile.input_size or size)

    def proof(self, given: Step) -> list[Step]:
        """Shows the answer to `given`, then leaves another in its place."""
        return self.sendable([given, *ANSWER, self.plain_input(), INVOKE])

    def whole_input(self, data: bytes) -> Step:
        return step("set_input", data=np.frombuffer(data, np.uint8))

    def any_model(self, dice: Dice) -> Step:
        return LOAD if self.profile.model or dice.chance(0.5) else self.new_model(dice)

    def new_model(self, dice: Dice) -> Step:
        """Unless the profile names the only one that will do."""
        limit = self.profile.model_limit
        if self.profile.model:
            return LOAD
        if dice.chance(0.5) or not self._hello.readable:
            return step("load_model", data=_some_bytes(dice, dice.edgy(1, min(SLOT_BYTES, limit))))
        return step("load_model", size=dice.count(min(limit, self._hello.readable)))

    def blank_models(self) -> list[Step]:
        """What erased flash and cleared RAM hold, which to these backends is a model too."""
        size = min(SLOT_BYTES, self.profile.model_limit)
        levels = () if self.profile.model else (0xFF, 0)
        return [step("load_model", data=np.full(size, level, np.uint8)) for level in levels]

    def sized_models(self) -> list[Step]:
        """Of sizes up to the limit, at which a narrow counter or an alignment rule would show."""
        limit = self.profile.model_limit
        edges = (3, 255, 257, 65535, 65537, 262145, *(2**power for power in range(19)))
        sizes = [] if self.profile.model else sorted({*edges, limit - 1, limit})
        return [step("load_model", size=size) for size in sizes if 0 < size <= limit]

    def input_sizes(self) -> list[int]:
        limit = self.profile.input_limit
        edges = (*range(1, 10), 258, *beside_edges(255, 1025), *beside_edges(65535, 65537))
        sizes = [size for size in sorted({*edges, limit - 1, limit}) if 0 < size <= limit]
        return [self.profile.input_size] if self.profile.input_size else sizes

    def bad_models(self) -> list[Step]:
        """One of each fault, then the rarer forms."""
        past = [step("load_model", size=size) for size in _past(self.profile.model_limit)]
        null, empty = step("load_model", null="data"), step("load_model", size=0)
        return self.sendable([null, empty, *past, step("load_model", null="data", size=0)])

    def bad_inputs(self) -> list[Step]:
        """One of each fault, then the rarer forms."""
        limit = self.profile.input_limit
        past = [step("set_input", size=size) for size in _past(limit)]
        if limit + _OVERHEAD < self._hello.arena_size:
            past[0] = self._input(np.array([CLASSES - 1], np.uint8), limit + 1, CLASSES)
        null = step("set_input", null="data", size=self.profile.input_size or 1)
        indexed = [self.other_input(index=index) for index in BAD_INDICES]
        empty = step("set_input", size=0)
        return self.sendable([null, empty, indexed[0], *past, *indexed[1:]])

    def other_input(self, **more: Any) -> Step:
        """Of a class that no plain input has, so that it shows if it is taken when refused."""
        size = self.profile.input_size or min(5, self.profile.input_limit)
        data = np.zeros(min(size, 5), np.uint8)
        data[0] = CLASSES - 1
        return self._input(data, size, **more)

    def rival_inputs(self, **more: Any) -> list[Step]:
        """One shorter than the input of `brittle_inputs`, and one longer."""
        sizes = (_BRITTLE // 2, _BRITTLE * 3 // 2) if self.brittle_inputs() else ()
        if "null" in more:
            return [step("set_input", size=size, **more) for size in sizes]
        return [self._input(np.array([CLASSES - 1], np.uint8), size, **more) for size in sizes]

    def brittle_inputs(self) -> list[Step]:
        """Two inputs, after which the answer changes if the HAL gains or loses a few bytes.

        The first leaves something behind the second. There are none where the size is not free.
        """
        if self.profile.input_size or self.profile.input_limit < 2 * _BRITTLE:
            return []
        one = np.ones(1, np.uint8)
        return [self._input(one, size, 1, keep=True) for size in (2 * _BRITTLE, _BRITTLE)]

    def bad_reads(self) -> list[Step]:
        """One of each fault, then the rarer forms."""
        nulls = [step("get_output", null=pointer) for pointer in ("data", "size")]
        return self.sendable([*nulls, *(step("get_output", index=i) for i in BAD_INDICES)])

    def odd_reads(self) -> list[Step]:
        sizes = (0, CLASSES, CLASSES + 1, 1, CLASSES - 1)
        return [step("get_output", size=min(size, self.profile.output_limit)) for size in sizes]

    def alphabet(self) -> list[Step]:
        """Each function used rightly, and wrongly in each way."""
        right = [INIT, DEINIT, CAPS, STATE, LOAD, self.other_input(keep=True), *ANSWER, ASYNC]
        wrong = [*self.bad_models()[:3], *self.bad_inputs()[:4], *self.bad_reads()[:3]]
        return self.sendable([*right, SUSPEND, RESUME, step("get_caps", null="caps"), *wrong])

    def situations(self) -> Iterator[Sequence[Step]]:
        """A way into each state, with each thing that the HAL may hold there."""
        loaded = (INIT, LOAD)
        fed = (*loaded, self.plain_input())
        ran = (*loaded, self.plain_input(), INVOKE)
        ways = [(), (INIT,), loaded, fed, ran, (INIT, SUSPEND), (*fed, SUSPEND), (*ran, SUSPEND)]
        ways += [(*ran, DEINIT), (*ran, SUSPEND, DEINIT, INIT), (*fed, FAULT)]
        ways.append((*fed, FAULT, DEINIT))
        return (way for way in ways if all(map(self.can_send, way)))

    def interrupted(self, call: Step, given: Step | None = None) -> Step:
        given = given or self.plain_input()
        payload = {key: given[key] for key in ("data", "size", "fill") if key in given}
        return step("invoke", **payload, during=call)


def _past(limit: int) -> list[int]:
    """One past a limit, then sizes whose low bits alone are within it."""
    sizes = (limit + 1, limit + 2, limit + 64, 2 * limit, 1 << 16 | 1, 1 << 20, MAX_BYTES)
    return [size for size in dict.fromkeys(sizes) if limit < size <= MAX_BYTES]


def _some_bytes(dice: Dice, size: int) -> Array:
    return draw_array(dice, np.uint8, [size], dice.pick((0, 0, 0, 128, 250)), 255)
