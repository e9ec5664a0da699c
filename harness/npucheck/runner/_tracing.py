"""A run's traced build, and what the report takes from it."""

from pathlib import Path

from npucheck.build._branches import BranchMap
from npucheck.build._traced import UntraceableError, build_traced
from npucheck.config._config import Config
from npucheck.config._user_paths import without_local_paths
from npucheck.core._errors import BenchError
from npucheck.report import _model as model
from npucheck.runner._coverage import coverage
from npucheck.verdict._plan import Plan
from npucheck.verdict._tally import Tally


class Tracing:
    """`untraced` says what could not be traced, and why."""

    def __init__(self, config: Config, plan: Plan) -> None:
        self.untraced: str | None = None
        self._config = config
        self._plan = plan

    def build(self) -> None:
        plan = self._plan
        if not (plan.coverage or (plan.guide and not plan.model)):
            return
        try:
            plan.traced = build_traced(self._config, plan.target, plan.firmware)
        except UntraceableError as error:
            why = without_local_paths(str(error), self._config.folder)
            self.untraced = f"No branch was traced, since {why}."
            return
        sources = self._config.sources(plan.target)
        if prebuilt := [Path(name).name for name in sources.files if name not in sources.compiled]:
            self.untraced = f"Prebuilt, and so not traced: {', '.join(prebuilt)}."

    def coverage(self, tally: Tally, *, narrowed: bool) -> list[model.FileCoverage]:
        plan = self._plan
        if plan.traced is None or not tally.branches:
            return []
        is_narrowed = narrowed or plan.model or not tally.ran_every_test
        whole = not is_narrowed and plan.apis == list(self._config.implementation.apis)
        folder = self._config.sources(plan.target).folder
        try:
            return coverage(plan.traced, folder, tally.branches, whole=whole)
        except BenchError as error:
            tally.notices.add(f"There is no coverage, since {error}")
            return []

    def lines(self, branches: list[int]) -> list[str]:
        assert self._plan.traced
        try:
            folder = self._config.sources(self._plan.target).folder
            found = sorted(BranchMap(self._plan.traced, folder).at(branches))
        except BenchError:
            return []
        return list(dict.fromkeys(f"{each.file}:{each.line}" for each in found))
