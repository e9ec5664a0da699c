"""A report in which a port's functions have the names that its owner knows them by."""

import re
from collections.abc import Mapping
from typing import Any

from npucheck.report._model import Report

# Not a part of a requirement's id or of a path, which keep the API's names.
_FREE_WORD = re.compile(r"(?<![\w./])\w+(?!\w|\.\w)")
_THE_USERS_OWN_WORDS = ("waivers", "waiver", "command", "implementation")


def with_port_names(report: Report, names: Mapping[str, str]) -> Report:
    def renamed(part: Any) -> Any:
        if isinstance(part, str):
            return _FREE_WORD.sub(lambda word: names.get(word[0], word[0]), part)
        if isinstance(part, list):
            return list(map(renamed, part))
        if isinstance(part, dict):
            return {k: v if k in _THE_USERS_OWN_WORDS else renamed(v) for k, v in part.items()}
        return part

    return Report.model_validate(renamed(report.model_dump())) if names else report
