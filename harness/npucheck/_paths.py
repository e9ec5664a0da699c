"""Where npucheck's own files are."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries these folders inside the package; a checkout has them at its top.
_ROOT = _PACKAGE if (_PACKAGE / "firmware_fixtures").is_dir() else _PACKAGE.parent.parent

FIXTURES = _ROOT / "firmware_fixtures"
CONFORMANCE = _ROOT / "conformance"
SAMPLE = FIXTURES / "sample"
HEADER_FOLDERS = tuple(FIXTURES / name for name in ("include", "compat", "agent"))


def cache_folder() -> Path:
    return Path(
        os.environ.get("NPUCHECK_CACHE") or platformdirs.user_cache_dir("npucheck")
    ).resolve()


def binding_files(api: str) -> list[Path]:
    """`<api>.c`, and any `<api>-<part>.c` or `.h` beside it."""
    return sorted((FIXTURES / "bindings").glob(f"{api}[.-]*"))


def default_out(target: str) -> Path:
    return Path("reports/local") / target
