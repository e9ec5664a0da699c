"""A rough reading of C, C++ or assembly, with every branch of its conditionals.

It only says which files and macros are worth a trial.
"""

import re
from collections.abc import Iterator
from functools import cached_property

from npucheck.core._c_source import COMMENT_OR_LITERAL

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*([<"])([^>"\n]+)[>"]', re.MULTILINE)
_DIRECTIVE = r"^[ \t]*#[ \t]*(\w*)((?:.*\\\n)*.*)"
_STRUCTURE = re.compile(rf"{_DIRECTIVE}|[{{}}]", re.MULTILINE)
_SCOPE_OPENER = re.compile(r'(\bnamespace\b[\w\s:]*|\bextern\s*""\s*)$')
_FUNCTION = re.compile(r"\b(\w+)\s*\((?=[^;{}]{0,2000}\{)")
_VARIABLE = re.compile(r"\b(\w+)\s*(?:\[[^;=]{0,200}\]\s*)?=")
_REGISTER = re.compile(r"volatile[\w\s]*\*\s*\)[\s(]*(0[xX]|[A-Z])")
WORD = re.compile(r"\w+")


class Outline:
    """`top` are the words outside all functions and initializers, and `used` those inside.

    `calls` are those of the latter that a parenthesis follows.
    """

    def __init__(self, content: bytes) -> None:
        text = re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", errors="replace"))
        self._code = COMMENT_OR_LITERAL.sub(_blank, text)
        self.includes = [
            (name.replace("\\", "/"), opening == '"')
            for opening, name in _INCLUDE.findall(COMMENT_OR_LITERAL.sub(_uncommented, text))
        ]
        self.macros: dict[str, str] = {}
        outside: list[str] = []
        inside: list[str] = []
        for piece, depth in self._pieces():
            outside.append("\n" * piece.count("\n") if depth else piece)
            inside.append(piece if depth else "")
        self._outside = "".join(outside)
        self.top = frozenset(WORD.findall(self._outside))
        self.used = frozenset(WORD.findall(" ".join(inside)))
        self.calls = frozenset(re.findall(r"\b(\w+)\s*\(", " ".join(inside)))

    @cached_property
    def functions(self) -> list[str]:
        """Those that it seems to define, in their order."""
        return list(dict.fromkeys(_FUNCTION.findall(self._outside)))

    @cached_property
    def defined(self) -> frozenset[str]:
        return frozenset([*self.functions, *_VARIABLE.findall(self._outside)])

    @cached_property
    def touches_registers(self) -> bool:
        """Such code compiles anywhere, and runs on one chip."""
        return _REGISTER.search(self._code) is not None

    def parameters(self, function: str) -> list[str] | None:
        return next(self.forms(function), None)

    def forms(self, function: str) -> Iterator[list[str]]:
        """The parameters in each of its declarations."""
        pattern = rf"\b{re.escape(function)}\s*\(([^(){{}};]*)\)\s*[;{{]"
        for found in re.finditer(pattern, self._outside):
            yield [each for each in map(str.strip, found[1].split(",")) if each not in ("", "void")]

    def lines_with(self, word: str) -> list[int]:
        pattern = re.compile(rf"\b{re.escape(word)}\b")
        return [n for n, line in enumerate(self._code.split("\n"), 1) if pattern.search(line)]

    def conditions_at(self, line: int) -> list[str]:
        """Those that decide whether `line` is compiled, earlier branches too, innermost first."""
        stack: list[list[str]] = []
        before = "\n".join(self._code.split("\n")[: line - 1])
        for keyword, rest in re.findall(_DIRECTIVE, before, re.MULTILINE):
            if keyword.startswith("if"):
                stack.append([rest])
            elif keyword.startswith("elif") and stack:
                stack[-1].append(rest)
            elif keyword == "endif" and stack:
                stack.pop()
        return [condition for chain in reversed(stack) for condition in chain]

    def _pieces(self) -> Iterator[tuple[str, int]]:
        """The code, without its directives, and how deep in braces each piece of it lies."""
        depth = end = 0
        depth_at_if: list[int] = []
        for found in _STRUCTURE.finditer(self._code):
            piece, end = self._code[end : found.start()], found.end()
            yield piece, depth
            if found[0] == "{":
                if depth or not _SCOPE_OPENER.search(piece[-200:]):
                    yield "{}", depth
                    depth += 1
            elif found[0] == "}":
                depth = max(0, depth - 1)
            elif found[1].startswith("if"):
                depth_at_if.append(depth)
            elif found[1].startswith("el") and depth_at_if:
                depth = depth_at_if[-1]  # Each branch may open the same function.
            elif found[1] == "endif" and depth_at_if:
                depth_at_if.pop()
            elif found[1] == "define" and (name := WORD.search(found[2])):
                self.macros[name[0]] = self.macros.get(name[0], "") + found[2][name.end() :] + " "
        yield self._code[end:], depth


def _blank(found: re.Match[str]) -> str:
    return ('""' if found[0][0] in "\"'" else " ") + "\n" * found[0].count("\n")


def _uncommented(found: re.Match[str]) -> str:
    return found[0] if found[0][0] in "\"'" else " "
