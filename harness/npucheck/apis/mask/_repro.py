"""A mask case as stand-alone C."""

import textwrap
from collections.abc import Iterator, Sequence
from importlib.resources import files

import numpy as np

from npucheck.apis.mask import _requirements as rule
from npucheck.apis.mask._call import INT_ARRAYS, OTHERS_BYTE, AclTensor, MaskCall
from npucheck.apis.mask._codes import DATA_TYPES, FORMATS, NULLPTR
from npucheck.apis.mask._geometry import PoolGeometry, Pooling, narrowed
from npucheck.apis.mask._profile import Layout, Profile
from npucheck.apis.mask._refusals import refusals
from npucheck.cases._c_text import c_array
from npucheck.core._case import Case
from npucheck.core._judgement import Violation


def c_parts(cases: Sequence[Case], violation: Violation, profile: Profile) -> tuple[str, str]:
    calls = [MaskCall(case.args) for case in cases]
    last, number = calls[-1], len(calls)
    functions = [_call_function(call, at, profile) for at, call in enumerate(calls, 1)]
    body = [
        "open_device();",
        *(f"call_{at}({call.fill});" for at, call in enumerate(calls[:-1], 1)),
    ]
    fills = [last.fill, last.fill ^ 0xFF] if cases[-1].repeat else [last.fill]
    checks = "\n".join(_checks(last, number, violation, profile))
    if violation.requirement is rule.SCOPE.repeatable:
        body += [
            f"struct call a = call_{number}({last.fill}), b = call_{number}({last.fill ^ 0xFF});",
            checks,
        ]
    else:
        for fill in fills:
            block = f"const int fill = {fill};\nstruct call a = call_{number}(fill);\n{checks}"
            body.append(f"{{\n{_indented(block)}\n}}")
    if "selected(" in checks:
        functions.append(_selected_function(last.geometry, profile.layout(last.geometry)))
    runtime = files(__package__).joinpath("runtime.h").read_text(encoding="utf-8")
    padded = f"enum {{ PADDED_MEMORY = {int(bool(profile.padded_memory))} }};"
    return "\n\n".join([padded, runtime.rstrip(), *functions]), "\n".join(body)


def _indented(text: str) -> str:
    return textwrap.indent(text, "    ")


def _int64s(values: Sequence[int]) -> str:
    spelt = ("INT64_MIN" if value == -(2**63) else str(value) for value in values)
    return f"(int64_t[]){{{', '.join(spelt) or '0'}}}"


def _create_tensor(name: str, tensor: AclTensor) -> str:
    return (
        f"aclCreateTensor(\n    {_int64s(tensor.shape)}, {len(tensor.shape)}, "
        f"{DATA_TYPES[tensor.dtype][0]}, {_int64s(tensor.strides)}, {tensor.offset},\n"
        f"    (aclFormat){FORMATS[tensor.format]} /* {tensor.format} */, "
        f"{_int64s(tensor.storage_shape)}, {len(tensor.storage_shape)}, a.{name}.device)"
    )


def _call_function(call: MaskCall, number: int, profile: Profile) -> str:
    valid = not refusals(call, profile)
    others = call.others if valid else []
    parts = [
        c_array(f"self_{number}", call.input.stored(call.values)),
        _set_up_function(call, f"set_up_{number}", f"copy_of(self_{number}, {{}})"),
    ]
    lines = ["reset();", f"struct call a = set_up_{number}(fill);"]
    names = ["a", *(f"other_{at}" for at in range(1, len(others) + 1))]
    for name, other in zip(names[1:], others, strict=True):
        parts.append(
            _set_up_function(other, f"set_up_{number}_{name}", f"filled({OTHERS_BYTE}, {{}})")
        )
        lines.append(f"struct call {name} = set_up_{number}_{name}({OTHERS_BYTE});")
    if valid and call.earlier_count:
        earlier = f"phase1(&a);\nphase2(&a, {_ending(call.earlier_phase2)});"
        lines += [
            f"for (int i = 0; i < {call.earlier_count}; i++) {{\n{_indented(earlier)}\n}}",
            "refill(a.out, fill);\nrefill(a.indices, fill);",
        ]
    order = call.order if others else (0, 0)
    for step, at in enumerate(order):
        each = (call, *others)[at]
        ending = _ending("destroy" if refusals(each, profile) else each.phase2)
        begun = at in order[:step]
        lines.append(f"phase2(&{names[at]}, {ending});" if begun else f"phase1(&{names[at]});")
    lines += [f"clean_up(&{name});" for name in names]
    body = _indented("\n".join([*lines, "return a;"]))
    return "\n\n".join([*parts, f"static struct call call_{number}(int fill)\n{{\n{body}\n}}"])


