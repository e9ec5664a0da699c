"""The `zephyr` target, and the module's own step of the build."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from bench.rig.board import QemuBoard, install_probe_plugin, make_pack
from bench.rig.command import configure, npucheck, run
from npucheck.config._config import load_config
from npucheck.core._errors import SetupError
from npucheck.targets._zephyr import read_build

pytestmark = [pytest.mark.qemu, pytest.mark.cmake, pytest.mark.target("zephyr")]


def copy_of_build(project, board, folder, **changes):
    for name in ("zephyr/.config", "zephyr/zephyr.elf", "npucheck/build.json"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(project.folder / board / name, folder / name)
    description = folder / "npucheck" / "build.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | changes))


def zephyr_target(folder, **settings):
    configure(folder, "zephyr", **settings)
    return load_config(folder).target("zephyr")


def test_a_folder_that_cannot_be_run_is_refused_with_the_cure(project, tmp_path):
    def refusal():
        with pytest.raises(SetupError) as caught:
            load_config(tmp_path).target("zephyr")
        return str(caught.value)

    build = tmp_path / "build"
    configure(tmp_path, "zephyr")
    assert f"{build} is not a Zephyr build folder" in refusal()
    copy_of_build(project, "m33", build, qemu=[], chip=None)
    assert (
        "board m33/an505/cpu0, for which Zephyr names neither a QEMU machine nor a pyOCD chip"
        in refusal()
    )
    copy_of_build(project, "m3", build, qemu=[], chip="an505")
    assert "semihosting, which would stop a chip" in refusal()
    copy_of_build(project, "m3", build, id="of a later build")
    assert "has not finished" in refusal()
    copy_of_build(project, "m3", build, flags=7)
    assert "flags: should be a list" in refusal()
    (build / "npucheck" / "build.json").unlink()
    assert "has not finished" in refusal()
    (build / "zephyr" / ".config").write_bytes(b"CONFIG_SHELL=y\r\n")
    assert "-DCONFIG_NPUCHECK=y" in refusal()
    # What an earlier build left behind does not hide that the module is now off.
    copy_of_build(project, "m3", build)
    (build / "zephyr" / ".config").write_bytes(b"# CONFIG_NPUCHECK is not set\n")
    assert "without npucheck's module" in refusal()

    assert npucheck(tmp_path, "run", "--target", "zephyr").status == 2
    doctor = npucheck(tmp_path, "doctor", "--target", "zephyr")
    assert (doctor.status, "FAIL build:" in doctor.output) == (2, True)


@pytest.mark.parametrize(
    ("target", "build", "words"),
    [("zephyr", "out\build", "with /"), ("zephyr", 3, "in quotes"), ("sim", "a", "needs kind")],
)
def test_a_mistaken_build_key_is_refused(tmp_path, target, build, words):
    configure(tmp_path, target, build=build)
    with pytest.raises(SetupError, match=words):
        load_config(tmp_path)


def test_the_boards_name_has_its_qualifiers(project):
    assert read_build(project.folder / "m3").board == "m3/lm3s"


def test_sysbuilds_folder_leads_to_the_image_with_the_module(project, tmp_path):
    copy_of_build(project, "m3", tmp_path / "build" / "app")
    (tmp_path / "build" / "domains.yaml").write_text("default: app\n")
    assert zephyr_target(tmp_path).elf == tmp_path / "build/app/zephyr/zephyr.elf"


@pytest.mark.parametrize(
    ("settings", "chip", "baud"), [({}, "an505", 460800), ({"chip": "x", "baud": 9600}, "x", 9600)]
)
def test_the_build_names_the_chip_and_baud_unless_the_user_does(
    project, tmp_path, settings, chip, baud
):
    copy_of_build(project, "m33", tmp_path / "build", qemu=[])
    target = zephyr_target(tmp_path, **settings)
    assert (target.kind, target.chip, target.baud) == ("pyocd", chip, baud)


def test_a_board_is_flashed_through_pyocd(project, tmp_path, monkeypatch):
    install_probe_plugin(tmp_path / "site")
    places = [tmp_path / "site", Path(__file__).parents[1]]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, places)), prepend=os.pathsep)
    monkeypatch.setenv("QEMU_PROBES", str(tmp_path))
    for name in ("npucheck.toml", "kernels.py"):
        shutil.copy(project.folder / name, tmp_path)
    copy_of_build(project, "m33", tmp_path / "build", qemu=[])
    board = QemuBoard(tmp_path, "QEMU0001", "stand-in")
    try:
        pack = make_pack(tmp_path / "a.pack")
        configure(tmp_path, "board", kind="zephyr", probe=board.probe_id, pack=pack, timeout=0.1)
        only = "--only=kernels.app_copy.values"
        outcome = run(tmp_path, "--target", "board", "--port", board.port, only)
        assert "algorithm" in board.events(), outcome.output
    finally:
        board.unplug()
    assert outcome.verdicts["kernels.app_copy.values"] == "pass", outcome.output
    assert outcome.report["target"]["description"] == "an505 through pyOCD, at 460800 baud"
    assert outcome.report["build"]["optimization"] == "-O1"
    assert outcome.report["target"]["clock_hz"] == 12_000_000
    assert {each["unit"] for each in outcome.report["costs"]} == {"cycles"}


def test_a_wrong_declaration_is_refused_before_it_is_called(project, tmp_path):
    shutil.copy(project.folder / "npucheck.toml", tmp_path)
    declared = (project.folder / "kernels.py").read_text().replace('"size_t"', '"uint8_t"')
    (tmp_path / "kernels.py").write_text(declared)
    copy_of_build(project, "m3", tmp_path / "m3")
    outcome = run(tmp_path, "--target", "m3")
    assert (outcome.status, "kernels.py" in outcome.output) == (2, True), outcome.output


def test_kconfig_defines_exactly_the_options_that_the_module_reads(project):
    module = project.folder / "npucheck"
    files = [*module.glob("port/*"), *module.glob("*.cmake"), module / "CMakeLists.txt"]
    read = {
        name for path in files for name in re.findall(r"CONFIG_(NPUCHECK\w*)", path.read_text())
    }
    assert read == set(re.findall(r"config (NPUCHECK\w*)", (module / "Kconfig").read_text()))


def test_the_id_follows_the_code_and_a_misspelt_hook_stops_the_build(project):
    def build_id():
        return json.loads((project.folder / "m3/npucheck/build.json").read_text())["id"]

    first, main = build_id(), project.folder / "src" / "main.c"
    text = main.read_text()
    try:
        main.write_text(text.replace("note('r')", "note('R')"))
        assert project.build("m3")[0] == 0
        assert build_id() != first
        status, said = project.build("m3", NPUCHECK_RESET='"app_rewind app_rewnd"')
        assert status != 0
        assert "CONFIG_NPUCHECK_RESET names app_rewnd, which this application does not" in said
    finally:
        main.write_text(text)
        assert project.build("m3")[0] == 0
