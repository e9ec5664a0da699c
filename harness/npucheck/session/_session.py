"""Cases in, results out, on one device, which is brought back from whatever happens."""

from dataclasses import replace
from functools import partial
from typing import Any

from npucheck.build._firmware import Firmware
from npucheck.config._config import Config
from npucheck.core._case import Case, Result
from npucheck.core._client import Client
from npucheck.core._errors import BenchError, SetupError
from npucheck.core._judgement import Judgement
from npucheck.session._dispatcher import PATIENCE, Dispatcher
from npucheck.session._inquest import Inquest
from npucheck.session._link import LostError
from npucheck.session._probes import probe_access, probe_alignment, probe_convention, probe_leak
from npucheck.session._request import CannotRunError, Request, make_request
from npucheck.wire._calls import MEASURE, Spent

# A link that changes one of these would lose the same answer each time, just as a hang does.
_EVERY_BYTE = bytes(range(256))


class Session(Dispatcher):
    """`before_crash` is the history that the latest crash ended.

    A hang that was given only the short deadline is marked `unsure`.
    """

    def __init__(
        self,
        config: Config,
        target: str,
        firmware: Firmware | None,
        worker: int = 0,
        workers: int = 1,
    ) -> None:
        super().__init__(config, target, firmware, worker, workers)
        self.before_crash: tuple[Case, ...] = ()
        self.latest: Request | None = None  # The last to be collected, with its replies.
        self._clients: dict[str, Client[Any]] = {}
        self._api_of_call: dict[str, str] = {}
        self._inquest = Inquest(self, self.prepare)

    def __enter__(self) -> "Session":
        try:
            self.connect(restart=False, echo=b"" if self.target.reliable else _EVERY_BYTE)
        except BaseException:
            self.close()
            raise
        known = [api for api in self.config.apis if api in self.hello.apis]
        self._api_of_call = {call: api for api in known for call in self.config.apis[api].calls}
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.target.close()

    @property
    def waiting(self) -> int:
        return len(self.in_flight)

    def client(self, api: str) -> Client[Any]:
        if api not in self._clients:
            if api not in self.hello.apis:
                raise SetupError(
                    f"the agent was built without '{api}'; it has {', '.join(self.hello.apis)}"
                )
            client = self.config.apis[api].client(self.hello, self.run, self.config.profile(api))
            self._clients[api] = client
            client._ask_binding = partial(self._ask_binding, self.hello.apis.index(api))
            client._settle()
            self._booted.discard(client)
        return self._clients[api]

    def client_for(self, case: Case) -> Client[Any]:
        if case.call not in self._api_of_call:
            raise CannotRunError(f"the agent has no binding for {case.call}")
        return self.client(self._api_of_call[case.call])

    def prepare(self, case: Case, extra_flags: int = 0) -> Request:
        """Raises PreconditionError for an undefined case, or CannotRunError."""
        client = self.client_for(case)
        return make_request(case, client, self.hello, extra_flags, terse=self._is_terse)

    def post(self, request: Request) -> None:
        self._require_device()
        self.in_flight.append(request)
        self.send(request)
        self.link.push()

    def collect(self) -> tuple[Request, Result]:
        """The oldest posted case and its result. After a crash the device has been restarted."""
        self._require_device()
        request = self.latest = self.in_flight[0]
        try:
            crash = self.gather(request)
        except LostError as error:
            crash = self._inquest.hold(error, request)
        if crash:
            return self._crashed(crash)
        self.in_flight.popleft()
        result = request.result()
        if "unjudged" not in result:  # It did not run, and no replay could run it.
            self.history.add(request.case, request.size)
        return request, result

    def run(self, case: Case) -> Result:
        """Unlike `post`, this also carries out the case's `probe`."""
        assert not self.in_flight
        if case.probe is None:
            return self._run_once(case)[1]
        self.prepare(case)
        plain = replace(case, probe=None)
        if case.probe == "leak":
            return probe_leak(self._run_once, plain, self.history.last)
        if case.probe == "convention":
            return probe_convention(self._run_once, plain, self.hello)
        probe = probe_access if case.probe == "access" else probe_alignment
        return probe(self._run_once, plain)

    def judge(self, case: Case, result: Result) -> Judgement:
        client = self.client_for(case)
        return client._api.judge(case, result, client.profile)

    def measure(self, case: Case) -> Spent | None:
        """The cost of the case's last call, if it ran."""
        self.post(self.prepare(case, MEASURE))
        request, result = self.collect()
        return None if "crash" in result else request.replies[-1].cost

    def reboot(self) -> None:
        """Start afresh, as far as the target allows, unless nothing has run since the last time."""
        if self.history and (self.target.can_restart or "reboot" in self.hello.features):
            self.connect(restart=True)

    def abandon(self) -> None:
        """Forget what is in flight, after an error on the host."""
        if self.in_flight:
            self.in_flight.clear()
            self.connect(restart=True)

    def _run_once(self, case: Case) -> tuple[Request, Result]:
        self.post(self.prepare(case))
        request, result = self.collect()
        if "unjudged" in result:
            raise CannotRunError(result["unjudged"])
        return request, result

    def _crashed(self, crash: dict[str, Any]) -> tuple[Request, Result]:
        request = self.in_flight.popleft()
        self.before_crash = tuple(self.history)
        if crash["kind"] == "hang":
            crash["unsure"] = request.deadline < self._full_deadline
            crash["what"] += (
                f" within {self._full_deadline:g} s. If it is only slow, raise `timeout` in "
                f"[targets.{self._target_name}]: a call gets {PATIENCE} times that"
            )
            self.hanging.add(request.case.call)
        try:
            self.connect(restart=not crash.pop("rebooted", False))
        except BenchError as error:  # The crash is a result all the same, and the last one.
            self._failed_restart = error
        culprit = request.pending.culprit
        return request, {"crash": crash} | ({"culprit": culprit} if culprit else {})
