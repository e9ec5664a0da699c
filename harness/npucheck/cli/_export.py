"""Copying the agent's C out, for a firmware build that is the user's own."""

import json
import os
import re
from pathlib import Path

from npucheck.build._adapters import adapters_of
from npucheck.build._definitions import defined_symbols
from npucheck.build._header import build_header, wanted_symbols
from npucheck.build._own_names import own_names, plain_names
from npucheck.config._config import Config, load_config
from npucheck.config._user_paths import find_folders
from npucheck.core._catalog import API_NAMES
from npucheck.core._errors import SetupError
from npucheck.core._paths import API_HEADER_FOLDERS, FIXTURES, binding_files

_README = """\
# The npucheck agent

Portable C11 with no heap, OS or stdio, exported for: {apis}.

| Path | What to do with it |
|---|---|
| `agent/`, `bindings/` | Compile every `.c`. Search `agent/` and this folder after your own. |
| `adapters/`, if any | Compile it with your runtime's flags. Its first lines say what it needs. |
| `npucheck_build.h` | Says which functions and hooks the configured sources have. Set the build \
id there. |
| `include/` | Declarations of the APIs. Search it last, so that the vendor's headers win. |
| `compat/` | Stand-ins for a few Zephyr headers, with `zephyr.c`. Leave it out under Zephyr. |

Fill in a `struct npucheck_port` (see `agent/npucheck_port.h`) with a name, `read`, `write` and at
least 8 KB of memory, and call `npucheck_serve`. Then set `port` under `[targets.serial]` in
npucheck.toml, and run `npucheck run --target serial`.

npucheck's docs/own-firmware.md has a worked example.
"""

_MODULE = FIXTURES / "ports" / "zephyr"
_INCLUDE_NAMES = '#include "npucheck_names.h"\n'
# Beyond -Wall and -Wextra, those that projects turn on and that our C does not follow.
_WARNINGS_OF_STYLE = (
    *("declaration-after-statement", "pedantic", "conversion", "sign-conversion", "cast-align"),
    *("bad-function-cast", "switch-default"),
)


def export_agent(folder: Path, config: Config | None, *, zephyr: bool = False) -> list[Path]:
    """Returns the files of the export. If any is there with other contents, nothing is written."""
    config = (config or load_config()).with_release("serial")
    contents = _zephyr_module(config, folder) if zephyr else _plain(config)
    files = {folder / name: text for name, text in sorted(contents.items())}
    try:
        changed = [
            str(path)
            for path, text in files.items()
            if path.exists() and path.read_text("utf-8-sig", "replace") != text
        ]
        if changed:
            raise SetupError(
                f"nothing was exported, because it would overwrite {', '.join(changed)}."
                " Export into a new folder, or remove what you do not want to keep."
            )
        for path, text in files.items():
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, "utf-8")
    except OSError as error:
        raise SetupError(f"{error.filename}: {error.strerror}. Choose another folder.") from None
    return list(files)


def _c_files(folders: list[Path]) -> dict[str, str]:
    return {
        path.relative_to(folder.parent).as_posix(): path.read_text("utf-8")
        for folder in folders
        for path in folder.rglob("*.[ch]")
    }


def _agent(config: Config, *more_folders: Path) -> dict[str, str]:
    """Each source says which part of npucheck_names.h it needs."""
    files = _c_files([FIXTURES / "agent", *more_folders])
    parts = {"NPUCHECK_IN_AGENT": plain_names(files.values())}
    files = _opened_with(f"#define NPUCHECK_IN_AGENT\n{_INCLUDE_NAMES}", files)
    for api in (config.apis[name] for name in config.implementation.apis):
        profile = config.profile(api.name)
        own = {path.name: path.read_text("utf-8") for path in binding_files(api.name)}
        own |= api.generated_sources(profile)
        if api.client._needs_our_headers:
            own = _with_private_headers(api.name, own)
        defines, part = api.client._binding_defines(profile), f"NPUCHECK_BINDS_{api.name}"
        parts[part] = own_names(api, defines)
        opening = "".join(f"#define {each.replace('=', ' ', 1)}\n" for each in (part, *defines))
        files |= {f"bindings/{name}": text for name, text in _opened_with(opening, own).items()}
    files |= {f"adapters/{each.name}": each.text for each in adapters_of(config)}
    return (
        files | _c_files([*API_HEADER_FOLDERS]) | {"agent/npucheck_names.h": _names_header(parts)}
    )


def _with_private_headers(api: str, binding: dict[str, str]) -> dict[str, str]:
    """Beside the binding and under other names, so that the vendor's never take their place."""
    headers = _c_files([FIXTURES / api / "include"])
    files = binding | {f"{api}-{Path(name).name}": text for name, text in headers.items()}
    for name in headers:
        old, new = f'"{name.removeprefix("include/")}"', f'"{api}-{Path(name).name}"'
        files = {each: text.replace(old, new) for each, text in files.items()}
    return files


