"""Each stage's class, by its symbol."""

from npucheck.apis.process._elementwise import Dequantize, Normalize, Quantize
from npucheck.apis.process._mfcc import Mfcc
from npucheck.apis.process._nms import Nms
from npucheck.apis.process._ranking import Argmax, TopK
from npucheck.apis.process._resize import Resize
from npucheck.apis.process._softmax import Softmax
from npucheck.apis.process._stage import Stage

# In the order of the operations of pipeline's binding.
_STAGE_TYPES: tuple[type[Stage], ...] = (
    *(Resize, Normalize, Quantize, Mfcc),
    *(Softmax, Argmax, TopK, Nms, Dequantize),
)
STAGES = {stage.scope.symbol: stage for stage in _STAGE_TYPES}
