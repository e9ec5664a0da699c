"""The test application, built with the exported module against a stand-in for Zephyr."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bench.rig.command import npucheck

HERE = Path(__file__).parent

# What Kconfig would make of the application and the module's defaults.
COMMON = {
    "NPUCHECK": "y",
    "NPUCHECK_SETUP": '"app_open"',
    "NPUCHECK_RESET": '"app_rewind"',
    "NPUCHECK_MEMORY_SIZE": 16384,
    "NPUCHECK_STACK_SIZE": 4096,
    "NPUCHECK_FENCES": "y",
    "KERNEL_BIN_NAME": '"zephyr"',
    "BOARD": '"stand-in"',
    "MAIN_THREAD_PRIORITY": 0,
    **dict.fromkeys(["ARM", "CPU_CORTEX_M", "ARMV7_M_ARMV8_M_MAINLINE", "CORTEX_M_SYSTICK"], "y"),
    **dict.fromkeys(["MULTITHREADING", "ASSERT", "SHELL_BACKEND_SERIAL"], "y"),
    **dict.fromkeys(["SYS_HEAP_RUNTIME_STATS", "COMMON_LIBC_MALLOC"], "y"),
}
BOARDS = {
    "m3": {
        "NPUCHECK_MAIN_MS": 0,
        **dict.fromkeys(["NPUCHECK_SEMIHOSTING", "NPUCHECK_EXACT_TIMER"], "y"),
        **dict.fromkeys(["QEMU_TARGET", "SOC_TI_LM3S6965"], "y"),
    },
    "m33": {"NPUCHECK_MAIN_MS": 50, "NPUCHECK_UART": "y", "NPUCHECK_FILLER_SIZE": 4096},
}


class Project:
    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(HERE / "app", folder, dirs_exist_ok=True)
        exported = npucheck(folder, "export-agent", "--zephyr", "npucheck")
        assert exported.status == 0, exported.output
        with (folder / "npucheck.toml").open("a") as file:
            print('[profile.npu_hal]\nname = "stub"', file=file)
            print("[targets.zephyr]\ntimeout = 0.1", file=file)
            for board in BOARDS:
                print(f'[targets.{board}]\nkind = "zephyr"\nbuild = "{board}"', file=file)
                print("timeout = 0.1", file=file)

    def build(self, board, **changes):
        """Returns the exit status, and all that the tools said."""
        options = COMMON | BOARDS[board] | changes
        configure = [
            *("cmake", "-GNinja", "-S.", f"-B{board}", f"-DBOARD={board}"),
            f"-DPYTHON_EXECUTABLE={sys.executable}",
            f"-DZephyr_DIR={HERE / 'stand_in'}",
            f"-DEXTRA_ZEPHYR_MODULES={self.folder / 'npucheck'}",
            *(f"-DCONFIG_{name}={value}" for name, value in options.items()),
        ]
        said = ""
        for command in configure, ["ninja", "-j1", "-C", board]:
            done = subprocess.run(
                command, cwd=self.folder, capture_output=True, text=True, timeout=600
            )
            said += done.stdout + done.stderr
            if done.returncode:
                break
        return done.returncode, said


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("my application é"))
    for board in BOARDS:
        status, said = project.build(board)
        assert status == 0, said
        assert "warning" not in said, said
    return project
