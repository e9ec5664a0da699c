"""The proof's limits, on made-up outcomes, and its idea of an unrelated requirement."""

import pytest

from tools.proof.blame import bystander, unrelated
from tools.proof.figures import (
    LARGEST_MEDIAN,
    MOST_OTHERS,
    MOST_OTHERS_ON_AVERAGE,
    Outcome,
    breaches,
    table,
)
from tools.proof.planting import listed, plant, plant_change


def outcome(size=1, unit="elements", others=0, **more):
    return Outcome("api", "a trial", sizes=[(size, unit)], others=["other"] * others, **more)


def passes(outcomes, complete=True):
    return not list(breaches(outcomes, complete=complete))


@pytest.mark.parametrize(("unit", "limit"), LARGEST_MEDIAN.items())
def test_the_median_is_gated_for_each_unit(unit, limit):
    at, over = outcome(limit, unit), outcome(limit + 1, unit)
    rest = [outcome(1, other) for other in LARGEST_MEDIAN if other != unit] * 20
    assert passes([at, at, outcome(999, unit), *rest])
    assert not passes([at, over, over, *rest])
    assert passes([at, over, over, *rest], complete=False)
    assert not passes([over] * 7 + rest, complete=False)
    assert not passes([at] * 9 + [over] * 26, complete=False)


@pytest.mark.parametrize("complete", [False, True])
def test_one_trial_can_fail_the_proof(complete):
    clean = [outcome()] * 100
    assert passes([*clean, outcome(others=MOST_OTHERS)], complete)
    assert not passes([*clean, outcome(others=MOST_OTHERS + 1)], complete)
    assert not passes([*clean, outcome(others=1, unrelated=["other"])], complete)
    assert not passes([*clean, outcome(problems=["missed it"])], complete)


@pytest.mark.parametrize("complete", [False, True])
def test_so_can_a_little_more_blame_in_every_trial(complete):
    allowed = int(MOST_OTHERS_ON_AVERAGE)
    assert passes([outcome(others=allowed)] * 36, complete)
    assert not passes([outcome(others=allowed + 1)] * 36, complete)


def test_the_table_gives_the_figures():
    rows = table([outcome(2), outcome(10, others=3), outcome(5, "calls", problems=["missed"])])
    assert rows.splitlines()[-2].split() == [
        "all",
        "3",
        "2",
        "6",
        "5",
        "-",
        "67%",
        "1.00",
        "3",
        "0",
    ]


def test_a_function_is_unrelated_only_if_the_edit_is_out_of_its_reach(tmp_path):
    fault = next(each for each in listed("faults", ["process"]) if each.id == "resize-truncates")
    faulty, fixed = plant_change(tmp_path / "a", fault), plant(tmp_path / "b", ["process"])
    resize, quantize = "process.resize.no-crash", "process.quantize.exact"
    assert unrelated([resize, quantize], fault, faulty, fixed) == [quantize]
    listed_elsewhere = fault.model_copy(update={"fails": ["process.nms.greedy"]})
    assert unrelated([resize, quantize], listed_elsewhere, faulty, fixed) == [quantize]
    bystanders = {name.split(".")[1] for seed in range(50) for name in bystander(fault, seed)}
    assert len(bystanders) > 4
    assert "resize" not in bystanders
