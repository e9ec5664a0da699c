"""A failing sequence as C that needs no harness."""

import textwrap
from collections.abc import Iterator, Sequence

import numpy as np

from npucheck.apis.pipeline import _requirements as r
from npucheck.apis.pipeline._judge import Miss
from npucheck.apis.pipeline._outline import outline_of
from npucheck.apis.pipeline._profile import Profile
from npucheck.apis.pipeline._reference import digest_of, long_axes
from npucheck.apis.pipeline._steps import ADDS, BUILT_IN, JOB_CALLS, Added, Step
from npucheck.apis.pipeline._wire import model_input
from npucheck.apis.process._repro import _enumerator, _literal
from npucheck.apis.process._stage import UINT8, Config, Output
from npucheck.cases._c_text import c_array, c_offset, c_placed
from npucheck.core._case import Array, Case
from npucheck.core._judgement import Violation
from npucheck.core._paths import FIXTURES

_APPLICATION = FIXTURES / "pipeline" / "binding" / "pipeline-application.h"
_MODELS = {"registered": "model", "invalid": "SYN_MODEL_INVALID", "unregistered": "model + 97"}
_FIRST_INPUT = 4


def c_parts(cases: Sequence[Case], violation: Violation, profile: Profile) -> tuple[str, str]:
    functions, calls = [_APPLICATION.read_text(encoding="utf-8")], []
    for number, case in enumerate(cases, 1):
        checked = violation if number == len(cases) else None
        body = textwrap.indent("\n".join(_Writer(case, checked, profile).lines()), "    ")
        functions.append(
            "/* Returns a digest of all its answers. */\n"
            f"static uint32_t sequence_{number}(void)\n{{\n{body}\n}}\n"
        )
        calls.append(f"sequence_{number}()")
    if violation.requirement is r.PIPELINE.repeatable:
        calls[-1] = f'CHECK({calls[-1]} == {calls[-1]}, "%s", "the answers differ")'
    return "\n".join(functions), "\n".join(f"{call};" for call in calls)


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


class _Writer:
    def __init__(self, case: Case, violation: Violation | None, profile: Profile) -> None:
        self.case, self.steps, self.profile = case, case.args["steps"], profile
        self.miss = violation if isinstance(violation, Miss) else None
        self.watches_inputs = bool(violation and violation.requirement is r.PIPELINE.inputs_intact)
        self.stages: dict[int, list[Added]] = {}
        self.jobs: dict[int, Step] = {}
        self.watches: list[str] = []

    def lines(self) -> Iterator[str]:
        miss = self.miss
        yield "syn_pipeline_t *pipes[17] = {NULL};"
        yield "syn_job_id_t jobs[MOST_JOBS] = {SYN_JOB_INVALID};"
        yield "syn_model_handle_t model;"
        yield "syn_tensor_t result;"
        yield "uint32_t answers = 0;"
        yield "bool as_seen = true; /* false once a race or a free choice has gone another way */"
        yield ""
        yield "reset();"
        yield "start_npu();"
        outline = outline_of(self.steps)
        yield f"const syn_tensor_t fed = {{{_geometry(model_input(outline))}}};"
        yield f"int status = register_model(&model, &fed, {_enumerator(outline.model_dtype)});"
        yield 'CHECK(status == 0, "syn_model_register gave %d", status);'
        for number, step in enumerate(self.steps):
            yield ""
            yield from self._call(number, step)
            yield "answers = mixed(answers, status);"
            if miss and number in dict(miss.given):
                yield f"as_seen = as_seen && {_is(dict(miss.given)[number], step)};"
            if miss and miss.step == number and not miss.callback:
                yield from self._check(miss, step)
        yield ""
        for job, step in sorted(self.jobs.items()):
            yield f"finish(jobs[{job}], {self.profile.wait_ms});"
            if "callback" in step:
                is_missed = bool(miss and miss.callback and self.steps[miss.step] is step)
                is_due = bool(miss and is_missed and miss.output and miss.requirement is r.CALLBACK)
                yield f"await_callback(&reports[{job}], {str(is_due).lower()});"
                yield from _check_callback(miss, job) if miss and is_missed else ()
        yield "for (int i = 0; i < 17; i++)"
        yield "    if (pipes[i]) syn_pipeline_destroy(pipes[i]);"
        yield from self.watches if self.watches_inputs else ()
        yield 'CHECK(syn_model_unregister(model) == 0, "%s", "syn_model_unregister failed");'
        yield "(void)jobs, (void)result, (void)as_seen;"
        yield "return answers;"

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
            yield from self._add(Added.by(number, step), slot, f"{function}({pipe}")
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
                    stages[at] = Added(stage.number, stage.name, stage.later, stage.config)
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
            if call == "get_result" and "null" not in step:
                yield "answers = status ? answers : mixed(answers, digest_of(&result));"
        else:
            yield from self._submit(number, step, pipe, job)

    def _watch(self, name: str, *, again: bool = False) -> Iterator[str]:
        if self.watches_inputs:
            yield f"{'' if again else 'void *'}{name}_before = copy_of(&{name}, sizeof {name});"
            same = f"memcmp(&{name}, {name}_before, sizeof {name}) == 0"
            self.watches.append(f'CHECK({same}, "%s", "{name} changed");')

    def _add(self, stage: Added, slot: int, start: str) -> Iterator[str]:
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
            if self.miss and self.miss.requirement is r.DISTINCT and self.miss.step == number:
                taken = f"status == 0 && jobs[{earlier}] == jobs[{job}]"
                yield f'CHECK(!({taken}), "%s", "two jobs have one id");'
            yield f"if (jobs[{earlier}] == jobs[{job}]) jobs[{earlier}] = SYN_JOB_INVALID;"
        self.jobs[job] = step

    def _check(self, miss: Miss, step: Step) -> Iterator[str]:
        if miss.output:
            yield from _check_output(miss.output)
        elif miss.allowed:
            allowed = " || ".join(_is(status, step) for status in miss.allowed)
            words = f"step {miss.step + 1} gave %d, expected {' or '.join(miss.allowed)}"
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


def _check_callback(miss: Miss, job: int) -> Iterator[str]:
    report = f"reports[{job}]"
    holds = f"calls == 0 || (calls == 1 && {report}.id == jobs[{job}])"
    if miss.output and miss.requirement is r.CANCEL:
        holds = f"calls == 0 || {report}.digest != {digest_of(miss.output)}u"
    elif miss.output:
        holds = f"calls == 1 && ({holds}) && {report}.digest == {digest_of(miss.output)}u"
    yield f"const int calls = calls_of(&{report});"
    yield f"CHECK(!as_seen || ({holds}),"
    yield '      "the callback is wrong in its calls (%d), its id or its output", calls);'
