"""What the NPU HAL has to do. Its functions only work together, so they share one scope."""

from npucheck.core._requirement import RULING, Level, Requirement, Scope

CALL = "syn_hal_npu"
FAULT_HOOK = "npucheck_fail_next_invoke"
FUNCTIONS = (
    "init",
    "deinit",
    "get_caps",
    "get_state",
    "load_model",
    "set_input",
    "invoke",
    "invoke_async",
    "get_output",
    "suspend",
    "resume",
)


def symbol(function: str) -> str:
    return f"{CALL}_{function}"


# Without these two, no sequence could start from a known state.
HAL = Scope(
    "npu_hal", document="SynapticOS syn_hal_npu.h", needs=(symbol("init"), symbol("deinit"))
)


def _add(level: Level, source: str, name: str, text: str, uses: str) -> Requirement:
    """`uses` names what a test of it calls, besides the function that `name` starts with."""
    words = dict.fromkeys([name.partition(".")[0], *uses.split()])
    needs = [symbol(word) for word in words if word in FUNCTIONS]
    needs += [FAULT_HOOK] if name.startswith("error.") else []
    return HAL.add(name, level, text, source, tuple(n for n in needs if n not in HAL.needs))


def _documented(name: str, text: str, uses: str = "") -> Requirement:
    return _add(Level.MUST, HAL.document, name, text, uses)


def _partly_documented(name: str, text: str, uses: str = "") -> Requirement:
    return _add(Level.MUST, f"{HAL.document}; {RULING} for the details", name, text, uses)


def _ruled(level: Level, name: str, text: str, uses: str = "") -> Requirement:
    return _add(level, RULING, name, text, uses)


_RUN = "load_model set_input invoke"
_INFER = f"{_RUN} get_output"
_WATCH = f"{_RUN} get_state"

INIT_OK = _documented("init.ok", "init returns 0 and enters IDLE.")
INIT_ALREADY = _documented("init.already", "A second init gives -EALREADY.")
INIT_POWER_ON = _documented("init.power-on", "The first init after power-on returns 0.")

DEINIT_UNINITIALISES = _partly_documented(
    "deinit.uninitialises", "deinit leaves the HAL uninitialised, from any state."
)
DEINIT_CLEARS_MODEL = _documented(
    "deinit.clears-model", "No model is loaded after deinit, nor after the next init.", _RUN
)
DEINIT_TWICE = _ruled(Level.SHOULD, "deinit.twice", "deinit is harmless when uninitialised.")

CAPS_OK = _documented("get_caps.ok", "get_caps returns 0.")
CAPS_VALUES = _documented(
    "get_caps.values", "The name, rate, dtypes and async flag are those of the profile."
)
CAPS_NULL = _documented("get_caps.null", "A null pointer gives -EINVAL.")
CAPS_BEFORE_INIT = _ruled(Level.SHOULD, "get_caps.before-init", "get_caps works before init.")
CAPS_SCRATCH = _ruled(Level.OPEN, "get_caps.scratch-size", "The value of scratch_size.")

STATE_CURRENT = _partly_documented(
    "get_state.current", "get_state gives the state, and changes nothing."
)
STATE_UNINITIALISED = _ruled(
    Level.OPEN, "get_state.uninitialised", "What get_state says before init and after deinit."
)

LOAD_OK = _partly_documented(
    "load_model.ok", "A model within the limit loads, and the state stays IDLE."
)
LOAD_NULL = _documented("load_model.null", "A null blob gives -EINVAL.")
LOAD_EMPTY = _documented("load_model.empty", "An empty blob gives -EINVAL.")
LOAD_UNINITIALISED = _documented("load_model.uninitialised", "Without init it gives -EPERM.")
LOAD_AT_LIMIT = _documented("load_model.at-limit", "A model of exactly the limit loads.")
LOAD_TOO_LARGE = _documented("load_model.too-large", "A model past the limit gives -ENOMEM.")
LOAD_BUSY = _documented("load_model.busy", "While BUSY it gives -EBUSY.", _WATCH)
LOAD_CLEARS = _ruled(
    Level.OPEN, "load_model.clears-data", "Whether a load clears the input and output.", _INFER
)

