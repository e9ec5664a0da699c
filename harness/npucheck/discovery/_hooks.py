"""Set-up that the code expects of its application: found by name, and kept if a trial agrees."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import jinja2

from npucheck.build._firmware import Firmware, build
from npucheck.build._header import HOOKS
from npucheck.build._symbols import symbols_of
from npucheck.core._errors import BenchError, SetupError
from npucheck.core._judgement import Violation
from npucheck.discovery._draft import Draft
from npucheck.discovery._search import Outcome
from npucheck.discovery._trials import UNKNOWN
from npucheck.session._request import CannotRunError
from npucheck.session._session import Session

_MOST_TRIALS = 6
_MOST_NAMED = 5
_POOL = re.compile(r"mem|pool|arena|scratch|alloc|heap|workspace", re.IGNORECASE)
_SETS_UP = re.compile(r"(?<!de)(?<!un)init|set_?up|create|start|configure", re.IGNORECASE)
_GIVES = re.compile(r"(set|give|assign|attach|use)_?(mem|pool|arena|scratch|heap|work)", re.I)
_EMPTIES = re.compile(r"(?!.*(stat|peak|count)).*(reset|clear|rewind|(free|release)_?all)", re.I)
_SHORT_LIVED = re.compile(r"scratch|ephemeral|te?mp|transient", re.IGNORECASE)
_BYTES = re.compile(r"(void|u?int8_t|(unsigned )?char) ?\* ?(const )?\w+")
_SIZE = re.compile(r"(const )?(size_t|u?int32_t|unsigned( int| long)?|int|long) \w+")


@dataclass(frozen=True)
class Call:
    """`arguments` is None where only the user can know them."""

    hook: str
    function: str
    parameters: str
    arguments: str | None
    file: str
    header: str | None
    is_of_a_pool: bool


def fit_hooks(outcome: Outcome) -> dict[str, str]:
    """Try the build out, and add a file of hooks to the draft if it is the better for one.

    Returns, for each function that fails all the same, the requirement and what went wrong.
    """
    draft, firmware = outcome.draft, outcome.firmware
    if firmware is None:
        _ask_for(sorted(outcome.undefined), draft)
        return {}
    try:
        failures = _failures(draft, firmware)
    except (SetupError, BenchError) as error:
        draft.asks.append(f"It builds, but does not run yet: {error}")
        return dict.fromkeys(outcome.choice.defined, f"no-crash: {error}")
    has_hooks = not outcome.choice.defined.isdisjoint(HOOKS)
    calls = [] if has_hooks else sorted(_candidates(outcome, firmware), key=_order)
    path = draft.folder / draft.free_name("npucheck_hooks", ".c")
    kept, failures = _helpful(draft, path, calls, failures)
    if any(each.endswith(UNKNOWN) for each in draft.shared.defines):
        failures = {}  # They may come of the made-up value.
    set_up = {each.file for each in kept if each.hook == "setup"}
    open_calls = [each for each in calls if each.arguments is None and each.file not in set_up]
    # Wrong values are for the run to report. A refusal or a crash may be for want of set-up.
    refusals = {
        function: miss
        for function, miss in failures.items()
        if miss.difference is None and not has_hooks and (open_calls or "ENOMEM" in miss.message)
    }
    _explain(draft, path.name, kept, refusals or failures, is_lacking=bool(refusals))
    if kept or refusals:
        draft.new_files[path.name] = _text(
            calls=kept, open_calls=open_calls if refusals else [], is_lacking=bool(refusals)
        )
        draft.shared.sources.append(path.name)
    return {name: f"{miss.requirement.id}: {miss.message}" for name, miss in failures.items()}


def _ask_for(undefined: list[str], draft: Draft) -> None:
    if undefined:
        name = draft.free_name("npucheck_hooks", ".c")
        draft.new_files[name] = _text(undefined=undefined)
        draft.shared.sources.append(name)
        draft.asks.append(
            f"Nothing that builds here defines {', '.join(undefined[:_MOST_NAMED])}. "
            f"Add the missing files to `sources`, or write stand-ins in {name}, which lists all."
        )


def _helpful(
    draft: Draft, path: Path, calls: list[Call], failures: dict[str, Violation]
) -> tuple[list[Call], dict[str, Violation]]:
    """A pool's call need only do no harm, since small calls may get by without it."""
    sources = [*draft.shared.sources, path.name]
    hooked, kept = replace(draft, shared=replace(draft.shared, sources=sources)), list[Call]()
    for call in [each for each in calls if each.arguments is not None][:_MOST_TRIALS]:
        is_done = any((each.hook, each.file) == (call.hook, call.file) for each in kept)
        if (is_done and call.is_of_a_pool) or not (failures or call.is_of_a_pool):
            continue
        try:
            path.write_text(_text(calls=[*kept, call]), "utf-8")
            now = _failures(hooked, build(hooked.config(), draft.target))
        except (SetupError, BenchError):
            continue
        finally:
            path.unlink(missing_ok=True)
        if now.keys() < failures.keys() or (call.is_of_a_pool and now.keys() == failures.keys()):
            kept, failures = [*kept, call], now
    return kept, failures