def _opened_with(opening: str, files: dict[str, str]) -> dict[str, str]:
    return {name: opening * name.endswith(".c") + text for name, text in files.items()}


def _names_header(parts: dict[str, list[str]]) -> str:
    lines = [
        "/* Keeps your build's macros and warnings from breaking npucheck's own sources. */",
        "#ifndef NPUCHECK_NAMES_H",
        "#define NPUCHECK_NAMES_H",
    ]
    for part, names in parts.items():
        lines += ["", f"#ifdef {part}", "#ifdef __GNUC__"]
        lines += (f'#pragma GCC diagnostic ignored "-W{name}"' for name in _WARNINGS_OF_STYLE)
        lines += ["#endif", *(f"#undef {name}" for name in names), "#endif"]
    return "\n".join([*lines, "#endif", ""])


def _plain(config: Config) -> dict[str, str]:
    apis = [config.apis[name] for name in config.implementation.apis]
    header = build_header(apis, _likely_symbols(config), "exported") + _INCLUDE_NAMES
    return _agent(config, FIXTURES / "compat") | {
        "npucheck_build.h": header,
        "README.md": _README.format(apis=", ".join(config.implementation.apis)),
    }


def _zephyr_module(config: Config, folder: Path) -> dict[str, str]:
    """Its build finds out which symbols there are, and completes the header."""
    apis = [config.apis[name] for name in config.implementation.apis]
    files = _agent(config) | {
        path.relative_to(_MODULE).as_posix(): path.read_text("utf-8")
        for path in _MODULE.rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    }
    header = build_header(apis, (), "@BUILD_ID@") + _INCLUDE_NAMES
    wanted = {
        "apis": {api.name: api.client._symbols for api in apis},
        "symbols": _their_names(config),
        "adapted": sorted(_adapted_symbols(config)),
    }
    wraps = " ".join(name for each in adapters_of(config) for name in each.wraps)
    headers = "".join(
        f'  "${{module}}/{_cmake_text(os.path.relpath(path, folder.resolve()))}"\n'
        for path in _own_header_folders(config)
    )
    return files | {
        "port/heap.c": (FIXTURES / "ports" / "common" / "heap.c").read_text("utf-8"),
        "npucheck_build.h.in": header.replace(" ".join(f"X({a.name})" for a in apis), "@APIS@"),
        "apis.json": json.dumps(wanted, indent=1) + "\n",
        "headers.cmake": f"# From npucheck.toml.\nset(configured_headers\n{headers})\n"
        f"set(wrapped_by_adapters {wraps})\n",
    }


def _own_header_folders(config: Config) -> list[Path]:
    """A declaration of the user's names its headers from the configuration's folder."""
    try:
        names = find_folders(config.implementation.include, config.folder)
    except ValueError as error:
        raise SetupError(f"{config.path}: [implementation] {error}") from None
    has_own_kernels = not set(config.implementation.apis) <= set(API_NAMES)
    return [(config.folder / name).resolve() for name in ["."] * has_own_kernels + names]


def _cmake_text(text: str) -> str:
    return re.sub(r'([\\"$;])', r"\\\1", text)


def _their_names(config: Config) -> dict[str, str]:
    """Each symbol that the agent can use, and what the code under test calls it."""
    apis = [config.apis[name] for name in config.implementation.apis]
    names = {name: name for name in wanted_symbols(apis)}
    for api in apis:
        names |= api.client._renamed(config.profile(api.name))
    return names


def _adapted_symbols(config: Config) -> set[str]:
    """Those that npucheck's own adapters define."""
    texts = (each.text for each in adapters_of(config))
    return {name for text in texts for name in re.findall(r"^\w.*?(\w+)\(", text, re.MULTILINE)} & (
        _their_names(config).keys()
    )


def _likely_symbols(config: Config) -> set[str]:
    """Those that the configured sources define, and all of an API of which they define none.

    Its code must then be elsewhere. A wrong yes shows as a link error, so it is the safer guess.
    """
    own = config.implementation
    has_sources = not config.is_sample and (own.sources or own.cpp_sources)
    defined = defined_symbols(config.sources("serial")) if has_sources else set()
    symbols = {ours for ours, theirs in _their_names(config).items() if theirs in defined}
    symbols |= _adapted_symbols(config)
    for api in own.apis:
        client = config.apis[api].client
        if symbols.isdisjoint(client._symbols):
            symbols |= {*client._symbols} - client._off_by_default(config.profile(api))
    return symbols
