"""What a TIDL custom layer has to do. Only FUNCTION needs to know what the layer computes."""

from npucheck.apis.tidl._runs import TABLE_CALL
from npucheck.core._requirement import RULING, Scope

LAYER = Scope("tidl.layer", document="TI sTIDL_CustomParams_t", needs=(TABLE_CALL,))

FLAGS_VALID = LAYER.must(
    "flags-valid",
    "memOverlapType, doesLayerChangePadding and doesLayerFillOutXPadding are each 0 or 1.",
    RULING,
)
PADS_VALID = LAYER.must("pads-valid", "padW and padH are not negative.", RULING)
RESERVED = LAYER.must("reserved-untouched", "rsvdPassThrough is neither set nor changed.")
SUCCEEDS = LAYER.should(
    "succeeds", "The layer returns 0 for every element type and size that it says it takes."
)
WRITES_OUTPUT = LAYER.must(
    "writes-output", "The active output does not depend on what its buffer held before.", RULING
)
MORE_PADDING = LAYER.must(
    "more-padding",
    "The active output is the same when the input has more padding than the layer asked for.",
    RULING,
)
CHANNEL_PITCH = LAYER.must(
    "channel-pitch",
    "The active output is the same under a larger channel pitch, on either side.",
    RULING,
)
BATCH_PITCH = LAYER.should(
    "batch-pitch",
    "The active output is the same under a batch pitch that is more than the channels take, on "
    "either side.",
)
DECLARED_PADDING = LAYER.must(
    "declared-padding",
    "padW and padH are all the padding that the layer needs: the active output is the same "
    "whatever lies beyond them.",
    RULING,
)
OUTPUT_PADDING = LAYER.must(
    "output-padding",
    "With doesLayerChangePadding, the active output is the same under any output padding.",
    f"{LAYER.document}; {RULING} for the details",
)
X_PADDING = LAYER.must(
    "fills-x-padding",
    "With doesLayerFillOutXPadding, the padding after each active output row is zero.",
)
IN_PLACE = LAYER.should(
    "in-place",
    "With memOverlapType 1, the active output is the same when the output and the input start at "
    "the same address.",
)
FUNCTION = LAYER.must(
    "function",
    "The active output equals that of the layer's named function, bit for bit. The two float "
    "zeros are equal, and a float sum may have the error of any order of addition.",
    RULING,
)
