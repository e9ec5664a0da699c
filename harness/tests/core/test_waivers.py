"""A waiver, a selection or an early stop must not let other broken code pass."""

import json
import shutil

import pytest
import tomli_w

from npucheck.core._paths import CONFORMANCE
from ports import failing, npucheck, quick_run, write_port
from tools.proof.planting import Edit, listed, plant

HIGHEST = "process.argmax.highest"
AVERAGE = "pooling.avgpool2d_global.average"
QUANTIZE = "process.quantize"
NARROW, ALWAYS_0 = "(uint8_t)i", "0"


def waive(folder, *waivers):
    text = (folder / "npucheck.toml").read_text().partition("[[waivers]]")[0]
    tables = [tomli_w.dumps({"reason": "Known.", **each}) for each in waivers]
    (folder / "npucheck.toml").write_text("[[waivers]]\n".join([text, *tables]))


def with_index(folder, index, *waivers):
    shutil.rmtree(folder / "process", ignore_errors=True)
    plant(folder, ["process"], [Edit(file="process/argmax.c", old="(uint32_t)i", new=index)])
    waive(folder, *waivers)


def with_fault(folder, api, name, *waivers):
    (fault,) = (each for each in listed("faults", [api]) if each.id == name)
    plant(folder, [api], fault.edits)
    waive(folder, *waivers)


def run_argmax(folder, *arguments):
    done, _, requirements = quick_run(folder, f"--only={HIGHEST}", *arguments)
    return done.returncode, requirements[HIGHEST]


@pytest.fixture(scope="module")
def narrow_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("narrow")
    with_index(folder, NARROW)
    assert run_argmax(folder, "--reduce-for=60")[1]["failure"]["size"] == 257
    return folder / "out"


@pytest.mark.long
def test_a_condition_excuses_only_its_calls(tmp_path):
    waivers = [{"requirement": HIGHEST, "when": f"in.size {t}"} for t in ("== 2", "== 3")]
    with_index(tmp_path, NARROW, {"requirement": HIGHEST, "when": "in.size > 256"})
    status, result = run_argmax(tmp_path, "--reduce-for=0")
    assert (status, result["verdict"]) == (0, "waived")
    with_index(tmp_path, ALWAYS_0, *waivers)
    status, result = run_argmax(tmp_path)
    assert (status, result["failure"]["size"]) == (1, 4)
    assert "outside the waiver's condition" in result["reason"]


@pytest.mark.parametrize("is_earlier", [True, False])
def test_a_case_excuses_its_own_bug_and_no_other(tmp_path, narrow_run, is_earlier):
    line = json.loads((narrow_run / "cases" / f"{HIGHEST}.jsonl").read_text())
    if is_earlier:
        del line["bug"]
        line["footprint"] = {"size": 257, "size_unit": "elements", "reduced": True}
    (tmp_path / "known.jsonl").write_text(json.dumps(line))
    waiver = {"requirement": HIGHEST, "case": "known.jsonl"}
    with_index(tmp_path, "(uint32_t)(i % 256)", waiver)
    assert run_argmax(tmp_path, "--seed=2", "--reduce-for=0")[1]["verdict"] == "waived"
    with_index(tmp_path, ALWAYS_0, waiver)
    status, result = run_argmax(tmp_path, "--fail-fast")
    assert (status, result["failure"]["size"]) == (1, 2)
    assert "outside the waiver's condition" in result["reason"]


def test_a_case_that_was_left_unreduced_still_excuses_its_bug(tmp_path):
    values = {"dtype": "float32", "shape": [512], "data": [0] * 511 + [0.5]}
    args = {"in": values, "config": {"scale": 1.0, "zero_point": 0}, "capacity": 512}
    line = {"call": "syn_preprocess_quantize_int8", "args": args}
    (tmp_path / "known.jsonl").write_text(json.dumps(line))
    waiver = {"requirement": f"{QUANTIZE}.exact", "reason": "Known.", "case": "known.jsonl"}
    write_port(tmp_path, "BUG_TIES_TO_EVEN", waivers=[waiver])
    done, report, _ = quick_run(tmp_path)
    assert done.returncode == 0
    assert any("its waiver is a wide one" in notice for notice in report["notices"])


