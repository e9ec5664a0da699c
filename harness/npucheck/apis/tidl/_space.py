"""The shapes of a layer's input, for drawing and for shrinking. The layer's limits come later."""

from npucheck.search._parameters import Input, Output
from npucheck.search._space import Space

AXES = ("batch", "channels", "height", "width")

# A byte stands for an element of any type, and the output has a little padding.
_INPUT = Input("input", "int8_t", AXES)
_INPUT._is_drawn = False
_OUTPUT = Output("output", "int8_t", "batch channels height+3 width+1")

SPACE = Space(dict.fromkeys(AXES, range(1, 2**24 + 1)), [_INPUT, _OUTPUT], {}, (), _INPUT.origin)
