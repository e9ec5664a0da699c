"""Arrays that a few bytes describe: layers, each laid over the last, which an agent can repeat.

firmware_fixtures/agent/recipe.c is the other end.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

_Array: TypeAlias = npt.NDArray[Any]

# A short seed gives less variety, but enough for a few values, and they can be looked up.
SEED_BITS, SHORT_SEED_BITS = 27, 16
WIDEST_SPAN = 2**32
FLOAT_BITS = 24
# Shares are counted in 256ths.
ALL = 256

_SPREAD, _CHOICE, _LISTED, _ADDED, _ON_BITS, _STRIPED, _BOX = range(7)
_OFFSETS = 1 << SHORT_SEED_BITS
_HASHES_KEPT = 1 << 20
_TABLES_KEPT, _USES_BEFORE_A_TABLE = 64, 16
_LONG = np.dtype(np.int64)
_WORD_BITS = np.array(32, np.uint64)


class Spread(NamedTuple):
    """Whole numbers from `low` to `high`: at random, or sorted up or down by an `order` of 1 or -1.

    A float32 is such a number, of up to 24 bits, times 2^`exponent`, halved 0 to `octaves` times.
    """

    seed: int
    low: int
    high: int
    order: int = 0
    exponent: int = 0
    octaves: int = 0

    def lay(self, data: _Array) -> None:
        seed, low, high, order, exponent, octaves = self
        dtype, span = data.dtype, high - low + 1
        if dtype.kind != "f" and not order:
            data[:] = _from_noise(seed, len(data), _whole_numbers, low, span, dtype)
            return
        bits = _noise(seed, len(data))
        if order:
            step = 0xFFFFFFFF // len(data)
            bits = bits.astype(np.uint64)
            bits *= step
            bits >>= _WORD_BITS
            bits = bits.astype(np.uint32)
            bits += np.arange(0, len(data) * step, step, dtype=np.uint32)
            bits = bits if order > 0 else ~bits
        if dtype.kind != "f":
            data[:] = _whole_numbers(bits, low, span, dtype)
            return
        values = _whole_numbers(bits, low, span, _LONG)
        if octaves:
            halvings = ((bits & 0xFF) * (octaves + 1) >> 8).astype(np.int32)
            data[:] = np.ldexp(values, exponent - halvings)
        else:
            data[:] = values * 2.0**exponent

    def numbers(self, dtype: np.dtype[Any]) -> Iterable[int]:
        numbers = _SPREAD, self.seed, self.low, self.high - self.low + 1, self.order
        return (*numbers, self.exponent, self.octaves) if dtype.kind == "f" else numbers


class Choice(NamedTuple):
    """About `share` of the elements each become one of up to eight `values`."""

    seed: int
    values: Sequence[Any]
    share: int = ALL

    def lay(self, data: _Array) -> None:
        chosen = np.array(self.values, data.dtype)
        if len(chosen) > 1:
            chosen = chosen.take(_from_noise(self.seed, len(data), _places, len(chosen)))
        if self.share < ALL:
            np.putmask(data, _from_noise(self.seed, len(data), _are_among, self.share), chosen)
        else:
            data[:] = chosen

    def numbers(self, dtype: np.dtype[Any]) -> Iterable[int]:
        return _CHOICE, self.seed, self.share, len(self.values), *_bits_of(self.values, dtype)


class Listed(NamedTuple):
    """The elements from number `first` on."""

    first: int
    values: Sequence[Any] | _Array

    def lay(self, data: _Array) -> None:
        data[self.first : self.first + len(self.values)] = self.values

    def numbers(self, dtype: np.dtype[Any]) -> Iterable[int]:
        return _LISTED, self.first, len(self.values), *_bits_of(self.values, dtype)


class Added(NamedTuple):
    """About `share` of the elements whose bits are from `low` to `high` have `amount` added."""

    seed: int
    low: int
    high: int
    amount: int
    share: int = ALL

    def lay(self, data: _Array) -> None:
        bits = _as_bits(data)
        chosen = bits - self.low <= self.high - self.low
        if self.share < ALL:
            chosen &= _from_noise(self.seed, len(data), _are_among, self.share)
        bits += chosen * bits.dtype.type(self.amount % 256**data.itemsize)

    def numbers(self, dtype: np.dtype[Any]) -> Iterable[int]:
        return _ADDED, self.seed, self.share, self.low, self.high - self.low, self.amount


class OnBits(NamedTuple):
    """The `layer` makes unsigned integers, which are the elements' bits."""

    layer: Spread | Choice

    def lay(self, data: _Array) -> None:
        self.layer.lay(_as_bits(data))

    def numbers(self, dtype: np.dtype[Any]) -> Iterable[int]:
        return _ON_BITS, *self.layer.numbers(np.dtype(f"u{dtype.itemsize}"))


class Striped(NamedTuple):
    """In each `period` of elements, the `layer` changes only those from `start` up to `stop`."""

    start: int
    stop: int
    period: int
    layer: Spread | Choice | Added | OnBits

    def lay(self, data: _Array) -> None:
        start, stop, period, layer = self
        if start >= len(data):
            return
        laid, whole = data.copy(), len(data) - len(data) % period
        layer.lay(laid)
        periods = laid[:whole].reshape(-1, period)
        data[:whole].reshape(-1, period)[:, start:stop] = periods[:, start:stop]
        data[whole:][start:stop] = laid[whole:][start:stop]

    def numbers(self, dtype: np.dtype[Any]) -> Iterable[int]:
        return _STRIPED, self.start, self.stop, self.period, *self.layer.numbers(dtype)


