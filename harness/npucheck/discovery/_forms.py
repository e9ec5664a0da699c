"""Whether a function is the API's, since an unrelated one may have a name as plain as maxpool2d."""

from functools import cache

from npucheck.core._paths import API_HEADER_FOLDERS
from npucheck.discovery._outline import Outline
from npucheck.report._text import counted


def wrong_form(outline: Outline, name: str, symbol: str) -> str | None:
    """Why the function `name` in that file cannot be the API's `symbol`, in any release."""
    theirs = outline.parameters(name)
    # One word may be a macro for several.
    if theirs is None or any(each.isidentifier() for each in theirs):
        return None
    headers = (each for each in _api_headers() if symbol in each.top)
    counts = [len(form) for each in headers for form in each.forms(symbol)]
    if not counts or len(theirs) in counts:
        return None
    return f"its {name} has {counted(len(theirs), 'parameter')}, not {counts[0]}"


@cache
def _api_headers() -> list[Outline]:
    paths = (path for folder in API_HEADER_FOLDERS for path in folder.rglob("*.h"))
    return [Outline(path.read_bytes()) for path in paths]
