"""Under Zephyr's twister, a configuration file is a test file, and each requirement a test case."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from npucheck.config._config import load_config
from npucheck.core._errors import NpucheckError
from npucheck.report._evidence import evidence_text
from npucheck.report._load import load_report
from npucheck.report._model import Report
from npucheck.report._outline import reason
from npucheck.report._text import printable, printable_lines
from npucheck.targets._process import die_with_parent
from npucheck.targets._zephyr import BUILD_VARIABLE, PROBE_VARIABLE

# Without it, a run that stopped early would be all passes and skips.
COMPLETES = "run-completes"


class Configuration(pytest.File):
    """One run of npucheck serves all of its cases."""

    def collect(self) -> Iterator[pytest.Item]:
        try:
            config = load_config(self.path)
        except NpucheckError as error:
            raise self.CollectError(printable_lines(str(error))) from None
        apis = [config.apis[name] for name in config.implementation.apis]
        self._ids = [each.id for api in apis for each in api.requirements]
        for name in (COMPLETES, *self._ids):
            yield Verdict.from_parent(self, name=name)

    @cached_property
    def outcome(self) -> Report | str:
        """The report, or why there is none. Twister's `timeout` is the deadline."""
        option = self.config.option
        # Twister's options change from release to release, and this record of them hardly does.
        device = vars(self.config)["twister_harness_config"].devices[0]
        build = Path(device.build_dir)
        out = option.npucheck_out or build / "npucheck-report"
        target = "zephyr" if option.npucheck_target == "sim" else option.npucheck_target
        chosen = [each.name for each in self.session.items if each.parent is self]
        chosen = [name for name in chosen if name != COMPLETES]
        words = [f"--config={self.path}", f"--target={target}", f"--out={out}"]
        words += [f"--effort={option.npucheck_effort}"]
        words += [f"--seed={option.npucheck_seed}"] * (option.npucheck_seed is not None)
        words += [f"--only={name}" for name in chosen] * (chosen != self._ids)
        variables = {BUILD_VARIABLE: str(build)}
        if device.type == "hardware":
            variables[PROBE_VARIABLE] = device.id or ""
            if port := _port_of(device):
                words.append(f"--port={port}")
        done = subprocess.run(
            [sys.executable, "-m", "npucheck", "run", *words],
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            preexec_fn=die_with_parent,
        )
        try:
            return load_report(out)
        except NpucheckError as error:
            return done.stderr.decode(errors="replace").strip() or str(error)


def _port_of(device: Any) -> str | None:
    """Later releases have one for each of the device's cores."""
    if not hasattr(device, "serial_configs"):
        return device.serial or None
    return next((each.port for each in device.serial_configs), None)


class Verdict(pytest.Item):
    def runtest(self) -> None:
        assert isinstance(self.parent, Configuration)
        report = self.parent.outcome
        if isinstance(report, str):
            # Not skipped, since `run-completes` may have been deselected.
            pytest.fail(printable_lines(report), pytrace=False)
        result = next((each for each in report.requirements if each.id == self.name), None)
        stopped = report.verdict == "incomplete" or report.incomplete_reason
        if stopped and (result is None or result.verdict == "not-tested"):
            why = report.incomplete_reason or "the run did not finish"
            pytest.fail(printable_lines(why), pytrace=False)
        if result is None and self.name != COMPLETES:
            pytest.skip("not-tested: the firmware does not have this API")
        if result is None or result.verdict == "pass":
            return
        if result.verdict in ("fail", "error"):
            words = printable(f"{result.level}: {reason(result)}")
            pytest.fail(f"{words}\n{printable(result.text)}\n{evidence_text(result)}", False)
        pytest.skip(printable(f"{result.verdict}: {reason(result)}"))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if excinfo.errisinstance(pytest.fail.Exception):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
