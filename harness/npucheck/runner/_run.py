"""One run as its controller sees it: the build and first contact, the tally, and the report."""

import datetime
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from npucheck.build._header import wanted_symbols
from npucheck.build._vectors import lacks_vectors
from npucheck.config._user_paths import without_local_paths
from npucheck.config._waivers import Waiver
from npucheck.core._errors import BenchError, NpucheckError, SetupError, unknown
from npucheck.core._toolchain import scratch_folder
from npucheck.report import _model as model
from npucheck.report._calls import CALLS, calls_json
from npucheck.report._commands import from_here
from npucheck.report._output import check_out_dir, write_outputs
from npucheck.runner import _measures as measures
from npucheck.runner._against import start_baseline
from npucheck.runner._declarations import vet_declarations
from npucheck.runner._failure_files import FailureFiles
from npucheck.runner._port_names import with_port_names
from npucheck.runner._prebuilt import require_fitting_profile
from npucheck.runner._saved_corpus import SavedCorpus
from npucheck.runner._saved_failures import SavedFailures
from npucheck.runner._stubs import stub_notices
from npucheck.runner._tracing import Tracing
from npucheck.search._placement import blind_spots
from npucheck.session._launch import build_for, devices_available, runs_the_sample
from npucheck.session._session import Session
from npucheck.targets._platforms import PLATFORMS
from npucheck.targets._zephyr import read_build
from npucheck.verdict._blame import Blame, resolve
from npucheck.verdict._bugs import in_report, settled_bugs
from npucheck.verdict._plan import RUNTIME_API, Plan
from npucheck.verdict._skips import skips_by_function
from npucheck.verdict._tally import FoundBug, Tally
from npucheck.verdict._verdicts import (
    Circumstances,
    hidden_behind,
    obstruction,
    requirement_result,
    run_verdict,
    too_few_cases,
    unchecked_values,
    waiver_results,
)
from npucheck.wire._hello import Hello

_GAPS_NAMED = 5


