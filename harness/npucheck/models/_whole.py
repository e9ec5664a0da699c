"""The user's model for a real runtime, and the inputs that it is run on."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError

import numpy as np

from npucheck.apis.tflite._cases import operator_of
from npucheck.apis.tflite._files import read_content
from npucheck.apis.tflite._requirements import GRAPH, MODEL, ROUNDING, SCOPES, values_of
from npucheck.apis.tflite._views import ELEMENT_BYTES, bytes_of
from npucheck.apis.tflite.models._graph import Model, Tensor
from npucheck.apis.tflite.models._reading import parse_model
from npucheck.core._case import Array
from npucheck.core._errors import SetupError
from npucheck.core._requirement import Requirement
from npucheck.search._dice import Dice

MOST_INPUT_BYTES = 256 << 20
_MOST_TENSOR_BYTES = 64 << 20
_PATTERNS = ("uniform", "near zero", "smooth", "extremes", "sparse", "uniform", "least", "greatest")
_UNREADABLE = (
    OSError,
    ValueError,
    EOFError,
    MemoryError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
    # numpy reads a file's header as Python.
    *(TokenError, SyntaxError, TypeError, OverflowError),
)


@dataclass(frozen=True)
class WholeModel:
    """`recorded` has the user's inputs: for each file an array for each input, by sample."""

    name: str
    content: bytes
    model: Model
    recorded: list[list[Array]]

    @property
    def requirements(self) -> set[Requirement]:
        operators = filter(None, map(operator_of, self.model.layers))
        shared = (GRAPH.alignment, GRAPH.no_leak, GRAPH.convention, ROUNDING)
        return {*MODEL, *shared, *map(values_of, operators)}

    @property
    def has_state(self) -> bool:
        known = all(layer.operator in SCOPES for layer in self.model.layers)
        return not known or any(tensor.is_variable for tensor in self.model.tensors)

    def drawn_inputs(self, dice: Dice, first: int, invokes: int) -> list[Array]:
        """Each invoke takes the next pattern, from number `first` on."""
        patterns = [_PATTERNS[number % len(_PATTERNS)] for number in range(first, first + invokes)]
        return [
            np.stack([_drawn(tensor, self._quantized(tensor), each, dice) for each in patterns])
            for tensor in self.model.inputs
        ]

    def _quantized(self, tensor: Tensor) -> Tensor:
        """What a float input becomes at once, which tells its range."""
        users = (each for each in self.model.layers if tensor in each.inputs and each.outputs)
        return next((each.outputs[0] for each in users if each.operator == "QUANTIZE"), tensor)


def read_whole_model(path: Path, inputs: Sequence[Path]) -> WholeModel:
    """Raises SetupError."""
    content = read_content(path)
    model = parse_model(content, str(path))
    if any(layer.operator in ("CUSTOM ethos-u", "CUSTOM NeutronGraph") for layer in model.layers):
        raise SetupError(
            f"{path}: it has been converted for an NPU, which hides its layers. Give --model the "
            "original, and set `converter` in [profile.tflite]."
        )
    ends = (*model.inputs, *model.outputs)
    is_numeric = all(each.dtype in ELEMENT_BYTES and each.size for each in ends)
    if not (model.inputs and model.outputs and is_numeric):
        raise SetupError(f"{path}: it needs inputs and outputs, each a tensor with some numbers.")
    if sum(bytes_of(each) for each in model.tensors if each.data is None) > _MOST_TENSOR_BYTES:
        raise SetupError(
            f"{path}: damaged or too large: its computed tensors may have "
            f"{_MOST_TENSOR_BYTES >> 20} MiB in all."
        )
    _require_order(model, path)
    return WholeModel(path.name, content, model, [_recorded(each, model) for each in inputs])


def _require_order(model: Model, path: Path) -> None:
    """A runtime would compute with garbage, and be blamed for it."""
    filled = set(model.inputs)
    for layer in (each for each in model.layers if not each.subgraph):
        for tensor in filter(None, layer.inputs):
            is_stored = tensor.data is not None or tensor.is_variable or tensor.is_sparse
            if (
                tensor.dtype in ELEMENT_BYTES
                and tensor.size
                and not (is_stored or tensor in filled)
            ):
                raise SetupError(
                    f"{path}: damaged: layer {layer.index} reads a tensor that nothing has "
                    "written. Copy or convert it again."
                )
        filled.update(layer.outputs)


