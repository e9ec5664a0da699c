"""A failing sequence as C that makes the same calls."""

from collections.abc import Iterator

import numpy as np

from npucheck.apis.npu_hal._inference import WINNING_SCORE
from npucheck.apis.npu_hal._ledger import HalFailure
from npucheck.apis.npu_hal._machine import ANY_ERROR, OK
from npucheck.apis.npu_hal._profile import Profile
from npucheck.apis.npu_hal._requirements import FAULT_HOOK, HAL, symbol
from npucheck.apis.npu_hal._steps import SLOT_BYTES, entry_size, input_of, plain_model, size_of
from npucheck.cases._c_text import c_array, c_check, c_offset, c_placed
from npucheck.sequences._program import SequenceWriter, c_function
from npucheck.sequences._steps import Step

_CALLBACK = """\
static volatile int callbacks, callback_status;
static void *volatile user_data;

static void on_done(int result, void *pointer)
{
    callback_status = result;
    user_data = pointer;
    callbacks++;
}"""

_AWAIT_CALLBACK = """\
for (int ms = 0; ms < 1000 && status == 0 && callbacks == 0; ms++) {
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}"""

_INTERRUPTED_INVOKE = """\
static void (*while_busy)(void);
static volatile int interrupts, saw_busy, done, throughout, busy_status, busy_state;

static void on_timer(int signal_number)
{
    (void)signal_number;
    interrupts++;
    if (!done && syn_hal_npu_get_state() == SYN_NPU_STATE_BUSY) {
        while_busy();
        busy_state = syn_hal_npu_get_state();
        saw_busy = 1;
        done = !throughout || busy_status != -EBUSY || busy_state != SYN_NPU_STATE_BUSY;
    }
}

/* Infers again and again, until a timer signal finds the state BUSY and makes `call`. */
static int invoke_interrupted(const void *input, size_t length, void (*call)(void))
{
    const struct timespec period = {.tv_nsec = 200000};
    timer_t timer;
    int result;

    while_busy = call;
    interrupts = saw_busy = done = 0;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_timer}, NULL);
    timer_create(CLOCK_MONOTONIC,
                 &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
    do {
        result = syn_hal_npu_set_input(0, input, length);
        result = result ? result : syn_hal_npu_invoke();
    } while (result == 0 && !done && interrupts < 3000);
    timer_delete(timer);
    return result;
}"""

_HEADERS = ("errno.h", "signal.h", "time.h", "synaptic/syn_hal_npu.h")
_CAPS_FIELDS = ("max_ops_per_sec", "scratch_size", "supported_dtypes", "supports_async")
_START = ["syn_hal_npu_deinit();", "status = syn_hal_npu_init();", "syn_hal_npu_deinit();"]


