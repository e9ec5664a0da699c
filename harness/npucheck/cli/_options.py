"""What several commands share: their options, and the terminal."""

import os
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from npucheck.report._text import printable
from npucheck.targets._platforms import PLATFORMS

console = Console(highlight=False, markup=False, emoji=False)

ConfigOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Default: npucheck.toml, here or in a parent folder; or the sample."
    ),
]
TargetOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help=f"{', '.join(PLATFORMS)}, serial, zephyr, or your own. Default: sim. Repeatable.",
    ),
]
OutOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="Default: reports/local/TARGET. Several targets go in DIR/TARGET."
    ),
]
PortOption = Annotated[
    str | None, typer.Option(metavar="PATH", help="The serial port, or a pyserial URL.")
]
DefineOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME[=VALUE]", help="Define this macro in your code. Repeatable."),
]


def named_targets(given: list[str] | None) -> list[str]:
    return list(dict.fromkeys(given or ["sim"]))


def chosen_config(given: Path | None) -> Path | None:
    """One from a parent folder is announced, and is then named in each command that is printed."""
    from npucheck.config._config import find_config

    if given or not (found := find_config()) or not found.is_absolute():
        return given
    print(printable(f"Using {os.path.relpath(found)}"), flush=True)
    return found
