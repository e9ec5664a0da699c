"""How many workers a run takes when the user does not say."""

from npucheck.core._machine import free_bytes, usable_cores
from npucheck.runner._run import Run
from npucheck.targets._platforms import VIRTUAL
from npucheck.verdict._plan import Plan

_BYTES_PER_WORKER = 300_000_000
# Rough times at standard effort, which need only tell a short run from a long one.
_SECONDS_PER_REQUIREMENT = 0.06
_SECONDS_PER_LAYER = 0.5
_SHARE_OF_QUICK = 0.2
# Workers take a second or two to start, which a shorter run does not win back.
_SHORTEST_SHARED_SECONDS = 8


def default_workers(run: Run) -> int:
    """For a run that has started. Which failure comes first must not be left to a race."""
    plan = run.plan
    if run.config.target(plan.target).kind not in VIRTUAL or plan.fail_fast:
        return 1
    if plan.runs_whole_model:  # It is one test.
        return 1
    functions, seconds = _work(run)
    if seconds < _SHORTEST_SHARED_SECONDS:
        return 1
    workers = min(usable_cores(), free_bytes() // _BYTES_PER_WORKER, int(seconds))
    # Each function has a test of its own, so the tests seldom have to be loaded and counted.
    if workers > functions:
        workers = min(workers, _count_tests(plan))
    return max(1, workers)


def _work(run: Run) -> tuple[int, float]:
    """How many functions or layers are to be tested, and the seconds that one worker needs."""
    plan = run.plan
    if survey := plan.survey_model():
        functions, seconds = len(survey.calls), len(survey.calls) * _SECONDS_PER_LAYER
    else:
        assert run.session
        symbols = run.session.hello.symbols
        apis = [run.config.apis[name] for name in plan.apis]
        wanted = {
            requirement.id
            for api in apis
            for requirement in api.requirements
            if plan.selects(requirement) and symbols.issuperset(requirement.needs)
        }
        scopes = {scope.prefix: scope for api in apis for scope in api.calls.values()}
        functions = sum(any(r.id in wanted for r in scope) for scope in scopes.values())
        seconds = len(wanted) * _SECONDS_PER_REQUIREMENT
    if plan.effort == "soak":
        return functions, max(plan.duration, seconds * plan.rounds)
    share = _SHARE_OF_QUICK if plan.effort == "quick" else 1
    return functions, seconds * share * plan.rounds


def _count_tests(plan: Plan) -> int:
    """Those that a worker would collect."""
    import pytest

    from npucheck.runner._controller import isolated_pytest
    from npucheck.runner._worker import Worker

    class Counter:
        tests = 0

        def pytest_collection_finish(self, session: pytest.Session) -> None:
            self.tests = len(session.items)

    counter = Counter()
    isolated_pytest(["--collect-only"], [Worker(plan), counter])
    return counter.tests
