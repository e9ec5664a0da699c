"""The keys of `[targets.<name>]`, and the targets that need no such table."""

from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from pydantic import Field, ValidationInfo, field_validator

from npucheck.core._errors import unknown
from npucheck.core._validation import Argument, Define, Table
from npucheck.targets._platforms import PLATFORMS

Optimization: TypeAlias = Literal["-O0", "-O1", "-O2", "-O3", "-Os", "-Og", "-Oz", "-Ofast"]
File: TypeAlias = Annotated[Path, Field(strict=False)]

BUILT_IN = (*PLATFORMS, "serial", "zephyr")
KINDS = (*BUILT_IN, "pyocd", "command")
RISC_V_KIND = "qemu-rv32"
WITH_PROBE = ("frdm-mcxn947", "pyocd")
WITH_PORT = (*WITH_PROBE, "serial")


class TargetSettings(Table):
    """The configuration makes `pack`, `elf` and `build` absolute."""

    kind: str
    # Seconds that one call may take. In QEMU a second is 400 million instructions.
    timeout: float = Field(default=5, ge=0.1, le=25)

    # For the kinds that npucheck builds. The lists add to those of [implementation].
    compiler: Argument | None = None
    optimization: Optimization | None = None
    sanitizers: bool = True
    sources: list[str] = Field(default_factory=list)
    cpp_sources: list[str] = Field(default_factory=list)
    exclude: list[str] = Field(default_factory=list)
    compile_commands: Argument | None = None
    include: list[str] = Field(default_factory=list)
    defines: list[Define] = Field(default_factory=list)
    cflags: list[Argument] = Field(default_factory=list)
    ldflags: list[Argument] = Field(default_factory=list)
    stack: int | None = Field(default=None, ge=2048)
    heap: int | None = Field(default=None, ge=1024)
    # For `frdm-mcxn947`.
    clock_mhz: Literal[48, 150] | None = None
    # For `qemu-rv32`: the bits in a vector register, and what becomes of the tail and masked lanes
    # that the code declares to be of no interest. Silicon may do either.
    vlen: Literal[128, 256, 512, 1024] = 128
    agnostic_lanes: Literal["ones", "kept"] = "ones"

    # For boards and serial links. A list gives one board to each worker.
    port: str | list[str] | None = None
    baud: int = Field(default=115200, gt=0)
    # The levels of the port's control lines. Both are on unless they are set.
    dtr: bool | None = None
    rts: bool | None = None
    probe: str | list[str] | None = None
    pack: File | None = None
    swd_clock: int = Field(default=1_000_000, gt=0)
    chip: str | None = None
    # A prebuilt image: flashed by `pyocd`, and used by any kind to name the place of a crash.
    elf: File | None = None

    # For `zephyr`: the build folder. It stays when a board makes the kind `pyocd`.
    build: File | None = None

    # For `command`: a program and its arguments, run in the configuration's folder.
    command: list[Argument] = Field(default_factory=list)

    @field_validator("clock_mhz")
    @classmethod
    def _require_our_board(cls, mhz: int | None, given: ValidationInfo) -> int | None:
        if mhz and given.data.get("kind") != "frdm-mcxn947":
            raise ValueError("only a target of kind 'frdm-mcxn947' can set it. Take the key out")
        return mhz

    @field_validator("vlen", "agnostic_lanes")
    @classmethod
    def _require_risc_v(cls, value: object, given: ValidationInfo) -> object:
        if given.data.get("kind") != RISC_V_KIND:
            raise ValueError(f"only a target of kind '{RISC_V_KIND}' can set it. Take the key out")
        return value

    @property
    def spoils_lanes(self) -> bool:
        return self.kind == RISC_V_KIND and self.agnostic_lanes == "ones"

    @field_validator("kind")
    @classmethod
    def _require_known(cls, kind: str) -> str:
        if kind not in KINDS:
            raise ValueError(unknown("kind", kind, KINDS))
        return kind
