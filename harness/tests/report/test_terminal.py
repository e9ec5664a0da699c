import io
from pathlib import Path

from rich.console import Console

from npucheck.report._terminal import print_summary
from report import synthetic


def summary(report, out=None):
    console = Console(file=io.StringIO(), width=40, color_system=None)
    print_summary(report, console, out)
    return console.file.getvalue()


def test_passes_take_a_line_for_each_api():
    lines = [" ".join(line.split()) for line in summary(synthetic.passing()).splitlines() if line]
    assert lines == [
        "npu_hal 1,200 cases 1 passed",
        "process 1,200 cases 2 passed",
        "Tested my-port on sim (simulated): 2,400 cases in 4.2 s, seed 7",
        "Verdict: conforms (3 passed, 0 not tested)",
    ]


def test_the_bugs_come_first_musts_before_shoulds_and_the_verdict_last():
    text = summary(synthetic.failing())
    order = [
        "Failed: 4 bugs, in 4 requirements",
        "  2. Stray write in process.nms",
        "  4. Wrong output from process.topk",
        "FAIL process.quantize.close",
        "FAIL process.nms.in-bounds",
        "memory in nms at nms.c:42",
        "DACCVIOL",
        "sorting",
        "FAIL process.topk.ties",
        "Intermittent",
        "Waived: 1",
        "The hook is missing.",
        "Not implemented: 2",
        "The waiver for process.softmax.sum",
        "signed integer overflow",
        "not nms.c:3-5, 9",
    ]
    assert sorted(order, key=text.index) == order
    assert text.count("mfcc is not linked.") == 1
    assert text.splitlines()[-1].startswith("Verdict: fails (3 passed, 4 failed,")


def test_the_marker_stands_under_the_first_difference():
    lines = summary(synthetic.failing()).splitlines()
    row = next(n for n, line in enumerate(lines) if line.endswith("^^ at [256]"))
    column = lines[row].index("^^")
    assert [line[column : column + 2] for line in lines[row - 2 : row]] == [" 6", " 0"]


def test_the_replay_command_is_whole_and_the_program_is_named_from_here():
    text = summary(synthetic.failing(), Path("my out"))
    assert f"npucheck replay {synthetic.CASE} --target sim\n" in text
    assert f"{Path('my out', synthetic.PROGRAM)}\n" in text


def test_many_requirements_with_one_reason_are_counted_by_function():
    missing = [
        synthetic.requirement(f"process.mfcc.r{n}", "not-implemented", reason="Not linked.")
        for n in range(12)
    ]
    assert "12 of process.mfcc" in summary(synthetic.report(missing, "partial"))


def test_what_was_not_selected_is_only_counted():
    report = synthetic.passing()
    left_out = {"verdict": "not-tested", "reason": "not selected"}
    report.requirements += [
        report.requirements[0].model_copy(update={"id": f"npu_hal.call{n}.ok", **left_out})
        for n in range(20)
    ]
    assert "Not tested: 20\n  not selected\n    20 requirements\n" in summary(report)
