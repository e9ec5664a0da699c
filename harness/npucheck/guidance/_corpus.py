"""The calls that reach each path, kept for the next run and for targets that cannot be traced.

It is a case file. Each line's `note` names the test that found it, and that will send it first.
"""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from npucheck.cases._files import LONGEST_LINE, case_line, record_in
from npucheck.core._api import Api
from npucheck.core._case import Case
from npucheck.core._catalog import Catalog
from npucheck.core._errors import SetupError
from npucheck.guidance._reach import Reach

LEARNT, STARTED_FROM = "corpus.jsonl", "corpus-used.jsonl"
MOST_BYTES = 64 << 20
_MOST_BYTES_OF_A_TEST = 256 << 10


def read_corpus(files: Sequence[Path]) -> dict[str, str]:
    """The lines of each test, each once. Raises SetupError."""
    lines: dict[str, dict[str, None]] = {}
    for file in files:
        try:
            if file.stat().st_size > MOST_BYTES:
                raise SetupError(f"{file}: a corpus has at most {MOST_BYTES >> 20} MB")
            text = file.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise SetupError(f"{file}: {getattr(error, 'strerror', None) or 'not UTF-8'}") from None
        for number, line in enumerate(text.split("\n"), 1):
            if not line.strip():
                continue
            try:
                test = json.loads(line)["note"] if len(line) < LONGEST_LINE else None
            except (ValueError, KeyError, TypeError, RecursionError):
                test = None
            if not isinstance(test, str):
                raise SetupError(f"{file}: line {number} is not from a corpus. Delete the file.")
            lines.setdefault(test, {})[f"{line}\n"] = None
    return {test: "".join(each) for test, each in lines.items()}


def name_in_corpus(name: str, api: Api[Any]) -> str:
    """A user's `draw` and `adjust` decide what is legal, so a changed file starts afresh."""
    kernels = (getattr(scope, "kernel", None) for scope in api.calls.values())
    files = sorted({each.space.origin.file for each in kernels if each and each.is_users})
    digests = [
        f"{zlib.crc32(Path(file).read_bytes()):08x}" for file in files if Path(file).is_file()
    ]
    return " ".join([api.name, name, *digests])


def corpus_text(corpus: Mapping[str, str]) -> str:
    return "".join(corpus[test] for test in sorted(corpus))


def cases_in(lines: str, apis: Catalog) -> Iterator[Case | None]:
    """None for one that is no longer a call of any API."""
    for line in filter(None, lines.split("\n")):
        try:
            yield record_in(line, apis).case
        except (ValueError, RecursionError):
            yield None


def lines_of(reach: Reach, test: str, api: str) -> str:
    """A small call for each path. The rarest paths come first."""
    chosen: dict[int, Case] = {}
    for mark in sorted(reach.paths, key=reach.judged.__getitem__):
        holders = sorted(reach.holders.get(mark, ()), key=lambda each: each.memory)
        if holders and not any(id(each.case) in chosen for each in holders):
            # The very smallest is often too plain to show a wrong sum.
            picked = holders[len(holders) // 4].case
            chosen[id(picked)] = picked
    text = ""
    for case in chosen.values():
        plain = Case(
            case.call, case.args, placement=case.placement._replace(interrupts=0, protected=True)
        )
        line = case_line(plain, api=api, note=test)
        text += line if len(text) + len(line) <= _MOST_BYTES_OF_A_TEST else ""
    return text
