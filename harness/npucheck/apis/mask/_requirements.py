"""What aclnnMaxPool2dWithMask has to do. Its two phases only work together, so share a scope."""

from npucheck.core._requirement import RULING, Scope

CALL = "aclnnMaxPool2dWithMask"
_SOURCE = "CANN's open source (ops-nn, opbase)"

SCOPE = Scope(
    "mask.maxpool",
    document="Ascend aclnnMaxPool2dWithMask",
    needs=(
        "aclnnMaxPool2dWithMaskGetWorkspaceSize",
        CALL,
        "aclCreateTensor",
        "aclDestroyTensor",
        "aclCreateIntArray",
        "aclDestroyIntArray",
    ),
)

# The document says which calls are valid, and not what becomes of the others.
_REFUSED = f"{SCOPE.document}; {_SOURCE} for the refusal"


def _partly_ruled(part: str) -> str:
    return f"{SCOPE.document}; {part} is an {RULING}"


# Calls that have to work.
ACCEPTS = SCOPE.must(
    "accepts", "Both phases succeed for a valid call whose shapes follow the two formulas."
)
DTYPES = SCOPE.must("dtypes", "Every data type of the product is accepted.")
UNBATCHED = SCOPE.must(
    "unbatched", "A 3-D tensor in ND format is accepted, with 3-D out and indices."
)
ONE_VALUE = SCOPE.must("one-value", "An array of one value serves both axes.", _SOURCE)
DEFAULT_STRIDE = SCOPE.must("default-stride", "An empty stride means the kernel size.")
CEIL_MODE = SCOPE.must("ceil-mode", "With ceilMode the size of the output is rounded up.")
CEIL_DROP = SCOPE.should(
    "ceil-drop",
    "With ceilMode a last window that would start past the input is left out of the shape.",
    _SOURCE,
)
EMPTY_BATCH = SCOPE.should(
    "empty-batch", "N = 0 succeeds, with no workspace and a usable executor.", _SOURCE
)
FORMAT_PAIRING = SCOPE.open(
    "format-pairing", "Whether 3-D NCHW and 4-D ND are accepted. If so they are pooled as usual."
)

# out
VALUES = SCOPE.must(
    "values",
    "Each element of out is its window's maximum, bit for bit.",
    _partly_ruled("the exactness"),
)
PADDING_LOSES = SCOPE.must("padding-loses", "Padding counts as minus infinity.")
NARROWING = SCOPE.must(
    "narrowing",
    "On the training product FLOAT is rounded to the nearest FLOAT16 first.",
    _partly_ruled("the rounding"),
)
SELF_VIEW = SCOPE.must(
    "self-view", "self may be non-contiguous, with any strides and offset.", RULING
)
OUT_VIEW = SCOPE.must("out-view", "out may be non-contiguous, with any strides and offset.", RULING)
OUT_GAPS = SCOPE.must(
    "out-gaps", "Storage that the view of out passes over is not written.", RULING
)

# indices
SELECTS_MAXIMUM = SCOPE.must(
    "selects-maximum", "The mask selects a maximum of each window.", RULING
)
FIRST_MAXIMUM = SCOPE.should(
    "first-maximum", "Of equal maxima the mask selects the first in row-major order.", _SOURCE
)
LAYOUT_ARGMAX32 = SCOPE.should(
    "layout-argmax32",
    "In the argmax32 layout, indices starts with one int32 for each output: a position in that "
    "output's own unpadded plane.",
    _SOURCE,
)
LAYOUT_BITS = SCOPE.should(
    "layout-bits",
    "In the bits layout, each channel and output has its bit set in exactly one row of the window.",
    _SOURCE,
)

