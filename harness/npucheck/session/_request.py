"""A case as messages for the agent, and their replies as its result."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from npucheck.core._case import CONVENTION, UNDEFINED, Case, Result
from npucheck.core._client import Client
from npucheck.session._registers import spoiled_in_words
from npucheck.session._strays import Stray
from npucheck.wire._calls import (
    FENCE_FLAGS,
    RESET,
    SENT,
    Buffer,
    Call,
    Placement,
    Reply,
    encode_call,
    encode_terse_call,
)
from npucheck.wire._hello import Hello


class CannotRunError(ValueError):
    """This device cannot take the case. The message says why."""


@dataclass(slots=True)
class Request:
    """A case, ready to send, and its replies so far. A repeated case has its calls twice.

    `deadline` is the seconds that each call was given, when it was last sent. `terse` has
    what it takes to encode each message again with its tensors left out, where that is to be done.
    `memory` is the most of the agent's arena that a call takes. `stray` is its access outside the
    buffers, if it made one.
    """

    case: Case
    client: Client[Any]
    calls: list[Call]
    messages: list[bytes]
    memory: int
    terse: Sequence[tuple[Call, int, int, Placement]] = ()
    boot_calls: int = 0
    deadline: float = 0
    replies: list[Reply] = field(default_factory=list)
    stray: Stray | None = None
    _checksum: int | None = None

    @property
    def checksum(self) -> int:
        if self._checksum is None:
            self._checksum = sum(map(zlib.crc32, self.messages))
        return self._checksum

    @property
    def size(self) -> int:
        return sum(map(len, self.messages))

    def short_messages(self) -> list[bytes]:
        """The shortest that do for `messages`, if the agent has kept nothing of an earlier case."""
        messages = []
        previous: Sequence[Buffer] = ()
        for each in self.terse:
            messages.append(encode_terse_call(*each, previous))
            previous = each[0].buffers
        return messages or self.messages

    @property
    def heap_growth(self) -> int:
        return sum([reply.heap_growth for reply in self.replies])

    @property
    def pending(self) -> Call:
        """The call that is to be answered next."""
        return self.calls[len(self.replies) % len(self.calls)]

    def result(self) -> Result:
        """It has only the key `unjudged`, with the reason, if a call could not be made."""
        count, replies = len(self.calls), self.replies
        for reply in replies:
            if not reply.had_room:
                return {"unjudged": "the scratch that the code asks for does not fit the target"}
        effects: Result = {}
        for number, reply in enumerate(replies):
            if reply.effects or reply.changed:
                call = self.calls[number % count]
                found = self._effects(call, reply)
                # A twin's other faults do its answer no harm, and its own test reports them.
                if not call.culprit:
                    effects = found | effects
                elif trouble := {
                    k: v for k, v in found.items() if k not in (CONVENTION, UNDEFINED)
                }:
                    return {"culprit": call.culprit} | trouble
        result = self.client._decode(self.case, replies[:count]) | effects
        if len(replies) > count:
            result["again"] = self.client._decode(self.case, replies[count:])
        return result

    def _effects(self, call: Call, reply: Reply) -> Result:
        found: Result = {"changed": list(reply.changed)} if reply.changed else {}
        if "offsets" in reply.effects:
            self.stray = self.stray or Stray.decode(reply.effects, call, "write")
            found |= self.stray.as_overrun()
        if "register" in reply.effects:
            found[CONVENTION] = spoiled_in_words(reply.effects["register"], self.client._hello)
        if "undefined" in reply.effects:
            found[UNDEFINED] = reply.effects["undefined"]
        return found


def make_request(
    case: Case, client: Client[Any], hello: Hello, extra_flags: int, *, terse: bool = False
) -> Request:
    """Raises PreconditionError for an undefined case, or CannotRunError."""
    client._api.require_defined(case, client.profile)
    if not hello.symbols.issuperset(client._needs(case)):
        missing = sorted(set(client._needs(case)) - hello.symbols)
        raise CannotRunError(f"the implementation has no {', '.join(missing)}")
    if case.probe == "leak" and "heap" not in hello.features:
        raise CannotRunError("the agent's port has no `heap_used`")
    calls = client._encode(case)
    memory = max([call.memory for call in calls], default=0)
    if memory > hello.arena_size:
        raise CannotRunError(
            f"the case needs {memory} bytes, and the target has {hello.arena_size}"
        )
    terse = terse and client._abridge(case, calls)
    runs = [(calls, case.placement)]
    if case.repeat:
        other_garbage = case.placement._replace(garbage=case.placement.garbage ^ 0xFF)
        runs.append((list(map(_refilled, calls)), other_garbage))
    api = hello.apis.index(client._api.name)
    flags = extra_flags | FENCE_FLAGS[case.fence]
    first_flags = flags | RESET if client._resets(case) else flags
    parts = [
        (call, api, flags if index else first_flags, placement)
        for run, placement in runs
        for index, call in enumerate(run)
    ]
    messages = [encode_call(*each) for each in parts]
    return Request(case, client, calls, messages, memory, parts if terse else ())


def _refilled(call: Call) -> Call:
    """The same call over other garbage, which must not matter."""
    buffers = [
        each if each.flags & SENT and not each.slack else replace(each, fill=each.fill ^ 0xFF)
        for each in call.buffers
    ]
    return replace(call, buffers=buffers)
