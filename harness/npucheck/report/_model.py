"""report.json, format 1. The published schema is generated from these classes."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from npucheck.core._symptom import Symptom

RunVerdict = Literal["conforms", "conforms-with-waivers", "partial", "fails", "incomplete"]
Verdict = Literal[
    "pass", "fail", "waived", "not-implemented", "not-applicable", "not-tested", "error"
]
ChangeKind = Literal["newly-wrong", "wrong-in-another-way", "fixed"]
Nature = Literal["simulated", "emulated", "silicon", "unknown"]

# No part starts with a dot, so the path cannot climb out of its folder on any system.
_PATH_PART = r"[^./\\:\x00-\x1f][^/\\:\x00-\x1f]*"
InnerPath = Annotated[str, Field(pattern=f"^{_PATH_PART}(/{_PATH_PART})*$")]
Count = Annotated[int, Field(ge=0, le=2**53)]


class _Part(BaseModel):
    model_config = ConfigDict(defer_build=True, use_attribute_docstrings=True, allow_inf_nan=False)


class Implementation(_Part):
    name: str
    is_sample: bool = False
    revision: str | None = None
    """The git commit of the sources, with `-dirty` if they have changed since."""
    source_hash: str | None = None
    """SHA-256 over the sources and their headers. Absent when npucheck did not build the image."""


class BuildInfo(_Part):
    id: str
    compiler: str | None = None
    flags: list[str] = []
    optimization: str | None = None
    sanitizers: list[str] = []


class TargetInfo(_Part):
    name: str
    nature: Nature
    description: str
    clock_hz: Count | None = None
    """The core's clock after the set-up hook, which costs in cycles were counted at."""


class LinkInfo(_Part):
    bytes_sent: Count = 0
    bytes_received: Count = 0
    retries: Count = 0
    """Frames that were sent again because of damage or silence."""
    restarts: Count = 0
    """Times that the device rebooted or fell silent, and the case then passed on a second try."""


class Picture(_Part):
    """An array, or the part of it around the first difference."""

    title: str
    role: Literal["input", "expected", "actual"]
    dtype: str
    shape: list[Count]
    """Of the whole array."""
    start: Count = 0
    """The flat index of the first of `values`."""
    origin: list[Count] = []
    """For a padded buffer, the index in it of the tensor's first element, from which messages
    count."""
    values: list[str]
    """Row-major, as text, since JSON has no NaN."""
    wrong: list[Count] = []
    """Indices into `values`."""
    cell_roles: str | None = None
    """For a padded buffer, a letter for each value: `A` active, `x` and `y` padding, `.` unused,
    and `-` for a place that only completes a line."""
    fill: str | None = None
    """The value that npucheck put in every element before the call."""
    label: str | None = None
    """In place of the role, as for the two outputs of an unrepeatable call."""
    usual: str | None = None
    """The value of all the elements that are neither in `values` nor in `others`, if they agree."""
    others: list[tuple[Count, str]] = []
    """A flat index and a value, for each of those that do not."""


class Crash(_Part):
    kind: str
    """`crash`, `memory`, `read-only`, `unaligned`, `stack-overflow`, `assert` or `hang`."""
    what: str
    function: str | None = None
    file: str | None = None
    line: int | None = None
    near: str | None = None
    """Where a stray access landed, if it is not known which buffer it was meant for."""
    fault_status: list[str] = []
    log: list[str] = []


class Footprint(_Part):
    """What a failure's cases had in common. Only reports of earlier releases have it."""

    size: Count
    size_unit: Literal["elements", "calls"]
    reduced: bool = False
    """The reduction ran to its end, so `size` is about the least that shows the failure."""
    crashes: list[Crash] = []
    misses: Count = 0
    """The cases that broke the requirement for certain, or 0 if not all of its tests ran."""
    cases: Count = 0
    traits: dict[str, Count] = {}
    """Facts about a call, and how many of the `misses` each was true of."""
    shadows: dict[str, float] = {}
    """Other requirements whose failures were blamed on this one, and the share of their cases."""
    effort: str = ""
    target: str = ""


