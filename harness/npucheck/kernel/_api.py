"""An Api, from nothing but declared kernels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from npucheck.core._api import Api
from npucheck.core._case import Case
from npucheck.core._judgement import Violation
from npucheck.core._validation import Table
from npucheck.kernel._binding import binding_source
from npucheck.kernel._client import KernelClient
from npucheck.kernel._judge import KernelScope
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._keys import KeyedSpace
from npucheck.kernel._own_judge import AFTER, WITH, Judge
from npucheck.kernel._repro import call_in_c
from npucheck.kernel._schema import Fields, table_of, type_of
from npucheck.kernel._strategy import nullable
from npucheck.shrink._legal import simpler_legal_args

MOST_KERNELS = 200


@dataclass(frozen=True)
class DeclaredApi(Api[Any]):
    scopes: Mapping[str, KernelScope] = field(default_factory=dict)
    judges: Mapping[str, Judge] = field(default_factory=dict)


def declare_api(
    name: str,
    title: str,
    kernels: Sequence[Kernel],
    *,
    document: str,
    profile: type[Table] = Table,
    client: type[KernelClient] = KernelClient,
) -> DeclaredApi:
    """A twin that is not among `kernels` joins them, to be checked for all but its values."""
    by_symbol = _by_symbol(kernels)
    judges = {
        symbol: kernel.family.judge(kernel)
        if kernel.family.judge
        else KernelScope(name, kernel, document)
        for symbol, kernel in by_symbol.items()
    }
    scopes = {symbol: judge for symbol, judge in judges.items() if isinstance(judge, KernelScope)}
    for scope in scopes.values():
        scope.twin_scope = scopes[scope.kernel.twin.symbol] if scope.kernel.twin else None
        if scope.twin_scope:
            scope.twin_scope.is_twin = True
    helpers = [symbol for kernel in by_symbol.values() for symbol in kernel.own_symbols[1:]]
    helpers += [kernel.family.setup for kernel in kernels if kernel.family.setup]
    members = {
        "_name": name,
        "_kernels": by_symbol,
        "_judges": judges,
        "_profile_table": profile,
        "_symbols": tuple(by_symbol),
        "_optional_symbols": tuple(dict.fromkeys(helpers)),
    }

    own_client: type[KernelClient] = type(f"{name}_client", (client,), members)

    def require_defined(case: Case, chosen: Any) -> None:
        by_symbol[case.call].space.values(case.args, chosen)

    def smaller(case: Case, violation: Violation) -> Iterator[Case]:
        space = by_symbol[case.call].space
        if isinstance(space, KeyedSpace):
            simpler = space.simpler(case.args, violation.difference)
        else:
            simpler = simpler_legal_args(space, case.args, violation.difference)
        return (replace(case, args=args) for args in simpler)

    return DeclaredApi(
        name=name,
        title=title,
        calls={symbol: judge.scope for symbol, judge in judges.items()},
        judges=judges,
        scopes=scopes,
        require_defined=require_defined,
        compare=lambda case, *rest: judges[case.call].compare(case, *rest),
        foresee=lambda case: judges[case.call].foresee(case),
        inapplicable=lambda chosen: {
            each: why
            for judge in judges.values()
            for each, why in judge.inapplicable(chosen).items()
        },
        client=own_client,
        schemas=_Schemas(by_symbol),
        smaller=smaller,
        in_c=lambda case, chosen: call_in_c(by_symbol[case.call], case, chosen),
        binding=lambda chosen: binding_source(name, list(by_symbol.values())),
    )


def _by_symbol(kernels: Sequence[Kernel]) -> dict[str, Kernel]:
    found: dict[str, Kernel] = {}
    for kernel in kernels:
        if first := found.get(kernel.symbol):
            raise kernel.origin.mistake(
                f"{kernel.symbol} is declared on line {first.origin.line} too"
            )
        found[kernel.symbol] = kernel
    for kernel in kernels:
        if (twin := kernel.twin) and found.setdefault(twin.symbol, twin).number != twin.number:
            raise kernel.origin.mistake(
                f"{twin.symbol} is declared with other arguments too. Keep what .kernel() returns "
                "for it, and give that as the reference"
            )
    if len(found) > MOST_KERNELS:
        raise kernels[-1].origin.mistake(f"one file may declare {MOST_KERNELS} kernels; split it")
    return found


class _Schemas(dict[str, tuple[type[Table], type[Table]]]):
    """Each is made when it is first wanted, which in most runs is never."""

    def __init__(self, kernels: Mapping[str, Kernel]) -> None:
        self._kernels = kernels

    def __missing__(self, symbol: str) -> tuple[type[Table], type[Table]]:
        kernel = self._kernels[symbol]
        result: dict[str, tuple[Any, Any]] = {
            each.name + suffix: (np.ndarray | None, None)
            for each in kernel.outputs
            for suffix in (("", WITH, AFTER) if kernel.family.varied else ("",))
        }
        result |= {"status": (str, ...)} if kernel.status or kernel.checked_steps else {}
        result |= {"twin": (table_of(result), ...)} if kernel.control else {}
        self[symbol] = (
            table_of(_args_fields(kernel)),
            kernel.room.result_schema() if kernel.room else table_of(result),
        )
        return self[symbol]


def _args_fields(kernel: Kernel) -> Fields:
    space = kernel.space
    if isinstance(space, KeyedSpace):
        return space.schema()
    fields: dict[str, tuple[Any, Any]] = dict.fromkeys(space.stored_axes, (int, ...))
    for tensor in space.inputs:
        fields[tensor.name] = (np.ndarray | None, None) if tensor.optional else (np.ndarray, ...)
    fields |= {scalar.name: (type_of(scalar), ...) for scalar in space.scalars}
    if names := nullable(kernel):
        fields["null"] = Literal[tuple(names)] | None, None
    return fields | ({"in_place": (bool, False)} if kernel.shared else {})
