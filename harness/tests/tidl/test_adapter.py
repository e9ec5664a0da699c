"""A layer that is written for TIDL_customLayerProcess, against our stand-in for TI's header."""

import shutil

from ports import DATA, failing, quick_run, repro_fails


def test_a_correct_layer_conforms_and_the_report_names_its_modes(tmp_path):
    shutil.copytree(DATA / "tidl", tmp_path, dirs_exist_ok=True)
    done, report, _ = quick_run(tmp_path)
    assert (done.returncode, report["verdict"]) == (0, "conforms")
    assert report["apis"][0]["profile"]["modes tested"] == {
        "floor": "reference and optimized, not statistics",
        "forced": "reference, not optimized or statistics",
    }


def test_a_bug_in_the_optimized_mode_is_found_there(tmp_path):
    shutil.copytree(DATA / "tidl", tmp_path, dirs_exist_ok=True)
    name = "tidl.layer.function"
    requirements = quick_run(tmp_path, f"--only={name}", "--define=OPTIMIZED_IS_WRONG")[2]
    assert failing(requirements) == {name}
    assert requirements[name]["failure"]["message"].startswith("floor@optimized: ")
    assert not repro_fails(tmp_path, name)
