"""From what became of a runtime's layers to the table of operators, and the user's model."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from npucheck.apis.tflite._marks import GRAPHS, Fate, marks_in
from npucheck.apis.tflite._requirements import SCOPES, UNUSUAL
from npucheck.apis.tflite.models._catalog import OPERATORS
from npucheck.core._requirement import Requirement
from npucheck.models._share import work_of
from npucheck.models._whole import WholeModel
from npucheck.report._model import LayerFailure, ModelInfo, OperatorResult, RequirementResult
from npucheck.verdict._layer_verdicts import unchecked_layer
from npucheck.verdict._skips import are_enough
from npucheck.verdict._tally import ModelNotes, Tally
from npucheck.wire._hello import Hello

_DETAILS_KEPT = 3


class _Fates:
    """Of one subject: for each fate, its details and their counts."""

    def __init__(self) -> None:
        self.details: dict[Fate, Counter[str]] = {}

    def count(self, fate: Fate) -> int:
        return self.details.get(fate, Counter()).total()

    def commonest(self, fate: Fate) -> dict[str, int]:
        return dict(self.details.get(fate, Counter()).most_common(_DETAILS_KEPT))


def _fates(tally: Tally) -> dict[str, _Fates]:
    found: dict[str, _Fates] = {}
    for (subject, fate, detail), count in marks_in(tally.reached):
        found.setdefault(subject, _Fates()).details.setdefault(fate, Counter())[detail] += count
    return found


def operator_table(tally: Tally) -> list[OperatorResult]:
    fates = _fates(tally)
    names = {name: (each.name, each.types) for name, each in OPERATORS.items()}
    return [
        OperatorResult(
            operator=operator,
            types=types,
            right=own.count("right"),
            wrong=own.count("wrong"),
            crashed=own.count("crashed"),
            refused=own.count("refused"),
            unjudged=own.count("unjudged"),
            refusals=own.commonest("refused"),
            crashes=own.commonest("crashed"),
            variants=sorted(own.details.get("variant", ())),
        )
        for name, (operator, types) in (names | {GRAPHS: (GRAPHS, "any")}).items()
        if (own := fates.get(name))
    ]


def always_refused(table: Sequence[OperatorResult]) -> Iterator[tuple[str, str]]:
    """The ids of the requirements that are not implemented, each with the reason."""
    for name, scope in SCOPES.items():
        rows = [row for row in table if row.operator == name]
        refused = [
            row for row in rows if row.refused and not (row.right or row.wrong or row.crashed)
        ]
        reason = "the runtime refused every such model: see the table of operators"
        yield from ((scope.values[row.types].id, reason) for row in refused)
        if rows and refused == rows:
            yield from ((each.id, reason) for each in (*scope, *scope.unusual))


def never_drawn(table: Sequence[OperatorResult], tally: Tally) -> Iterator[Requirement]:
    """Most operators have no unusual forms, and a few types have no others."""
    for name, scope in SCOPES.items():
        if not tally.made[name + UNUSUAL]:
            yield scope.unusual.rule
        ran = [row.types for row in table if row.operator == name and (row.right or row.wrong)]
        for requirement in (scope.unusual_values, *map(scope.values.__getitem__, ran)):
            if not tally.checked[requirement.id]:
                yield requirement


def nothing_ran(table: Sequence[OperatorResult]) -> Iterator[str]:
    """A sentence, if no output at all was checked."""
    if table and not any(row.right or row.wrong for row in table):
        reasons = sum((Counter(row.refusals) for row in table), Counter[str]())
        why = "".join(f", mostly in {reason}" for reason, _ in reasons.most_common(1))
        yield f"the runtime ran none of the models. It refused them{why}"


def judge_whole_model(
    whole: WholeModel, tally: Tally, results: Sequence[RequirementResult], hello: Hello | None
) -> ModelInfo:
    fates, notes = _fates(tally), tally.model or ModelNotes()
    by_id = {each.id: each for each in results}
    rows = []
    for layer in whole.model.layers:
        own = fates.get(str(layer.index), _Fates())
        row = unchecked_layer(layer, next(iter(own.commonest("unjudged")), None))
        row.work, row.owed, row.cases = (
            work_of(layer),
            True,
            own.count("right") + own.count("wrong"),
        )
        shares = own.details.get("right", Counter())
        row.undefined_share = sum(float(k) * n for k, n in shares.items()) / max(1, shares.total())
        row.failures = _failures(own, by_id)
        row.checked = bool(row.failures) or (
            row.cases > 0 and are_enough(row.cases, own.count("unjudged"))
        )
        if row.failures:
            row.verdict = row.failures[0].verdict
        elif row.checked:
            row.verdict = "pass"
        if row.checked and row.reason:
            row.reason = f"in {own.count('unjudged')} more cases, {row.reason}"
        elif not row.checked:
            row.reason = row.reason or "the model did not run"
        rows.append(row)
    unchecked = sum(row.work or 0 for row in rows if not row.checked)
    return ModelInfo.model_validate(
        {
            "file": whole.name,
            "sha256": whole.model.sha256,
            "layers": rows,
            "runtime_ran": True,
            "unchecked_share": unchecked / max(1, sum(row.work or 0 for row in rows)),
            "invokes": notes.invokes,
            "recorded_inputs": notes.recorded,
            "smallest_arena": notes.smallest_arena,
            "invoke_cost": notes.cost,
            "invoke_cost_unit": hello.cost_unit if hello and notes.cost is not None else None,
        }
    )


def _failures(own: _Fates, results: Mapping[str, RequirementResult]) -> list[LayerFailure]:
    return [
        LayerFailure(
            requirement=name,
            verdict=results[name].verdict if results[name].failed_cases else "not-tested",
            cases=own.count("wrong"),
            message=message,
        )
        for name, message in (each.split(" ", 1) for each in list(own.commonest("wrong"))[:1])
    ]
