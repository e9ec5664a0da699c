"""A draft as the text of npucheck.toml."""

import json
import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import jinja2

from npucheck.core._catalog import API_NAMES
from npucheck.discovery._draft import Draft, Lists
from npucheck.discovery._globs import shortened
from npucheck.discovery._macros import macro_of
from npucheck.discovery._trials import UNKNOWN
from npucheck.report._text import printable

_WIDTH = 100


def configuration_text(draft: Draft) -> str:
    source = Path(__file__).with_name("npucheck.toml.j2").read_text("utf-8")
    template: jinja2.Template = jinja2.Template(
        source, keep_trailing_newline=True, trim_blocks=True
    )
    return template.render(
        draft=draft,
        name=printable(draft.folder.name) or "unnamed",
        all_apis=", ".join(API_NAMES),
        toml=_toml,
        comment=_comment,
        keys=lambda lists: "\n".join(_keys(lists, draft.folder)),
    )


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _comment(text: str) -> str:
    lines = textwrap.wrap(
        printable(text), _WIDTH - 4, break_long_words=False, break_on_hyphens=False
    )
    return "# - " + "\n#   ".join(lines)


def _keys(lists: Lists, folder: Path) -> Iterator[str]:
    for key, values in asdict(lists).items():
        if key != "defines":
            values = shortened(values, folder) if key != "include" else values
            values = [f"./{each}" if each.startswith("~") else each for each in values]
        items = [
            f'# "{macro_of(each)}=",  Give its value, and remove the # and these words.'
            if key == "defines" and each.endswith(UNKNOWN)
            else f"{_toml(each)},"
            for each in values
        ]
        line = f"{key} = {_toml(values)}"
        if len(line) > _WIDTH or any(item.startswith("#") for item in items):
            yield "\n    ".join([f"{key} = [", *items]) + "\n]"
        elif values:
            yield line
