"""A runtime for .tflite models that one of our adapters fits: TFLite Micro, or an NPU's HAL."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from npucheck.apis.tflite._adapters import additions_in, operators_in
from npucheck.build._firmware import build
from npucheck.build._symbols import symbols_of
from npucheck.config._compile_commands import CompileCommands
from npucheck.config._user_paths import COMPILED
from npucheck.core._errors import BenchError, SetupError
from npucheck.discovery._draft import Draft, Lists
from npucheck.discovery._tree import MOST_ENTRIES, Place, Tree, place_of

_INTERPRETER = "tensorflow/lite/micro/micro_interpreter"
_DEPENDENCIES = (
    "flatbuffers/flatbuffers.h",
    "fixedpoint/fixedpoint.h",
    "ruy/profiler/instrumentation.h",
)
_ITS_OWN_FOLDERS = ("tensorflow", "signal", "python", "third_party", "codegen")
_ALLOCATE = b"_ZN6tflite16MicroInterpreter15AllocateTensorsEv"
_A_KERNEL_OF_ARMS = "arm_convolve_wrapper_s8"
_LARGEST_LIBRARY = 1 << 30
_MOST_LINES_QUOTED = 8
_ARM, _RISC_V = 40, 243
# From the attributes that Arm's compilers put in an object file.
_CORES = {
    "qemu-m55": rb"8\.1-M\.MAIN|[Cc]ortex-[Mm][58]5",
    "qemu-m33": rb"8-M\.MAIN|[Cc]ortex-[Mm]33",
    "qemu-m4": rb"7E-M|[Cc]ortex-[Mm][47]",
}
_RUNS_MODELS = re.compile(rb"tflite::|TfLite[A-Z]\w+|neutronModelPrepare|ethosu_invoke")
_COMMENT = re.compile(rb"/\*.*?\*/|//[^\n]*", re.DOTALL)


@dataclass(frozen=True)
class _Library:
    """`defines` are those that it was built with, and that change what its headers mean."""

    name: str
    target: str
    is_tflm: bool
    defines: list[str]


def fitted_to_tflm(tree: Tree) -> tuple[Draft, bool] | None:
    """The draft and whether it builds. None with no built TFLM, or an adapter of their own."""
    headers = sorted(tree.ending_in(f"{_INTERPRETER}.h"), key=len)
    if not headers:
        return None
    root = headers[0].removesuffix(f"{_INTERPRETER}.h")
    its_own = tuple(f"{root}{name}/" for name in _ITS_OWN_FOLDERS)
    others = [name for name in tree.sources + tree.headers if not name.startswith(its_own)]
    if any(b"npucheck_runtime_load" in tree.read(name) for name in others):
        return None
    draft = Draft(tree.folder, ["tflite"], profiles={"tflite": {"adapter": "tflm"}})
    if not (_take_libraries(tree, draft) or _take_compiled_sources(tree, draft, its_own)):
        return None
    if not draft.compile_commands:
        folders = [root, *_dependencies(tree, root)]
        draft.shared.include = list(dict.fromkeys(each.rstrip("/") or "." for each in folders))
    _take_resolver(tree, draft, others)
    try:
        build(draft.config().with_defines(draft.target, []), draft.target)
    except (SetupError, BenchError) as error:
        quoted = "\n".join(str(error).splitlines()[:_MOST_LINES_QUOTED])
        draft.asks.append(
            f"Add what is lacking to `sources`, `include` or `cflags`, since {quoted}"
        )
        return draft, False
    return draft, True


def note_unbuilt_tflm(tree: Tree, draft: Draft) -> None:
    if tree.ending_in(f"{_INTERPRETER}.h") and "tflite" not in draft.apis:
        draft.notes.append(
            "TFLite Micro is here, but no library of it and no compile_commands.json. To check it, "
            "build it and run `npucheck init` again."
        )


def add_npu_adapter(tree: Tree, draft: Draft) -> None:
    """Only where the HAL's backend seems to run real models, which a stub does not."""
    files = draft.shared.sources + draft.shared.cpp_sources
    code = (_COMMENT.sub(b" ", tree.read(name)) for name in files)
    if (
        "npu_hal" in draft.apis
        and "tflite" not in draft.apis
        and any(map(_RUNS_MODELS.search, code))
    ):
        draft.apis = [*draft.apis, "tflite"]
        draft.profiles["tflite"] = {"adapter": "synaptic_npu"}
        draft.notes.append(
            "The NPU HAL seems to run .tflite models, so it is also checked as a runtime. If it "
            "takes them converted, set `converter`: see docs/apis/tflite.md."
        )


