"""Where npucheck's own files are."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries these folders inside the package; a checkout has them at its top.
_ROOT = _PACKAGE if (_PACKAGE / "firmware_fixtures").is_dir() else _PACKAGE.parent.parent

FIXTURES = _ROOT / "firmware_fixtures"
CONFORMANCE = _ROOT / "conformance"
API_HEADER_FOLDERS = tuple(sorted(FIXTURES.glob("*/include")))
HEADER_FOLDERS = (*API_HEADER_FOLDERS, FIXTURES / "compat", FIXTURES / "agent")

# How a reproducer's case.c starts, so that a wide glob of sources can leave it out.
STANDALONE_OPENING = "/* npucheck: a stand-alone failure"


def cache_folder() -> Path:
    return Path(
        os.environ.get("NPUCHECK_CACHE") or platformdirs.user_cache_dir("npucheck")
    ).resolve()


def binding_files(api: str) -> list[Path]:
    """`<api>.c`, and any `<api>-<part>.c` or `.h` beside it."""
    return sorted((FIXTURES / api).glob("binding/*"))


def sample_folder(api: str) -> Path:
    return FIXTURES / api / "sample"


def default_out(target: str) -> Path:
    return Path("reports/local") / target
