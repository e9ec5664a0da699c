"""The worked example of docs/own-firmware.md, followed to the letter."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from bench.rig.cable import Cable
from bench.rig.command import npucheck, run
from npucheck.cli._export import export_agent
from npucheck.config._config import load_config
from npucheck.core._errors import SetupError
from npucheck.core._paths import sample_folder
from npucheck.device import open_device

GUIDE = (Path(__file__).parents[3] / "docs" / "own-firmware.md").read_text("utf-8")


def block(language, containing):
    blocks = re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)
    return next(each for each in blocks if containing in each)


def follow_the_guide(folder, apis):
    for api in apis:
        shutil.copytree(sample_folder(api), folder / "src", dirs_exist_ok=True)
    implementation = f'[implementation]\nname = "mine"\napis = {apis}\nsources = ["src/*.c"]\n'
    (folder / "npucheck.toml").write_text(implementation + block("toml", "[targets.mine]"))
    (folder / "port.c").write_text(block("c", "port.c"))
    exported = npucheck(folder, *block("sh", "export-agent").split()[1:])
    assert exported.status == 0, exported.output


def compile_firmware(folder):
    command = block("sh", "cc -std=c11")
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my firmware é")
    follow_the_guide(folder, ["npu_hal", "process", "pooling", "mask", "tidl"])
    compile_firmware(folder)
    return folder


@pytest.mark.long
def test_a_command_target_checks_the_example(project):
    outcome = run(project, "--target", "mine", "--api", "npu_hal", "--api", "tidl")
    assert outcome.status == 0, outcome.output
    assert outcome.report["build"]["id"] == "exported"
    assert outcome.verdicts["npu_hal.load_model.ok"] == "pass"
    # The example's port has no timer, and that is no pass.
    assert outcome.verdicts["npu_hal.load_model.busy"] == "not-tested"
    # Nor can it see a stray read, or the heap.
    assert outcome.verdicts["tidl.layer.in-bounds"] == "not-tested"
    assert outcome.verdicts["tidl.layer.no-leak"] == "not-tested"


@pytest.mark.long
def test_the_serial_target_checks_the_example(project):
    with Cable([project / "firmware"]) as cable:
        only = ["--only", "process.top-k"]
        outcome = run(project, "--target", "serial", "--port", cable.port, *only, out="serial")
    assert outcome.status == 0, outcome.output
    others = {id: v for id, v in outcome.verdicts.items() if id.startswith(only[1]) and v != "pass"}
    # The example's port has no fence and no sanitizer, and cannot measure the heap.
    unseen = "in-bounds", "no-leak", "no-undefined-behaviour"
    assert others == {f"process.top-k.{name}": "not-tested" for name in unseen}


def test_edits_to_the_header_count_and_a_crash_of_a_command_is_the_codes_fault(tmp_path):
    follow_the_guide(tmp_path, ["pooling"])
    header = tmp_path / "npucheck" / "npucheck_build.h"
    text = header.read_text().replace("HAS_maxpool2d_ext 1", "HAS_maxpool2d_ext 0")
    header.write_text(text.replace("HAS_npucheck_reset 0", "HAS_npucheck_reset 1"))
    crash = "#include <signal.h>\nvoid npucheck_reset(void) { raise(SIGKILL); }\n"
    (tmp_path / "src" / "hooks.c").write_text(crash)
    compile_firmware(tmp_path)
    with open_device(tmp_path, "mine") as device:
        session = device._session
        assert "maxpool2d" in session.hello.symbols
        assert "maxpool2d_ext" not in session.hello.symbols
        _, case = session.client("pooling")._workloads()["maxpool2d"]
        assert "Killed" in device.run(case)["crash"]["what"]


def test_hooks_that_the_sources_define_are_switched_on(tmp_path):
    (tmp_path / "hooks.c").write_text(
        "void npucheck_setup(void);\nvoid npucheck_reset(void)\r\n{\r\n    npucheck_setup();\r\n}"
    )
    (tmp_path / "npucheck.toml").write_text('[implementation]\napis=["tidl"]\nsources=["*.c"]')
    files = export_agent(tmp_path / "out", load_config(tmp_path))
    header = (tmp_path / "out" / "npucheck_build.h").read_text()
    assert "HAS_npucheck_reset 1" in header
    assert "HAS_npucheck_setup 0" in header
    assert [path.name for path in files if path.parent.name == "bindings"] == ["tidl.c"]


@pytest.mark.parametrize("needs", ["", "#include <vendor_sdk.h>\n"])
def test_only_the_functions_that_the_sources_define_are_switched_on(tmp_path, needs):
    (tmp_path / "a é.c").write_text(
        f"\ufeff{needs}void maxpool2d_ext(void);\r\n/* void avgpool2d_global(void) {{}} */\r\n"
        "#if 0\nvoid avgpool2d_global_ext(void) {}\n#endif\n"
        "void maxpool2d(void (*done)(void))\n{\n    maxpool2d_ext();\n}\n"
        "void (*stage)(void);\nvoid *syn_postprocess_nms = &stage;\n"
    )
    (tmp_path / "b.c").write_text("void syn_postprocess_argmax(void) {}\n")
    subprocess.run(["cc", "-c", "b.c"], cwd=tmp_path, check=True, timeout=60)
    (tmp_path / "npucheck.toml").write_text(
        '[implementation]\napis=["pooling", "process", "tidl"]\nsources=["a*.c", "b.o"]'
    )
    export_agent(tmp_path / "out", load_config(tmp_path))
    header = (tmp_path / "out" / "npucheck_build.h").read_text()
    switched_on = set(re.findall(r"HAS_(\w+) 1", header))
    stages = {"syn_postprocess_nms", "syn_postprocess_argmax"}
    # Nothing of tidl is in the sources, so it must come from elsewhere.
    assert switched_on == {"maxpool2d", *stages, "npucheck_tidl_layers"}


def test_an_edited_file_is_never_overwritten(tmp_path):
    files = export_agent(tmp_path, None)
    header, readme = tmp_path / "npucheck_build.h", tmp_path / "README.md"
    header.write_bytes(header.read_bytes().replace(b"\n", b"\r\n"))
    assert export_agent(tmp_path, None) == files

    header.write_text("/* mine */")
    readme.unlink()
    with pytest.raises(SetupError, match=r"would overwrite .*npucheck_build\.h"):
        export_agent(tmp_path, None)
    assert header.read_text() == "/* mine */"
    assert not readme.exists()
    with pytest.raises(SetupError, match="Choose another folder"):
        export_agent(header, None)
