"""A user's project of one small kernel."""

import tomli_w

from npucheck.config._config import load_config

HALF_C = """#include <stdint.h>
void half(const int16_t *x, int16_t *y, int n) { for (int i = 0; i < n; i++) y[i] = x[i] >> 1; }
"""
HALF = """HALF = Family(axes="n", reference=lambda x: x >> 1,
    args=[Input("x", "int16_t", "n"), Output("y", "int16_t", "n"), Value("n", "int")])
"""


def write_project(folder, declarations, code="", source="k.c", **implementation):
    """The declarations start on line 2."""
    (folder / "k.py").write_text(
        f"import numpy as np; from npucheck.kernel import *\n{declarations}"
    )
    (folder / source).write_text(code)
    table = {"apis": ["k.py"], "sources": [source]} | implementation
    (folder / "npucheck.toml").write_text(tomli_w.dumps({"implementation": table}))
    return folder


def scope_of(folder, declarations):
    """Of the first kernel. No C is needed."""
    return next(iter(load_config(write_project(folder, declarations)).apis["k"].scopes.values()))
