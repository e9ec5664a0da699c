"""The registers that an agent checks, in words."""

import re

from npucheck.wire._hello import Hello

_MEANINGS = {
    **dict.fromkeys(["sp", "rsp"], "the stack pointer"),
    **dict.fromkeys(["FPSCR", "FPCR", "MXCSR"], "rounding, flush to zero or another mode"),
    **dict.fromkeys(["frm", "x87.control"], "the rounding mode"),
    **dict.fromkeys(["APSR", "FPSCR.flags"], "the condition flags"),
    "x87.stack": "left in use, as by MMX code with no emms",
    "DF": "the direction flag",
    "P0": "the predicate",
    "vxrm": "the rounding mode of vectors",
    "vtype": "the element width and the length of vectors",
}


def register_in_words(number: int, hello: Hello) -> str:
    """`number` is its place in the agent's list, from 1."""
    name = hello.registers[number - 1] if 0 < number <= len(hello.registers) else "a register"
    meaning = _MEANINGS.get(name)
    if "FPSCR" in hello.registers and (single := re.fullmatch(r"s(\d+)", name)):
        meaning = f"part of d{int(single[1]) // 2} and q{int(single[1]) // 4}"
    return f"{name} ({meaning})" if meaning else name


def spoiled_in_words(number: str, hello: Hello) -> str:
    name = register_in_words(int(number) if number.isdecimal() else 0, hello)
    return f"did not restore {name}"
