"""The four functions of nn_pooling.h, declared."""

from dataclasses import replace
from typing import Any

from npucheck.apis.pooling import _drawing, _preconditions
from npucheck.apis.pooling._client import DEFAULT_FILL, PoolingClient
from npucheck.apis.pooling._judge import PoolJudge
from npucheck.apis.pooling._kernels import ACCUMULATOR_LIMIT
from npucheck.apis.pooling._profile import Profile
from npucheck.apis.pooling._requirements import DOCUMENT
from npucheck.kernel import Constant, Family, Scalar, Struct, Value
from npucheck.kernel._api import declare_api
from npucheck.kernel._jobs import MOST_JOBS, FilledInput, FilledOutput, Jobs
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._keys import Default, Keys, Present, Rows
from npucheck.search._dice import Dice
from npucheck.search._formula import Values

_MOST_WORK = 2**24
_SIZES, _OFFSETS = range(1, _MOST_WORK + 2), range(_MOST_WORK)
_CHANNELS = range(4, _MOST_WORK + 1, 4)
_SIDES = ("down", "across")
_PAST_END = Scalar("past_end", "int16_t", -128, 255, plain=127)
_FILL = Scalar("fill", "int16_t", -128, 255, plain=DEFAULT_FILL)
_OTHER_END = [Scalar("varies_end", "bool"), Scalar("other_end", "int16_t", -128, 255)]
_BUFFER_KEYS = {
    "X": "X",
    "fill": Default("fill", DEFAULT_FILL),
    "past_end": Default("past_end", 127),
}
_END_KEYS = {"past_end": Present("varies_end", "other_end")}


def _pair(name: str) -> list[str]:
    return [f"{name}_{side}" for side in _SIDES]


def _members(names: str, *values: Any) -> Struct:
    return Struct(**dict(zip(names.split(), values, strict=True)))


def _image(*sizes: str) -> Struct:
    height, width, channels = (Value(size, "uint32_t") for size in sizes)
    return Struct("nn_image_params_t", height=height, width=width, channels=channels)


def _x(over_read: str) -> FilledInput:
    x = FilledInput(
        "X", "int8_t", "height width channels", align=4, over_read=over_read, fill=_PAST_END
    )
    x._is_drawn = False
    return x


def _varied(values: Values) -> Values:
    if values["varies_end"]:
        return {"past_end": values["other_end"]}
    if values.get("varies_dilation"):
        return {f"dilation_{side}": values[f"other_{side}"] for side in _SIDES}
    return {}


def _within_the_profile(values: Values, profile: Profile) -> bool:
    """No size or stride is above the profile's max_size."""
    strides = values.get("stride_down", 1), values.get("stride_across", 1)
    return bool(max(*values["X"].shape, *strides) <= profile.max_size)


def _infer_for_max(values: Values) -> Values:
    x = values["X"]
    shape, start, stride, size = (
        [values[name] for name in _pair(each)] for each in ("window", "start", "stride", "outputs")
    )
    _preconditions.require_image(x)
    _preconditions.require(values["channels"] == x.shape[2], "Y has as many channels as X")
    _preconditions.require_window(x, shape, start, stride)
    _preconditions.require_output(x, shape, start, stride, size)
    _preconditions.require(
        not (values["varies_end"] and values["varies_dilation"]), "also_with has one key"
    )
    spare = (
        x.shape[n] - _drawing.Motion(shape[n], start[n], stride[n], size[n]).length for n in (0, 1)
    )
    return dict(zip(_pair("spare"), spare, strict=True)) | _job_count(values, [*size, x.shape[2]])


def _infer_for_average(values: Values) -> Values:
    _preconditions.require_image(values["X"])
    _preconditions.require_arithmetic(values["bias"], values["scale"], values["shift"])
    sizes = dict(zip(("height", "width", "channels"), values["X"].shape, strict=True))
    return sizes | _job_count(values, [sizes["channels"]])


def _job_count(values: Values, shape: list[int]) -> dict[str, int]:
    jobs = values["jobs"].tolist() if "jobs" in values else []
    _preconditions.require(len(jobs) <= MOST_JOBS, f"a case has at most {MOST_JOBS} jobs")
    for job in jobs:
        _preconditions.require_job(shape, job[: len(shape)], job[len(shape) :])
    return {"job_count": len(jobs)}


def _in_jobs(family: Family, symbol: str, jobs: Jobs, rows: Rows, *args: Any) -> Kernel:
    assert family.keys
    assert isinstance(family.axes, dict)
    layout = family.keys.layout | {"fill": "fill", "jobs": rows}
    adjust: Any = family.adjust

    def with_jobs(values: Values, dice: Dice) -> Values:
        return {**adjust(values, dice), "jobs": jobs.drawn(values, dice)}

    return family.kernel(
        symbol,
        args=[*family.args, *args],
        axes=family.axes | {"job_count": range(1, MOST_JOBS + 1)},
        keys=replace(family.keys, layout=layout, later={"jobs": jobs.fitted}),
        adjust=with_jobs,
    )


