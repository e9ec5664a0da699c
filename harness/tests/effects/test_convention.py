"""Assembly that breaks the calling convention is told which register it is, on every core."""

import platform
import re

import numpy as np
import pytest

from npucheck.device import open_device
from npucheck.oracle import Case
from ports import CLANG, failing, npucheck, quick_run

DECLARATIONS = """\
from npucheck.kernel import Family, Input, Output, Value

COPY = Family(
    axes={{"n": range(1, 65)}},
    args=[Input("x", "int8_t", "n"), Output("y", "int8_t", "n"), Value("n", "unsigned")],
    reference=lambda x: x,
)
for name in {names}:
    COPY.kernel(name)
"""
COPY = """\
#include <stdint.h>
void copy(const int8_t *x, int8_t *y, unsigned n) { while (n--) ((volatile int8_t *)y)[n] = x[n]; }
"""

# Each is a few instructions that then go on to `copy`. They are named after what they spoil.
ARM = {f"r{n}": f"mov r{n}, r0" for n in range(4, 12)} | {"sp": "sub sp, #8"}
ARM_FLOATS = {f"s{n}": f"vmov s{n}, r0" for n in range(16, 32)} | {
    "FPSCR": "vmrs r3, fpscr; orr r3, #1 << 24; vmsr fpscr, r3"
}
SPOILERS = {
    "qemu-m3": ARM,
    "m0": ARM,
    "qemu-m4": ARM | ARM_FLOATS,
    "qemu-m55": ARM | ARM_FLOATS | {"s24": "vdup.32 q6, r0"},
    "qemu-rv32": {f"s{n}": f"mv s{n}, a0" for n in range(12)}
    | {f"fs{n}": f"fmv.w.x fs{n}, a0" for n in range(12)}
    | {name: f"addi {name}, {name}, -16" for name in ("sp", "gp", "tp")}
    | {"frm": "fsrmi 2", "vstart": "csrwi vstart, 1"},
    "x86_64": {name: f"mov %rdi, %{name}" for name in ("rbx", "rbp", "r12", "r13", "r14", "r15")}
    | {
        "rsp": "pop %rax; sub $16, %rsp; push %rax",
        "MXCSR": "movl $0x3F80, -4(%rsp); ldmxcsr -4(%rsp)",
        "DF": "std",
        "x87.control": "movw $0x77F, -2(%rsp); fldcw -2(%rsp)",
        "x87.stack": "pxor %mm0, %mm0",
    },
    "aarch64": {f"x{n}": f"mov x{n}, x0" for n in range(19, 30)}
    | {f"d{n}": f"fmov d{n}, x0" for n in range(8, 16)}
    | {"sp": "sub sp, sp, 16", "FPCR": "mov x9, 1 << 24; msr fpcr, x9"},
}
# What a callee is free to leave changed: scratch registers, and the sticky exception flags.
HARMLESS = {
    "arm": "mov r12, r0; movs r3, #0",
    "qemu-m4": "vmov s0, r0; vmov s15, r0; vmrs r3, fpscr; orr r3, #0x1F; vmsr fpscr, r3",
    "qemu-rv32": "mv t6, a0; fmv.w.x ft11, a0; csrwi fflags, 31; csrwi vxrm, 2",
    "x86_64": "mov %rdi, %r11; movl $0x1FBF, -4(%rsp); ldmxcsr -4(%rsp)",
    "aarch64": "mov x15, x0; mov v8.d[1], x0; mov x9, 31; msr fpsr, x9",
}
TARGETS = {
    "m0": {"kind": "qemu-m3", "cflags": '["-mcpu=cortex-m0plus"]'},
    "strict": {"kind": "qemu-m3", "cflags": '["-mno-unaligned-access"]'},
    "m55-clang": {"kind": "qemu-m55", "compiler": f'"{CLANG}"'},
}


def on(target, *marks):
    kind = TARGETS.get(target, {"kind": target})["kind"]
    return pytest.param(target, marks=[pytest.mark.qemu(kind), *marks])


def core_of(target):
    return {"sim": platform.machine(), "m55-clang": "qemu-m55"}.get(target, target)


def write_project(folder, target, functions, c=""):
    """`functions` are assembly by name. Any further ones in `c` start with `void `."""
    core = core_of(target)
    is_thumb = core not in ("x86_64", "aarch64", "qemu-rv32")
    opening = {"qemu-rv32": ".option arch, +v"}.get(core, ".syntax unified" if is_thumb else "")
    jump = {"x86_64": "jmp copy", "qemu-rv32": "tail copy"}.get(core, "b copy")
    jump = "ldr r3, =copy; bx r3; .ltorg" if is_thumb else jump
    lines = [opening, '.section .note.GNU-stack, "", %progbits', ".text"]
    for name, body in functions.items():
        lines.append(f".balign 4; .global {name}; .type {name}, %function; {name}: {body}; {jump}")
    (folder / "k.s").write_text("\n".join(lines) + "\n")
    (folder / "k.c").write_text(COPY + c)
    names = [*functions, *re.findall(r"^void (\w+)", c, re.MULTILINE)]
    (folder / "k.py").write_text(DECLARATIONS.format(names=names))
    tables = "".join(
        f'[targets.{name}]\nkind = "{keys["kind"]}"\n'
        + "".join(f"{key} = {value}\n" for key, value in keys.items() if key != "kind")
        for name, keys in TARGETS.items()
    )
    (folder / "npucheck.toml").write_text(
        '[implementation]\nname = "k"\napis = ["k.py"]\nsources = ["k.c", "k.s"]\n'
        f"[targets.sim]\nsanitizers = false\n{tables}"
    )


