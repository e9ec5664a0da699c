"""A case's `args` with every default filled in."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from npucheck.apis.mask._codes import DTYPE_NAMES, DTYPES
from npucheck.apis.mask._geometry import PoolGeometry
from npucheck.core._case import Array, Case, once_per_case
from npucheck.wire._recipes import Box, Layer, all_bytes

INT_ARRAYS = ("kernelSize", "stride", "padding", "dilation")
POINTERS = ("self", *INT_ARRAYS, "out", "indices", "workspaceSize", "executor")

GAP_BYTE = 0x7B
# What the binding fills the tensors of `others` with.
OTHERS_BYTE = 0x45
# Of memory from aclrtMalloc, and so of every tensor's storage.
DEVICE_ALIGNMENT = 64

# What the other descriptors are made to match when `self` is null.
_STAND_IN = np.zeros((1, 1, 2, 2), np.float32)

_geometry = lru_cache(maxsize=256)(PoolGeometry)


@lru_cache(maxsize=1024)
def dense_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    strides, step = [], 1
    for size in reversed(shape):
        strides.append(step)
        step *= size or 1
    return tuple(strides[::-1])


class AclTensor:
    """What aclCreateTensor is told. `storage` counts elements."""

    def __init__(
        self, given: Mapping[str, Any] | None, shape: tuple[int, ...], dtype: str, format: str
    ) -> None:
        if given is None:
            given = {"shape": [0]}  # Behind a null pointer there is no storage.
        self.shape = tuple(given.get("shape", shape))
        self.dtype: str = given.get("dtype", dtype)
        self.format: str = given.get("format", format)
        self.size = math.prod(self.shape)
        self.is_view = "strides" in given or "offset" in given or "storage" in given
        self.offset: int = given.get("offset", 0)
        self.strides = tuple(given["strides"]) if "strides" in given else dense_strides(self.shape)
        self.extent = self.offset + self.size
        if self.is_view and self.size:
            steps = zip(self.shape, self.strides, strict=False)
            self.extent = self.offset + 1 + sum((size - 1) * step for size, step in steps)
        self.storage: int = given.get("storage", self.extent)

    @property
    def storage_shape(self) -> tuple[int, ...]:
        """As the vendor's example gives it, and for a view as PyTorch's adapter does."""
        return (self.storage,) if self.is_view else self.shape

    @property
    def storage_bytes(self) -> int:
        return self.storage * DTYPES[self.dtype].itemsize

    @property
    def is_only_shifted(self) -> bool:
        """Contiguous, but starting where device memory is not aligned."""
        start = self.offset * DTYPES[self.dtype].itemsize
        return start % DEVICE_ALIGNMENT > 0 and self.strides == dense_strides(self.shape)

    def within(self, storage: Array) -> Array:
        """The tensor's elements, as a view of flat `storage`."""
        if not self.is_view:
            return storage.reshape(self.shape)
        width = storage.itemsize
        strides = [step * width for step in self.strides]
        return np.ndarray(self.shape, storage.dtype, storage, self.offset * width, strides)

    def stored(self, values: Array, gaps: int = GAP_BYTE) -> Array:
        """Flat storage for `values`. By default its gaps hold a huge number, which wins if read."""
        if not self.is_view:
            return values.reshape(-1)
        storage = np.full(self.storage_bytes, gaps, np.uint8).view(values.dtype)
        self.within(storage)[...] = values
        return storage

    def around(self) -> list[Layer | Box]:
        """The part of a recipe for `stored` that comes before the values."""
        if not self.is_view:
            return []
        return [all_bytes(GAP_BYTE, DTYPES[self.dtype]), Box(self.offset, self.shape, self.strides)]


class MaskCall:
    """`nulls` names the pointers that are null in phase 1.

    `order` names each call twice, for its two phases: this one as 0, and `others` from 1.
    """

    def __init__(self, args: Mapping[str, Any]) -> None:
        self.args = args
        self.nulls = [name for name in POINTERS if args.get(name, ()) is None]
        self.values: Array = _STAND_IN if args["self"] is None else args["self"]
        shape = self.values.shape
        self.geometry = geometry = _geometry(
            shape,
            tuple(args["kernelSize"] or ()),
            tuple(args["stride"] or ()),
            tuple(args["padding"] or ()),
            bool(args["ceilMode"]),
        )
        self.usual_format = "NCHW" if len(shape) == 4 else "ND"
        dtype = DTYPE_NAMES.get(self.values.dtype) or str(self.values.dtype)
        self.input = AclTensor(args.get("selfDescriptor", {}), shape, dtype, self.usual_format)
        self.out = AclTensor(args.get("out", {}), geometry.out_shape, dtype, self.input.format)
        self.indices = AclTensor(
            args.get("indices", {}), geometry.indices_shape, "int8", self.input.format
        )
        self.phase2: str = args.get("phase2", "run")
        earlier = args.get("earlier", {})
        self.earlier_count: int = earlier.get("count", 0)
        self.earlier_phase2: str = earlier.get("phase2", "run")
        self.fill: int = args.get("fill", 0xCD)
        among = args.get("among", {})
        self.others = [_other_call(other) for other in among.get("others", ())]
        self.order: Sequence[int] = among.get("order", (0, 0))
        # What `refusals` found, with the profile that it went by.
        self.refused: tuple[object, list[Any]] = None, []


@once_per_case
def call_of(case: Case) -> MaskCall:
    return MaskCall(case.args)


def _other_call(given: Mapping[str, Any]) -> MaskCall:
    values = np.broadcast_to(np.zeros((), DTYPES[given["dtype"]]), given["shape"])
    return MaskCall({**given, "self": values})


def as_other(args: Mapping[str, Any], phase2: str = "run") -> dict[str, Any]:
    """A call as an entry of `among.others`, which has a shape in place of data."""
    kept = {name: args[name] for name in (*INT_ARRAYS, "ceilMode")}
    tensor = {"shape": list(args["self"].shape), "dtype": DTYPE_NAMES[args["self"].dtype]}
    return {**tensor, **kept, "phase2": phase2}