_POOL = Family(
    header="nn_pooling.h",
    reference=None,
    judge=PoolJudge,
    varied=_varied,
    requires=[_within_the_profile],
)

# X is as large as its windows make it, with some rows and columns to spare.
_LENGTH = "max(start_{0} + (outputs_{0} - 1) * stride_{0} + window_{0}, stride_{0} - 1) + spare_{0}"
_MAXIMA = FilledOutput("Y", "int8_t", [*_pair("outputs"), "channels"], align=4, fill=_FILL)
_MAX = replace(
    _POOL,
    axes={
        "channels": _CHANNELS,
        **dict.fromkeys([*_pair("outputs"), *_pair("window"), *_pair("stride")], _SIZES),
        **dict.fromkeys([*_pair("start"), *_pair("spare")], _OFFSETS),
    },
    derive={"height": _LENGTH.format("down"), "width": _LENGTH.format("across")},
    requires=[
        "outputs_down * outputs_across * window_down * window_across * channels <= 2**24",
        _within_the_profile,
    ],
    args=[
        _MAXIMA,
        _x("28 if channels % 32 else 0"),
        _image("height", "width", "channels"),
        _image(*_pair("outputs"), "channels"),
        Struct(
            "nn_window_params_t",
            shape=_members("height width", *(Value(n, "unsigned") for n in _pair("window"))),
            start=_members("row column", *_pair("start")),
            stride=_members("vertical horizontal", *_pair("stride")),
            dilation=_members(
                "vertical horizontal", *(Scalar(n, "int", plain=1) for n in _pair("dilation"))
            ),
        ),
    ],
    unpassed=[
        *_OTHER_END,
        Scalar("varies_dilation", "bool"),
        *(Scalar(name, "int", plain=1) for name in _pair("other")),
    ],
    keys=Keys(
        {
            **_BUFFER_KEYS,
            "y_params": {
                "height": "outputs_down",
                "width": "outputs_across",
                "channels": "channels",
            },
            "pooling_window": {
                **{"shape": _pair("window"), "start": _pair("start"), "stride": _pair("stride")},
                "dilation": Default(_pair("dilation"), [1, 1]),
            },
            "also_with": Default(
                _END_KEYS | {"dilation": Present("varies_dilation", _pair("other"))}, {}
            ),
        },
        _infer_for_max,
    ),
    draw=_drawing.windows,
    adjust=_drawing.peaks,
)
_BOXES = Jobs(_MAXIMA, (1, 1, 4))
_BOX, _CORNERS = _BOXES.numbers(), ["top", "left", "front", "rows", "cols", "depth"]

_MEANS = FilledOutput("Y", "int8_t", "channels", align=4, fill=_FILL)
_AVERAGE = replace(
    _POOL,
    axes={"height": _SIZES, "width": _SIZES, "channels": _CHANNELS},
    args=[
        _MEANS,
        _x("12 if channels % 16 else 0"),
        Scalar("bias", "int32_t", -ACCUMULATOR_LIMIT, ACCUMULATOR_LIMIT),
        Scalar("scale", "int8_t", plain=1),
        Scalar("shift", "uint16_t", 0, 31),
        _image("height", "width", "channels"),
    ],
    unpassed=_OTHER_END,
    keys=Keys(
        {
            **_BUFFER_KEYS,
            **{name: name for name in ("bias", "scale", "shift")},
            "also_with": Default(_END_KEYS, {}),
        },
        _infer_for_average,
    ),
    draw=_drawing.image,
    adjust=_drawing.arithmetic,
)
_SPANS, _SPAN = Jobs(_MEANS, (4,)), ["chan_start", "chan_count"]

API = declare_api(
    "pooling",
    "XMOS lib_nn pooling",
    [
        _MAX.kernel("maxpool2d"),
        _in_jobs(
            _MAX,
            "maxpool2d_ext",
            _BOXES,
            Rows("jobs", _CORNERS, {"start": _CORNERS[:3], "size": _CORNERS[3:]}, "job_params"),
            Struct(
                "nn_window_op_job_params_t",
                start=_members("rows cols channels", *_BOX[:3]),
                size=_members("rows cols channels", *_BOX[3:]),
            ),
            Constant("MAXPOOL2D_FLAG_NONE"),
        ),
        _AVERAGE.kernel("avgpool2d_global"),
        _in_jobs(
            _AVERAGE,
            "avgpool2d_global_ext",
            _SPANS,
            Rows("jobs", _SPAN, {name: name for name in _SPAN}),
            *_SPANS.numbers("unsigned"),
            Constant("AVGPOOL2D_GLOBAL_FLAG_NONE"),
        ),
    ],
    document=DOCUMENT,
    client=PoolingClient,
)