class Failure(_Part):
    message: str
    calls: list[str]
    """The reduced case in words, a call to a line, after the earlier calls that it depends on."""
    size: Count
    size_unit: Literal["elements", "calls"]
    intermittent: bool = False
    """The failure was seen, but did not recur after a restart."""
    unconfirmed: bool = False
    """The run stopped before the case was reduced and tried again."""
    replay: str
    """A command, to be run from the folder in which the run was started."""
    rivals: list[str] = []
    """If none of its failures is certain: the requirements whose breach would explain them too."""
    in_c: str | None = None
    """The call as a person would write it in C."""
    repro: InnerPath | None = None
    """A folder, relative to the report, whose run.sh shows the failure with no npucheck."""
    standalone: InnerPath | None = None
    """In an older report: the path of a C program that shows the failure."""
    attachments: list[InnerPath] = []
    """The paths of further files that show it, such as a model and its inputs."""
    pictures: list[Picture] = []
    crash: Crash | None = None
    footprint: Footprint | None = None


class Bug(_Part):
    """The failures of one function that have one symptom, under one condition."""

    id: str
    """Unique in its report, and no more: another run may number its bugs otherwise."""
    function: str
    symptom: Symptom
    detail: str = ""
    """What parts it from others of that symptom: a buffer, a place, a status or a requirement."""
    also_shows: list[Symptom] = []
    """The lesser symptoms of its calls."""
    verdict: Literal["fail", "waived"]
    when: str | None = None
    """A Python expression in the declaration's names, which is true of the calls that meet it."""
    why_no_condition: str | None = None
    tried: Count = 0
    """The calls inside `when` that could have shown it, experiments included."""
    confirmed: Count = 0
    """Those of them that did."""
    depends_on_data: bool = False
    """The same shapes and settings mostly pass with other values in the tensors."""
    failed_cases: Count = 0
    """Of the run's own cases, without the experiments."""
    outside: Count = 0
    """Those of them that `when` leaves out. Its `waiver` covers them too."""
    cases: Count = 0
    """All of the run's judged cases of the function."""
    share: float | None = Field(default=None, ge=0, le=1)
    """Of the run's random calls of the function, those inside `when`."""
    requirements: list[str] = []
    """The ids of those that answer for it. The first is the one that `failure` breaks."""
    lines: list[str] = []
    """Places in the sources, as `file:line`, that its failing calls reach and no passing one."""
    numbers: dict[str, int | float] = {}
    """The values, in its case, of what conditions can name."""
    case: InnerPath | None = None
    """The path of its reduced case, relative to the report."""
    repro: InnerPath | None = None
    """The path of a folder whose `run.sh` shows it without npucheck."""
    failure: Failure | None = None
    waiver: str = ""
    """TOML that excuses it, to paste into the configuration."""
    elsewhere: list["Bug"] = []
    """What looks like the same bug in other functions, as where they fail at one line."""


class RequirementResult(_Part):
    id: str
    api: str
    level: Literal["MUST", "SHOULD", "OPEN"]
    text: str
    source: str
    functions: list[str] = []
    """The C functions that it needs."""
    verdict: Verdict
    cases: Count
    failed_cases: Count = 0
    reason: str | None = None
    """Why it is not tested, not implemented, not applicable, waived or in error, or why a
    waiver does not excuse its failure."""
    blocked_by: list[str] = []
    """The requirements whose failure kept it from being tested."""
    bugs: list[str] = []
    """The ids of the bugs that break it."""
    counterexample: InnerPath | None = None
    """The path of a case file, relative to the report."""
    failure: Failure | None = None
    choices: dict[str, Count] = {}
    """On an OPEN point, what the device did and in how many cases."""
    tolerance_used: float | None = None
    """The largest share of the allowed error that a passing element took, from 0 to 1."""


