from npucheck.kernel import Family, Input, Output, Value

COPY = Family(
    axes={"n": range(1, 65)},
    args=[Input("x", "int8_t", "n"), Output("y", "int8_t", "n"), Value("n", "size_t")],
    reference=lambda x: x,
    header="kernels.h",
)
for name in ("copy", "boot", "overread", "leak", "divide", "null", "assert", "recurse", "spin"):
    COPY.kernel(f"app_{name}")
COPY.kernel("app_block")
