"""An image that is older than its sources is refused, until it is built again."""

import os
import subprocess
import time

import pytest

from bench.rig.command import configure
from npucheck.config._config import load_config
from npucheck.core._errors import SetupError
from npucheck.targets._zephyr_age import changes_since

pytestmark = pytest.mark.cmake

FILES = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(app C)
        file(GLOB sources CONFIGURE_DEPENDS *.c)
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS prj.conf)
        add_custom_target(in_every_build COMMAND true)
        add_executable(zephyr.elf ${sources})
        add_dependencies(zephyr.elf in_every_build)
    """,
    "main.c": '#include "my size.h"\nint main(void) { return SIZE; }',
    "my size.h": "#define SIZE 0",
    "prj.conf": "",
    "notes.txt": "",
}


def touch(path):
    time.sleep(0.02)  # The file system's clock is coarse.
    os.utime(path)


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_each_kind_of_change_is_seen_and_a_build_cures_it(tmp_path, generator):
    folder = tmp_path / "my äpp"
    folder.mkdir()
    build = folder / "build"

    def cmake(*arguments):
        subprocess.run(["cmake", *arguments], cwd=folder, check=True, timeout=120)

    def change():
        return next(changes_since(build / "zephyr.elf", build), "")

    for name, text in FILES.items():
        (folder / name).write_text(text)
    cmake("-G", generator, "-B", build)
    cmake("--build", build)
    touch(folder / "notes.txt")
    assert not change()
    for name in ("main.c", "my size.h", "prj.conf", "CMakeLists.txt"):
        touch(folder / name)
        assert change().endswith(f"{name} has changed")
        cmake("--build", build)
        assert not change()
    cmake("-B", build, "-DCMAKE_C_FLAGS=-DFAST")
    assert "flags" in change()
    cmake("--build", build)
    assert not change()
    (folder / "my size.h").unlink()
    assert change().endswith("my size.h is gone")


@pytest.mark.target("zephyr")
@pytest.mark.qemu
def test_the_target_refuses_it(project, tmp_path):
    configure(tmp_path, "zephyr", build=project.folder / "m3")
    running = load_config(tmp_path)
    settings = running.target("zephyr")
    header = project.folder / "src" / "kernels.h"
    before = header.stat()
    try:
        touch(header)
        with pytest.raises(SetupError, match=r"older than its sources: .*kernels.h.*west build"):
            load_config(tmp_path).target("zephyr")
        assert running.target("zephyr") == settings
    finally:
        os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