def _failures(draft: Draft, firmware: Firmware) -> dict[str, Violation]:
    """What goes wrong in one small call of each function."""
    found = {}
    with Session(draft.config(), draft.target, firmware) as session:
        session.impatient = True
        for api in draft.apis:
            client = session.client(api)
            renamed = client._renamed(client.profile)
            for function, (_, case) in client._workloads().items():
                with suppress(CannotRunError):
                    for miss in session.judge(case, session.run(case)).violations.values():
                        found[renamed.get(function, function)] = miss
    return found


def _candidates(outcome: Outcome, firmware: Firmware) -> Iterator[Call]:
    """In C files that have state. The linker has dropped each function that nothing calls."""
    outline, linked = outcome.choice.trials.tree.outline, symbols_of([firmware.elf]).functions
    for file, built in outcome.choice.files.items():
        if not any(name in outline(file).top for name in built.symbols.variables):
            continue
        for name in filter(built.symbols.strong.__contains__, outline(file).functions):
            parameters = [" ".join(each.split()) for each in outline(file).parameters(name) or []]
            arguments = _arguments(parameters)
            is_of_a_pool = bool(arguments or _POOL.search(f"{Path(file).name} {name}"))
            if is_of_a_pool and not parameters and _EMPTIES.match(name):
                hook = "reset"
            elif name not in linked and (
                _SETS_UP.search(name) or (arguments and _GIVES.search(name))
            ):
                hook = "setup"
            else:
                continue
            headers = [each for each in sorted(built.read - {file}) if name in outline(each).top]
            listed = ", ".join(parameters) or "void"
            yield Call(hook, name, listed, arguments, file, next(iter(headers), None), is_of_a_pool)


def _arguments(parameters: list[str]) -> str | None:
    kinds = [
        "(void *)pool" if _BYTES.fullmatch(each) else "sizeof pool" if _SIZE.fullmatch(each) else ""
        for each in parameters
    ]
    return ", ".join(kinds) if sorted(kinds) in ([], ["(void *)pool", "sizeof pool"]) else None


def _order(call: Call) -> tuple[bool, ...]:
    is_short_lived = _SHORT_LIVED.search(call.function) is not None
    return not call.is_of_a_pool, call.hook != "setup", not call.arguments, not is_short_lived


def _explain(
    draft: Draft, name: str, kept: list[Call], failures: dict[str, Violation], *, is_lacking: bool
) -> None:
    if kept:
        calls = " and ".join(
            f"{each.function} {'at boot' if each.hook == 'setup' else 'before each case'}"
            for each in kept
        )
        draft.notes.append(
            f"The code leaves its set-up to the application, so the new {name} calls {calls}. "
            "Check that your firmware does the same."
        )
    if not failures:
        return
    function, miss = next(iter(failures.items()))
    failure = f"A first small call of {function} fails: {miss.message}."
    if is_lacking:
        draft.asks.append(f"{failure} It seems to need set-up: finish npucheck_setup in {name}.")
    else:
        draft.notes.append(
            f"{failure} If it needs something set up, define npucheck_setup() in a source file."
        )


def _text(**parts: object) -> str:
    source = Path(__file__).with_name("hooks.c.j2").read_text("utf-8")
    template: jinja2.Template = jinja2.Template(
        source, keep_trailing_newline=True, trim_blocks=True
    )
    return template.render({"calls": [], "open_calls": [], **parts})
