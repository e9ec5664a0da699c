"""What a condition can say of a declared kernel's call, besides what its case holds."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from npucheck.core._api import Api
from npucheck.kernel._api import DeclaredApi
from npucheck.kernel._judge import KernelScope
from npucheck.kernel._own_judge import Judge
from npucheck.kernel._rules import Special
from npucheck.search._formula import Formula, Values, function_of


class Names:
    """Its axes, scalars and derived values, its family's `terms`, and its special `rules`."""

    def __init__(self, judge: Judge) -> None:
        self.kernel = kernel = judge.kernel
        self.space = space = kernel.space
        self.flags = [each.name for each in space.scalars if each.ctype.dtype.kind == "b"]
        self.terms = {
            name: Formula(text, name, kernel.origin) for name, text in kernel.family.terms.items()
        }
        self._quick = [
            (name, f.names, function_of(f.text, f.names)) for name, f in self.terms.items()
        ]
        ruled = judge.rules if isinstance(judge, KernelScope) else []
        # One that is a short expression is better spelled out.
        self.rules = {
            each.rule.name.replace("-", "_"): each.when
            for each in ruled
            if isinstance(each.rule, Special) and (not each.when.tree or len(each.when.names) > 3)
        }

    def __iter__(self) -> Iterator[str]:
        return iter((*self.space.numbers, *self.terms, *self.rules))

    def numbers(self, values: Values) -> dict[str, Any]:
        """Those that need no tensor's contents."""
        found = {name: values[name] for name in self.space.numbers if name in values}
        found |= {name: bool(found[name]) for name in self.flags}
        for name, needed, work_out in self._quick:
            found[name] = work_out(*map(values.__getitem__, needed))
        return found

    def of(self, values: Values) -> dict[str, Any]:
        rules = {name: bool(holds(values)) for name, holds in self.rules.items()}
        return rules | self.numbers(values)

    def families(self, values: Values) -> list[set[str]]:
        """Sets of names that some formula relates, such as all that go along the height."""
        written = {**self.kernel.family.derive, **self.kernel.family.terms}
        roots: dict[str, set[str]] = {}
        for name, text in written.items():
            formula, watched = Formula(text, name, self.kernel.origin), _Watched(values)
            formula(watched)
            roots[name] = set().union(*(roots.get(each, {each}) for each in watched.read))
        return [own | {name for name in roots if roots[name] <= own} for own in roots.values()]


class _Watched(dict[str, Any]):
    """A built-in formula may take all values at once, and so names none."""

    def __init__(self, values: Values) -> None:
        super().__init__(values)
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self.read.add(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


def names_of(api: Api[Any], call: str) -> Names | None:
    """None for an API that is written by hand."""
    return _names(api.judges[call]) if isinstance(api, DeclaredApi) else None


_names = cache(Names)
