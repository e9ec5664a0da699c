"""`npucheck judge`: verdicts on results that were recorded where no agent can run."""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from npucheck.cases._files import Record, read_records
from npucheck.config._config import Config
from npucheck.core._errors import SetupError
from npucheck.core._judgement import Judgement
from npucheck.report._text import counted, printable


def judge_command(files: Sequence[Path], config: Config, say: Callable[[str], None]) -> int:
    judge = _Judge(config)
    status = 0
    for path in files:
        name = printable(str(path))
        cases = wrong = 0
        for record in read_records(path, config.apis):
            try:
                violations = judge(record).violations.values()
            except ValueError as error:
                raise SetupError(f"{path}: line {record.line}: {error}") from None
            cases += 1
            wrong += bool(violations)
            for each in violations:
                broken = f"{each.requirement.id} ({each.requirement.level})"
                say(f"{name}: line {record.line}: {broken}: {printable(each.message)}")
        say(f"{name}: {counted(cases, 'case')}, {f'{wrong} wrong' if wrong else 'all conform'}")
        status |= bool(wrong)
    return status


class _Judge:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._profile = lru_cache(maxsize=64)(self._load_profile)

    def __call__(self, record: Record) -> Judgement:
        """Raises ValueError for a line that cannot be judged."""
        if record.result is None:
            raise ValueError("there is no result to judge; `npucheck replay` runs a case")
        api = self._config.apis[record.api]
        if api.transitions:
            raise ValueError(f"{api.name} has state, so it needs a device: use `npucheck replay`")
        profile = self._profile(record.api, json.dumps(record.profile))
        api.require_defined(record.case, profile)
        return api.judge(record.case, record.result, profile)

    def _load_profile(self, api: str, overrides: str) -> Any:
        self._config.profile(api)  # Derives what the table leaves out.
        configured = self._config.profile_tables.get(api, {})
        changes = {k: v for k, v in json.loads(overrides).items() if configured.get(k) != v}
        client = self._config.apis[api].client
        try:
            # Loaded first with no folder, which refuses a recorded line that names files or code.
            client._load_profile(changes, None)
            return client._load_profile({**configured, **changes}, self._config.folder)
        except ValueError as error:
            raise ValueError(f"in profile, {error}") from None