class Run:
    """`start` raises SetupError, and turns a failing bench into `tally.trouble`."""

    def __init__(self, plan: Plan) -> None:
        self.asked = plan
        self.config = plan.load_config()
        self._settings = self.config.target(plan.target)
        self._zephyr_build = read_build(self._settings.build) if self._settings.build else None
        plan = plan.with_model_api(self.config)
        if plan.inputs and not plan.runs_whole_model:
            raise SetupError(f"--inputs goes with --model, and with the API '{RUNTIME_API}'")
        self._survey, self._whole = plan.survey_model(), plan.whole_model()
        self.plan = plan.model_copy(update={"apis": self._chosen_apis(plan), "waivers": []})
        self.tally = Tally()
        self.session: Session | None = None
        self.narrowed = bool(plan.only)
        self.write_error: NpucheckError | None = None
        self._cleanup = ExitStack()
        self._circumstances = Circumstances()
        self._profiles: dict[str, dict[str, object]] = {}
        self._port_names: dict[str, str] = {}
        self._witnesses = SavedFailures(self.plan, self.tally)
        self._costs: list[model.Cost] = []
        self._corpus = SavedCorpus(self.plan)
        self._tracing = Tracing(self.config, self.plan)
        self._hello: Hello | None = None
        self._build_id: str | None = None
        self._started = datetime.datetime.now(datetime.UTC)
        self._testing_since: float | None = None

    @property
    def tests_the_sample(self) -> bool:
        return runs_the_sample(self.config, self.plan.target)

    @property
    def implementation_name(self) -> str:
        described = self.tests_the_sample or not self.config.is_sample
        return self.config.implementation.name if described else "unnamed firmware"

    def start(self) -> None:
        plan = self.plan
        if plan.out:
            check_out_dir(plan.out)
        try:
            plan.workers = devices_available(self.config, plan.target, plan.workers)
            plan.firmware = build_for(self.config, plan.target)
            self._tracing.build()
            self._corpus.load()
            self.session = Session(self.config, plan.target, plan.firmware)
            self._cleanup.enter_context(self.session)
            self._testing_since = time.perf_counter()
            self._meet(self.session)
            self.tally.notices.update(vet_declarations(self.session, plan))
            if plan.against is not None:
                scratch = self._cleanup.enter_context(scratch_folder())
                start_baseline(plan, self.session, scratch, self.tally.compared)
            self._witnesses.try_all(self.session, self._waivers())
            self._costs = [] if plan.model else list(measures.costs(self.session, plan.apis))
        except BenchError as error:
            self.tally.trouble = str(error)

    def release_device(self) -> None:
        if self.session:
            self.tally.take_from(self.session.link)
            self.session.close()

    def close(self) -> None:
        self._cleanup.close()

    def finish(self) -> model.Report:
        """Make the report and, if the plan has an `out`, write it there or set `write_error`."""
        seconds = time.perf_counter() - self._testing_since if self._testing_since else 0
        self.release_device()
        self.tally.untestable |= self._circumstances.blind
        blames = resolve(self.tally, self.plan)
        found = settled_bugs(self.tally, blames, self.plan)
        report = with_port_names(self._report(blames, found, seconds), self._port_names)
        saved = FailureFiles(report, self.config, self.plan)
        saved.add_failures(blames, found)
        saved.add_against(self.tally)
        files = {**self._corpus.files(self.tally.corpus), **saved.files}
        files[CALLS] = calls_json(report, self.tally.calls) if self.plan.out else b""
        if self.plan.out:
            try:
                write_outputs(report, self.plan.out, files, self.plan.matrix)
            except NpucheckError as error:
                self.write_error = error
        return report

    def _chosen_apis(self, asked: Plan) -> list[str]:
        listed = self.config.implementation.apis
        for api in asked.apis:
            if api not in self.config.apis:
                raise SetupError(unknown("API", api, self.config.apis))
            if api not in listed:
                raise SetupError(
                    f"{self.config.path}: add '{api}' to [implementation] apis to test it"
                )
        apis = [api for api in listed if api in (asked.apis or listed)]
        names = [each.id for api in apis for each in self.config.apis[api].requirements]
        if of_a_model := self._survey or self._whole:
            names = [each.id for each in of_a_model.requirements]
        for prefix in asked.only:
            if not any(name.startswith(prefix) for name in names):
                raise SetupError(unknown("requirement", prefix, names))
        narrowed = asked.model_copy(update={"apis": apis})
        return [
            api for api in apis if any(map(narrowed.selects, self.config.apis[api].requirements))
        ]

    def _meet(self, session: Session) -> None:
        hello = session.hello
        if self.config.is_sample and not self.tests_the_sample:
            # Nothing describes this firmware, so it is taken at its word.
            chosen = self.asked.apis or self.asked.model
            self.plan.apis = [api for api in self.plan.apis if chosen or api in hello.apis]
        self._hello, self._build_id = hello, hello.build_id
        for api in self.plan.apis:
            client = session.client(api)
            require_fitting_profile(session, api)
            self._profiles[api] = client._describe_profile()
            self._port_names |= client._renamed(client.profile)
            self._circumstances.inapplicable |= client._api.inapplicable(client.profile)
            self._circumstances.left_out.update(client._api.left_out(client.profile))
            self._circumstances.left_out.update(client._switched_off())
            self._circumstances.opened |= client._api.opened(client.profile)
            self._circumstances.blind |= blind_spots(client._api, hello)
            for hook in (name for name in client._optional_symbols if name.startswith("npucheck_")):
                self._circumstances.hooks.add(hook)
                for each in client._api.requirements:
                    if hook in each.needs and hook not in hello.symbols:
                        self.tally.untestable[each.id] = f"it needs the optional hook {hook}"
        firmware = self.plan.firmware
        self._hello = session.hello
        self._circumstances.symbols = session.hello.symbols
        self._circumstances.unbound = firmware.unbound if firmware else {}
        for symbol, why in self._circumstances.unbound.items():
            self.tally.notices.add(f"{symbol} is not tested: {why}.")
        if not self.tests_the_sample:
            self._note_what_is_not_there(session)
        if firmware and session.settings.kind == "sim" and not firmware.sanitizers:
            self.tally.notices.add("Built without sanitizers, so fewer stray accesses are seen.")

    def _note_what_is_not_there(self, session: Session) -> None:
        firmware, hal = self.plan.firmware, self._profiles.get("npu_hal", {})
        self.tally.notices.update(stub_notices(session.elf, hal.get("name")))
        if firmware and lacks_vectors(firmware, PLATFORMS[session.settings.kind]):
            self.tally.notices.add(
                "This core has vectors, but the code under test was built with no vector "
                "instruction. If it has vector code, check `compiler` and `defines`."
            )

    def _waivers(self) -> dict[int, Waiver]:
        """By place: those that bear on this run, and those that name no API, to be flagged."""
        apis = self.config.apis
        left_out = set(apis) - set(self.plan.apis)

        def api_of(waiver: Waiver) -> str:
            return next(iter(waiver.excused(apis)), waiver.requirement).partition(".")[0]

        return {
            place: waiver
            for place, waiver in enumerate(self.config.waivers)
            if waiver.holds_on(self.plan.target)
            and not waiver.operator
            and api_of(waiver) not in left_out
        }

    def _report(
        self, blames: dict[str, Blame], found: list[FoundBug], seconds: float
    ) -> model.Report:
        plan, tally = self.plan, self.tally
        calls = [pair for api in plan.apis for pair in self.config.apis[api].calls.items()]
        skipped = list(skips_by_function(calls, tally, plan))
        # A model's cases are weighed by layer.
        thin = [skips for skips in skipped if skips.too_few and not plan.model]
        self._circumstances.unproven = {
            requirement.id: skips.cause for skips in thin for requirement in skips.unproven
        }
        operators, refusals = self._operator_table()
        left_out = self._circumstances.left_out
        results = [
            requirement_result(each, blames.get(each.id, Blame()), tally, self._circumstances, plan)
            for api in plan.apis
            for each in self.config.apis[api].requirements
            if each.id in blames or each not in left_out
        ]
        scopes = [scope for _, scope in calls]
        hidden = dict(hidden_behind(results, blames, tally, plan, scopes))
        for result in results:
            result.bugs = [each.bug.id for each in found if result.id in each.bug.requirements]
            if result.verdict == "not-tested":
                result.blocked_by = hidden.get(result.id, [])
        gaps = [*filter(None, [obstruction(results, hidden, plan)]), *too_few_cases(thin, plan)]
        gaps += refusals
        for name, blame in blames.items():
            if blame.fails and not plan.selects_id(name):
                tally.notices.add(f"{name} was not selected, but was seen to fail.")
            elif blame.set_aside and not blame.blamed_on and plan.selects_id(name):
                tally.notices.add(
                    f"{name} is judged without {blame.set_aside:,} of its cases, in which a waived "
                    "failure explains the wrong answer."
                )
        covered = self._tracing.coverage(tally, narrowed=self.narrowed)
        tested = {result.id for result in results if result.verdict != "not-tested"}
        known = {result.id for result in results}
        waivers = {}
        for place, waiver in self._waivers().items():
            names = {w.requirement for w in plan.waivers if w.source == place}
            names = names or {*waiver.excused(self.config.apis)}
            if names & tested or not names & known:
                waivers[place] = waiver
        waivers_used = waiver_results(waivers, self._witnesses.passing, tally, plan)
        unchecked = list(unchecked_values(scopes, tally))
        unbound = self._circumstances.unbound.keys() & {call for call, _ in calls}
        narrowed, model_info = self.narrowed or bool(unchecked or thin or unbound), None
        if of_a_model := self._survey or self._whole:
            from npucheck.verdict._layer_verdicts import layers_owed, waive_layers

            model_info = self._model_info(blames, results)
            waivers_used += waive_layers(model_info, self.config.waivers, plan)
            gaps += layers_owed(model_info)
            narrowed |= any(row.verdict not in ("pass", "waived") for row in model_info.layers)
            narrowed |= any(row.undefined_share for row in model_info.layers)
            borne_on = {each.id for each in of_a_model.requirements}
            results = [each for each in results if each.id in borne_on or each.failed_cases]
        uncompared = [skips for skips in thin if plan.baseline and skips.mostly_unsent]
        self._require_evidence(results, gaps, list(too_few_cases(uncompared, plan)))
        return model.Report(
            verdict=run_verdict(results, tally, narrowed=narrowed),
            incomplete_reason=tally.trouble or next(iter(tally.errors.values()), None),
            unchecked_values=unchecked,
            unchecked_functions=self._unchecked_functions(),
            cases=tally.cases.total(),
            largest=[tally.largest[function] for function in sorted(tally.largest)],
            skipped=[skips.row(too_few=skips in thin) for skips in skipped],
            seconds=round(seconds, 3),
            started=self._started.isoformat(timespec="seconds"),
            command=self.asked.command(self._corpus.used),
            folder=from_here(plan.out or Path()),
            seed=plan.seed,
            effort=plan.effort,
            workers=plan.workers,
            case_digest=f"{tally.digest:016x}",
            implementation=self._implementation(),
            build=self._build(),
            target=model.TargetInfo(
                name=plan.target,
                nature=self.session.target.nature if self.session else "unknown",
                description=self.session.target.description if self.session else "never reached",
                clock_hz=(self._hello and self._hello.hertz) or None,
            ),
            versions=measures.versions(self._settings.kind),
            link=model.LinkInfo(**tally.traffic),
            apis=list(map(self._api_info, plan.apis)),
            requirements=results,
            bugs=in_report(found, tally, plan, self.config.apis, self._tracing.lines),
            waivers=waivers_used,
            notices=sorted(tally.notices),
            costs=measures.with_code_sizes(self._costs, plan.firmware),
            coverage=covered,
            traced_every_call=plan.coverage and bool(covered),
            untraced=self._tracing.untraced,
            model=model_info,
            operators=operators,
        )

    def _unchecked_functions(self) -> list[str]:
        """A runtime's table of operators says more than its functions would."""
        apis = self.config.implementation.apis
        if self.tests_the_sample or self.plan.model or RUNTIME_API in apis:
            return []
        known = wanted_symbols([self.config.apis[name] for name in apis])
        return measures.unchecked_functions(self.plan.firmware, known)

    def _operator_table(self) -> tuple[list[model.OperatorResult], list[str]]:
        """Of a runtime, with any reason why it may not pass. Notes what it does not implement."""
        if RUNTIME_API not in self.plan.apis:
            return [], []
        from npucheck.verdict import _runtime_verdicts as runtime

        circumstances = self._circumstances
        if self._whole:
            every = set(self.config.apis[RUNTIME_API].requirements)
            circumstances.left_out = every - self._whole.requirements
            return [], []
        table = runtime.operator_table(self.tally)
        circumstances.refused = dict(runtime.always_refused(table))
        circumstances.left_out.update(runtime.never_drawn(table, self.tally))
        return table, list(runtime.nothing_ran(table))

    def _model_info(
        self, blames: dict[str, Blame], results: list[model.RequirementResult]
    ) -> model.ModelInfo:
        from npucheck.verdict._layer_verdicts import judge_layers
        from npucheck.verdict._runtime_verdicts import judge_whole_model

        if self._whole:
            return judge_whole_model(self._whole, self.tally, results, self._hello)
        assert self._survey
        return judge_layers(self._survey, self.tally, blames, self.plan, self._hello)

    def _require_evidence(
        self, results: list[model.RequirementResult], gaps: list[str], uncompared: list[str]
    ) -> None:
        """A run that would pass is incomplete if it has `gaps`, or no case at all.

        With --against, one with failures may pass too, so it is if it left functions `uncompared`.
        """
        tally = self.tally
        if tally.trouble or tally.errors:
            return
        if any(result.verdict == "fail" for result in results):
            gaps = uncompared
        elif not (gaps or tally.cases):
            reasons = Counter(r.reason for r in results if r.reason and self.plan.selects_id(r.id))
            gaps = [": ".join(["no case was judged", *dict(reasons.most_common(1))])]
        if len(gaps) > _GAPS_NAMED:
            gaps = [*gaps[:_GAPS_NAMED], f"and {len(gaps) - _GAPS_NAMED} more of the kind."]
        tally.trouble = "\n".join(gaps) or None

    def _implementation(self) -> model.Implementation:
        firmware = self.plan.firmware
        return model.Implementation(
            name=self.implementation_name,
            is_sample=self.tests_the_sample,
            revision=measures.revision(self.config.sources(self.plan.target).folder)
            if firmware
            else None,
            source_hash=firmware.source_hash if firmware else None,
        )

    def _build(self) -> model.BuildInfo | None:
        firmware = self.plan.firmware
        if (built := self._zephyr_build) and self._build_id:
            return model.BuildInfo(
                id=self._build_id,
                compiler=built.compiler,
                flags=[without_local_paths(flag, self.config.folder) for flag in built.flags],
                optimization=built.optimization,
            )
        if firmware is None:
            return model.BuildInfo(id=self._build_id) if self._build_id else None
        return model.BuildInfo(
            id=firmware.build_id,
            compiler=firmware.compiler_version,
            flags=[without_local_paths(flag, self.config.folder) for flag in firmware.flags],
            optimization=firmware.optimization,
            sanitizers=firmware.sanitizers,
        )

    def _api_info(self, name: str) -> model.ApiInfo:
        api = self.config.apis[name]
        return model.ApiInfo(
            name=name,
            title=api.title,
            profile=self._profiles.get(name, {}),
            cases=self.tally.cases[name],
            seconds=round(self.tally.seconds.get(name, 0), 3),
            transitions=[
                model.Transition(
                    source=source,
                    event=event,
                    destination=destination,
                    cases=self.tally.reached[f"{source}|{event}|{destination}"],
                )
                for source, event, destination in api.transitions
            ],
        )
