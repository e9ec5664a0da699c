"""The host's end of a generated binding. `_binding.py` writes the other."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from npucheck.core._case import Case, Result
from npucheck.core._client import Client
from npucheck.core._errors import SetupError
from npucheck.core._validation import Table, parse
from npucheck.kernel._arguments import Scratch, Typed
from npucheck.kernel._binding import DESCRIBE, IN_PLACE_BIT, RUN, SET_UP
from npucheck.kernel._expected import without_ignored
from npucheck.kernel._judge import OK
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._own_judge import AFTER, WITH, Judge
from npucheck.kernel._presence import require_present
from npucheck.kernel._strategy import workload
from npucheck.kernel._stream import LENGTHS, UNCUT
from npucheck.kernel._unwritten import TWINS_FILL
from npucheck.search._formula import Values
from npucheck.search._parameters import Tensor
from npucheck.wire._calls import (
    CONSTANT,
    FULL_ALIGNMENT,
    PREPARED,
    QUERIED,
    RETURNED,
    SENT,
    UNWRITTEN,
    Buffer,
    Call,
    Reply,
)
from npucheck.wire._recipes import bytes_of

_WHOLE = int, np.integer


class KernelClient(Client[Any]):
    """`declare_api` makes a subclass for each API."""

    _kernels: Mapping[str, Kernel]
    _judges: ClassVar[Mapping[str, Judge]]
    _profile_table: ClassVar[type[Table]]

    @classmethod
    def _load_profile(cls, table: Mapping[str, Any], folder: Path | None) -> Any:
        return parse(cls._profile_table, table)

    def _only_dtype(self, call: str, argument: str) -> str | None:
        tensors = self._kernels[call].space.inputs
        return next((each.ctype.dtype.name for each in tensors if each.name == argument), None)

    def _settle(self) -> None:
        users = [kernel for kernel in self._kernels.values() if kernel.is_users]
        require_present(users, self._hello.symbols, None)
        listing = Buffer.output("numbers", 4 * 256)
        known = np.frombuffer(self._ask_binding(Call(DESCRIBE, (), [listing])).buffers[0], "<u4")
        for kernel in self._kernels.values():
            if self._hello.symbols.issuperset(kernel.own_symbols) and kernel.number not in known:
                raise SetupError(
                    f"the agent was built from another declaration of {kernel.symbol}. "
                    "Run `npucheck export-agent` again, and rebuild the firmware."
                )

    def _needs(self, case: Case) -> Sequence[str]:
        kernel = self._kernels[case.call]
        return kernel.own_symbols + (kernel.twin.own_symbols if kernel.twin else ())

    def _main_input(self, call: str) -> int:
        buffers = enumerate(self._kernels[call].buffers)
        return next(
            (n for n, e in buffers if isinstance(e, Tensor) and e.is_read and e._is_drawn), 0
        )

    def _boot_calls(self) -> list[Call]:
        return [Call(SET_UP)] if any(k.family.setup for k in self._kernels.values()) else []

    def _encode(self, case: Case) -> list[Call]:
        kernel = self._kernels[case.call]
        values = kernel.space.values(case.args, self.profile)
        call = _call(kernel, values)
        if kernel.family.varied and (changes := kernel.family.varied(values)):
            return [call, _call(kernel, {**values, **changes}), call]
        if (control := kernel.control) is None:
            return [call]
        plain = {key: value for key, value in case.args.items() if key != "in_place"}
        plain |= {LENGTHS: UNCUT} if kernel.stream else {}
        twins = _call(control, control.space.values(plain, self.profile))
        twins.culprit = kernel.twin.symbol if kernel.twin else twins.culprit
        for buffer in twins.buffers:
            buffer.align, buffer.fill = FULL_ALIGNMENT, TWINS_FILL
        return [twins, call]

    def _abridge(self, case: Case, calls: Sequence[Call]) -> bool:
        kernel = self._kernels[case.call]
        values = kernel.space.values(case.args, self.profile)
        for each in (each for call in calls for each in call.buffers):
            if each.data and each.name != LENGTHS:  # The control has other lengths.
                each.abridge(values[each.name])
        expected = self._judges[case.call].exact_outputs(values)
        for output, call in itertools.product(kernel.outputs if expected else (), calls):
            buffer = call.buffers[_home(kernel, output, values)]
            buffer.expect(expected[output.name].astype(output.ctype.dtype).tobytes())
        if kernel.room and expected:
            buffer = calls[0].buffers[kernel.buffers.index(kernel.room)]
            buffer.expect(expected[buffer.name].tobytes().ljust(buffer.size, bytes([UNWRITTEN])))
        return True

    def _decode(self, case: Case, replies: Sequence[Reply]) -> Result:
        kernel = self._kernels[case.call]
        values = kernel.space.values(case.args, self.profile)
        if kernel.family.varied and len(replies) > 1:
            return {
                name + suffix: output
                for suffix, reply in zip(("", WITH, AFTER), replies, strict=True)
                for name, output in self._result(kernel, values, reply).items()
            }
        result = self._result(kernel, values, replies[-1])
        if control := kernel.control:
            result["twin"] = self._result(control, {**values, "in_place": False}, replies[0])
        return result

    def _result(self, kernel: Kernel, values: Values, reply: Reply) -> Result:
        result: Result = {"status": OK} if kernel.checked_steps else {}
        for step, code in zip(kernel.checked_steps, reply.words, strict=False):
            if step.status and (code - step.status.ok) % 2**32:
                return {"status": f"{code} from {step.symbol}"}
        if status := kernel.status:
            code = reply.words[len(kernel.checked_steps)]
            named = self._hello.status_name(code) if status.errno and code else str(code)
            result["status"] = OK if (code - status.ok) % 2**32 == 0 else named
            if kernel.room and result["status"] == OK:
                content = reply.buffers[kernel.buffers.index(kernel.room)]
                result |= kernel.room.decoded(reply.words[1:], content)
        for output in kernel.outputs if result.get("status", OK) == OK else ():
            shape = values["_shapes"][output.name]
            data = reply.buffers[_home(kernel, output, values)]
            result[output.name] = np.ndarray(shape, output.ctype.dtype, data)
        return without_ignored(kernel, result, values) if kernel.ignoring else result

    def _workloads(self) -> dict[str, tuple[str, Case]]:
        kernels = self._kernels.items()
        found = {symbol: workload(kernel, self.profile) for symbol, kernel in kernels}
        return {symbol: each for symbol, each in found.items() if each}


def buffers_of(kernel: Kernel, values: Values) -> list[Buffer]:
    if kernel.stream:
        kernel.stream.require_whole_steps(values)
    buffers = [
        _tensor(each, values) if isinstance(each, Tensor) else _scratch(each, values)
        for each in kernel.buffers
    ]
    for index, dressed in kernel.dressed:
        dressed.dress(buffers[index], values)
    for scratch in kernel.prepared:
        buffers[kernel.buffers.index(scratch)].flags |= PREPARED
    if values["in_place"] and kernel.shared:
        output, source = (buffers[index] for index in kernel.shared)
        if output.size != source.size:
            raise kernel.origin.mistake(
                f"{output.name} may be {source.name} only if it is as large"
            )
        source.flags, source.align = SENT | RETURNED, max(source.align, output.align)
        output.size = 0
    return buffers


def queried_bytes(kernel: Kernel, reply: Reply) -> int:
    """What its size queries gave, together."""
    return sum(reply.words[len(kernel.checked_steps) + bool(kernel.status) :])


def _home(kernel: Kernel, output: Tensor, values: Values) -> int:
    """The number of the buffer that `output` is written to."""
    index = kernel.buffers.index(output)
    in_place = values["in_place"] and kernel.shared and kernel.shared[0] == index
    return kernel.shared[1] if in_place and kernel.shared else index


def _call(kernel: Kernel, values: Values) -> Call:
    special, null = IN_PLACE_BIT if values["in_place"] else 0, values["null"]
    for index, each in enumerate(kernel.buffers):
        if each.name == null or values.get(each.name, each) is None:
            special |= 1 << index
    words = [values[each.name] for each in kernel.space.scalars] + values["_passed"]
    if not kernel.has_plain_words:
        words = np.frombuffer(kernel.packing.pack(*words), "<u4").tolist()
    return Call(RUN, [kernel.number, special, *words], buffers_of(kernel, values))


def _tensor(tensor: Tensor, values: Values) -> Buffer:
    name, flags = tensor.name, RETURNED if tensor.is_written else CONSTANT
    over_read = tensor.over_read
    slack = min(255, int(over_read.on_values(values))) if over_read.text != "0" else 0
    if not tensor.is_read:
        size = math.prod(values["_shapes"][name]) * tensor.ctype.dtype.itemsize
        return Buffer(name, size, flags, b"", UNWRITTEN, slack, tensor.align)
    array = values[name]
    data = b"" if array is None else bytes_of(array)
    return Buffer(name, len(data), flags | SENT, data, UNWRITTEN, slack, tensor.align)


def _scratch(scratch: Scratch, values: Values) -> Buffer:
    size = scratch.size.on_values(values)
    if not isinstance(size, _WHOLE) or size < 0:
        raise scratch.origin.mistake(f"the size of {scratch.name} is {size!r:.40}, not whole bytes")
    flags = QUERIED if scratch.query or isinstance(scratch, Typed) else 0
    return Buffer(scratch.name, int(size), flags, align=scratch.align)
