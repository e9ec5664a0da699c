"""A failing sequence as C that needs no harness."""

from collections.abc import Iterator

import numpy as np

from npucheck.apis.pipeline import _requirements as r
from npucheck.apis.pipeline._judge import PipelineFailure
from npucheck.apis.pipeline._outline import outline_of
from npucheck.apis.pipeline._profile import Profile
from npucheck.apis.pipeline._reference import digest_of, long_axes
from npucheck.apis.pipeline._steps import ADDS, BUILT_IN, JOB_CALLS, AddedStage
from npucheck.apis.pipeline._wire import model_input
from npucheck.apis.process._stage import UINT8, Config, DType, Output, single
from npucheck.cases._c_text import c_array, c_float, c_offset, c_placed
from npucheck.core._case import Array
from npucheck.core._paths import FIXTURES
from npucheck.sequences._program import SequenceWriter
from npucheck.sequences._steps import BEFORE_STEPS, Step

_APPLICATION = FIXTURES / "pipeline" / "binding" / "pipeline-application.h"
_MODELS = {"registered": "model", "invalid": "SYN_MODEL_INVALID", "unregistered": "model + 97"}
_FIRST_INPUT = 4


def _geometry(tensor: Array) -> str:
    return (
        f".size = {tensor.nbytes}, .dtype = {_enumerator(tensor.dtype)}, "
        f".ndim = {tensor.ndim}, .shape = {{{', '.join(map(str, tensor.shape))}}}"
    )


def _config(name: str, config: Config) -> tuple[str, str]:
    """Its C type, and its value."""
    fields = ", ".join(f".{key} = {_literal(value)}" for key, value in config.items())
    if name == "mark":
        return "struct mark_config", f"{{{fields.lower()}}}"
    # Softmax, whose config is optional, takes that of dequantize.
    return BUILT_IN[name].scope.config_type or "syn_dequantize_config_t", f"{{{fields}}}"


def _is(status: str, step: Step) -> str:
    if step["call"] in ("create", "submit"):
        return "status == 0" if status == "OK" else "status != 0"
    if status[1:].isdigit():
        return f"status == {status.replace('E', '-')}"
    return "status == 0" if status == "OK" else f"status == -{status}"


