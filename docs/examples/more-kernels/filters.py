import numpy as np

from npucheck.kernel import Call, Family, Input, Output, Scratch, State, Status, Value

state = State("fir_t")
taps = Input("taps", "int16_t", "k")
line = Scratch("2 * (k - 1 + block)", align=2)
FIR = Family(
    header="kernels.h",
    axes={"n": None, "k": range(1, 129), "block": range(1, 257)},
    stream="n",
    longest_block="block",
    before=[Call("fir_init", state, taps, Value("k", "size_t"), line, returns=Status("int"))],
    args=[state, Input("x", "int16_t", "n"), Output("y", "int16_t", "n"), Value("n", "size_t")],
    reference=lambda x, taps, n: np.clip(np.convolve(x, taps)[:n] >> 15, -32768, 32767),
)
FIR.kernel("fir_run")
