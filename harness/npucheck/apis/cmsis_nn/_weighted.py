"""What layers with weights share: their bias, their reference's scaling, and its range."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from npucheck.apis.cmsis_nn import _scales
from npucheck.apis.cmsis_nn._arithmetic import Quantization
from npucheck.apis.cmsis_nn._common import bias_name, headroom, scaling
from npucheck.apis.cmsis_nn._reference import unpack_s4
from npucheck.core._case import Array, greatest
from npucheck.kernel import Input
from npucheck.kernel._rules import Special
from npucheck.search._contents import integers
from npucheck.search._dice import Dice
from npucheck.search._formula import Values
from npucheck.wire._recipes import cook


@dataclass(frozen=True)
class Weights:
    """`kind` is s8, s16 or s4, and `shape` names the weights' dimensions.

    The output channels come first, unless they are `channels_last`.
    """

    kind: str
    shape: tuple[str, ...]
    channels_last: bool = False
    # Arm's 16-bit convolution adds its products in 32 bits, whatever the bias.
    narrow_products: bool = False

    @property
    def bits(self) -> int:
        """Of the input and the output."""
        return 16 if self.kind == "s16" else 8

    def tensor(self, over_read: Any = 0) -> Input:
        packed = [f"({' * '.join(self.shape)} + 1) // 2"]
        return Input(
            "weights", "int8_t", packed if self.kind == "s4" else self.shape, over_read=over_read
        )

    def bias(self, over_read: Any = 0) -> Input:
        ctype = "int64_t" if self.kind == "s16" else "int32_t"
        bias = Input("bias", ctype, "co", optional=True, over_read=over_read)
        bias._is_drawn = False
        return bias

    def reference(self, function: Callable[..., Array]) -> Callable[[Values], Array]:
        """`function` takes the values, the weights, the bias and the scaling."""

        def computed(values: Values) -> Array:
            how: Quantization = scaling(values, wide=self._is_wide(values))
            filters = self._unpacked(values)
            if offset := values.get("filter_offset"):
                filters = filters.astype(np.int64) + offset
            return function(values, filters, values[bias_name(values)], how)

        return computed

    def in_range(self, values: Values) -> bool:
        """The sums, and the sums times 2^shift, stay inside 32 bits."""
        wide = self._is_wide(values)
        if wide and self.narrow_products and greatest(self._reach(values)) >= _scales.LARGEST_SUM:
            return False
        return self._peaks(values).are_in_range(wide=wide)

    def headroom(self) -> Special:
        return headroom(lambda values: self._peaks(values).may_fill_last_bit)

    def scales(self, values: Values, dice: Dice) -> dict[str, Any]:
        data = self._data(values, dice)
        values = {**values, **data} if data else values
        name, is_one = bias_name(values), isinstance(values["shift"], int)
        bias_bits = 0 if values[name] is None else 64 if self._is_wide(values) else 32
        sums = self._sums(values)
        _scales.remembered(values, "reach", _sources(values), lambda: sums.reach)
        drawn = _scales.draw_scales(
            dice,
            sums,
            self.bits,
            bias_bits=bias_bits,
            shared=is_one or values["shift"].size == 1,
            loud="loudest" in values,
            spares_last_bit=not bias_bits or _is_special(values),
        )
        bias = drawn.pop("bias")
        drawn = {key: int(each[0]) for key, each in drawn.items()} if is_one else drawn
        unused = dict.fromkeys(key for key in ("bias", "bias32") if key in values)
        return data | drawn | unused | {name: bias if bias_bits else None}

    def _data(self, values: Values, dice: Dice) -> dict[str, Array]:
        """Any inputs to replace: by the loudest, if that is pinned, and by quieter ones to fit."""
        data = {}
        if "loudest" in values:
            data = {"x": np.full_like(values["x"], -(2 ** (self.bits - 1)))}
            data["weights"] = np.full_like(values["weights"], -0x78 if self.kind == "s4" else -128)
        if self.narrow_products and self.kind == "s16":
            values = {**values, **data}
            excess = int(greatest(self._reach(values))) // _scales.LARGEST_SUM
            if bits := excess.bit_length():
                x = values["x"]
                low, high = int(x.min()) >> bits, int(x.max()) >> bits
                data["x"] = cook([integers(dice, x.dtype, low, high, x.size)], x.dtype, x.shape)
        return data

    def _reach(self, values: Values) -> Array:
        sources = _sources(values)
        return _scales.remembered(values, "reach", sources, lambda: self._sums(values).reach)

    def _peaks(self, values: Values) -> _scales.Peaks:
        scale = values[bias_name(values)], values["shift"]
        sources = *_sources(values), *scale
        return _scales.remembered(
            values, "peaks", sources, lambda: _scales.Peaks(self._reach(values), *scale)
        )

    def _sums(self, values: Values) -> _scales.Sums:
        weights, count = self._unpacked(values), values["co"]
        rows = weights.reshape(-1, count).T if self.channels_last else weights.reshape(count, -1)
        return _scales.Sums(
            values["x"], values["input_offset"], rows, values.get("filter_offset", 0)
        )

    def _is_wide(self, values: Values) -> bool:
        return self.kind == "s16" and not values.get("is_int32_bias")

    def _unpacked(self, values: Values) -> Array:
        weights: Array = values["weights"]
        if self.kind != "s4":
            return weights
        return unpack_s4(weights, tuple(values[name] for name in self.shape))


def _sources(values: Values) -> tuple[Any, ...]:
    return values["x"], values["weights"], values["input_offset"], values.get("filter_offset")


def _is_special(values: Values) -> bool:
    """Such a call has a requirement of its own, whose failure must not pass for `headroom`'s."""
    names = "filter_offset", "pad_h", "pad_w", "extra_h", "extra_w"
    return any(map(values.get, names)) or values.get("groups", 1) > 1