def _dependencies(tree: Tree, root: str) -> Iterator[str]:
    for header in _DEPENDENCIES:
        found = sorted(tree.ending_in(header), key=lambda name: (not name.startswith(root), name))
        yield from (name.removesuffix(header) for name in found[:1])


def _take_libraries(tree: Tree, draft: Draft) -> bool:
    """For each target the newest, with CMSIS-NN if that was built apart."""
    libraries = list(_libraries(tree.folder))
    for library in (each for each in libraries if each.is_tflm):
        if library.target in draft.by_target:
            draft.notes.append(f"Left out {library.name}, an older build for {library.target}.")
            continue
        names = [library.name]
        if _A_KERNEL_OF_ARMS in symbols_of(names, tree.folder).needed:
            names += [e.name for e in libraries if e.target == library.target and not e.is_tflm][:1]
        draft.by_target[library.target] = Lists(sources=names, defines=library.defines)
    draft.target = "sim" if "sim" in draft.by_target else next(iter(draft.by_target), "sim")
    return bool(draft.by_target)


def _libraries(folder: Path) -> Iterator[_Library]:
    """Those with TFLM or CMSIS-NN, newest first. Unlike sources, they may be in a build folder."""
    paths, count = [], 0
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths += [
            Path(parent, name) for name in files if name.endswith(".a") and name.isprintable()
        ]
        if (count := count + len(files) + 1) > MOST_ENTRIES:
            break
    paths = [path for path in paths if path.is_file() and path.stat().st_size <= _LARGEST_LIBRARY]
    for path in sorted(paths, key=lambda path: -path.stat().st_mtime):
        with suppress(OSError):
            content = path.read_bytes()
            has_arms = _A_KERNEL_OF_ARMS.encode() in content
            if _ALLOCATE in content or has_arms:
                macros = {
                    "TF_LITE_STATIC_MEMORY": b"TfLiteIntArrayCreate\0" not in content,
                    "USE_TFLM_COMPRESSION": b"DecompressTensorToBuffer" in content,
                    "CMSIS_NN": has_arms,
                }
                defines = [name for name, is_on in macros.items() if is_on]
                name = path.relative_to(folder).as_posix()
                yield _Library(name, _target_of(content), _ALLOCATE in content, defines)


def _target_of(archive: bytes) -> str:
    start = archive.find(b"\x7fELF")
    machine = int.from_bytes(archive[start + 18 : start + 20], "little")
    if machine != _ARM:
        return "qemu-rv32" if machine == _RISC_V else "sim"
    attributes = archive[archive.find(b"aeabi\0", start) :][:64]
    return next((name for name, core in _CORES.items() if re.search(core, attributes)), "qemu-m3")


def _take_compiled_sources(tree: Tree, draft: Draft, its_own: tuple[str, ...]) -> bool:
    """Those of TFLM, and of CMSIS-NN, that the user's build compiles."""
    for path in tree.databases:
        with suppress(ValueError):
            files = CompileCommands(path, 1).files
            names = [os.path.relpath(file, tree.folder.resolve()) for file in files]
            if any(name.endswith(f"{_INTERPRETER}.cc") for name in names):
                draft.compile_commands = os.path.relpath(path, tree.folder)
                draft.shared.sources = sorted(
                    name
                    for name in set(names)
                    if name.startswith(its_own) or Path(name).name.startswith("arm_")
                    if name.endswith(COMPILED) and not re.search(r"_test\.|/examples/", name)
                )
                return True
    return False


def _take_resolver(tree: Tree, draft: Draft, files: list[str]) -> None:
    found = [
        name
        for name in files
        if place_of(name) is Place.OWN
        if operators_in(additions_in(tree.read(name).decode(errors="replace")))
    ]
    if len(found) == 1:
        draft.profiles["tflite"]["resolver"] = found[0]
        draft.notes.append(f"Only the operators that {found[0]} registers are checked.")
    elif found:
        draft.notes.append(
            f"{len(found)} files have a resolver, such as {found[0]}, so every operator is "
            "checked. To check just yours, name its file as `resolver` in [profile.tflite]."
        )
