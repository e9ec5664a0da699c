"""Steps as calls, and replies as answers. The binding, npu_hal.c, is the other end."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from npucheck.apis.npu_hal._inference import WINNING_SCORE
from npucheck.apis.npu_hal._machine import REPORTED_STATES
from npucheck.apis.npu_hal._profile import Profile
from npucheck.apis.npu_hal._profile_table import NAME_BYTES
from npucheck.apis.npu_hal._requirements import FUNCTIONS, symbol
from npucheck.apis.npu_hal._steps import entry_size, input_of, plain_model, size_of
from npucheck.sequences._steps import Step
from npucheck.wire._calls import RETURNED, SENT, Buffer, Call, Reply
from npucheck.wire._hello import Hello

_OPERATIONS = {name: number for number, name in enumerate(FUNCTIONS)}
START, DESCRIBE_MODEL, _INTERRUPTED_INVOKE = range(len(FUNCTIONS), len(FUNCTIONS) + 3)

_NULL_POINTER, _NULL_SIZE, _FAULT, _KEEP, _AWAIT, _PADDED, _FROM_READABLE, _FROM_FILE = (
    1 << bit for bit in range(8)
)
# On the input of an interrupted invoke, where an agent that does not know it takes no notice.
_THROUGHOUT = _AWAIT
_OTHER_USER_DATA, _DATA_CHANGED, _NO_NAME = 1 << 8, 1 << 9, 1 << 10
_SEEN, _SWEPT = 1, 2
_UNSIGNED = 0xFFFFFFFF
_GET_STATE = symbol("get_state")


def encode(step: Step, number: int, profile: Profile, hello: Hello) -> Call:
    if "during" in step:
        given = _encode_one(input_of(step), number, profile, hello)
        inner = _encode_one(step["during"], number, profile, hello)
        packed = given.words[0] | _THROUGHOUT * step.get("throughout", False)
        words = [packed, *given.words[1:], inner.operation, *inner.words]
        return Call(_INTERRUPTED_INVOKE, words, [*given.buffers, *inner.buffers])
    call = _encode_one(step, number, profile, hello)
    if call.words and call.words[0] & _FROM_READABLE:
        # The binding starts as far into its readable range as this lies past an aligned address.
        call.buffers = [Buffer.scratch("data", 0, align=1)]
    return call


def _encode_one(step: Step, number: int, profile: Profile, hello: Hello) -> Call:
    call, null = step["call"], step.get("null")
    if len(step) == 1 and call in ("init", "deinit", "get_state", "invoke", "suspend", "resume"):
        return Call(_OPERATIONS[call])
    flags = _NULL_SIZE if null == "size" else _NULL_POINTER if null else 0
    flags |= _FAULT * step.get("fault", False) | _KEEP * step.get("keep", False)
    size, fill = 0, step.get("fill", 0)
    buffers: list[Buffer] = []
    if call in ("load_model", "set_input"):
        size = size_of(step, profile)
        source, buffers = (0, []) if null else _payload(step, size, profile, hello)
        flags |= source
    elif call == "get_output":
        # A byte that the HAL leaves unwritten then reads as a second winner.
        size, fill = entry_size(step, profile), WINNING_SCORE
        buffers = [Buffer.output("data", profile.output_limit, align=1)]
    elif call == "get_caps":
        buffers = [Buffer("caps.name", NAME_BYTES, RETURNED)]
    elif call == "invoke_async" and profile.async_works:
        flags |= _AWAIT
    packed = flags | step.get("index", 0) << 8 | fill << 16 | (number + 1 & 0xFF) << 24
    return Call(_OPERATIONS[call], [packed, size], buffers)


def _payload(step: Step, size: int, profile: Profile, hello: Hello) -> tuple[int, list[Buffer]]:
    if "data" in step:
        data = step["data"].tobytes()
    elif "size" not in step:
        if profile.model:
            return _FROM_FILE, []
        data = plain_model(profile)
    elif size > hello.readable:
        # No target can send this, so ask for more memory than this one has.
        return 0, [Buffer.scratch("data", max(size, hello.arena_size + 1))]
    elif size:
        return _FROM_READABLE, []
    else:
        data = b""
    if len(data) < size:
        return _PADDED, [
            Buffer.scratch("data", size, align=1),
            Buffer.input("the end of data", data),
        ]
    return 0, [Buffer("data", size, SENT, data, align=1)]


def decode(step: Step, reply: Reply, hello: Hello) -> dict[str, Any]:
    answer = _answer(step, reply.words, reply.buffers, hello)
    if "during" in step:
        input_status, sighting, *inner = reply.words[3:]
        answer["input_status"] = hello.status_name(input_status)
        if sighting == _SEEN:
            answer["during"] = _answer(step["during"], inner, reply.buffers, hello)
        elif sighting == _SWEPT:
            answer["swept"] = True
    return answer


def changed_data(reply: Reply) -> bool:
    return bool(reply.words[2] & _DATA_CHANGED)


def _answer(
    step: Step, words: Sequence[int], buffers: Sequence[bytes], hello: Hello
) -> dict[str, Any]:
    status, state, notes, *values = words
    call = step["call"]
    answer: dict[str, Any] = {"status": hello.status_name(status)}
    if _GET_STATE in hello.symbols:
        answer["state"] = REPORTED_STATES[state] if 0 <= state < 4 else str(state)
    if callbacks := notes & 0xFF:
        answer["callbacks"] = callbacks
        if call == "invoke_async":
            answer["callback_status"] = hello.status_name(values[0])
            answer["user_data"] = "other" if notes & _OTHER_USER_DATA else "same"
    if status == 0 and call == "get_output":
        answer["size"] = values[0] & _UNSIGNED
        answer["output"] = np.frombuffer(buffers[-1], np.int8)
    elif status == 0 and call == "get_caps":
        answer["name"] = None if notes & _NO_NAME else buffers[-1].decode("utf-8", "replace")
        answer["max_ops_per_sec"] = values[0] & _UNSIGNED
        answer["scratch_size"] = values[1] & _UNSIGNED
        answer["supported_dtypes"] = values[2]
        answer["supports_async"] = bool(values[3])
    return answer