@pytest.mark.parametrize(
    "target",
    ["sim", *map(on, ("m0", "qemu-m4", "qemu-rv32")), on("m55-clang", pytest.mark.clang)],
)
def test_each_register_that_is_not_restored_is_named(tmp_path, target):
    core = core_of(target)
    spoilers = {f"spoils_{n}": body for n, body in enumerate(SPOILERS[core].values())}
    write_project(tmp_path, target, spoilers | {"harmless": HARMLESS.get(core, HARMLESS["arm"])})
    x = np.int8([1, 2, 3])
    with open_device(tmp_path / "npucheck.toml", target) as device:
        for function, register in zip(spoilers, SPOILERS[core], strict=True):
            expected = rf"^k\.{function}\.calling-convention: did not restore {register}( \(.*)?$"
            with pytest.raises(AssertionError, match=expected):
                device.check(Case(function, {"x": x}))
            device.check(Case("harmless", {"x": x}))


# The last element goes by way of the stack, at `offset` from sp, and the others through `copy`.
def arm_parks(offset):
    return (
        f"sub sp, #8; subs r2, #1; ldrb r3, [r0, r2]; mov r12, r2; str r3, [sp, #{offset}]; "
        "1: subs r12, #1; bpl 1b; "
        f"ldr r3, [sp, #{offset}]; strb r3, [r1, r2]; add sp, #8"
    )


def risc_v_parks(offset):
    return (
        "addi sp, sp, -16; addi a2, a2, -1; add t0, a0, a2; lb t1, 0(t0); "
        f"sw t1, {offset}(sp); mv t1, a2; 1: addi t1, t1, -1; bgez t1, 1b; "
        f"lw t1, {offset}(sp); add t0, a1, a2; sb t1, 0(t0); addi sp, sp, 16"
    )


BELOW = "when an interrupt comes"
# y[n - 1] = x[n - 1] + something that is 0 only in an undisturbed call.
ARM_ADDS = "subs r2, #1; ldrb r3, [r0, r2]; {}; strb r3, [r1, r2]"
RISC_V_ADDS = (
    "addi a2, a2, -1; add t0, a0, a2; lb t1, 0(t0); {}; add t1, t1, t2; add t0, a1, a2; "
    "sb t1, 0(t0)"
)
VECTOR = "vsetivli zero, 1, e8, m1, ta, ma"
# 1 >> 1 is 1 when it rounds to nearest, and 0 when it rounds down.
HALVES = f"{VECTOR}; vmv.v.i v1, 2; vssra.vi v1, v1, 2; vmv.x.s t2, v1; addi t2, t2, -1"
DEPENDENT = {
    "qemu-m4": {
        "just_below": (arm_parks(-4), BELOW),
        "far_below": (arm_parks(-200), BELOW),
        "above": (arm_parks(4), None),
        "assumes_r12": (ARM_ADDS.format("add r3, r12"), "garbage in r12 on entry"),
        "assumes_s7": (ARM_ADDS.format("vmov r12, s7; add r3, r12"), "garbage in s7 "),
    },
    "qemu-rv32": {
        "just_below": (risc_v_parks(-4), BELOW),
        "above": (risc_v_parks(4), None),
        "assumes_vxrm": (RISC_V_ADDS.format(HALVES), "garbage in vxrm"),
        "sets_vxrm": (RISC_V_ADDS.format(f"csrwi vxrm, 0; {HALVES}"), None),
        "assumes_v9": (RISC_V_ADDS.format(f"{VECTOR}; vmv.x.s t2, v9"), "garbage in v9 "),
    },
}


@pytest.mark.parametrize("target", [*map(on, DEPENDENT)])
def test_an_answer_that_depends_on_what_is_undefined_says_on_what(tmp_path, target):
    functions = DEPENDENT[target]
    write_project(tmp_path, target, {name: body for name, (body, _) in functions.items()})
    done, _, requirements = quick_run(tmp_path, f"--target={target}", "--reduce-for=1")
    causes = {f"k.{name}.calling-convention": why for name, (_, why) in functions.items() if why}
    assert (done.returncode, failing(requirements)) == (1, set(causes))
    for name, cause in causes.items():
        assert cause in requirements[name]["failure"]["message"]
    saved = [f"out/cases/{name}.jsonl" for name in causes]
    replayed = npucheck("replay", *saved, f"--target={target}", cwd=tmp_path)
    assert replayed.stdout.count("1 failed") == len(saved)


WORDS = """\
#include <string.h>
void by_words(const int8_t *x, int8_t *y, unsigned n)
{
    for (; n >= 4; n -= 4, x += 4, y += 4)
        *(volatile uint32_t *)y = *(const volatile uint32_t *)x;
    copy(x, y, n);
}
void by_halves(const int8_t *x, int8_t *y, unsigned n)
{
    for (unsigned i = 0; i + 2 <= n; i += 2) (void)*(const volatile int16_t *)(x + i);
    copy(x, y, n);
}
void by_the_library(const int8_t *x, int8_t *y, unsigned n) { memcpy(y, x, n); }
"""


@pytest.mark.parametrize("target", [*map(on, ("strict", "m0", "qemu-m3", "qemu-m0"))])
def test_an_unaligned_access_fails_where_the_build_forbids_it(tmp_path, target):
    write_project(tmp_path, target, {}, WORDS)
    requirements = quick_run(tmp_path, f"--target={target}", "--reduce-for=0")[2]
    forbidden = {
        f"k.by_{size}.{rule}"
        for size in ("words", "halves")
        for rule in ("alignment", "calling-convention")
    }
    assert failing(requirements) == (set() if target == "qemu-m3" else forbidden)
