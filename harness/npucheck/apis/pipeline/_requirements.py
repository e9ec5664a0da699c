"""What pipelines and jobs have to do."""

from npucheck.core._requirement import RULING, Requirement, Scope

CALL = "pipeline.sequence"

_DOCUMENT = "SynapticOS syn_process.h"
_IN_OUTLINE = f"{_DOCUMENT}; {RULING} for the details"
_TESTS = "SynapticOS v0.4.0 tests"
_CODE = "SynapticOS v0.4.0 code"

_BUILDING = ("create", "add_preprocess", "add_model", "add_postprocess", "build", "destroy")
SYMBOLS = {
    **{name: f"syn_pipeline_{name}" for name in _BUILDING},
    **{name: f"syn_infer_{name}" for name in ("submit", "wait", "cancel", "get_result")},
}
_CANCEL = (SYMBOLS["cancel"],)
# What gives a pipeline its model.
SUPPORT = (
    *("syn_model_register", "syn_model_unregister"),
    *(f"syn_hal_npu_{name}" for name in ("init", "deinit", "load_model")),
    *(f"syn_hal_npu_{name}" for name in ("set_input", "invoke", "get_output")),
)
_FRONT_END = ("image_resize", "image_normalize", "quantize_int8")

PIPELINE = Scope(
    "pipeline",
    document=_DOCUMENT,
    needs=(*(each for each in SYMBOLS.values() if each not in _CANCEL), *SUPPORT),
)
_must, _should, _open = PIPELINE.must, PIPELINE.should, PIPELINE.open

CONFIG = _must(
    "stage.config",
    "Each built-in stage gets the config that it was added with: a job's result is that of the "
    "same stages called one by one.",
    _IN_OUTLINE,
)
CONFIG_STORED = _must(
    "stage.config-stored",
    "The pointer to a config is stored, and the config is not copied: an application's own stage "
    "reads the application's config itself.",
)
CONFIG_CHANGES = _should(
    "stage.config-changes",
    "A change to a built-in stage's config takes effect: a job uses the values that it holds by "
    "then.",
)
FACE_DETECTION = _must(
    "stage.face-detection",
    "The document's chain of resize, normalize, quantize and a model, run as one pipeline, gives "
    "the result of its stages called one by one.",
    _IN_OUTLINE,
    needs=tuple(f"syn_preprocess_{name}" for name in _FRONT_END),
)
OWN_STAGES = _should(
    "stage.own",
    "An application's own stages run once each, in the order added, and each gets its config and "
    "the tensor that the one before it gave. A model's output has its registered dtype.",
    _CODE,
)
ROOM = _should(
    "stage.room", "An application's own stage has room for four times its input's bytes.", _CODE
)
STAGE_ERROR = _should(
    "stage.error", "A stage or model that fails ends the job, with its status.", _CODE
)
EARLY_REFUSAL = _open(
    "stage.early-refusal",
    "Whether a stage that cannot work is refused before a job runs, or fails the job.",
)

REGISTERS = _should("model.registers", "A model can be registered, and unregistered.", _TESTS)
ACCEPTS = _should(
    "build.accepts",
    "A pipeline of any preprocessors, one model and any postprocessors, in that order, builds.",
    _TESTS,
)
PREPROCESS_FIRST = _should(
    "build.preprocess-first", "A preprocessor after the model is refused (-EINVAL).", _TESTS
)
POSTPROCESS_LAST = _should(
    "build.postprocess-last", "A postprocessor before the model is refused (-EINVAL).", _TESTS
)
ONE_MODEL = _should("build.one-model", "A second model is refused (-EALREADY).", _TESTS)
NEEDS_MODEL = _should("build.needs-model", "Building with no model is refused (-EINVAL).", _TESTS)
UNKNOWN_MODEL = _should(
    "build.unknown-model",
    "`SYN_MODEL_INVALID` is refused (-EINVAL), as is a model that is not registered (-ENOENT).",
    _TESTS,
)
CLOSED = _should(
    "build.closed",
    "A built pipeline refuses another stage (-EPERM), and a second build (-EALREADY).",
    _TESTS,
)
BUILD_NULL = _should(
    "build.null-pointer",
    "A null pipeline or stage is refused (-EINVAL). Destroying a null pipeline does nothing.",
    _TESTS,
)
ERROR_CODE = _should(
    "build.error-code", "Each refusal has the code that its requirement names.", _TESTS
)

SUBMITS = _should(
    "job.submit", "A built pipeline takes a job, at any priority or with no `params`.", _TESTS
)
SUBMIT_REFUSED = _should(
    "job.submit-refused",
    "A pipeline that is null or not built, or a null input or data pointer, gives "
    "`SYN_JOB_INVALID`.",
    f"{_TESTS} and code",
)
DISTINCT = _should("job.distinct-ids", "No two jobs that can still be asked about share an id.")
FINISHES = _should(
    "job.finishes",
    "`wait` returns a job's status within the profile's `wait_ms`. From then on so do `wait` and "
    "`get_result`, at once.",
    _TESTS,
)
UNFINISHED = _should(
    "job.unfinished",
    "Until a job has finished, `wait` times out with -EAGAIN, and `get_result` gives -EBUSY.",
    _TESTS,
)
UNKNOWN_JOB = _should("job.unknown", "An id that no job has gives -ENOENT.", _TESTS)
RESULT_NULL = _should(
    "job.null-pointer", "`get_result` with a null output gives -EINVAL, and keeps the job.", _CODE
)
CANCEL = _should(
    "job.cancel",
    "`cancel` returns 0, or -EBUSY or -EALREADY if it comes too late. After 0, and only then, the "
    "job ends with -ECANCELED and no result.",
    f"{_TESTS} and code",
    _CANCEL,
)
CANCEL_FINISHED = _should(
    "job.cancel-finished", "Cancelling a finished job gives -EALREADY.", _TESTS, _CANCEL
)
DESTROY = _should(
    "job.destroy",
    "When its pipeline is destroyed, a job ends with an error, is forgotten, or has its right "
    "result. The jobs of other pipelines go on.",
    f"{_CODE}, for a queued job; {RULING}",
)
CALLBACK = _should(
    "job.callback",
    "A job that succeeds calls its callback once, with its id, its result and `user_data`. No job "
    "calls it twice. `params` need not outlast `submit`.",
    f"{_TESTS} and code",
)
WHEN = _open("job.when", "Whether a job has finished by the time that `submit` returns.")
CANCELLING = _open("job.cancelling", "Whether `cancel` can stop a job.", needs=_CANCEL)
RESULT_TWICE = _open("job.result-twice", "Whether a job is still known after `get_result`.")
AFTER_DESTROY = _open("job.after-destroy", "What becomes of a destroyed pipeline's job.")


def _limit(name: str, at: str, past: str) -> tuple[Requirement, Requirement]:
    return _should(f"limit.{name}", at, _TESTS), _open(f"limit.past-{name}", past)


PIPELINES, PAST_PIPELINES = _limit(
    "pipelines",
    "The profile's `max_pipelines` can exist at once. One that is destroyed, and whose jobs have "
    "all had `get_result`, no longer counts.",
    "Whether `create` gives NULL past that.",
)
STAGES, PAST_STAGES = _limit(
    "stages",
    "A pipeline takes the profile's `max_stages`, with the model as one.",
    "Whether a stage past that is refused.",
)
JOBS, PAST_JOBS = _limit(
    "jobs",
    "The profile's `max_jobs` can exist at once. One whose last status `get_result` has given no "
    "longer counts.",
    "Whether `submit` gives `SYN_JOB_INVALID` past that.",
)