def _ending(name: str) -> str:
    return name.upper().replace("-", "_")


def _set_up_function(call: MaskCall, function: str, source: str) -> str:
    """`source` makes the storage of self, given its size."""
    members = [".fill = fill", f".ceil_mode = {str(call.geometry.ceil_mode).lower()}"]
    members += [
        f".null_{name} = true" for name in ("workspaceSize", "executor") if name in call.nulls
    ]
    lines = [f"struct call a = {{{', '.join(members)}}};"]
    made = []
    tensors = {"self": call.input, "out": call.out, "indices": call.indices}
    for at, (name, tensor) in enumerate(tensors.items()):
        size = tensor.storage_bytes
        contents = source.format(size) if name == "self" else f"filled(fill, {size})"
        lines.append(f"a.{name} = upload({contents}, {size});")
        if name not in call.nulls:
            made.append(f"a.tensors[{at}]")
            lines.append(f"{made[-1]} = {_create_tensor(name, tensor)};")
    for at, name in enumerate(INT_ARRAYS):
        if (values := call.args[name]) is not None:
            made.append(f"a.arrays[{at}]")
            lines.append(
                f"{made[-1]} = aclCreateIntArray({_int64s(values)}, {len(values)}); /* {name} */"
            )
    lines += [f"a.support_failed = !({' && '.join(made) or 1});", "return a;"]
    body = _indented("\n".join(lines))
    return f"static struct call {function}(int fill)\n{{\n{body}\n}}"


def _checks(call: MaskCall, number: int, violation: Violation, profile: Profile) -> Iterator[str]:
    requirement, reasons = violation.requirement, refusals(call, profile)
    if requirement is rule.SCOPE.repeatable:
        yield from _repeat_checks(call, profile, valid=not reasons)
    elif requirement is rule.SCOPE.inputs_intact:
        yield f'CHECK(memcmp(a.self.host, self_{number}, a.self.size) == 0, "self was changed");'
    elif requirement in rule.SCOPE.basics and violation.difference is None:
        yield "(void)a; /* The sanitizer or the alarm reports this one. */"
    elif requirement is rule.REFUSAL_CLEAN:
        for name in ("out", "indices"):
            yield _for_all(f"a.{name}.size", f"a.status == 0 || a.{name}.host[i] == fill", name)
    elif requirement is rule.OUT_GAPS:
        yield from _gap_checks(call.out, call.values.itemsize)
    elif reasons:
        exact = requirement in (rule.CODE_NULLPTR, rule.CODE_INVALID, rule.CHECK_ORDER)
        wanted = f"== {reasons[0].code}" if exact else "!= 0"
        yield f'CHECK(a.status {wanted}, "{reasons[0].why}, and the status is %d", (int)a.status);'
    elif violation.difference is not None:
        yield from _output_checks(call, violation, profile)
    else:
        yield from _status_checks(call)
        if requirement is rule.SEVERAL_EXECUTORS and call.out.storage > call.out.size:
            yield from _gap_checks(call.out, call.values.itemsize)


def _for_all(count: str, holds: str, name: str) -> str:
    return (
        f"size_t {name}_misses = 0;\n"
        f"for (size_t i = 0; i < {count}; i++) {{\n    {name}_misses += !({holds});\n}}\n"
        f'CHECK({name}_misses == 0, "{name} is wrong in %zu places", {name}_misses);'
    )


def _status_checks(call: MaskCall) -> Iterator[str]:
    phase2 = {
        "run": "0",
        "null-executor": str(NULLPTR),
        "null-workspace": f"(a.workspace_size ? {NULLPTR} : 0)",
    }[call.phase2]
    size = "< 0x80000000u" if call.geometry.planes else "== 0"
    yield 'CHECK(!a.support_failed, "a descriptor or runtime function failed");'
    yield 'CHECK(a.status == 0, "phase 1 gave %d", (int)a.status);'
    yield 'CHECK(a.status || a.executor, "phase 1 gave no executor");'
    yield (
        f"CHECK(a.status || a.workspace_size {size},\n"
        '      "workspaceSize is %llu", (unsigned long long)a.workspace_size);'
    )
    yield f'CHECK(a.phase2_status == {phase2}, "phase 2 gave %d", (int)a.phase2_status);'


