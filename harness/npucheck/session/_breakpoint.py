"""The way to one call of the code under test: the agent's requests, and the commands for gdb."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from npucheck.build._firmware import Firmware
from npucheck.build._symbols import symbols_of
from npucheck.core._case import Case, Result
from npucheck.core._judgement import Violation
from npucheck.session._session import Session
from npucheck.wire._calls import encode_call, with_deadline
from npucheck.wire._frames import LARGEST_FRAME, Frame, Kind

_BOOT_ID = 1


@dataclass(frozen=True)
class Route:
    requests: bytes
    commands: list[str]


def route_to(
    session: Session,
    firmware: Firmware,
    earlier: Sequence[Case],
    case: Case,
    result: Result,
    violation: Violation | None,
) -> Route:
    """`case` is the last that `session` ran, after `earlier`. If it passed, to its last call."""
    client = session.client_for(case)
    if case.probe:  # Its last run need not be the one that failed.
        case = replace(case, probe=None)
        result = session.run(case)
    index = _call_in_trouble(session, case, result, violation)
    if index is None:
        case = client._up_to(violation.symptom or violation, case) if violation else case
        index = len(client._encode(case)) - 1
    own = session.prepare(case).messages
    messages = list(_messages(session, [*earlier, case]))
    commands = [
        "tbreak *npucheck_call_run",
        f"ignore $bpnum {len(messages) - len(own) + index}",
        "continue",
        "break npucheck_crashed",
    ]
    image = symbols_of([firmware.elf])
    linked = image.functions | image.needed
    if function := client._function_called(case, index):
        commands += [f"break {function}", "continue"]
    else:
        # A symbol may be a pointer or a table, so the stop is in whichever function comes first.
        theirs = symbols_of(firmware.link_inputs).functions | set(client._symbols)
        entries = sorted(name for name in theirs & linked if "." not in name)
        # A crash may come sooner, as in a size query.
        commands += ["tbreak *npucheck_enter", "continue", "if $pc == npucheck_enter"]
        commands += [*(f"break -qualified '{name}'" for name in entries), "continue", "end"]
    commands += ["delete", "break npucheck_crashed"]
    # One call of a binding may reach the function again, as for each of a kernel's jobs.
    commands += [f"break {case.call}"] if case.call in linked else []
    return Route(b"".join(_frames(messages, session.hello.frame_size)), commands)


def _call_in_trouble(
    session: Session, case: Case, result: Result, violation: Violation | None
) -> int | None:
    """Its place among the case's messages, unless the trouble is a wrong answer."""
    request, client = session.latest, session.client_for(case)
    assert request is not None
    if "crash" in result:
        return len(request.replies)
    if violation is None:
        return None
    scope = client._api.calls[result.get("culprit", case.call)]
    if violation.requirement is scope.repeatable:
        return len(request.messages) - 1
    if violation.requirement in (
        scope.in_bounds,
        scope.inputs_intact,
        scope.convention,
        scope.defined,
    ):
        for index, reply in enumerate(request.replies):
            if reply.effects or reply.changed:
                return index
    return None


def _messages(session: Session, cases: Sequence[Case]) -> Iterator[bytes]:
    booted = set()
    for request in map(session.prepare, cases):
        if request.client not in booted:
            booted.add(request.client)
            api = session.hello.apis.index(request.client._api.name)
            yield from (encode_call(call, api, 0) for call in request.client._boot_calls())
        yield from request.messages


def _frames(messages: Sequence[bytes], size: int) -> Iterator[bytes]:
    pieces = [(Kind.HELLO, LARGEST_FRAME, b"")]
    for message in (with_deadline(each, None) for each in messages):
        for at in range(0, len(message), size):
            kind = Kind.PUT if at + size < len(message) else Kind.CALL
            pieces.append((kind, at, message[at : at + size]))
    for number, (kind, word, body) in enumerate(pieces, 1):
        yield Frame(kind, number & 0xFFFF, _BOOT_ID, word, body).encode()
