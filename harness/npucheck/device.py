"""A running target, for tests of your own. The pytest plugin's `device` fixture gives one."""

import copy
import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from npucheck.cases._arguments import checked_case, checked_method
from npucheck.core._case import Case
from npucheck.core._client import Client
from npucheck.core._errors import BenchError, SetupError, unknown
from npucheck.core._host import require_linux

if TYPE_CHECKING:
    from npucheck.session._session import Session

__all__ = ["BenchError", "Device", "SetupError", "open_device"]

_ClientT = TypeVar("_ClientT", bound=Client[Any])


class Device:
    """Get one from the `device` fixture or from `open_device`.

    An argument that a case file could not hold raises ValueError, and is never sent.
    """

    def __init__(self, session: "Session") -> None:
        self._session = session
        self._clients: dict[str, Client[Any]] = {}

    @property
    def description(self) -> str:
        """Which code this is, from which configuration, on which target."""
        from npucheck.session._launch import runs_the_sample

        config = self._session.config
        target = config.built_for or "sim"
        code = config.implementation.name
        if config.is_sample:
            code = "npucheck's sample" if runs_the_sample(config, target) else "unnamed firmware"
        origin = f"from {os.path.relpath(config.path)}" if config.path else "with no npucheck.toml"
        return f"{code} on {target}, {origin}"

    @property
    def log(self) -> list[str]:
        """The last lines that the code under test printed."""
        return list(self._session.link.log.lines)

    def client(self, kind: type[_ClientT]) -> _ClientT:
        """The typed calls of one API, such as `npucheck.clients.process.ProcessClient`."""
        if kind._name not in self._clients:
            self._clients[kind._name] = _with_checks(self._session.client(kind._name))
        return cast(_ClientT, self._clients[kind._name])

    def run(self, case: Case) -> dict[str, Any]:
        """What the device answers. A crash is a result with the key `crash`, and restarts it."""
        return self._session.run(self._checked(case))

    def check(self, case: Case) -> dict[str, Any]:
        """Like `run`, but raise AssertionError if the result breaks a requirement."""
        case = self._checked(case)
        result = self._session.run(case)
        violations = self._session.judge(case, result).violations.values()
        if violations:
            raise AssertionError("\n".join(f"{v.requirement.id}: {v.message}" for v in violations))
        return result

    def reboot(self) -> None:
        self._session.reboot()

    def _checked(self, case: Case) -> Case:
        apis = self._session.config.apis
        if apis.of_call(case.call) is None:
            calls = (call for api in apis.values() for call in api.calls)
            raise ValueError(unknown("call", str(case.call), calls))
        return checked_case(case, self._session.client_for(case))


def _with_checks(client: Client[Any]) -> Client[Any]:
    """A copy, since the session's own client serves the harness, whose cases need no check."""
    guarded = copy.copy(client)
    guarded._run = lambda case: client._run(checked_case(case, client, from_client=True))
    for name, _ in inspect.getmembers(type(client), inspect.isfunction):
        if not name.startswith("_"):
            setattr(guarded, name, checked_method(getattr(guarded, name), client))
    return guarded


@contextmanager
def open_device(
    config: str | os.PathLike[str] | None = None, target: str = "sim"
) -> Iterator[Device]:
    """Build the agent and start the target. Under pytest-xdist, each worker gets its own board."""
    require_linux()  # These imports need it.
    from npucheck.config._config import FILE_NAME, load_config
    from npucheck.report._text import printable
    from npucheck.session._launch import build_for
    from npucheck.session._session import Session

    loaded = load_config(Path(config) if config else None).with_defines(target, [])
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    with Session(loaded, target, build_for(loaded, target), worker, workers) as session:
        device = Device(session)
        if not config and loaded.path != Path(FILE_NAME):  # It may not be what the caller expects.
            print(f"npucheck: testing {printable(device.description)}", file=sys.stderr)
        yield device
