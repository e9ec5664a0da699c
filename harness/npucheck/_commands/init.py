"""`npucheck init`: a commented configuration, fitted to the C files that are there."""

import json
import re
from pathlib import Path

import jinja2

from npucheck._errors import SetupError
from npucheck._user_paths import nearby_files
from npucheck.clients._client import client_type
from npucheck.oracle._api import API_NAMES

_LARGEST_FILE_READ = 1 << 20


def write_configuration(path: Path) -> list[str]:
    """Returns the APIs that the folder's sources seem to implement."""
    folder = path.absolute().parent
    sources = nearby_files(folder, "*.c")
    text = b"\n".join(
        (folder / name).read_bytes()
        for name in sources
        if (folder / name).is_file() and (folder / name).stat().st_size < _LARGEST_FILE_READ
    )
    words = {word.decode() for word in re.findall(rb"\w+", text)}
    apis = [api for api in API_NAMES if words.intersection(client_type(api)._symbols)]
    globs = {f"{Path(name).parts[0]}/**/*.c" if "/" in name else "*.c" for name in sources}
    template = jinja2.Template(
        Path(__file__).with_name("npucheck.toml.j2").read_text(encoding="utf-8"),
        keep_trailing_newline=True,
    )
    content = template.render(
        toml=lambda value: json.dumps(value, ensure_ascii=False),
        name=folder.name,
        all_apis=", ".join(API_NAMES),
        apis=apis or ["npu_hal", "process"],
        sources=sorted(globs) or ["src/**/*.c"],
        include=[name for name in ("include", "inc", "api") if (folder / name).is_dir()],
    )
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(content)
    except FileExistsError:
        raise SetupError(f"{path} is there already. Edit it, or move it away first.") from None
    return apis