class Transition(_Part):
    source: str
    event: str
    destination: str
    cases: Count


class ApiInfo(_Part):
    name: str
    title: str
    profile: dict[str, Any] = {}
    cases: Count = 0
    seconds: float = 0
    transitions: list[Transition] = []


class SkippedCases(_Part):
    """The cases of one function that were made, but whose answers were not judged."""

    function: str
    judged: Count
    reasons: dict[str, Count]
    too_few: bool = False
    """Too few were judged for a pass."""


class LargestCall(_Part):
    """Of the calls of one function that were sent, the one that takes the most memory."""

    function: str
    bytes: Count
    """In all of its buffers."""
    shapes: dict[str, list[Count]]
    """Of its input tensors."""


class WaiverResult(_Part):
    requirement: str
    """Its id, or else what it excuses in words, such as `SVDF (layers 1, 3)`."""
    reason: str
    case: str | None = None
    when: str | None = None
    status: Literal["applied", "matches-nothing", "case-passes"]
    share: float | None = Field(default=None, ge=0, le=1)
    """Of the judged calls of its functions, those that it covers, whether or not they failed."""


class Cost(_Part):
    api: str
    function: str
    workload: str
    count: Count
    unit: Literal["instructions", "cycles"]
    stack_bytes: Count | None = None
    stack_under: Count | None = None
    """In place of `stack_bytes`, for a stack no deeper than the measuring's own."""
    code_bytes: Count | None = None
    """The implementation's code and constants that the function reaches, less the C library."""


class FileCoverage(_Part):
    """One function's branches. `lines` are those on which a branch starts."""

    file: str
    function: str | None = None
    """Older reports have none, and give a whole file."""
    lines: Count
    lines_reached: Count
    branches: Count
    branches_reached: Count
    missed_lines: list[int] = []


class LayerFailure(_Part):
    requirement: str
    verdict: Verdict
    """`fail`, `waived`, or `not-tested` for a requirement that was not selected."""
    cases: Count
    message: str | None = None
    """What one of this layer's own cases showed. The requirement has the reduced case."""


class LayerResult(_Part):
    index: Count
    operator: str
    name: str = ""
    """Of its output tensor. It is the file's own text."""
    inputs: list[str] = []
    outputs: list[str] = []
    settings: str = ""
    """Its window, stride, dilation, padding and activation, in words."""
    function: str | None = None
    verdict: Verdict
    reason: str | None = None
    """Why it was not checked, or not on all of its inputs."""
    cases: Count = 0
    failures: list[LayerFailure] = []
    cost: Count | None = None
    stack_bytes: Count | None = None
    stack_under: Count | None = None
    scratch_bytes: Count | None = None
    """What the device's size queries gave, together."""
    work: Count | None = None
    """An estimate of its multiply-accumulates, or else of its elements."""
    undefined_share: float = Field(default=0, ge=0, le=1)
    """Of its outputs in a runtime, those that may be anything, as where a sum overflows."""
    checked: bool | None = None
    """It failed, or its values were judged on at least half of its inputs."""
    owed: bool = False
    """The code under test computes it, and --only did not leave it out. So a run passes only if
    it is `checked` or has a `waiver`."""
    waiver: str | None = None
    """The reason of the waiver that lets it go unchecked."""


class ModelInfo(_Part):
    file: str
    sha256: str
    cost_unit: Literal["instructions", "cycles"] | None = None
    layers: list[LayerResult]
    runtime_ran: bool = False
    """The whole model ran in the runtime. Otherwise npucheck made its calls of CMSIS-NN."""
    invokes: Count = 0
    recorded_inputs: Count = 0
    """The samples that --inputs gave."""
    smallest_arena: Count | None = None
    """The least multiple of 16 bytes in which the runtime ran the model."""
    invoke_cost: Count | None = None
    invoke_cost_unit: Literal["instructions", "cycles"] | None = None
    unchecked_share: float | None = Field(default=None, ge=0, le=1)
    """The part of all the layers' `work` that is in layers that are not `checked`."""


