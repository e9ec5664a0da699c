"""`npucheck replay`."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from npucheck.build._firmware import Firmware
from npucheck.cases._files import read_records
from npucheck.config._config import SAMPLE_NOTICE, Config
from npucheck.core._errors import SetupError
from npucheck.report._terminal import print_failure, print_line
from npucheck.report._text import counted, printable, printable_lines
from npucheck.runner._replay import Replayed, replay_file
from npucheck.session._breakpoint import route_to
from npucheck.session._launch import build_for, devices_available, runs_the_sample
from npucheck.session._session import Session
from npucheck.targets._gdb import debug, find_gdb
from npucheck.verdict._finding import describe_failure
from npucheck.verdict._plan import Plan
from npucheck.verdict._verdicts import described


def replay_command(
    files: Sequence[Path], plan: Plan, console: Console, *, under_gdb: bool = False
) -> int:
    config = plan.load_config()
    gdb = find_gdb(plan.target, config.target(plan.target).kind) if under_gdb else None
    if runs_the_sample(config, plan.target):
        print_line(f"{SAMPLE_NOTICE} To replay on your code, pass --config.", console)
    for path in files:
        if path.is_fifo():
            raise SetupError(f"{path}: replay cannot read a pipe. Save the cases in a file.")
        for _ in read_records(path, config.apis):
            pass
    devices_available(config, plan.target, 1)
    firmware = build_for(config, plan.target)
    if gdb and firmware:
        return _debug(gdb, files[0], config, firmware, plan, console)
    with Session(config, plan.target, firmware) as session:
        failed = [_replay(session, path, plan, console) for path in files]
    return int(any(failed))


def _replay(session: Session, path: Path, plan: Plan, console: Console) -> bool:
    cases = failures = 0
    for replayed in replay_file(session, path):
        cases += 1
        failures += bool(replayed.failing_cases)
        _print_failures(replayed, session, path, plan, console)
    outcome = f"{failures} failed" if failures else "passed"
    print_line(
        f"{printable(str(path))}: {counted(cases, 'case')} on {plan.target}, {outcome}", console
    )
    return bool(failures)


def _print_failures(
    replayed: Replayed, session: Session, path: Path, plan: Plan, console: Console
) -> None:
    for failing in replayed.failing_cases:
        failure = describe_failure(failing, session, plan.replay_command(path))
        print_failure(described(failing.violation.requirement, "fail", failure), console)


def _debug(
    gdb: str, path: Path, config: Config, firmware: Firmware, plan: Plan, console: Console
) -> int:
    """A plain replay finds the first call that fails, and a second start goes to it under gdb."""
    with Session(config, plan.target, firmware) as session:
        last = None
        for last in replay_file(session, path):
            if last.failing_cases:
                break
        if last is None:
            raise SetupError(f"{path}: it has no case to stop at")
        _print_failures(last, session, path, plan, console)
        violations = [each.violation for each in last.failing_cases]
        named = [each for each in violations if each.requirement.id == last.record.requirement]
        violation = next(iter(named + violations), None)
        route = route_to(session, firmware, last.earlier, last.record.case, last.result, violation)
    where = "the call that fails" if violation else "the last call, since nothing fails here"
    print_line(f"{printable(str(path))}: line {last.record.line}: gdb stops at {where}.", console)

    def show_log(text: bytes) -> None:
        print(printable_lines(text.decode(errors="replace")), end="", flush=True)

    settings, folder = config.target(plan.target), config.sources(plan.target).folder
    debug(gdb, settings, firmware.elf, folder, route.requests, route.commands, show_log)
    return int(bool(violation))
