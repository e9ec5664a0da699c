"""`npucheck replay`."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from npucheck.cases._files import read_records
from npucheck.config._config import SAMPLE_NOTICE
from npucheck.core._errors import SetupError
from npucheck.report._terminal import print_failure, print_line
from npucheck.report._text import counted, printable
from npucheck.session._launch import build_for, devices_available, runs_the_sample
from npucheck.session._session import Session
from npucheck.suite._finding import describe_failure
from npucheck.suite._plan import Plan
from npucheck.suite._saved import replay_file
from npucheck.suite._verdicts import described


def replay_command(files: Sequence[Path], plan: Plan, console: Console) -> int:
    config = plan.load_config()
    if runs_the_sample(config, plan.target):
        print_line(f"{SAMPLE_NOTICE} To replay on your code, pass --config.", console)
    for path in files:
        if path.is_fifo():
            raise SetupError(f"{path}: replay cannot read a pipe. Save the cases in a file.")
        for _ in read_records(path, config.apis):
            pass
    devices_available(config, plan.target, 1)
    with Session(config, plan.target, build_for(config, plan.target)) as session:
        failed = [_replay(session, path, plan, console) for path in files]
    return int(any(failed))


def _replay(session: Session, path: Path, plan: Plan, console: Console) -> bool:
    cases = failures = 0
    for replayed in replay_file(session, path):
        cases += 1
        failures += bool(replayed.sightings)
        for sighting in replayed.sightings:
            failure = describe_failure(sighting, session, plan.replay_command(path))
            print_failure(described(sighting.violation.requirement, "fail", failure), console)
    outcome = f"{failures} failed" if failures else "passed"
    print_line(
        f"{printable(str(path))}: {counted(cases, 'case')} on {plan.target}, {outcome}", console
    )
    return bool(failures)