class OperatorResult(_Part):
    """What became of a runtime's generated layers of one operator and type."""

    operator: str
    types: str
    right: Count = 0
    wrong: Count = 0
    crashed: Count = 0
    refused: Count = 0
    unjudged: Count = 0
    """It ran, but on inputs for which no result is defined."""
    refusals: dict[str, Count] = {}
    """The commonest reasons, in the runtime's own words."""
    crashes: dict[str, Count] = {}
    variants: list[str] = []
    """The choices of rounding and of precision that its outputs proved."""


class ChangedCalls(_Part):
    """The calls of one function on which this build and the earlier revision differ in one way."""

    kind: ChangeKind
    function: str
    requirement: str
    calls: Count
    before: str
    now: str
    """These two say what each build makes of one of the calls."""
    case: InnerPath | None = None
    failure: Failure | None = None
    """That call, reduced, unless it is fixed."""


class ComparedCosts(_Part):
    """Instructions, over calls of one function that both builds answered rightly."""

    function: str
    calls: Count
    before: Count
    now: Count
    slower: Count
    faster: Count
    """These two count the calls that moved by more than the threshold."""
    worst_call: str
    worst_before: Count
    worst_now: Count


class Against(_Part):
    """What --against found. It decides the exit status, in place of the verdict."""

    name: str
    commit: str | None = None
    identical: bool = False
    """The two images are the same, so no call was sent twice."""
    calls: Count = 0
    known: Count = 0
    """Of the `calls` that both builds were sent, those that fail in both in the same way."""
    changes: list[ChangedCalls] = []
    costs: list[ComparedCosts] = []
    cost_threshold: float = 0
    notes: list[str] = []
    """What was not compared, and why."""


class Report(_Part):
    """The outcome of one npucheck run."""

    format: Literal[1] = 1
    verdict: RunVerdict
    incomplete_reason: str | None = None
    unchecked_values: list[str] = []
    """The functions whose answers nothing checked, for which a run is `partial` at best. The
    `notices` say why."""
    unchecked_functions: list[str] = []
    """Public functions of the sources that have no test, and that no tested one is linked with."""
    cases: Count
    """The number judged. A sequence of calls counts once."""
    skipped: list[SkippedCases] = []
    largest: list[LargestCall] = []
    seconds: float = Field(ge=0)
    """The time spent testing, without the build."""
    started: str
    """ISO 8601, in UTC."""
    command: str
    """Repeats the run, from the folder in which it was started."""
    folder: str | None = None
    """The report's own, as seen from there. In a report without it, a replay command names its
    case relative to the report."""
    seed: int
    effort: str
    workers: Count = 1
    case_digest: str = ""
    """A checksum of all generated requests, in any order. Equal seeds give equal digests."""
    implementation: Implementation
    build: BuildInfo | None = None
    target: TargetInfo
    versions: dict[str, str] = {}
    link: LinkInfo = Field(default_factory=LinkInfo)
    apis: list[ApiInfo]
    requirements: list[RequirementResult]
    bugs: list[Bug] = []
    """The most harmful first, and of equals the one whose calls are the most ordinary."""
    against: Against | None = None
    waivers: list[WaiverResult] = []
    notices: list[str] = []
    """Things to look at that are no verdict, such as undefined behaviour seen by a sanitizer."""
    costs: list[Cost] = []
    coverage: list[FileCoverage] = []
    traced_every_call: bool = False
    """If not, a branch that only a large call took may be missing from `coverage`."""
    untraced: str | None = None
    """What could not be traced, and why."""
    operators: list[OperatorResult] = []
    model: ModelInfo | None = None
    """With --model. Only its layers were tested, and `requirements` has those that they bear on."""
