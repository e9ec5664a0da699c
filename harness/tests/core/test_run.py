"""`run` and `replay`, as a user sees them."""

import json
import shlex
import shutil

import pytest

from npucheck.core._paths import sample_folder
from ports import TARGETS, failing, npucheck, quick_run, repro_fails, write_port
from tools.proof.planting import listed, plant_change

EXACT = "process.quantize.exact"


def test_a_port_of_one_function_is_partial(tmp_path):
    write_port(tmp_path)
    done, report, requirements = quick_run(tmp_path, "--coverage")
    assert (done.returncode, report["verdict"]) == (0, "partial")
    assert requirements[EXACT]["verdict"] == "pass"
    assert requirements["process.resize.no-crash"]["verdict"] == "not-implemented"
    (covered,) = report["coverage"]
    assert covered["file"] == "src/quantize.c"
    assert covered["function"] == "quantize"
    assert covered["branches_reached"] == covered["branches"] > 10


@pytest.mark.parametrize("target", TARGETS)
def test_a_failure_is_reduced_and_replays_until_it_is_mended(tmp_path, target):
    folder = tmp_path / "my pört"
    write_port(folder, "BUG_TIES_TO_EVEN")
    done, report, requirements = quick_run(folder, "--target", target)
    assert (done.returncode, report["verdict"]) == (1, "fails")
    assert failing(requirements) == {EXACT}
    assert requirements[EXACT]["failure"]["size"] == 1
    assert str(tmp_path) not in json.dumps(report)

    printed = next(line for line in done.stdout.splitlines() if "npucheck replay" in line)
    replay = shlex.split(printed.partition("npucheck ")[2])
    case_file = folder / "out" / requirements[EXACT]["counterexample"]
    assert npucheck(*replay, cwd=folder).returncode == 1
    assert "sample is tested" in npucheck("replay", case_file, cwd=tmp_path).stdout
    assert npucheck("judge", case_file, cwd=folder).returncode == 1
    assert repro_fails(folder, EXACT, target)

    write_port(folder)
    assert npucheck(*replay, cwd=folder).returncode == 0
    assert not repro_fails(folder, EXACT, target)


def test_only_takes_the_start_of_an_apis_name(tmp_path):
    write_port(tmp_path, "BUG_TIES_TO_EVEN")
    assert failing(quick_run(tmp_path, "--only=proc")[2]) == {EXACT}


def test_a_mistyped_waiver_waives_nothing_and_is_given_the_nearest_id(tmp_path):
    waiver = {"requirement": "process.quantize.exakt", "reason": "We round to even."}
    write_port(tmp_path, "BUG_TIES_TO_EVEN", waivers=[waiver])
    done, report, _ = quick_run(tmp_path)
    assert done.returncode == 1
    assert any(f"Did you mean '{EXACT}'?" in notice for notice in report["notices"])


@pytest.mark.long
def test_a_saved_failure_is_tried_first(tmp_path):
    write_port(tmp_path, "BUG_TIES_TO_EVEN")
    quick_run(tmp_path)
    assert not failing(quick_run(tmp_path, "--only=process.nms.no-crash")[2])
    # Had it not been tried first, this run would leave a counterexample that is not reduced.
    assert quick_run(tmp_path, "--seed=2", "--reduce-for=0")[2][EXACT]["failure"]["size"] == 1
    write_port(tmp_path)
    assert any("now passes" in notice for notice in quick_run(tmp_path)[1]["notices"])


@pytest.mark.long
def test_a_failure_is_saved_with_the_call_that_it_depends_on(tmp_path):
    write_port(tmp_path, "BUG_STALE_SCALE")
    result = quick_run(tmp_path)[2]["process.quantize.close"]
    case_file = tmp_path / "out" / result["counterexample"]
    assert len(case_file.read_text().splitlines()) == len(result["failure"]["calls"]) == 2
    assert npucheck("replay", case_file, cwd=tmp_path).returncode == 1


def test_a_failure_that_does_not_recur_is_intermittent(tmp_path):
    (tmp_path / "once").touch()
    write_port(tmp_path, 'BUG_ONCE="once"')
    done, _, requirements = quick_run(tmp_path)
    assert done.returncode == 1
    assert {requirements[name]["failure"]["intermittent"] for name in failing(requirements)} == {
        True
    }


