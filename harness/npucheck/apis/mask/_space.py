"""A call's lengths and parameters as the shared search and shrinker see them."""

from collections.abc import Mapping, Sequence

from npucheck.apis.mask._preconditions import MAX_ELEMENTS
from npucheck.search._parameters import Input, Output, Scalar
from npucheck.search._space import Space

# For drawing. `rows` and `columns` come on top of the least that the kernel needs.
_SELF = Output("self", "int8_t", "channels rows+kernel_rows columns+kernel_columns")
LONG_AXES = Space("channels rows columns kernel_rows kernel_columns", [_SELF], {}, (), _SELF.origin)


def space_below(shape: Sequence[int], numbers: Mapping[str, int]) -> Space:
    """For shrinking one call, which need not be valid. `numbers` are those in its arrays."""
    axes = {f"axis{at}": range(min(1, length), length + 1) for at, length in enumerate(shape)}
    parts: list[Input | Scalar] = [Input("self", "float", [*axes])]
    for name, number in numbers.items():
        # A window that spans the plane has to shrink with it, as two axes can.
        if name.startswith("kernelSize") and 0 < number < MAX_ELEMENTS:
            axes[name] = range(1, number + 1)
        else:
            parts.append(Scalar(name, "int64_t", plain=0 if name.startswith("padding") else 1))
    return Space(axes, parts, {}, (), _SELF.origin)
