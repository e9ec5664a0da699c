"""Which functions a fault has nothing to do with. The linker says, so nobody has to list them."""

import random
from collections.abc import Collection, Iterable
from pathlib import Path

from npucheck.core._catalog import api_named
from npucheck.core._requirement import Scope
from tools.proof.planting import Change, compile_sources

_KEEP_ONLY_WHAT_IS_REACHED = (
    *("-shared", "-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections"),
    *("-s", "-Wl,--gc-sections,--build-id=none"),
)


def bystander(fault: Change, seed: int) -> list[str]:
    """One requirement of another function, whose tests give wrong blame a place to land."""
    scopes = _other_scopes(fault)
    candidates = [each.id for scope in scopes for each in scope if each not in scope.basics]
    return [random.Random(f"{fault.id} {seed}").choice(candidates)] if candidates else []


def unrelated(failed: Collection[str], fault: Change, faulty: Path, fixed: Path) -> list[str]:
    """Those of `failed` whose function links to the same bytes with and without the fault."""
    found = []
    for scope in _other_scopes(fault):
        accused = [each for each in scope if each.id in failed]
        symbols = sorted({symbol for each in accused for symbol in each.needs})
        if accused and _linked_alone(symbols, faulty) == _linked_alone(symbols, fixed):
            found += [each.id for each in accused]
    return found


def _other_scopes(fault: Change) -> list[Scope]:
    scopes = dict.fromkeys(api_named(fault.api).calls.values())
    return [scope for scope in scopes if not any(each.id in fault.fails for each in scope)]


def _linked_alone(symbols: Iterable[str], config: Path) -> bytes:
    library = config.with_name("alone.so")
    roots = [f"-Wl,--undefined={symbol}" for symbol in symbols]
    compile_sources(config, library, *_KEEP_ONLY_WHAT_IS_REACHED, *roots)
    return library.read_bytes()
