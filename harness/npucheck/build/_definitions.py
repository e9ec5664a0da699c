"""Which symbols the configured sources define, for a firmware that cannot be linked here."""

import re
import shutil
from pathlib import Path

from npucheck.build._symbols import symbols_of
from npucheck.build._user_flags import UserFlags
from npucheck.config._flags import expanded
from npucheck.config._sources import Sources
from npucheck.core._paths import HEADER_FOLDERS
from npucheck.core._toolchain import run_tool, scratch_folder
from npucheck.targets._platforms import HOST

_NOT_CODE = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|^\s*#if 0\b.*?#e""", re.S | re.M)
# A function with its body, a variable at the start of a line with its value, or a global label.
_DEFINITION = re.compile(
    r"\b(\w+)\s*\((?:[^;{}()]|\([^;{}()]*\))*\)\s*\{|^\w[\w *]*?\b(\w+)\s*=|\.globa?l\s+(\w+)", re.M
)


def defined_symbols(sources: Sources) -> set[str]:
    """The object code tells. A file that needs the user's own toolchain is read as text."""
    if shutil.which(HOST.gcc) is None:
        return set().union(*(_seemingly_defined(sources.folder / n) for n in sources.compiled))
    configured = [*expanded(sources.cflags, sources.folder), *(f"-D{d}" for d in sources.defines)]
    user = UserFlags(sources, configured, True)
    objects: list[Path | str] = [name for name in sources.files if name not in sources.compiled]
    found = set()
    with scratch_folder() as scratch:
        for number, name in enumerate(sources.compiled):
            own, output = user.of(name), scratch / f"{number}.o"
            search = [f"-I{folder}" for folder in sources.include] + list(own.search)
            search += [f"-idirafter{folder}" for folder in HEADER_FOLDERS]
            language = ["-xc++"] * (name in sources.cpp)
            command = [HOST.gcc, *own.flags, *search, "-w", "-O0", *language, "-c", f"./{name}"]
            if run_tool([*command, "-o", output], sources.folder).returncode:
                found |= _seemingly_defined(sources.folder / name)
            else:
                objects.append(output)
        return found | symbols_of(objects, sources.folder).defined if objects else found


def _seemingly_defined(source: Path) -> set[str]:
    code = _NOT_CODE.sub(" ", source.read_text("utf-8-sig", "replace"))
    return {"".join(groups) for groups in _DEFINITION.findall(code)}
