import io

import pytest
from rich.console import Console

from npucheck.core._errors import SetupError
from npucheck.report._diff import diff_reports, print_diff
from report import synthetic
from report.synthetic import layer


def with_verdict(verdict):
    return synthetic.report([synthetic.requirement("tidl.a", verdict)] if verdict else [])


def printed(diff):
    console = Console(file=io.StringIO(), color_system=None)
    print_diff(diff, console)
    return console.file.getvalue()


@pytest.mark.parametrize(
    ("old", "new", "heading", "regressed"),
    [
        ("pass", "fail", "Newly failing", True),
        ("waived", "fail", "Newly failing", True),
        (None, "fail", "Newly failing", True),
        ("pass", "error", "Newly in error", True),
        ("pass", "not-tested", "Newly untested", True),
        ("pass", None, "Newly untested", True),
        ("pass", "not-implemented", "Newly not implemented", True),
        ("fail", "not-tested", "Newly untested", False),
        ("pass", "not-applicable", "Newly not applicable", False),
        ("fail", "waived", "Newly waived", False),
        ("fail", "pass", "Newly passing", False),
    ],
)
def test_a_changed_verdict(old, new, heading, regressed):
    diff = diff_reports(with_verdict(old), with_verdict(new), 5)
    assert diff.regressed == regressed
    assert f"{heading}: 1\n  tidl.a (was {old or 'absent'})" in printed(diff)


def test_many_left_out_are_counted_by_function():
    old = synthetic.report([synthetic.requirement(f"tidl.layer.r{n}", "pass") for n in range(7)])
    text = printed(diff_reports(old, with_verdict(None), 5))
    assert "Newly untested: 7\n  7 of tidl.layer (was pass): it is not in the new run\n" in text


def test_old_failures_are_no_regression():
    diff = diff_reports(synthetic.failing(), synthetic.failing(), 0)
    assert (diff.verdicts, diff.costs, diff.caveats, diff.regressed) == ([], [], [], False)
    assert printed(diff).endswith("No regression.\n")


def test_a_run_that_no_longer_finishes_is_a_regression():
    assert diff_reports(synthetic.passing(), synthetic.passing(verdict="incomplete"), 5).regressed


@pytest.mark.parametrize(
    ("cost", "line", "regressed"),
    [
        (synthetic.cost(1050), "No regression", False),
        (synthetic.cost(1051), "1,000 -> 1,051 instructions (+5.1%)", True),
        (synthetic.cost(900), "1,000 -> 900 instructions (-10.0%)", False),
        (synthetic.cost(stack_bytes=128), "64 -> 128 bytes of stack", True),
        (synthetic.cost(9000, unit="cycles"), "lacks 1 cost figure", False),
        (synthetic.cost(9000, workload="90 classes"), "lacks 2 cost figures", False),
    ],
)
def test_a_changed_cost(cost, line, regressed):
    old, new = (synthetic.passing(costs=[each]) for each in (synthetic.cost(), cost))
    diff = diff_reports(old, new, 5)
    assert diff.regressed == regressed
    assert line in printed(diff)


def test_costs_on_different_targets_are_not_compared():
    other = {"name": "qemu-m3", "nature": "emulated", "description": ""}
    old = synthetic.passing(costs=[synthetic.cost()])
    diff = diff_reports(old, synthetic.passing(costs=[synthetic.cost(9000)], target=other), 5)
    assert not diff.regressed
    assert "The targets differ" in printed(diff)


@pytest.mark.parametrize("threshold", [-1, float("nan")])
def test_a_senseless_threshold_is_refused(threshold):
    with pytest.raises(SetupError, match="percentage"):
        diff_reports(synthetic.passing(), synthetic.passing(), threshold)


def test_hostile_text_stays_text():
    text = printed(diff_reports(synthetic.passing(), synthetic.hostile(), 5))
    assert "\x1b" not in text
    assert "[red]x[/bold]" in text


def layers_diff(old, new, **more):
    steady = synthetic.layer(0, "nn.conv.values", "nn.conv.reads")
    before, after = synthetic.of_a_model(steady, old), synthetic.of_a_model(steady, new, **more)
    return diff_reports(before, after, 5)


@pytest.mark.parametrize(
    ("new", "words", "regressed"),
    [
        (
            layer(1, "nn.conv.values"),
            "1 (CONV_2D) (was pass): it breaks nn.conv.values",
            True,
        ),
        (layer(1, verdict="not-tested", reason="too large"), "(was pass): too large", True),
        (layer(1, cost=600), "500 -> 600 instructions", True),
        (layer(1, scratch_bytes=64), "32 -> 64 bytes of scratch", True),
        (layer(1, stack_bytes=None, stack_under=28), "96 -> 28 bytes of stack", False),
        (layer(1), "No regression", False),
    ],
)
def test_a_layer_changes_while_the_requirements_do_not(new, words, regressed):
    diff = layers_diff(layer(1), new)
    assert diff.regressed == regressed
    assert words in printed(diff)


def test_a_failing_layer_that_breaks_one_more_requirement_is_a_regression():
    diff = layers_diff(layer(1, "nn.conv.reads"), layer(1, "nn.conv.reads", "nn.conv.values"))
    assert diff.regressions == 1
    assert "layer 1 (CONV_2D) (fail): it breaks nn.conv.values" in printed(diff)


def test_a_layer_of_another_shape_is_not_compared():
    diff = layers_diff(layer(1), layer(1, cost=900, inputs=["int8[1, 8]"]), sha256="cd")
    assert not diff.regressed
    assert "not of one model" in printed(diff)