INPUT_OK = _partly_documented(
    "set_input.ok", "An input within the limit is taken, and the state stays IDLE.", "load_model"
)
INPUT_NULL = _documented("set_input.null", "A null pointer gives -EINVAL.", "load_model")
INPUT_EMPTY = _partly_documented("set_input.empty", "A size of 0 gives -EINVAL.", "load_model")
INPUT_INDEX = _documented("set_input.index", "An index other than 0 gives -EINVAL.", "load_model")
INPUT_NO_MODEL = _documented("set_input.no-model", "With no model it gives -EPERM.")
INPUT_AT_LIMIT = _documented(
    "set_input.at-limit", "An input of exactly the limit is taken.", "load_model"
)
INPUT_TOO_LARGE = _documented(
    "set_input.too-large", "An input past the limit gives -ENOMEM.", "load_model"
)
INPUT_BUSY = _documented("set_input.busy", "While BUSY it gives -EBUSY.", _WATCH)
INPUT_COPIES = _documented(
    "set_input.copies", "Overwriting the caller's buffer afterwards changes nothing.", _INFER
)
INPUT_REPLACES = _ruled(
    Level.MUST, "set_input.replaces", "A shorter input replaces the earlier one whole.", _INFER
)

INVOKE_OK = _documented("invoke.ok", "invoke returns 0 and ends in IDLE.", _RUN)
INVOKE_NO_MODEL = _documented("invoke.no-model", "With no model it gives -EPERM.")
INVOKE_SUSPENDED = _ruled(
    Level.MUST, "invoke.suspended", "While SUSPENDED it gives an error.", f"{_RUN} suspend"
)
INVOKE_SHOWS_BUSY = _documented("invoke.shows-busy", "BUSY can be seen while it runs.", _WATCH)
INVOKE_BUSY = _documented("invoke.busy", "While BUSY it gives -EBUSY.", _WATCH)
INVOKE_UNDISTURBED = _ruled(
    Level.MUST,
    "invoke.undisturbed",
    "A call made while BUSY leaves the running inference and its answer alone.",
    f"{_WATCH} get_output",
)
INVOKE_WINNER = _partly_documented(
    "invoke.winner",
    "Output byte (sum of the input's unsigned bytes) % 10 is 127, and the others are less.",
    _INFER,
)
INVOKE_ZEROS = _ruled(Level.SHOULD, "invoke.zeros", "The other nine output bytes are 0.", _INFER)
INVOKE_SAME_ANSWER = _ruled(
    Level.MUST, "invoke.same-answer", "A real model gives the same input the same output.", _INFER
)
INVOKE_GOLDEN = _ruled(
    Level.MUST, "invoke.golden", "Each golden input of the profile gives its output.", _INFER
)
INVOKE_KEEPS_INPUT = _ruled(
    Level.SHOULD, "invoke.keeps-input", "The model and input survive invoke.", _INFER
)
INVOKE_NO_INPUT = _ruled(
    Level.OPEN, "invoke.no-input", "What invoke does when no input has been set.", "load_model"
)

ASYNC_UNSUPPORTED = _documented(
    "invoke_async.unsupported", "It gives -ENOTSUP, whatever supports_async says."
)
ASYNC_NO_CALLBACK = _ruled(
    Level.MUST, "invoke_async.no-callback", "A refused call never runs the callback."
)
ASYNC_BUSY = _ruled(
    Level.MUST,
    "invoke_async.busy",
    "While BUSY it gives -EBUSY or, where async does not work, -ENOTSUP.",
    _WATCH,
)
ASYNC_OK = _ruled(
    Level.MUST,
    "invoke_async.ok",
    "Where async works, it returns 0 and ends in IDLE.",
    "load_model set_input",
)
ASYNC_CALLBACK = _partly_documented(
    "invoke_async.callback",
    "Where async works, the callback runs exactly once, with status 0 and its user_data.",
    "load_model set_input",
)
ASYNC_NOT_READY = _ruled(
    Level.MUST,
    "invoke_async.not-ready",
    "Where async works, it gives an error with no model or while SUSPENDED.",
)

