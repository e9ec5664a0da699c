"""The second build, in which the code under test tells of each branch and comparison."""

from pathlib import Path

from npucheck.build._firmware import Firmware, build
from npucheck.build._units import TRACER
from npucheck.config._config import Config
from npucheck.core._cache import digest, recall, remember
from npucheck.core._errors import SetupError
from npucheck.core._paths import cache_folder
from npucheck.targets._platforms import VIRTUAL

# A callback that is jumped to, and not called, could not tell where from.
_TRACING = (
    *("-fsanitize-coverage=trace-pc,trace-cmp", "-fno-optimize-sibling-calls"),
    *("-fno-lto", "-fno-inline", "-w", "-gdwarf-4"),  # addr2line mixes up the files of DWARF 5.
)
# These keep each condition of the source a branch of its own.
_FOR_GCC = ("-Og", "-fno-reorder-blocks", "--param=logical-op-non-short-circuit=0")
_FOR_CLANG = ("-O1", "-Xclang", "-fsanitize=fuzzer-no-link", "-fsanitize-coverage=bb,no-prune")


class UntraceableError(Exception):
    """The message goes on from "since"."""


def build_traced(config: Config, target: str, ordinary: Firmware | None) -> Path:
    """The traced image of the same sources as `ordinary`. Raises UntraceableError."""
    if ordinary is None:
        raise UntraceableError("npucheck does not build this target's firmware")
    if config.target(target).kind not in VIRTUAL:
        raise UntraceableError("only the sim and QEMU are traced")
    if all(name.endswith((".s", ".S")) for name in config.sources(target).compiled):
        raise UntraceableError("the code under test is prebuilt, or is assembly")
    gentle = _FOR_CLANG if "clang version" in ordinary.compiler_version else _FOR_GCC
    # That id is a digest of the image and the sources, so a warm build preprocesses nothing twice.
    key = digest(
        repr((ordinary.build_id, ordinary.flags, _TRACING, gentle)).encode() + TRACER.read_bytes()
    )
    name, _, content = (recall(key) or "").partition(" ")
    elf = cache_folder() / "images" / name
    if not (elf.is_file() and digest(elf.read_bytes()) == content):
        elf = _built(config, target, gentle)
        remember(key, f"{elf.name} {digest(elf.read_bytes())}")
    return elf


def _built(config: Config, target: str, gentle: tuple[str, ...]) -> Path:
    try:
        return build(config, target, (*_TRACING, *gentle)).elf
    except SetupError:
        pass  # Inline assembly may need the registers and constants of its own level.
    try:
        return build(config, target, [flag for flag in _TRACING if flag != "-fno-inline"]).elf
    except SetupError as error:
        first, *rest = str(error).splitlines()
        cause = next((line for line in rest if "error" in line), rest[0] if rest else "")
        raise UntraceableError(f"with tracing, {first} {cause.strip():.200}") from None
