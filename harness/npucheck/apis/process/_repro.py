"""A processor's failure as C that needs no harness."""

import textwrap
from collections.abc import Iterator, Sequence

from npucheck.apis.process._judge import STAGES, refusal_of, stage_of
from npucheck.apis.process._nms import BOX_SIZE, Nms
from npucheck.apis.process._profile import Profile
from npucheck.apis.process._ranking import Ranking
from npucheck.apis.process._requirements import NMS, TOP_K
from npucheck.apis.process._stage import DType, Stage, single
from npucheck.cases._c_text import c_array, c_check, c_float, c_offset, c_placed
from npucheck.core._case import Case
from npucheck.core._judgement import Violation
from npucheck.core._requirement import Level, Requirement

_PRELUDE = """\
#include <synaptic/syn_infer.h>
#include <synaptic/syn_mem.h>
#include <synaptic/syn_process.h>

/* No stage gives this dtype or shape, so whatever it fails to set shows. */
static syn_tensor_t output(void *data, size_t capacity)
{
    return (syn_tensor_t){
        .data = data,
        .size = capacity,
        .dtype = SYN_NPU_DTYPE_FLOAT16,
        .shape = {0xEEEEEEEE, 0xEEEEEEEE, 0xEEEEEEEE, 0xEEEEEEEE},
    };
}
"""

_SAME_ADDRESS = """\
/* As under npucheck, inputs of one size have one address, which a cache may go by. */
static void *input_of(const void *data, size_t size)
{
    static void *buffer;
    static size_t buffer_size;
    if (buffer == NULL || size != buffer_size)
        buffer = copy_of(data, buffer_size = size);
    return memcpy(buffer, data, size);
}
"""


def c_parts(cases: Sequence[Case], violation: Violation, profile: Profile) -> tuple[str, str]:
    earlier, last = [case for case in cases[:-1] if case.call in STAGES], cases[-1]
    copier = "input_of" if earlier else "copy_of"
    declarations = [_PRELUDE, _SAME_ADDRESS] if earlier else [_PRELUDE]
    declarations += dict.fromkeys(
        f"static {stage_of(case).scope.config_type} {_config_name(case)};"
        for case in (*earlier, last)
        if case.args["config"]
    )
    body = []
    for number, case in enumerate(earlier, 1):
        declarations.append(c_array(f"earlier_{number}", case.args["in"]))
        lines = [*_set_up(case, copier, f"earlier_{number}"), "reset();", f"{_call(case, 'out')};"]
        body += ["{", textwrap.indent("\n".join(lines), "    "), "}"]
    declarations.append(c_array("input", last.args["in"]))
    body += [*_set_up(last, copier, "input"), *_checked_call(last, violation, profile)]
    return "\n".join(declarations), "\n".join(body)


def _config_name(case: Case) -> str:
    return f"{case.call.split('_', 2)[2]}_config"


def _enumerator(dtype: DType) -> str:
    return f"SYN_NPU_DTYPE_{dtype.name.upper()}"


def _literal(value: object) -> str:
    if isinstance(value, list):
        return "{" + ", ".join(c_float(single(item)) for item in value) + "}"
    return c_float(single(value)) if isinstance(value, float) else str(value)


def _set_up(case: Case, copier: str, array: str) -> Iterator[str]:
    stage, null = stage_of(case), case.args.get("null")
    data = stage.data
    yield "syn_tensor_t in = {"
    copy = f"{copier}({array}, {data.nbytes})"
    if offset := c_offset(case, 0, data.itemsize):
        copy = c_placed("copy", offset, array, data.nbytes)
    yield f"    .data = {'NULL' if null == 'in.data' else copy},"
    yield f"    .size = {data.nbytes},"
    yield f"    .dtype = {_enumerator(data.dtype)},"
    yield f"    .ndim = {data.ndim},"
    yield f"    .shape = {{{', '.join(map(str, data.shape))}}},"
    yield "};"
    if stage.config:
        yield f"{_config_name(case)} = ({stage.scope.config_type}){{"
        yield from (f"    .{key} = {_literal(value)}," for key, value in stage.config.items())
        yield "};"
    yield f"syn_tensor_t out = {_output(case, '0xCD')};"
    if null == "out.data":
        yield "out.data = NULL;"
    elif null in ("in", "out"):
        yield f"(void){null};"


def _output(case: Case, fill: str) -> str:
    capacity, offset = case.args["capacity"], c_offset(case, 1, stage_of(case).dtype.itemsize)
    return f"output({c_placed('filled', offset, fill, capacity)}, {capacity})"


def _call(case: Case, out: str) -> str:
    null = case.args.get("null")
    pointers = (
        "NULL" if null == "in" else "&in",
        "NULL" if null == "out" else f"&{out}",
        f"&{_config_name(case)}" if case.args["config"] else "NULL",
    )
    return f"{case.call}({', '.join(pointers)})"


