"""SynapticOS's pipelines: the default profile, and the stage that npucheck adds to them.

>>> import numpy as np
>>> mark(np.int8([1, 2, 3]), tag=7, times=2).shape
(2, 3)
"""

from npucheck.apis.pipeline._profile import Profile
from npucheck.apis.pipeline._reference import mark

__all__ = ["Profile", "mark"]