class PipelineWriter(SequenceWriter[Profile, PipelineFailure]):
    scope = r.PIPELINE

    def opening(self) -> Iterator[str]:
        self.define(_APPLICATION.read_text(encoding="utf-8").rstrip())
        self.stages: dict[int, list[AddedStage]] = {}
        self.jobs: dict[int, Step] = {}
        self.watches: list[str] = []
        yield "syn_pipeline_t *pipes[17] = {NULL};"
        yield "syn_job_id_t jobs[MOST_JOBS] = {SYN_JOB_INVALID};"
        yield "syn_model_handle_t model;"
        yield "syn_tensor_t result;"
        yield "bool as_seen = true; /* false once a race or a free choice has gone another way */"
        yield ""
        yield "start_npu();"
        outline = outline_of(self.case)
        yield f"const syn_tensor_t fed = {{{_geometry(model_input(outline))}}};"
        yield f"int status = register_model(&model, &fed, {_enumerator(outline.model_dtype)});"
        yield 'CHECK(status == 0, "syn_model_register gave %d", status);'

    def call(self, number: int, step: Step) -> Iterator[str]:
        yield from self._call(number, step)
        if self.failure and (status := dict(self.failure.given).get(number)):
            yield f"as_seen = as_seen && {_is(status, step)};"

    def answers(self, number: int, step: Step) -> Iterator[str]:
        if step["call"] == "get_result" and "null" not in step:
            yield "&(uint32_t){status ? 0 : digest_of(&result)}, sizeof(uint32_t)"

    def closing(self) -> Iterator[str]:
        failure = self.failure
        yield ""
        for job, step in sorted(self.jobs.items()):
            yield f"finish(jobs[{job}], {self.profile.wait_ms});"
            if "callback" in step:
                is_wrong = bool(failure and failure.callback and self.steps[failure.step] is step)
                is_due = bool(
                    failure and is_wrong and failure.output and failure.requirement is r.CALLBACK
                )
                yield f"await_callback(&reports[{job}], {str(is_due).lower()});"
                yield from _check_callback(failure, job) if failure and is_wrong else ()
        yield "for (int i = 0; i < 17; i++)"
        yield "    if (pipes[i]) syn_pipeline_destroy(pipes[i]);"
        yield from self.watches if self.broken is r.PIPELINE.inputs_intact else ()
        yield 'CHECK(syn_model_unregister(model) == 0, "%s", "syn_model_unregister failed");'
        yield "(void)jobs, (void)result, (void)as_seen;"

    def _call(self, number: int, step: Step) -> Iterator[str]:
        call, slot, job = step["call"], step.get("pipe", 0), step.get("job", 0)
        function, pipe = r.SYMBOLS.get(call), f"pipes[{slot}]"
        if call == "create":
            self.stages[slot] = []
            yield f'{pipe} = {function}("npucheck, with a name that is rather long");'
            yield f"status = {pipe} == NULL;"
        elif call == "add_model":
            yield f"status = {function}({pipe}, {_MODELS[step.get('model', 'registered')]});"
        elif call in ADDS:
            yield from self._add(AddedStage.by(number, step), slot, f"{function}({pipe}")
        elif call == "build":
            yield f"status = {function}({pipe});"
        elif call == "destroy":
            self.stages.pop(slot, None)
            yield f"{function}({pipe});"
            yield f"{pipe} = NULL;"
        elif call == "change_configs":
            stages = self.stages.get(slot, [])
            for at, stage in enumerate(stages):
                if stage.later:
                    stages[at] = AddedStage(stage.number, stage.name, stage.later, stage.config)
                    kind, value = _config(stage.name, stage.later)
                    yield f"config_{stage.number + 1} = ({kind}){value};"
                    yield from self._watch(f"config_{stage.number + 1}", again=True)
        elif call in JOB_CALLS:
            name = f"jobs[{job}]" if job in self.jobs else "0xDEAD"
            rest = {
                "wait": f", {step.get('ms', self.profile.wait_ms)}",
                "get_result": ", NULL" if "null" in step else ", &result",
            }
            yield f"status = {function}({name}{rest.get(call, '')});"
        else:
            yield from self._submit(number, step, pipe, job)

    def _watch(self, name: str, *, again: bool = False) -> Iterator[str]:
        if self.broken is r.PIPELINE.inputs_intact:
            yield f"{'' if again else 'void *'}{name}_before = copy_of(&{name}, sizeof {name});"
            same = f"memcmp(&{name}, {name}_before, sizeof {name}) == 0"
            self.watches.append(f'CHECK({same}, "%s", "{name} changed");')

    def _add(self, stage: AddedStage, slot: int, start: str) -> Iterator[str]:
        name, pointer = f"config_{stage.number + 1}", "NULL"
        if stage.config:
            kind, value = _config(stage.name, stage.config)
            self.stages.get(slot, []).append(stage)
            pointer = f"&{name}"
            yield f"{kind} {name} = {value};"
            yield from self._watch(name)
        function = BUILT_IN[stage.name].scope.symbol if stage.name in BUILT_IN else stage.name
        yield f"status = {start}, {function or 'NULL'}, {pointer});"

    def _submit(self, number: int, step: Step, pipe: str, job: int) -> Iterator[str]:
        data, null, params = step["in"], step.get("null"), "NULL"
        values, name = f"values_{number + 1}", f"input_{number + 1}"
        offset = c_offset(self.case, _FIRST_INPUT + len(self.jobs), data.itemsize)
        copy = "NULL" if null == "in.data" else c_placed("copy", offset, values, data.nbytes)
        yield c_array(values, data)
        yield f"syn_tensor_t {name} = {{.data = {copy}, {_geometry(data)}}};"
        yield from self._watch(name)
        same = f"!{name}.data || memcmp({name}.data, {values}, sizeof {values}) == 0"
        self.watches.append(f'CHECK({same}, "%s", "{values} changed");')
        if "priority" in step or "callback" in step:
            params = f"params_{number + 1}"
            fields = f".priority = SYN_PRIORITY_{step.get('priority', 'normal').upper()}"
            if "callback" in step:
                slow = int(step["callback"] == "slow")
                fields += f", .callback = on_done, .user_data = new_ticket({job}, {slow})"
            yield f"syn_infer_params_t {params}[1] = {{{{{fields}}}}};"
        tensor = "NULL" if null == "in" else f"&{name}"
        yield f"jobs[{job}] = syn_infer_submit({pipe}, {tensor}, {params});"
        yield from [f"memset({params}, 0, sizeof {params});"] * (params != "NULL")
        yield f"status = jobs[{job}] == SYN_JOB_INVALID;"
        for earlier in self.jobs:
            if (
                self.failure
                and self.failure.requirement is r.DISTINCT
                and self.failure.step == number
            ):
                taken = f"status == 0 && jobs[{earlier}] == jobs[{job}]"
                yield f'CHECK(!({taken}), "%s", "two jobs have one id");'
            yield f"if (jobs[{earlier}] == jobs[{job}]) jobs[{earlier}] = SYN_JOB_INVALID;"
        self.jobs[job] = step

    def check(self, failure: PipelineFailure) -> Iterator[str]:
        if failure.callback or failure.step == BEFORE_STEPS:
            return
        step = self.steps[failure.step]
        if failure.output:
            yield from _check_output(failure.output)
        elif failure.allowed:
            allowed = " || ".join(_is(status, step) for status in failure.allowed)
            words = f"step {failure.step + 1} gave %d, expected {' or '.join(failure.allowed)}"
            yield f'CHECK(!as_seen || {allowed}, "{words}", status);'


def _check_output(output: Output) -> Iterator[str]:
    yield c_array("expected", np.frombuffer(output.content, UINT8))
    yield "if (as_seen && status == 0) {"
    yield f'    CHECK(result.size == {output.size}, "the size is %zu", result.size);'
    yield f"    CHECK(result.size != {output.size} || !memcmp(result.data, expected, result.size),"
    yield '          "%s", "the bytes differ");'
    yield f"    CHECK(digest_of(&result) == {digest_of(output)}u,"
    yield f'          "%s", "it is not the right {output.dtype} {list(long_axes(output.shape))}");'
    yield "}"


def _check_callback(failure: PipelineFailure, job: int) -> Iterator[str]:
    report = f"reports[{job}]"
    holds = f"calls == 0 || (calls == 1 && {report}.id == jobs[{job}])"
    if failure.output and failure.requirement is r.CANCEL:
        holds = f"calls == 0 || {report}.digest != {digest_of(failure.output)}u"
    elif failure.output:
        holds = f"calls == 1 && ({holds}) && {report}.digest == {digest_of(failure.output)}u"
    yield f"const int calls = calls_of(&{report});"
    yield f"CHECK(!as_seen || ({holds}),"
    yield '      "the callback is wrong in its calls (%d), its id or its output", calls);'


def _enumerator(dtype: DType) -> str:
    return f"SYN_NPU_DTYPE_{dtype.name.upper()}"


def _literal(value: object) -> str:
    if isinstance(value, list):
        return "{" + ", ".join(c_float(single(item)) for item in value) + "}"
    return c_float(single(value)) if isinstance(value, float) else str(value)