@pytest.mark.parametrize(
    ("bug", "broken", "size"),
    [
        ("BUG_READS_ON", "in-bounds", 0),
        ("BUG_CRASHES", "no-crash", 100),
        ("BUG_HANGS", "no-hang", 21),
    ],
)
@pytest.mark.long
def test_a_crash_or_hang_hides_no_other_bug(tmp_path, bug, broken, size):
    write_port(tmp_path, bug, "BUG_TIES_TO_EVEN", targets={"sim": {"timeout": 0.1}})
    _, _, requirements = quick_run(tmp_path, "--reduce-for=60")
    assert failing(requirements) == {EXACT, f"process.quantize.{broken}"}
    failure = requirements[f"process.quantize.{broken}"]["failure"]
    assert (failure["size"], failure["crash"]["function"]) == (size, "quantize")


def test_waivers_stay_visible_and_stale_ones_are_flagged(tmp_path):
    write_port(tmp_path, "BUG_TIES_TO_EVEN")
    quick_run(tmp_path)
    shutil.move(tmp_path / "out" / "cases" / f"{EXACT}.jsonl", tmp_path / "known.jsonl")
    waivers = [
        {"requirement": EXACT, "reason": "We round to even.", "case": "known.jsonl"},
        {"requirement": "process.quantize.close", "reason": "Stale."},
        {
            "requirement": "process.quantize.saturates",
            "reason": "Elsewhere.",
            "targets": ["serial"],
        },
    ]

    write_port(tmp_path, "BUG_TIES_TO_EVEN", waivers=waivers)
    done, report, requirements = quick_run(tmp_path)
    assert (done.returncode, requirements[EXACT]["verdict"]) == (0, "waived")
    assert [waiver["status"] for waiver in report["waivers"]] == ["applied", "matches-nothing"]

    write_port(tmp_path, waivers=waivers)
    assert quick_run(tmp_path)[1]["waivers"][0]["status"] == "case-passes"


@pytest.mark.long
def test_a_soak_keeps_drawing_until_its_time_is_up(tmp_path):
    write_port(tmp_path)
    arguments = ["--only=process.quantize.exact", "--effort=soak"]
    once = quick_run(tmp_path, *arguments, "--duration=0s")[1]
    seconds = 4 * once["seconds"]
    assert quick_run(tmp_path, *arguments, f"--duration={seconds:.1f}s")[1]["seconds"] >= seconds
    twice = quick_run(tmp_path, *arguments, "--duration=0s", "--rounds=2")[1]
    assert twice["cases"] > 1.9 * once["cases"]
    assert int(twice["case_digest"], 16) != 2 * int(once["case_digest"], 16)


@pytest.mark.qemu
def test_costs_in_qemu_repeat_exactly(tmp_path):
    write_port(tmp_path)
    first, second = (quick_run(tmp_path, "--target=qemu-m33", f"--seed={n}")[1] for n in (1, 2))
    (cost,) = first["costs"]
    assert first["costs"] == second["costs"]
    assert cost["unit"] == "instructions"
    assert min(cost["count"], cost["stack_bytes"], cost["code_bytes"]) > 0


def test_a_missing_fault_hook_leaves_error_untested_but_nothing_unimplemented(tmp_path):
    renamed = {"defines": ["npucheck_fail_next_invoke=not_a_hook"], "apis": ["npu_hal"]}
    write_port(
        tmp_path, implementation={**renamed, "sources": [str(sample_folder("npu_hal") / "*.c")]}
    )
    done, report, requirements = quick_run(tmp_path)
    assert (done.returncode, report["verdict"]) == (0, "conforms")
    untested = [each for each in requirements.values() if each["verdict"] == "not-tested"]
    assert untested
    assert all("npucheck_fail_next_invoke" in each["reason"] for each in untested)


@pytest.mark.long
def test_a_miss_with_several_explanations_is_put_down_to_the_proven_one(tmp_path):
    (fault,) = (each for each in listed("faults", ["process"]) if "nms-equal-iou" in each.id)
    plant_change(tmp_path, fault)
    requirements = quick_run(
        tmp_path, "--only=process.nms", "--effort=standard", "--seed=2", "--reduce-for=0"
    )[2]
    assert failing(requirements) == {"process.nms.equal-iou"}
    in_doubt = [each for each in requirements.values() if "may come from" in (each["reason"] or "")]
    assert {each["verdict"] for each in in_doubt} == {"not-tested"}
    assert {name for each in in_doubt for name in each["blocked_by"]} == failing(requirements)
