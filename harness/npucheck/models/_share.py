"""Which layers are CMSIS-NN's to compute, and how much work each is. Both hold for any layer."""

from npucheck.apis.tflite.models._graph import Layer, Tensor

_NARROW, _BOTH = ("int8",), ("int8", "int16")
# The types of data for which TFLite Micro hands an operator over.
_TYPES = {
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "BATCH_MATMUL"), _BOTH),
    **dict.fromkeys(("ADD", "MUL", "AVERAGE_POOL_2D", "MAX_POOL_2D", "SOFTMAX"), _BOTH),
    **dict.fromkeys(("MAXIMUM", "MINIMUM", "PAD", "PADV2", "TRANSPOSE"), _NARROW),
    **dict.fromkeys(("TRANSPOSE_CONV", "SVDF"), _NARROW),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": _BOTH,
}


def is_handed_over(layer: Layer) -> bool:
    """Whether TFLite Micro calls CMSIS-NN for it, even if npucheck cannot."""
    data = layer.optional(2 if layer.operator == "TRANSPOSE_CONV" else 0)
    if data is None or data.dtype not in _TYPES.get(layer.operator, ()):
        return False
    other = layer.optional(1)
    return not (layer.operator in ("ADD", "MUL") and other and broadcasts(data, other))


def broadcasts(one: Tensor, other: Tensor) -> bool:
    rank = max(len(one.shape), len(other.shape))
    return len({(1,) * (rank - len(side.shape)) + side.shape for side in (one, other)}) > 1


def work_of(layer: Layer) -> int:
    """An estimate of its multiply-accumulates or, where it has none, of the elements it visits."""
    outputs = sum(tensor.size for tensor in layer.outputs)
    match layer.operator:
        case "CONV_2D" | "FULLY_CONNECTED":
            return outputs * _size(layer, 1) // _length(layer, 1, 0)
        case "DEPTHWISE_CONV_2D":
            return outputs * _size(layer, 1) // _length(layer, 1, -1)
        case "TRANSPOSE_CONV":
            return _size(layer, 2) * _size(layer, 1) // _length(layer, 1, -1)
        case "BATCH_MATMUL":
            return outputs * _length(layer, 0, -2 if layer.option("AdjX") else -1)
        case "AVERAGE_POOL_2D" | "MAX_POOL_2D":
            cells: int = layer.option("FilterHeight") * layer.option("FilterWidth")
            return outputs * max(1, cells)
        case "SVDF":
            return _rows(layer) * (_size(layer, 1) + _size(layer, 2))
        case "UNIDIRECTIONAL_SEQUENCE_LSTM":
            return _rows(layer) * sum(_size(layer, gate) for gate in range(1, 9))
    return outputs


def _size(layer: Layer, place: int) -> int:
    tensor = layer.optional(place)
    return tensor.size if tensor else 0


def _length(layer: Layer, place: int, axis: int) -> int:
    """1 where a malformed layer has no such axis."""
    tensor = layer.optional(place)
    if tensor and -len(tensor.shape) <= axis < len(tensor.shape):
        return max(1, tensor.shape[axis])
    return 1


def _rows(layer: Layer) -> int:
    return _size(layer, 0) // _length(layer, 0, -1)
