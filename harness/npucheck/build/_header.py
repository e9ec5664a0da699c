"""npucheck_build.h: which bindings an agent has, and which symbols they may call."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from npucheck.core._api import Api

HOOKS = ("npucheck_setup", "npucheck_reset")


def wanted_symbols(apis: Sequence[Api[Any]]) -> list[str]:
    clients = [api.client for api in apis]
    names = [name for each in clients for name in (*each._symbols, *each._optional_symbols)]
    return list(dict.fromkeys([*HOOKS, *names]))


def uses_the_header(source: Path) -> bool:
    return re.search(rb"NPUCHECK_(BUILD_ID|APIS|HAS_|SYMBOLS)", source.read_bytes()) is not None


def build_header(
    apis: Sequence[Api[Any]], present: Collection[str], build_id: str, own_names: Sequence[str] = ()
) -> str:
    """A binding includes it after the API's headers, which may need a macro of an `own_name`."""
    symbols = wanted_symbols(apis)
    lines = [
        "/* What this agent is built with. A symbol set to 0 is reported as not implemented. */",
        "#ifndef NPUCHECK_BUILD_H",
        "#define NPUCHECK_BUILD_H",
        "",
        f'#define NPUCHECK_BUILD_ID "{build_id}"',
        f"#define NPUCHECK_APIS(X) {' '.join(f'X({api.name})' for api in apis)}",
        "",
        *(f"#define NPUCHECK_HAS_{name} {int(name in present)}" for name in symbols),
        "",
        "/* The names of those set to 1, for the handshake. */",
        "#define NPUCHECK_NAME_IF_0(name)",
        '#define NPUCHECK_NAME_IF_1(name) name " "',
        "#define NPUCHECK_NAME_IF_(has, name) NPUCHECK_NAME_IF_##has(name)",
        "#define NPUCHECK_NAME_IF(has, name) NPUCHECK_NAME_IF_(has, name)",
        "#define NPUCHECK_NAME(symbol) NPUCHECK_NAME_IF(NPUCHECK_HAS_##symbol, #symbol)",
        "#define NPUCHECK_SYMBOLS \\",
        *(f"    NPUCHECK_NAME({name}) \\" for name in symbols),
        '    ""',
        "",
        *(f"#undef {name}" for name in own_names),
        "#endif",
    ]
    return "\n".join(lines) + "\n"
