"""A script that plays verdicts back as pytest items, for allure-pytest to record.

It reads its plan from the standard input and writes `results/` in the folder that it is given.
It imports nothing of npucheck, so as to start quickly.
"""

import json
import sys
from pathlib import Path
from typing import Any

import allure
import allure_commons
import pytest
from allure_commons.model2 import StatusDetails

_LOCAL_LABELS = ("host", "thread", "package")


class _Requirement(pytest.Item):
    def __init__(self, *, entry: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._entry = entry

    def runtest(self) -> None:
        entry = self._entry
        for name, value in entry["labels"].items():
            self.add_marker(pytest.mark.allure_label(value, label_type=name))
        dynamic: Any = allure.dynamic
        dynamic.description(entry["description"])
        dynamic.parameter("target", entry["target"])
        if entry["case"]:
            allure.attach(entry["case"], "Reduced case", "text/plain", "jsonl")
        if entry["verdict"] == "fail":
            pytest.fail(entry["message"])
        if entry["verdict"] == "error":
            raise RuntimeError(entry["message"])
        if entry["verdict"] != "pass":
            pytest.skip(entry["message"])

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> str:
        return str(excinfo.value)


class _Playback:
    """A plugin of both pytest and Allure."""

    def __init__(self, plan: list[dict[str, Any]]) -> None:
        self._entries = {entry["id"]: entry for entry in plan}

    def pytest_collection(self, session: pytest.Session) -> bool:
        session.items = [
            _Requirement.from_parent(
                session, name=name, nodeid=f"{entry['path'][0]}::{name}", entry=entry
            )
            for name, entry in self._entries.items()
        ]
        session.testscollected = len(session.items)
        return True

    @allure_commons.hookimpl(tryfirst=True)  # type: ignore[untyped-decorator]
    def report_result(self, result: Any) -> None:
        """Take out what tells of this machine, and put the evidence in place of a traceback."""
        entry = self._entries[result.name]
        result.uuid, result.titlePath = entry["uuid"], entry["path"]
        result.labels = sorted(
            (label for label in result.labels if label.name not in _LOCAL_LABELS),
            key=lambda label: label.name,
        )
        if result.statusDetails:
            result.statusDetails = StatusDetails(message=entry["message"], trace=entry["trace"])


def main(folder: Path) -> int:
    playback = _Playback(json.load(sys.stdin))
    allure_commons.plugin_manager.register(playback)
    configuration = folder / "pytest.ini"
    configuration.touch()
    unused = ("cacheprovider", "capture", "faulthandler", "logging", "terminal", "warnings")
    status = pytest.main(
        [
            *("-c", str(configuration), "--noconftest", "--assert=plain"),
            *("-p", "allure_pytest.plugin", f"--alluredir={folder / 'results'}"),
            "--allure-no-capture",
            *(f"-pno:{plugin}" for plugin in unused),
            str(folder),
        ],
        plugins=[playback],
    )
    finished = (
        pytest.ExitCode.OK,
        pytest.ExitCode.TESTS_FAILED,
        pytest.ExitCode.NO_TESTS_COLLECTED,
    )
    return 0 if status in finished else int(status)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
