"""A script that plays verdicts back as pytest items, for allure-pytest to record.

It reads its plan from the standard input, and writes Allure's files, by name, as one JSON object
into the file that it is given. Every run waits for it, so it imports nothing of npucheck.
"""

import gc
import json
import sys
from pathlib import Path
from typing import Any

import allure
import pytest

_TOOL_LABELS = ("framework", "language")
_UNUSED_PLUGINS = (
    *("cacheprovider", "capture", "debugging", "doctest", "faulthandler", "junitxml", "logging"),
    *("skipping", "terminal", "threadexception", "tmpdir", "unittest", "unraisableexception"),
    "warnings",
)


class _Requirement(pytest.Item):
    def __init__(self, *, entry: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._entry = entry

    def runtest(self) -> None:
        entry = self._entry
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

    def files(self, folder: Path) -> dict[str, str]:
        """Our labels replace those that name this machine, and the evidence a traceback."""
        files = {path.name: path.read_bytes().decode() for path in folder.glob("*-attachment*")}
        for path in folder.glob("*-result.json"):
            result = json.loads(path.read_bytes())
            entry = self._entries[result["name"]]
            labels = [label for label in result["labels"] if label["name"] in _TOOL_LABELS]
            labels += ({"name": name, "value": value} for name, value in entry["labels"].items())
            result |= {"uuid": entry["uuid"], "titlePath": entry["path"], "labels": labels}
            if "statusDetails" in result:
                result["statusDetails"] = {"message": entry["message"], "trace": entry["trace"]}
            files[f"{entry['uuid']}-result.json"] = json.dumps(result)
        return files


def main(output: Path) -> None:
    gc.disable()
    playback = _Playback(json.load(sys.stdin))
    configuration = output.with_name("pytest.ini")
    configuration.touch()
    recorded = output.with_name("recorded")
    status = pytest.main(
        [
            *("-c", str(configuration), "--noconftest", "--assert=plain"),
            *("-p", "allure_pytest.plugin", "--allure-no-capture", f"--alluredir={recorded}"),
            *(f"-pno:{plugin}" for plugin in _UNUSED_PLUGINS),
            str(output.parent),
        ],
        plugins=[playback],
    )
    codes = pytest.ExitCode
    if status not in (codes.OK, codes.TESTS_FAILED, codes.NO_TESTS_COLLECTED):
        sys.exit(f"pytest ended with {status!r}")
    output.write_text(json.dumps(playback.files(recorded)))
    gc.freeze()  # Spares the collection at exit.


if __name__ == "__main__":
    main(Path(sys.argv[1]))
