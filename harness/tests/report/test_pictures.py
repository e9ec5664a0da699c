import itertools

import numpy as np
import pytest

from npucheck.core._case import Case
from npucheck.report._arrays import PLOT_HEIGHT, comparison_lines, grid, plot, rest
from npucheck.report._diagram import BOX_HEIGHT, lay_out
from npucheck.report._model import Failure, Picture, RequirementResult, Transition
from npucheck.report._notes import on_calls, on_pictures
from npucheck.verdict._pictures import input_pictures
from report import synthetic


def failure(expected, actual, **more):
    pictures = [
        synthetic.picture("expected", expected, **more),
        synthetic.picture("actual", actual, **more),
    ]
    return Failure.model_validate(synthetic.failed("a.b", "m", pictures=pictures)["failure"])


def test_an_excerpt_keeps_its_place_in_the_array():
    picture = synthetic.picture("actual", range(4, 9), shape=[2, 2, 3], start=4, wrong=[3])
    rows = grid(Picture.model_validate(picture))
    assert [(row.label, row.starts_plane) for row in rows] == [
        ("[0, 1, 0]", False),
        ("[1, 0, 0]", True),
    ]
    assert rows[0].cells[0] is None
    assert [(cell.value, cell.index) for cell in rows[1].cells if cell.wrong] == [
        ("7", "[1, 0, 1]")
    ]


def test_a_plot_spans_the_finite_values():
    drawn = plot(failure(range(16), ["nan", "inf", *range(2, 15), 30], wrong=[0, 1, 15]))
    assert (drawn.low, drawn.high) == (0, 30)
    assert (len(drawn.expected), len(drawn.actual), len(drawn.wrong)) == (16, 14, 3)
    assert (drawn.expected[0][1], drawn.actual[-1][1]) == (PLOT_HEIGHT, 0)


@pytest.mark.parametrize("values", [[], [5] * 16, ["nan"] * 16, ["OK"] * 16, [1e308, -1e308] * 8])
def test_what_has_no_scale_is_not_plotted(values):
    assert plot(failure(values, values)) is None


def test_a_mark_past_the_values_is_ignored():
    assert comparison_lines(failure([1], [2], wrong=[5])) == [("expected", "1"), ("actual", "2")]


def test_a_diagram_joins_parallel_transitions_and_keeps_states_apart():
    moves = [("A", "x", "B", 0), ("A", "y", "B", 3), ("A", "stay", "A", 9), ("B", "z", "C", 0)]
    drawing = lay_out(
        [Transition(source=a, event=e, destination=b, cases=n) for a, e, b, n in moves]
    )
    arrows = [([t.event for t in arrow.transitions], arrow.taken) for arrow in drawing.arrows]
    assert arrows == [(["x", "y"], True), (["z"], False)]
    assert [state.name for state in drawing.states if not state.reached] == ["C"]
    for one, other in itertools.combinations(drawing.states, 2):
        assert abs(one.centre - other.centre) > one.width + BOX_HEIGHT


def test_a_padded_buffer_is_indexed_as_its_message_indexes_the_tensor():
    layout = {"shape": [1, 1, 3, 2], "origin": [0, 0, 1, 0], "cell_roles": "-yAx.-", "wrong": [3]}
    drawn = failure([0] * 6, [0, 0, 0, 85, 0, 0], fill="85", **layout)
    rows = grid(drawn.pictures[1])
    assert [row.label for row in rows] == ["[0, 0, -1, 0]", "[0, 0, 0, 0]", "[0, 0, 1, 0]"]
    assert (rows[0].cells[0], rows[1].cells[1].index) == (None, "[0, 0, 0, 1]")
    assert comparison_lines(drawn)[-1][1].endswith("^^ at [0, 0, 0, 1]")
    padding, fill = on_pictures(drawn)
    assert "The line pitch, from one row to the next, is 2 here" in padding
    assert "fills the output with 85" in fill


def test_the_fill_value_is_not_explained_where_a_right_answer_equals_it():
    assert not list(on_pictures(failure([85, 1], [85, 2], wrong=[1], fill="85")))


@pytest.mark.parametrize(
    ("name", "call", "explained"),
    [
        ("cmsis_nn.f.x", "f(same=0, pad_h=1, trim_h=0)", ["SAME padding", "`trim_h` rows"]),
        ("cmsis_nn.f.x", "f(x1_shared=4)", ["broadcast"]),
        ("cmsis_nn.f.x", "f(rank=2, order=2134)", ["axes as digits"]),
        ("mine.f.x", "f(same=0, order=1)", []),
    ],
)
def test_arguments_that_the_c_function_lacks_are_explained(name, call, explained):
    result = RequirementResult.model_validate(synthetic.failed(name, "m", calls=[call]))
    assert all(words in note for words, note in zip(explained, on_calls(result), strict=True))


def test_a_large_input_is_drawn_where_it_is_not_zero():
    x = np.zeros((100, 100), np.int8)
    x[70, 3], x[70, 5], x[99, 99] = 127, -1, 9
    (picture,) = input_pictures(Case("f", {"x": x}), None)
    cells = {cell.index: cell.value for row in grid(picture) for cell in row.cells if cell}
    assert (cells["[70, 3]"], cells["[70, 5]"], len(cells) < 200) == ("127", "-1", True)
    assert rest(picture) == "Elsewhere, [99, 99] is 9. The rest are 0."


def test_inputs_that_are_all_one_value_give_way_to_the_others():
    args = {name: np.zeros(4, np.int8) for name in "abcdefg"} | {"h": np.arange(4)}
    assert [each.title for each in input_pictures(Case("f", args), None)] == list("abcdeh")
