from npucheck.kernel import Family, Input, Output, StructArray, Value

groups = StructArray(
    "groups",
    "group_t",
    "count",
    scale=Input("scales", "float16"),
    weights=Input("weights", "int8_t", "6"),
)
Family(
    header="kernels.h",
    axes="count",
    args=[groups, Input("x", "bfloat16", "count 6"), Value("count", "size_t")],
    returns=Output("total", "float"),
    reference=lambda scales, weights, x: scales @ (weights * x).sum(axis=1),
    tolerance="(count + 8) * 2**-24 * abs(scales) @ abs(weights * x).sum(axis=1)",
).kernel("dot_groups")