OUTPUT_OK = _documented("get_output.ok", "After an inference it returns 0.", _RUN)
OUTPUT_SIZE = _documented("get_output.size", "*size is set to the output's length.", _RUN)
OUTPUT_NULL = _documented("get_output.null", "A null data or size pointer gives -EINVAL.", _RUN)
OUTPUT_INDEX = _documented("get_output.index", "An index other than 0 gives -EINVAL.", _RUN)
OUTPUT_UNINITIALISED = _documented("get_output.uninitialised", "Without init it gives -EPERM.")
OUTPUT_BUSY = _documented("get_output.busy", "While BUSY it gives -EBUSY.", _WATCH)
OUTPUT_SIZE_ZERO = _ruled(
    Level.SHOULD, "get_output.size-zero", "It works when *size is 0 on entry.", _RUN
)
OUTPUT_KEEPS_DATA = _ruled(
    Level.SHOULD, "get_output.keeps-data", "The model, input and output survive get_output.", _RUN
)
OUTPUT_SIZE_SHORT = _ruled(
    Level.OPEN, "get_output.size-short", "What it does when *size is too small on entry.", _RUN
)
OUTPUT_NONE = _ruled(
    Level.OPEN, "get_output.no-output", "The output before any invoke, or after one with no input."
)
OUTPUT_AFTER_INPUT = _ruled(
    Level.OPEN, "get_output.after-set-input", "The output after a new set_input.", _RUN
)

SUSPEND_OK = _documented("suspend.ok", "suspend returns 0 and enters SUSPENDED.")
SUSPEND_UNINITIALISED = _documented("suspend.uninitialised", "Without init it gives -EPERM.")
SUSPEND_HOLDS = _ruled(
    Level.MUST, "suspend.holds", "Only resume or deinit leaves SUSPENDED.", "get_state"
)
SUSPEND_TWICE = _ruled(Level.SHOULD, "suspend.twice", "While SUSPENDED it returns 0.")
SUSPEND_KEEPS_DATA = _ruled(
    Level.SHOULD,
    "suspend.keeps-data",
    "The model, input and output survive suspend and resume.",
    f"{_INFER} resume",
)
SUSPEND_TRANSFERS = _ruled(
    Level.OPEN,
    "suspend.transfers",
    "Whether load_model, set_input and get_output work while SUSPENDED.",
    "load_model",
)

RESUME_OK = _documented("resume.ok", "resume returns 0 and enters IDLE.", "suspend")
RESUME_UNINITIALISED = _documented("resume.uninitialised", "Without init it gives -EPERM.")
RESUME_NOT_SUSPENDED = _documented("resume.not-suspended", "Unless SUSPENDED it gives -EINVAL.")

ERROR_ENTERED = _partly_documented(
    "error.entered", "An invoke that fails in hardware gives an error and leaves ERROR.", _RUN
)
ERROR_RECOVERS = _ruled(
    Level.MUST, "error.recovers", "From ERROR, deinit and init give a HAL that works.", _RUN
)
ERROR_WAY_OUT = _ruled(Level.OPEN, "error.way-out", "Which other calls leave ERROR.", _WATCH)

SEVERAL_ERRORS = _ruled(
    Level.MUST, "sequence.several-errors", "A call with several faults gives the code of one."
)
REFUSAL_HARMLESS = _ruled(Level.SHOULD, "sequence.refusal", "A refused call changes nothing.")
MIXED_KEEPS_DATA = _ruled(
    Level.SHOULD,
    "sequence.keeps-data",
    "The model, input and output survive a mix of the calls that should each leave them alone.",
    _INFER,
)