def test_diff_sees_a_new_bug_behind_a_saved_case(tmp_path, narrow_run):
    shutil.copytree(narrow_run, tmp_path / "out")
    with_index(tmp_path, ALWAYS_0)
    run_argmax(tmp_path)
    done = npucheck("diff", narrow_run, "out", cwd=tmp_path)
    assert done.returncode == 1
    assert "Newly wrong" in done.stdout


def port_with(folder, *defines, requirement, **waiver):
    waivers = [{"requirement": f"{QUANTIZE}.{requirement}", "reason": "Known.", **waiver}]
    write_port(folder, *defines, waivers=waivers, targets={"sim": {"timeout": 0.1}})


@pytest.mark.long
def test_a_test_that_gives_up_on_waived_calls_is_incomplete_until_they_are_named(tmp_path):
    port_with(tmp_path, "BUG_HANGS", requirement="no-hang")
    done, report, _ = quick_run(tmp_path, "--reduce-for=0")
    assert (done.returncode, report["verdict"]) == (3, "incomplete")
    assert "`when`" in report["incomplete_reason"]
    port_with(tmp_path, "BUG_HANGS", requirement="no-hang", when="in.size > 20")
    done, report, requirements = quick_run(tmp_path, "--reduce-for=0")
    assert (done.returncode, requirements[f"{QUANTIZE}.exact"]["verdict"]) == (0, "pass")
    assert any("not all of them were sent" in notice for notice in report["notices"])


@pytest.mark.long
def test_a_waived_hang_hides_no_hang_outside_its_condition(tmp_path):
    port_with(
        tmp_path, "BUG_HANGS", requirement="no-hang", when="in.size > 20 and in.size % 2 == 0"
    )
    done, _, requirements = quick_run(tmp_path, "--reduce-for=0")
    assert (done.returncode, failing(requirements)) == (1, {f"{QUANTIZE}.no-hang"})
    assert requirements[f"{QUANTIZE}.no-hang"]["failure"]["size"] % 2 == 1


def test_a_waived_stray_access_hides_none_outside_its_condition(tmp_path):
    port_with(tmp_path, "BUG_READS_ON", requirement="in-bounds", when="in.size < 40")
    requirements = quick_run(tmp_path, "--reduce-for=0")[2]
    assert requirements[f"{QUANTIZE}.in-bounds"]["verdict"] == "fail"


@pytest.mark.long
def test_stopping_early_does_not_turn_a_failure_into_a_pass(pytester):
    folder = pytester.path
    with_fault(folder, "pooling", "average-truncates", {"requirement": AVERAGE})
    arguments = ["--only=pooling.avgpool2d_global.", "--reduce-for=0"]
    status = quick_run(folder, *arguments)[0].returncode
    shutil.rmtree(folder / "out")
    assert quick_run(folder, *arguments, "--fail-fast")[0].returncode == status != 0
    options = ["--npucheck-effort=quick", "--npucheck-seed=1", "--npucheck-out=other", "-x"]
    tests = [CONFORMANCE / "pooling", "-pno:cacheprovider", "-k", "avg and not ext"]
    assert pytester.runpytest_subprocess(*tests, *options, timeout=300).ret in (1, 3)
    report = json.loads((folder / "other" / "report.json").read_text())
    assert report["verdict"] in ("fails", "incomplete")


def test_only_gives_no_verdict_on_another_stage(tmp_path):
    with_fault(tmp_path, "process", "quantize-truncates")
    done, report, requirements = quick_run(tmp_path, "--only=process.argmax")
    assert (done.returncode, report["verdict"]) == (0, "partial")
    judged = [name for name, each in requirements.items() if each["verdict"] in ("pass", "fail")]
    assert {name.rpartition(".")[0] for name in judged} == {"process.argmax"}
    assert any("was not selected, but" in notice for notice in report["notices"])


def test_an_unselected_failure_does_not_let_a_selected_requirement_through(tmp_path):
    write_port(tmp_path, "BUG_HANGS", targets={"sim": {"timeout": 0.1}})
    done, report, _ = quick_run(tmp_path, f"--only={QUANTIZE}.exact")
    assert done.returncode == 3
    assert f"{QUANTIZE}.no-hang" in report["incomplete_reason"]