def _checked_call(case: Case, violation: Violation, profile: Profile) -> Iterator[str]:
    stage, requirement = stage_of(case), violation.requirement
    scope = stage.scope
    structs = ["in", _config_name(case)] if stage.config else ["in"]
    if requirement is scope.inputs_intact:
        yield from (
            f"const void *{each}_before = copy_of(&{each}, sizeof {each});" for each in structs
        )
    yield "reset();"
    if requirement in (scope.no_crash, scope.no_hang, scope.in_bounds):
        yield f"{_call(case, 'out')};"
        return
    yield f"const int status = {_call(case, 'out')};"
    if requirement is scope.inputs_intact:
        yield "(void)status;"
        for each in structs:
            yield f'CHECK(memcmp(&{each}, {each}_before, sizeof {each}) == 0, "`{each}` changed");'
        yield 'CHECK(!in.data || memcmp(in.data, input, in.size) == 0, "the input changed");'
    elif requirement is scope.repeatable:
        yield from _second_call(case)
    else:
        yield from _answer_checks(case, stage, violation, profile)


def _second_call(case: Case) -> Iterator[str]:
    yield f"syn_tensor_t again = {_output(case, '0x32')};"
    yield "reset();"
    yield f"const int status_again = {_call(case, 'again')};"
    yield 'CHECK(status == status_again, "returned %d, then %d", status, status_again);'
    yield "if (status == 0 && status_again == 0) {"
    yield "    CHECK(out.size == again.size && out.dtype == again.dtype &&"
    yield "              out.ndim == again.ndim &&"
    yield "              memcmp(out.shape, again.shape, out.ndim * sizeof out.shape[0]) == 0 &&"
    yield "              memcmp(out.data, again.data, out.size) == 0,"
    yield '          "the outputs differ");'
    yield "}"


def _status_check(condition: str) -> str:
    return f'CHECK({condition}, "returned %d", status);'


def _answer_checks(
    case: Case, stage: Stage, violation: Violation, profile: Profile
) -> Iterator[str]:
    capacity, requirement = case.args["capacity"], violation.requirement
    if refusal := refusal_of(case, stage, profile):
        codes = refusal.codes if requirement.level is Level.SHOULD else None
        yield _status_check(
            " || ".join(f"status == -{code}" for code in codes or ()) or "status < 0"
        )
        return
    allowed = ["status < 0"] if stage.may_give_any_error(profile) else []
    if capacity < stage.needed:
        allowed = allowed or ["status == -ENOMEM"]
        if not isinstance(stage, Nms):
            yield _status_check(allowed[0])
            return
    yield _status_check(" || ".join(["status == 0", *allowed]))
    if checks := list(_output_checks(stage, capacity, violation)):
        yield "if (status == 0) {"
        yield textwrap.indent("\n".join(checks), "    ")
        yield "}"


def _output_checks(stage: Stage, capacity: int, violation: Violation) -> Iterator[str]:
    scope, requirement = stage.scope, violation.requirement
    shape, size = stage.shape, stage.needed
    if isinstance(stage, Nms):
        boxes = stage.boxes[stage.kept[: capacity // BOX_SIZE]]
        shape, size = boxes.shape, boxes.nbytes
    if requirement is scope.dtype:
        dtype = _enumerator(stage.dtype)
        yield f'CHECK(out.dtype == {dtype}, "the dtype is %d, not {dtype}", (int)out.dtype);'
    elif requirement is scope.shape:
        lengths = (f"out.shape[{axis}] == {length}" for axis, length in enumerate(shape))
        yield f"CHECK(out.ndim == {len(shape)} && {' && '.join(lengths)},"
        yield f'      "the shape is not {list(shape)}");'
    elif violation.difference:
        yield c_check(violation.difference, "out.data")
    elif requirement not in (scope.accepts, scope.exact_capacity):
        yield f'CHECK(out.size == {size}, "the size is %lu, not {size}", (unsigned long)out.size);'
        if isinstance(stage, Ranking):
            yield from _record_checks(stage, requirement)
        elif isinstance(stage, Nms) and size and requirement is not NMS.size:
            yield c_array("expected", boxes)
            yield 'CHECK(memcmp(out.data, expected, sizeof expected) == 0, "the boxes differ");'


def _record_checks(stage: Ranking, requirement: Requirement) -> Iterator[str]:
    """Ties are left free unless they are what failed."""
    scope, count = stage.scope, stage.shape[0]
    ranking = stage.ranking(count)
    inside = f"best[i].index < {stage.data.size}"
    if requirement is scope.ties:
        yield c_array("expected", ranking.astype("uint32"))
        holds = "best[i].index == expected[i]"
    elif requirement is scope.scores:
        holds = f"{inside} && best[i].score == input[best[i].index]"
    elif requirement is TOP_K.order:
        holds = "i == 0 || best[i].score <= best[i - 1].score"
    elif requirement is scope.highest:
        yield c_array("highest", stage.data.reshape(-1)[ranking])
        holds = f"{inside} && copies == 1 && input[best[i].index] >= highest[higher]"
    else:
        return
    yield "const syn_classification_t *best = out.data;"
    yield f"for (int i = 0; i < {count}; i++) {{"
    if requirement is scope.highest:
        yield "    int copies = 0, higher = 0;"
        yield f"    for (int j = 0; j < {count} && {inside}; j++) {{"
        yield "        copies += best[j].index == best[i].index;"
        yield f"        if (best[j].index < {stage.data.size})"
        yield "            higher += input[best[j].index] > input[best[i].index];"
        yield "    }"
    yield f"    CHECK({holds},"
    yield '          "record %d is index %lu, score %.9g", i, (unsigned long)best[i].index,'
    yield "          (double)best[i].score);"
    yield "}"
