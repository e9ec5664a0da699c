"""Each stage's config, declared once for case files, the wire and reduction."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from npucheck.apis.process import _requirements as stages
from npucheck.apis.process._elementwise import MAX_CHANNELS
from npucheck.apis.process._stage import Config, single
from npucheck.kernel import Scalar
from npucheck.kernel._schema import table_of, type_of
from npucheck.shrink._point import plainer_scalars

_PER_CHANNEL = ("mean", "std")
# These change only together with the input.
_TIED = ("channels", "frame_len")


def _floats(*names: str) -> list[Scalar]:
    return [Scalar(name, "float", -3e38, 3e38) for name in names]


def _counts(ctype: str, *names: str) -> list[Scalar]:
    return [Scalar(name, ctype, plain=1) for name in names]


_SCALE = [*_floats("scale"), Scalar("zero_point", "int32_t")]
_RATE = Scalar("sample_rate_hz", "uint32_t", plain=8000)

# In the order in which the binding takes them.
_FIELDS = {
    stages.RESIZE.symbol: _counts("uint16_t", "w", "h"),
    stages.NORMALIZE.symbol: _floats(*_PER_CHANNEL) + _counts("uint8_t", "channels"),
    stages.MFCC.symbol: [
        _RATE,
        *_counts("uint16_t", "frame_len"),
        *_counts("uint8_t", "num_mel", "num_coeffs"),
    ],
    stages.TOP_K.symbol: _counts("uint8_t", "k"),
    stages.NMS.symbol: _floats("iou_threshold", "score_threshold")
    + _counts("uint8_t", "max_boxes"),
    **{each.symbol: _SCALE for each in (stages.QUANTIZE, stages.SOFTMAX, stages.DEQUANTIZE)},
}


def config_schema(call: str) -> Any:
    several = Annotated[list[float], Field(min_length=MAX_CHANNELS, max_length=MAX_CHANNELS)]
    fields = {
        e.name: (several if e.name in _PER_CHANNEL else type_of(e), ...)
        for e in _FIELDS.get(call, ())
    }
    return table_of(fields) if fields else None


def config_words(call: str, config: Config) -> Iterator[int]:
    for field in _FIELDS[call]:
        value = config[field.name]
        for each in value if field.name in _PER_CHANNEL else (value,):
            yield from field.ctype.words(single(each) if field.ctype.is_float else each)


def plainer_configs(call: str, config: Config) -> Iterator[Config]:
    for field in _FIELDS[call]:
        name, value = field.name, config[field.name]
        for place, item in enumerate(value) if name in _PER_CHANNEL else ():
            for plainer in plainer_scalars(field, item):
                yield {**config, name: [*value[:place], plainer, *value[place + 1 :]]}
        if value and name not in (*_PER_CHANNEL, *_TIED):
            yield from ({**config, name: plainer} for plainer in plainer_scalars(field, value))