def _drawn(tensor: Tensor, quantized: Tensor, pattern: str, dice: Dice) -> Array:
    rng, shape = dice.rng, tensor.shape
    if tensor.dtype == "bool" or ("int" in tensor.dtype and not tensor.is_quantized):
        # It may be an index, and any larger one may be out of range.
        return np.asarray(rng.integers(0, 2, shape)).astype(tensor.dtype)
    low, zero, high = -1.0, 0.0, 1.0
    if tensor.is_quantized or quantized.is_quantized:
        scaled = tensor if tensor.is_quantized else quantized
        limits = np.iinfo(scaled.dtype if scaled.dtype in ("int8", "uint8") else "int16")
        low, zero, high = limits.min, scaled.zero_point, limits.max
        if scaled is not tensor:
            low, zero, high = (
                (each - zero) * float(scaled.scales[0]) for each in (low, zero, high)
            )
    uniform = rng.uniform(low, high, shape)
    steps = rng.normal(0, (high - low) / 32, tensor.size)
    values = {
        "uniform": uniform,
        "near zero": zero + steps.reshape(shape),
        "smooth": low
        + np.abs((np.cumsum(steps) % (2 * (high - low))) - (high - low)).reshape(shape),
        "extremes": np.where(rng.random(shape) < 0.5, low, high),
        "sparse": np.where(rng.random(shape) < 0.1, uniform, zero),
        "least": np.full(shape, low),
        "greatest": np.full(shape, high),
    }[pattern]
    values = np.clip(np.rint(values) if tensor.is_quantized else values, low, high)
    return np.asarray(values).astype(tensor.dtype)


def _recorded(path: Path, model: Model) -> list[Array]:
    try:
        arrays = list(_arrays_in(path, model))
        samples = [_samples(*pair) for pair in zip(arrays, model.inputs, strict=True)]
    except _InputError as error:
        raise SetupError(f"{path}: {error}.") from None
    except _UNREADABLE as error:
        why = getattr(error, "strerror", None) or "not a whole .npy or .npz file of numbers"
        raise SetupError(f"{path}: {why}. Write it with numpy.save or numpy.savez.") from None
    if len(set(map(len, samples))) > 1:
        raise SetupError(f"{path}: its arrays must have the same number of samples.")
    return samples


class _InputError(Exception):
    """Its message follows the file's name."""


def _arrays_in(path: Path, model: Model) -> Iterator[Array]:
    """One for each of the model's inputs."""
    if path.exists() and not path.is_file():
        raise _InputError("not a regular file")
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(each.file_size for each in archive.infolist())
    if size > MOST_INPUT_BYTES:
        raise _InputError(f"over the limit of {MOST_INPUT_BYTES >> 20} MiB. Give fewer samples")
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        if len(model.inputs) > 1:
            raise _InputError(f"the model has {len(model.inputs)} inputs, so give an .npz file")
        yield loaded
        return
    with loaded:
        only = loaded.files if len(loaded.files) == len(model.inputs) == 1 else []
        for place, tensor in enumerate(model.inputs):
            names = (tensor.name, f"input{place}", f"arr_{place}", *only)
            if (name := next((each for each in names if each in loaded.files), None)) is None:
                raise _InputError(f"it has no array named input{place} or {tensor.name!r}")
            yield np.asarray(loaded[name])


def _samples(array: Array, tensor: Tensor) -> Array:
    """With a first dimension for the samples, in the tensor's type."""

    def core(shape: Sequence[int]) -> list[int]:
        return [length for length in shape if length != 1]

    wanted = f"{tensor.dtype}{list(tensor.shape)}"
    if not array.size or core(tensor.shape) not in (core(array.shape), core(array.shape[1:])):
        raise _InputError(
            f"an array is {list(array.shape)}, and the model's input is {wanted}. Give that shape, "
            "or that with a first dimension for the samples"
        )
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise _InputError("an array holds something other than finite numbers")
    array = array.reshape(-1, *tensor.shape)
    if "int" in tensor.dtype:
        limits = np.iinfo(tensor.dtype)
        if array.dtype.kind == "f" and tensor.is_quantized and tensor.scales[0]:
            steps = np.rint(array.astype(np.float64) / tensor.scale) + tensor.zero_point
            array = np.clip(steps, limits.min, limits.max)
        elif array.dtype.kind == "f" or array.min() < limits.min or array.max() > limits.max:
            raise _InputError(f"an array of {array.dtype} has values that do not fit {wanted}")
    return array.astype(tensor.dtype)