class HalWriter(SequenceWriter[Profile, HalFailure]):
    scope = HAL

    @property
    def _offset(self) -> int:
        return c_offset(self.case, 0, 1)

    def opening(self) -> list[str]:
        self.define("\n".join(f"#include <{name}>" for name in _HEADERS))
        self.define("static int status;")
        if self.number:
            return _START
        return [] if self.case.args.get("power_on") else ["syn_hal_npu_init();", *_START]

    def call(self, number: int, step: Step) -> Iterator[str]:
        if self.failure and (self.failure.step, self.failure.key) == (number, "callbacks"):
            self.define(_CALLBACK)
            yield "callbacks = 0;"
        yield from self._step(step, number)

    def check(self, failure: HalFailure) -> list[str]:
        return [_check(failure)]

    def answers(self, number: int, step: Step) -> Iterator[str]:
        if step["call"] == "get_output":
            limit = self.profile.output_limit
            yield f"output_{number + 1}, status == 0 && size <= {limit} ? size : 0"
        elif step["call"] == "get_caps":
            yield from (f"&caps.{field}, sizeof caps.{field}" for field in _CAPS_FIELDS)
        yield "&(int){syn_hal_npu_get_state()}, sizeof(int)"

    def _step(self, step: Step, number: int) -> list[str]:
        prefix = "" if self.broken else f"earlier{self.number + 1}_"
        name = f"{prefix}%s_{number + 1}"
        if "during" in step:
            return self._interrupted(step, name)
        setup, call = self._call(step, name)
        lines = [*setup, call + ";" if step["call"] == "deinit" else f"status = {call};"]
        if step["call"] == "get_state":
            lines[-1] = call + ";"
        if step["call"] == "invoke_async" and self.profile.async_works:
            lines.append(_AWAIT_CALLBACK)
        if step["call"] in ("load_model", "set_input") and "null" not in step:
            data, size = name % "data", size_of(step, self.profile)
            if self.broken is HAL.inputs_intact:
                lines.insert(len(setup), f"void *{name % 'before'} = copy_of({data}, {size});")
                same = f"memcmp({data}, {name % 'before'}, {size}) == 0"
                lines.append(f'CHECK({same}, "step %d changed its data", {number + 1});')
            if step["call"] == "set_input" and "data" in step and not step.get("keep"):
                lines.append(f"memset({data}, {number + 1 & 0xFF}, {size});")
                if size > SLOT_BYTES and self.cases[-1].probe != "leak" and not self._offset:
                    lines.append(f"free({data});")
        return lines

    def _interrupted(self, step: Step, name: str) -> list[str]:
        given = input_of(step)
        setup, _ = self._call(given, name)
        inner_setup, call = self._call(step["during"], name % "%s_while_busy")
        self.define(_INTERRUPTED_INVOKE)
        result = "" if step["during"]["call"] == "get_state" else "busy_status = "
        self.define(c_function(f"static void {name % 'interrupt'}(void)", [f"{result}{call};"]))
        arguments = f"{name % 'data'}, {size_of(given, self.profile)}, {name % 'interrupt'}"
        setup.append(f"throughout = {int(step.get('throughout', False))};")
        return [*setup, *inner_setup, f"status = invoke_interrupted({arguments});"]

    def _call(self, step: Step, name: str) -> tuple[list[str], str]:
        """The statements that set a call up, and the call. `name` % role names a variable."""
        call, null = step["call"], step.get("null")
        setup, arguments = [], []
        if call in ("set_input", "get_output"):
            arguments.append(str(step.get("index", 0)))
        if call in ("load_model", "set_input"):
            setup = [] if null else self._payload(step, name)
            arguments += ["NULL" if null else name % "data", str(size_of(step, self.profile))]
        elif call == "get_output":
            output = name % "output"
            self.define("static size_t size;")
            self.define(f"static int8_t *{output};")
            setup = [
                f"{output} = {self._filled(WINNING_SCORE, self.profile.output_limit)};",
                f"size = {entry_size(step, self.profile)};",
            ]
            arguments += [
                "NULL" if null == "data" else output,
                "NULL" if null == "size" else "&size",
            ]
        elif call == "get_caps":
            self.define("static syn_npu_caps_t caps;")
            opposite = "false" if self.profile.supports_async else "true"
            setup = [f"caps = (syn_npu_caps_t){{NULL, 77, 0, 77, {opposite}}};"]
            arguments = ["NULL" if null else "&caps"]
        elif call == "invoke_async":
            self.define(_CALLBACK)
            setup, arguments = ["callbacks = 0;"], ["on_done", "&status"]
        elif step.get("fault"):
            self.define(f"void {FAULT_HOOK}(void);")
            setup = [f"{FAULT_HOOK}();"]
        return setup, f"{symbol(call)}({', '.join(arguments)})"

    def _filled(self, byte: int, size: int) -> str:
        return c_placed("filled", self._offset, byte, size)

    def _payload(self, step: Step, name: str) -> list[str]:
        data, size = name % "data", size_of(step, self.profile)
        self.define(f"static uint8_t *{data};")
        if "data" in step:
            source, given = name % "bytes", step["data"].reshape(-1).view(np.uint8)
        elif "size" in step:
            return [f"{data} = {self._filled(0, size)};"]
        else:
            source, given = "model", np.frombuffer(plain_model(self.profile), np.uint8)
        self.define(c_array(source, given))
        if given.size == size:
            offset = self._offset if "data" in step or not self.profile.model else 0
            return [f"{data} = {c_placed('copy', offset, source, size)};"]
        return [
            f"{data} = {self._filled(step.get('fill', 0), size)};",
            f"memcpy({data} + {size - given.size}, {source}, {given.size});",
        ]


def _status_is(variable: str, status: str) -> str:
    return {OK: f"{variable} == 0", ANY_ERROR: f"{variable} < 0"}.get(
        status, f"{variable} == -{status}"
    )


def _check(failure: HalFailure) -> str:
    key, allowed, output = failure.key, failure.allowed, f"output_{failure.step + 1}"
    if key == "output" and failure.difference:
        return c_check(failure.difference, output)
    if key == "winner" and failure.difference:
        (at,) = failure.difference.first
        wins = failure.difference.expected[at] == WINNING_SCORE
        value = f"{output}[{at}]"
        holds = f"{value} {'==' if wins else '<'} {WINNING_SCORE}"
    elif key == "as-at" and failure.difference:
        (at,) = failure.difference.first
        value = f"{output}[{at}]"
        holds = f"{value} == output_{allowed[0] + 1}[{at}]"
    elif key in ("status", "callback_status"):
        value = "busy_status" if failure.during else key
        holds = " || ".join(_status_is(value, each) for each in allowed)
    elif key == "state":
        value = "busy_state" if failure.during else "syn_hal_npu_get_state()"
        holds = " || ".join(f"{value} == SYN_NPU_STATE_{each}" for each in allowed)
    else:
        value, holds = _other_check(failure)
    return f'CHECK({holds},\n      "step {failure.step + 1}: {value} is %ld", (long){value});'


def _other_check(failure: HalFailure) -> tuple[str, str]:
    key = failure.key
    if key == "busy":
        return "saw_busy", "saw_busy"
    if key == "user_data":
        return key, "user_data == &status"
    (wanted,) = failure.allowed
    if key == "name":
        text = "".join(
            chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\{byte:03o}"
            for byte in wanted.encode()
        )
        return "caps.name", f'caps.name && strcmp(caps.name, "{text}") == 0'
    if key == "size-limit":
        return "size", f"size >= 1 && size <= {wanted}"
    value = key if key in ("size", "callbacks") else f"caps.{key}"
    return value, f"{value} == {int(wanted)}"
