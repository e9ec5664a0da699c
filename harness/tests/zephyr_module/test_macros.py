"""A profile follows the macros of the Zephyr build, and not those of npucheck.toml."""

import json
import shutil

import pytest

from npucheck.config._config import load_config

pytestmark = [pytest.mark.qemu, pytest.mark.cmake, pytest.mark.target("zephyr")]

MACRO = "CMSIS_NN_USE_SINGLE_ROUNDING"


@pytest.mark.parametrize(("header", "rounding"), [("", "double"), (f"#define {MACRO}", "single")])
def test_a_macro_in_a_forced_header_counts(project, tmp_path, header, rounding):
    build = tmp_path / "build"
    for name in ("zephyr/.config", "zephyr/zephyr.elf", "npucheck/build.json"):
        (build / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(project.folder / "m3" / name, build / name)
    (build / "autoconf.h").write_text(f"#ifdef __ARM_ARCH_7M__\n{header}\n#endif\n")
    (tmp_path / "add.c").write_text("int arm_elementwise_add_s8(void) { return 0; }")
    command = "arm-none-eabi-gcc -mcpu=cortex-m3 -imacros autoconf.h -c ../add.c"
    entry = {"directory": str(build), "file": "../add.c", "command": command}
    (build / "compile_commands.json").write_text(json.dumps([entry]))
    text = f'[implementation]\napis = ["cmsis_nn"]\ndefines = ["{MACRO}"]'
    (tmp_path / "npucheck.toml").write_text(text)
    assert load_config(tmp_path).with_defines("zephyr", []).profile("cmsis_nn").rounding == rounding
