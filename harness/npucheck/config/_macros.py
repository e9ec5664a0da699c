"""The choices of a profile that a vendor's macro makes, as the preprocessor sees each source."""

import re
from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from npucheck.config._preprocessing import Preprocessor
from npucheck.config._recipe import headers_read
from npucheck.core._machine import usable_cores

_ANSWER = re.compile(rb"^npucheck_switch (\d+) is_(\w+) (on|off|unset)", re.MULTILINE)


@dataclass(frozen=True)
class Switch:
    """The key at `place` in the profile has `values[1]` if the switch is on, and else `values[0]`.

    The first of `macros` that is defined decides: by that alone, or `by_value`. It does so for
    the functions whose names start with `functions`.
    """

    place: tuple[str, ...]
    values: tuple[object, object]
    macros: tuple[str, ...]
    by_value: bool = False
    functions: str = ""

    def turned_on(self, table: Mapping[str, Any]) -> dict[str, Any]:
        (key, *inner), on = self.place, self.values[1]
        return {**table, key: {**table.get(key, {}), inner[0]: on} if inner else on}

    def setting(self, value: object) -> str:
        text = str(value).lower() if isinstance(value, bool) else f'"{value}"'
        return f"{'.'.join(self.place)} = {text}"


def _symmetric(operator: str) -> Switch:
    macros = tuple(f"CONFIG_SYMMETRIC_SATURATION_{name}" for name in (operator, "GLOBAL"))
    return Switch(("symmetric_saturation", operator), (False, True), macros, True, operator)


SWITCHES = {
    "cmsis_nn": [Switch(("rounding",), ("double", "single"), ("CMSIS_NN_USE_SINGLE_ROUNDING",))],
    "pooling": [_symmetric("maxpool2d"), _symmetric("avgpool2d_global")],
}


@dataclass(frozen=True)
class Evidence:
    """How one file is built. `cause` says so in words."""

    value: object
    cause: str


@dataclass(frozen=True)
class Derived:
    """`notes` say what was added to the stated table, and why.

    The `unseen` switches were left off, though code that npucheck did not compile may have them on.
    """

    table: dict[str, Any]
    notes: list[str]
    unseen: list[Switch]


def derive(
    api: str, symbols: Sequence[str], stated: Mapping[str, Any], preprocessor: Preprocessor
) -> Derived:
    """Raises ValueError if the files disagree, with each other or with what is `stated`."""
    table, notes, unseen = dict(stated), [], []
    survey = _Survey(SWITCHES[api], preprocessor)
    for switch in SWITCHES[api]:
        causes = {each.value: each.cause for each in reversed(survey.evidence(switch, symbols))}
        given = _stated_value(stated, switch.place)
        if given is not None:
            if causes and given not in causes and preprocessor.is_certain:
                ((value, cause),) = causes.items()
                raise ValueError(
                    f"has {switch.setting(given)}, but {cause}, which means "
                    f"{switch.setting(value)}. Take the key out, or change the macro."
                )
        elif len(causes) > 1:
            raise ValueError(
                f"needs {'.'.join(switch.place)}, since {', but '.join(causes.values())}. "
                "Build them alike, or set that key to what they should all do."
            )
        elif (on := switch.values[1]) in causes:
            table = switch.turned_on(table)
            notes.append(f"{api}: {switch.setting(on)}, since {causes[on]}.")
        elif not preprocessor.sees_all:
            unseen.append(switch)
    return Derived(table, notes, unseen)


def _stated_value(stated: Mapping[str, Any], place: Sequence[str]) -> object:
    """One value may stand for a whole table of them."""
    value: Any = stated
    for key in place:
        value = value.get(key) if isinstance(value, Mapping) else value
    return value


class _Output(NamedTuple):
    answers: list[tuple[bytes, ...]]
    headers: set[str]


class _Survey:
    """Preprocesses only the files that bear on the switches, and one of those that are alike."""

    def __init__(self, switches: Sequence[Switch], preprocessor: Preprocessor) -> None:
        self._switches, self._preprocessor = switches, preprocessor
        self._outputs: dict[Hashable, _Output] = {}

    def evidence(self, switch: Switch, symbols: Sequence[str]) -> list[Evidence]:
        """From the files that define the functions or, if those say nothing, from their helpers.

        Where macros put the names together, or a library has them, any file may be a definer.
        """
        names = [name for name in symbols if name.startswith(switch.functions)]
        files = list(self._preprocessor.commands)
        sources = list(filter(self._preprocessor.is_source, files))
        definers = self._preprocessor.definers(names) or files
        found = self._ask(switch, definers, must_use_it=False)
        return found or self._ask(switch, sources, must_use_it=True)

    def _ask(self, switch: Switch, files: Sequence[str], *, must_use_it: bool) -> list[Evidence]:
        """A file that neither has the macro nor uses it gives no evidence."""
        settings = {name: self._preprocessor.setting(name) for name in files}
        new = {each: name for name, each in settings.items() if each not in self._outputs}
        preprocess = partial(_preprocessed, self._preprocessor, _questions(self._switches))
        with ThreadPoolExecutor(usable_cores()) as pool:
            self._outputs |= zip(new, pool.map(preprocess, new.values()), strict=True)
        evidence, number = [], self._switches.index(switch)
        for name, setting in settings.items():
            said, headers = self._outputs[setting]
            answers = [each for each in said if int(each[0]) == number]
            if not answers:
                continue
            macro, state = (word.decode() for word in answers[-1][1:])
            if (state != "unset" and not must_use_it) or self._uses({name, *headers}, switch):
                how = {"on": f"with {macro}", "off": f"with {macro}=0", "unset": f"without {macro}"}
                cause = f"{name or 'the code'} is built {how[state]}"
                evidence.append(Evidence(switch.values[state == "on"], cause))
        return evidence

    def _uses(self, files: set[str], switch: Switch) -> bool:
        codes = map(self._preprocessor.code, files)
        return any(macro.encode() in code for code in codes for macro in switch.macros)


def _questions(switches: Sequence[Switch]) -> str:
    """C that preprocesses to a line of `_ANSWER` for each switch."""
    lines = []
    for number, switch in enumerate(switches):
        lines.append("#if 0")
        for macro in switch.macros:
            answer = f"npucheck_switch {number} is_{macro}"
            test = f"{macro} + 0" if switch.by_value else "1"
            lines += [f"#elif defined {macro}", f"#if {test}", f"{answer} on", "#else"]
            lines += [f"{answer} off", "#endif"]
        lines += ["#else", f"npucheck_switch {number} is_{switch.macros[0]} unset"]
        lines.append("#endif")
    return "\n".join(lines) + "\n"


def _preprocessed(preprocessor: Preprocessor, questions: str, name: str) -> _Output:
    """Asked before the source too, which leaves an answer where a header cannot be found."""
    text = questions
    if preprocessor.is_source(name):
        text += f'#include "{name}"\n{questions}'
    output = preprocessor.output(name, text)
    return _Output(_ANSWER.findall(output), headers_read(output) - {name, f"./{name}"})