# Calls that phase 1 has to refuse.
NULL_ARGUMENT = SCOPE.should(
    "null-argument",
    "A null self, kernelSize, stride, padding, dilation or out is refused.",
    _SOURCE,
)
NULL_RESULT = SCOPE.should(
    "null-result", "A null indices, workspaceSize or executor is refused.", _SOURCE
)
KERNEL_LENGTH = SCOPE.must(
    "kernel-length", "A kernelSize without 1 or 2 values is refused.", _REFUSED
)
KERNEL_POSITIVE = SCOPE.must("kernel-positive", "A kernel size below 1 is refused.", _REFUSED)
STRIDE_LENGTH = SCOPE.should(
    "stride-length", "A stride with more than 2 values is refused.", _SOURCE
)
STRIDE_POSITIVE = SCOPE.should("stride-positive", "A stride below 1 is refused.", _SOURCE)
PADDING_LENGTH = SCOPE.must(
    "padding-length", "A padding without 1 or 2 values is refused.", _REFUSED
)
PADDING_RANGE = SCOPE.must(
    "padding-range",
    "Padding below 0, or above half the kernel of its axis, is refused.",
    _partly_ruled("that both bounds hold"),
)
DILATION_LENGTH = SCOPE.should(
    "dilation-length", "A dilation without 1 or 2 values is refused.", _SOURCE
)
DILATION_ONE = SCOPE.must("dilation-one", "A dilation other than 1 is refused.", _REFUSED)
SELF_DTYPE = SCOPE.must("self-dtype", "A data type that the product lacks is refused.", _REFUSED)
OUT_DTYPE = SCOPE.should(
    "out-dtype", "An out whose data type is not that of self is refused.", _SOURCE
)
INDICES_DTYPE = SCOPE.must("indices-dtype", "An indices that is not INT8 is refused.", _REFUSED)
SAME_FORMAT = SCOPE.must(
    "same-format", "An out whose format is not that of self is refused.", _REFUSED
)
PRIVATE_FORMAT = SCOPE.must(
    "private-format", "The blocked and fractal formats are refused.", _REFUSED
)
RANK = SCOPE.must("rank", "A self that is not 3-D or 4-D is refused.", _REFUSED)
EMPTY_AXIS = SCOPE.should("empty-axis", "A self whose C, H or W is 0 is refused.", _SOURCE)
EMPTY_OUTPUT = SCOPE.should(
    "empty-output", "A call whose output would have no rows or no columns is refused.", _SOURCE
)
OUT_SHAPE = SCOPE.must(
    "out-shape", "out has the shape of the formula, and any other is refused.", _REFUSED
)
INDICES_SHAPE = SCOPE.must(
    "indices-shape", "indices has the shape of the formula, and any other is refused.", _REFUSED
)
CODE_NULLPTR = SCOPE.should(
    "code-nullptr", "A null pointer gives ACLNN_ERR_PARAM_NULLPTR (161001).", _SOURCE
)
CODE_INVALID = SCOPE.should(
    "code-invalid", "Any other invalid call gives ACLNN_ERR_PARAM_INVALID (161002).", _SOURCE
)
CHECK_ORDER = SCOPE.should(
    "check-order",
    "The first failed check decides the code: null kernelSize, self or out; the length of "
    "kernelSize; the other null pointers; everything else.",
    _SOURCE,
)
REFUSAL_CLEAN = SCOPE.should("refusal-clean", "A refused call writes neither out nor indices.")

# Workspace and executor
PHASE1_OUTPUTS = SCOPE.must(
    "phase1-outputs", "When phase 1 succeeds it sets both workspaceSize and executor."
)
WORKSPACE_BOUNDED = SCOPE.should("workspace-bounded", "The workspace is smaller than 2 GiB.")
WORKSPACE_USE = SCOPE.open(
    "workspace-use", "Whether a workspace is needed, and whether the target had room for it."
)
NULL_WORKSPACE = SCOPE.should(
    "null-workspace",
    "Phase 2 accepts a null workspace of size 0, and otherwise gives ACLNN_ERR_PARAM_NULLPTR.",
    _SOURCE,
)
NULL_EXECUTOR = SCOPE.should(
    "null-executor", "Phase 2 gives ACLNN_ERR_PARAM_NULLPTR for a null executor.", _SOURCE
)
EXECUTOR_LIFETIME = SCOPE.should(
    "executor-lifetime",
    "Phase 2, or aclDestroyAclOpExecutor, releases the executor and nothing else: the same "
    "descriptors serve any number of calls.",
    _SOURCE,
)
SEVERAL_EXECUTORS = SCOPE.should(
    "several-executors",
    "Two executors may be alive at once, and run in either order. More may be refused, but never "
    "give a wrong answer.",
)
SUPPORT = SCOPE.should(
    "support", "The descriptor and runtime functions succeed on valid arguments.", _SOURCE
)