def _out_places(out: AclTensor) -> np.ndarray:
    return out.within(np.arange(out.storage))


def _gap_checks(out: AclTensor, width: int) -> Iterator[str]:
    gaps = np.ones(out.storage, np.uint8)
    gaps[_out_places(out)] = 0
    yield c_array("is_gap", gaps)
    yield _for_all("a.out.size", f"!is_gap[i / {width}] || a.out.host[i] == fill", "out")


def _repeat_checks(call: MaskCall, profile: Profile, *, valid: bool) -> Iterator[str]:
    for member in ("status", "phase2_status", *(["workspace_size"] if valid else [])):
        yield f'CHECK(a.{member} == b.{member}, "{member} differs");'
    if not valid or not call.out.size or call.phase2 != "run":
        return
    bits = f"(uint{8 * call.values.itemsize}_t *)"
    yield c_array("places", _out_places(call.out))
    same = f"({bits}a.out.host)[places[i]] == ({bits}b.out.host)[places[i]]"
    yield _for_all(str(call.out.size), same, "out")
    if profile.layout(call.geometry) != "opaque":
        same = "selected(a.indices.host, i) == selected(b.indices.host, i)"
        yield _for_all(str(call.out.size), same, "indices")


def _output_checks(call: MaskCall, violation: Violation, profile: Profile) -> Iterator[str]:
    assert violation.difference is not None
    difference = violation.difference
    at, index = difference.first, int(difference.wrong.argmax())
    if difference.name == "out":
        width = 8 * call.values.itemsize
        wanted = hex(difference.expected.view(f"uint{width}")[at])
        yield f"unsigned bits = ((uint{width}_t *)a.out.host)[{_out_places(call.out)[at]}];"
        yield (
            f"CHECK(bits == {wanted},\n"
            f'      "out{list(at)} has bits %#x, expected {wanted} ({difference.expected[at]!s})", '
            "bits);"
        )
        return
    narrows = profile.narrows(call.input.dtype)
    pooling = Pooling(narrowed(call.values) if narrows else call.values, call.geometry)
    plane, output = divmod(index, call.geometry.outputs)
    window = pooling.table[output]
    allowed = window[pooling.planes[plane, window] == pooling.maxima[plane, output]].tolist()
    if difference.actual[at] in allowed:  # Then the failure is that it is not the first.
        allowed = allowed[:1]
    yield f"long position = selected(a.indices.host, {index});"
    yield (
        f"CHECK({' || '.join(f'position == {each}' for each in allowed)},\n"
        f'      "the mask of out{list(at)} selects %ld, expected {allowed[0]}", position);'
    )


def _selected_function(geometry: PoolGeometry, layout: Layout) -> str:
    (_, kw), (sh, sw), (ph, pw) = geometry.kernel, geometry.stride, geometry.padding
    body = "return ((const int32_t *)mask)[i];"
    if layout == "bits":
        body = f"""\
const long C = {geometry.channels}, H = {geometry.height}, W = {geometry.width};
const long K = {geometry.window_size}, L = {geometry.outputs}, M = {geometry.row_bytes};
long l = i % L, c = i / L % C, n = i / L / C, position = -2, found = 0;
for (long q = 0; q < K; q++) {{
    if (mask[((n * ((C + 15) / 16) + c / 16) * K + q) * M + 2 * l + c % 16 / 8] >> c % 8 & 1) {{
        long row = l / {geometry.columns} * {sh} - {ph} + q / {kw};
        long column = l % {geometry.columns} * {sw} - {pw} + q % {kw};
        position = row >= 0 && row < H && column >= 0 && column < W ? row * W + column : -1;
        found++;
    }}
}}
return found == 1 ? position : -2;"""
    return (
        f"/* The row * W + column that the {layout} mask selects for element i of out. */\n"
        f"static long selected(const unsigned char *mask, long i)\n{{\n{_indented(body)}\n}}"
    )
