"""What a runtime has to do: a scope for each operator, and a few for the runtime as a whole."""

from collections.abc import Sequence

from npucheck.apis.tflite.models._catalog import OPERATORS
from npucheck.apis.tflite.models._operator import Operator
from npucheck.core._requirement import RULING, Level, Requirement, Scope

SYMBOLS = tuple(
    f"npucheck_runtime_{name}" for name in ("load", "set_input", "invoke", "get_output")
)
DOCUMENT = "TFLite's schema and quantization specification"
GRAPH_CALL, SMALL_ARENA_CALL, MODEL_CALL = "graph", "small_arena", "model"
# An operator's call has this ending if no converter is known to emit the layer.
UNUSUAL = ", unusual"

# These say nothing about any one operator, so there is one of each, with the graphs'.
_SHARED = ("alignment", "no-leak", "calling-convention")
_UNUSUAL_TYPES = ("int16 with int32 bias",)


class _RuntimeScope(Scope):
    def __init__(self, name: str, shared: Scope | None = None) -> None:
        self._shared = {each.id.rpartition(".")[2]: each for each in shared or ()}
        super().__init__(
            f"tflite.{name}",
            document=DOCUMENT,
            needs=SYMBOLS,
            alignment="aligned to 16 bytes",
            reads_apart=True,
        )

    def add(
        self, name: str, level: Level, text: str, source: str, needs: tuple[str, ...] = ()
    ) -> Requirement:
        if name in _SHARED and self._shared:
            return self._shared[name]
        return super().add(name, level, text, source, needs)


class _Advisory(Scope):
    """For models that a runtime only SHOULD cope with: any MUST of `strict` becomes `rule`."""

    def __init__(self, strict: Scope, name: str, text: str) -> None:
        self._strict = strict
        self.rule = Requirement(name, Level.SHOULD, text, RULING, SYMBOLS)
        super().__init__(name, document=DOCUMENT, needs=SYMBOLS)
        self._requirements, self.basics = [self.rule], ()
        self.alignment, self.no_leak = strict.alignment, strict.no_leak
        self.convention, self.defined = strict.convention, strict.defined
        self.reads_in_bounds = strict.reads_in_bounds

    def add(
        self, name: str, level: Level, text: str, source: str, needs: tuple[str, ...] = ()
    ) -> Requirement:
        return self.rule


GRAPH = _RuntimeScope("graph")
MODEL = _RuntimeScope("model", GRAPH)
SAME_OUTPUTS = {
    scope: scope.must(
        "same-outputs",
        "The outputs are the same when the inner tensors are outputs too, and share no memory.",
        RULING,
    )
    for scope in (GRAPH, MODEL)
}
RUNS = MODEL.must("runs", "The model that `--model` names is loaded and invoked.", RULING)
REFUSALS = GRAPH.open("refusals", "A generated model may be refused, at load or at invoke.")
ROUNDING = GRAPH.open(
    "rounding",
    "Integers may be rescaled with single or double rounding, by a multiplier that was worked out "
    "in float or in double.",
)
SMALL_ARENA = _Advisory(
    GRAPH,
    "tflite.small_arena.refused",
    "A load into too small an arena returns an error. It does not crash, or write outside it.",
)


class OperatorScope(_RuntimeScope):
    """`values` goes by `Operator.types`."""

    def __init__(self, operators: Sequence[Operator]) -> None:
        self.name, self.operators = operators[0].name, operators
        super().__init__(self.name.lower(), GRAPH)
        self.values = {
            each.types: self.add(
                each.types.replace(" ", "-"),
                Level.SHOULD if each.types in _UNUSUAL_TYPES else Level.MUST,
                f"In {each.types}, every invoke gives the reference's outputs.",
                DOCUMENT,
            )
            for each in operators
        }
        form = "A valid form that no converter is known to emit"
        text = f"{form} causes no crash, hang or stray write."
        self.unusual = _Advisory(self, f"{self.prefix}.unusual-no-crash", text)
        self.unusual_values = self.should("unusual-values", f"{form} is refused, or is right.")


SCOPES = {
    name: OperatorScope([each for each in OPERATORS.values() if each.name == name])
    for name in dict.fromkeys(each.name for each in OPERATORS.values())
}
CALLS: dict[str, Scope] = {GRAPH_CALL: GRAPH, SMALL_ARENA_CALL: SMALL_ARENA, MODEL_CALL: MODEL}
for _name, _scope in SCOPES.items():
    CALLS |= {_name: _scope, _name + UNUSUAL: _scope.unusual}


def values_of(operator: Operator) -> Requirement:
    return SCOPES[operator.name].values[operator.types]
