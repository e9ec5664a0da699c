import numpy as np

from npucheck.kernel import Family, Input, Output, Scalar, Value


def keep_above(x, threshold):
    kept = x[x > threshold]
    return {"kept": np.resize(kept, len(x)), "count": len(kept)}


Family(
    axes="n",
    args=[
        Input("x", "int16_t", "n"),
        Output("kept", "int16_t", "n", ignore="np.arange(n) >= (x > threshold).sum()"),
        Value("n", "size_t"),
        Scalar("threshold", "int16_t"),
    ],
    returns=Output("count", "uint32_t"),
    reference=keep_above,
).kernel("keep_above")
