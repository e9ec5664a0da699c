"""What differs between Ascend products."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from npucheck.apis.mask._geometry import PoolGeometry

Product: TypeAlias = Literal["a2", "training", "inference"]
Layout: TypeAlias = Literal["argmax32", "bits", "opaque"]

_DTYPES = {
    "a2": ("float32", "float16", "bfloat16"),
    "training": ("float32", "float16"),
    "inference": ("float32",),
}


@dataclass(frozen=True)
class Profile:
    """`[profile.mask]`. Without `mask_layout` the product and the kernel decide.

    `workspace_bytes` is the fixed part of the room that the agent keeps for a workspace.
    With `padded_memory`, a tensor owns the bytes that CANN adds after it. None asks the device.
    """

    product: Product = "a2"
    mask_layout: Layout | None = None
    workspace_bytes: int = 16384
    padded_memory: bool | None = None

    @property
    def dtypes(self) -> tuple[str, ...]:
        return _DTYPES[self.product]

    def narrows(self, dtype: str) -> bool:
        return self.product == "training" and dtype == "float32"

    def uses_bit_kernels(self, window_size: int) -> bool:
        """Whether the vendor takes the route that ends in a bit mask, which has its own limits."""
        return self.product != "a2" or window_size == 1

    def layout(self, geometry: PoolGeometry) -> Layout:
        if self.mask_layout is None:
            return "bits" if self.uses_bit_kernels(geometry.window_size) else "argmax32"
        if self.mask_layout == "argmax32" and not geometry.holds_argmax32:
            return "opaque"
        return self.mask_layout