class Box(NamedTuple):
    """The layers after it make a tensor of up to four axes, which lies so in a larger buffer."""

    offset: int
    shape: Sequence[int]
    strides: Sequence[int]

    def numbers(self, dtype: np.dtype[Any]) -> Iterable[int]:
        axes = zip(self.shape[::-1], self.strides[::-1], strict=True)
        return _BOX, self.offset, len(self.shape), *(number for axis in axes for number in axis)


Layer: TypeAlias = Spread | Choice | Listed | Added | OnBits | Striped


class _Cooked(bytes):
    """The memory of an array that `cook` made. Nothing can write to it, so the layers stay true."""

    layers: Sequence[Layer]


def cook(layers: Sequence[Layer], dtype: np.dtype[Any], shape: tuple[int, ...]) -> _Array:
    """The first layer must cover every element. The array is read-only, and knows its recipe."""
    data = np.empty(math.prod(shape), dtype)
    for layer in layers if data.size else ():
        layer.lay(data)
    cooked = _Cooked(data.tobytes())
    cooked.layers = layers
    return np.ndarray(shape, dtype, cooked)


def bytes_of(array: _Array) -> bytes:
    """With no copy, where it was cooked."""
    return base if isinstance(base := array.base, _Cooked) else array.tobytes()


def reshaped(array: _Array, shape: tuple[int, ...]) -> _Array:
    """It keeps its recipe, if it has one."""
    if isinstance(array.base, _Cooked):
        return np.ndarray(shape, array.dtype, array.base)
    return array.reshape(shape)


def overlaid(array: _Array, layers: Sequence[Layer]) -> _Array:
    """A copy with further layers."""
    base = array.base
    under = base.layers if isinstance(base, _Cooked) else [Listed(0, array.reshape(-1))]
    return cook([*under, *layers], array.dtype, array.shape)


def recipe_of(array: _Array, longest: int, around: Sequence[Layer | Box] = ()) -> bytes:
    """Its recipe in up to `longest` bytes, or nothing. One that was not cooked may get one too.

    `around` makes the rest of a larger buffer, and ends with the array's box in that.
    """
    layers: Sequence[Layer | Box]
    flat = array.reshape(-1)
    bits = _as_bits(flat)
    if array.size and (bits == bits[0]).all():
        layers = [Choice(0, [flat[0]])]
    else:
        layers = array.base.layers if isinstance(array.base, _Cooked) else [Listed(0, flat)]
    if any(isinstance(each, Listed) and len(each.values) > longest for each in layers):
        return b""
    layers = [*around, *layers]
    width = -array.itemsize if array.dtype.kind == "f" else array.itemsize
    recipe = packed([width, *(number for each in layers for number in each.numbers(array.dtype))])
    return recipe if len(recipe) <= longest else b""


def all_bytes(byte: int, dtype: np.dtype[Any]) -> Layer:
    return OnBits(Choice(0, [int.from_bytes(bytes([byte]) * dtype.itemsize)]))


def packed(numbers: Iterable[int]) -> bytes:
    """Each as a signed 64-bit number, with its sign in the lowest bit and seven bits to a byte."""
    data = bytearray()
    for number in numbers:
        if 0 <= number < 64:  # Most are.
            data.append(2 * number)
            continue
        signed = (number + 2**63) % 2**64 - 2**63
        folded = signed << 1 ^ signed >> 63
        while folded > 0x7F:
            data.append(folded & 0x7F | 0x80)
            folded >>= 7
        data.append(folded)
    return bytes(data)


def _as_bits(data: _Array) -> _Array:
    return data.view(f"u{data.itemsize}")


def _bits_of(values: Sequence[Any] | _Array, dtype: np.dtype[Any]) -> list[int]:
    bits: list[int] = np.array(values, dtype).view(f"i{dtype.itemsize}").tolist()
    return bits


def _whole_numbers(bits: _Array, low: int, span: int, dtype: np.dtype[Any]) -> _Array:
    if span & span - 1 or dtype.itemsize > 4:
        values: _Array = bits.astype(np.uint64)
        values *= span
        values >>= _WORD_BITS
    else:  # The same, in a fraction of the time.
        values = bits >> 33 - span.bit_length()
    if low:
        values += low % 256**values.itemsize
    return values.astype(dtype)


def _places(bits: _Array, count: int) -> _Array:
    return ((bits >> 8) * count >> 24).astype(np.uint8)


def _are_among(bits: _Array, share: int) -> _Array:
    return bits.astype(np.uint8) < share


def _from_noise(seed: int, count: int, make: Callable[..., _Array], *given: object) -> _Array:
    """`make` treats each element alike, so what is often asked for can be cut from a table."""
    if seed < _OFFSETS >= count:
        table = _table(make, *given)
        table.uses += 1
        if table.uses == _USES_BEFORE_A_TABLE:
            table.values = make(_first_hashes(False), *given)
        if table.values is not None:
            return table.values[seed : seed + count]
    return make(_noise(seed, count), *given)


@lru_cache(_TABLES_KEPT)
def _table(*_key: object) -> "_Table":
    return _Table()


class _Table:
    uses = 0
    values: _Array | None = None


def _noise(seed: int, count: int) -> _Array:
    """A stretch of one hashed sequence. A long seed also multiplies it by an odd number."""
    first = seed % _OFFSETS
    end = first + count
    hashes = _first_hashes(end > 2 * _OFFSETS) if end <= _HASHES_KEPT else _hashes(end)
    return hashes[first:end] * (seed | 1) if seed > first else hashes[first:end]


@cache
def _first_hashes(many: bool) -> _Array:
    return _hashes(_HASHES_KEPT if many else 2 * _OFFSETS)


def _hashes(count: int) -> _Array:
    """With the constants of Chris Wellons's lowbias32."""
    bits: _Array = np.arange(count, dtype=np.uint32)
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
        bits ^= bits >> shift
        bits *= factor
    bits ^= bits >> 16
    return bits
