"""A step of the Zephyr build: finds out which functions the application's libraries define.

It writes npucheck_build.h for the agent, and build.json for npucheck. It runs in Zephyr's Python,
which need not have npucheck.
"""

import hashlib
import json
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

MODULE = Path(__file__).parent
TOOL_SECONDS = 300
HOOKS = {"setup": "npucheck_setup", "reset": "npucheck_reset"}
# Those that decide the code, and not the warnings or the search for headers.
TELLING_FLAG = re.compile(r"-(?!.*prefix-map|fdiagnostics)([OfmDU]|std=|-?specs=)")


def main(folder: Path) -> None:
    lines = (folder / "settings.txt").read_text("utf-8").splitlines()
    settings = dict(line.split("=", 1) for line in lines)
    wanted = json.loads((MODULE / "apis.json").read_text("utf-8"))
    libraries = settings["libraries"].split(";")

    defined = definitions(settings["nm"], libraries)
    found = {ours: defined[name] for ours, name in wanted["symbols"].items() if name in defined}
    present = {*found, *wanted["adapted"]}
    apis = {api: names for api, names in wanted["apis"].items() if present.intersection(names)}
    if not apis:
        sys.exit(
            f"npucheck: this application defines no function of {', '.join(wanted['apis'])}. Turn"
            " on the code under test, or correct `apis` in npucheck.toml and export again."
        )
    calls = {hook: hook_calls(hook, settings[hook], defined) for hook in HOOKS}
    build_id = digest([*map(Path, libraries), Path(settings["kconfig"]), *MODULE.glob("*/*.[ch]*")])
    symbols = sorted({*present, *HOOKS.values()})
    (folder / "npucheck_build.h").write_text(header(build_id, list(apis), symbols, calls), "utf-8")

    objects = Counter(found[name] for names in apis.values() for name in names if name in found)
    # There is none if an adapter of npucheck's defines them all.
    origin = next(iter(objects.most_common(1)), (("", ""), 0))[0]
    qemu = settings["qemu"].replace("QEMU-NOTFOUND", f"qemu-system-{settings['processor']}")
    chip = re.search(r"(?:^|;)(?:--target|-t)[=; ]([^;]+)", settings["pyocd"])
    description = {
        "id": build_id,
        **{key: settings[key] for key in ("board", "zephyr", "elf")},
        "compiler": output_of(settings["compiler"], "--version").partition("\n")[0],
        "flags": flags_of(*origin, folder.parent / "compile_commands.json"),
        "symbols": symbols,
        "qemu": [qemu, *settings["machine"].split(";")] if qemu else [],
        "semihosting": bool(settings["semihosting"]),
        "chip": chip and chip[1],
        "baud": int(settings["baud"]) if settings["baud"] else None,
    }
    (folder / "build.json").write_text(json.dumps(description, indent=1), "utf-8")


def definitions(nm: str, libraries: list[str]) -> dict[str, tuple[str, str]]:
    """The library and the object file that each global symbol is in."""
    listing = output_of(nm, "--portability", "--print-file-name", "--extern-only", *libraries)
    lines = re.findall(r"^(.*?)(?:\[([^\[]*)\])?: (\w+) [ABCDGRSTVW] ", listing, re.MULTILINE)
    return {symbol: (library, member) for library, member, symbol in lines}


def hook_calls(hook: str, listed: str, defined: dict[str, tuple[str, str]]) -> list[str]:
    """The functions that the option names, and then the application's own hook."""
    names = re.findall(r'[^\s,;"]+', listed)
    for name in names:
        if name not in defined:
            sys.exit(
                f"npucheck: CONFIG_NPUCHECK_{hook.upper()} names {name}, which this application"
                " does not define. Give bare names of functions that are not static."
            )
    own = HOOKS[hook]
    return names + [own] * (own in defined and own not in names)


def header(build_id: str, apis: list[str], symbols: list[str], calls: dict[str, list[str]]) -> str:
    text = (MODULE / "npucheck_build.h.in").read_text("utf-8").replace("@BUILD_ID@", build_id)
    text = text.replace("@APIS@", " ".join(f"X({api})" for api in apis))
    for name in symbols:
        text = text.replace(f"NPUCHECK_HAS_{name} 0", f"NPUCHECK_HAS_{name} 1")
    for hook, names in calls.items():
        text += f"#define NPUCHECK_{hook.upper()}_CALLS(X) {' '.join(f'X({n})' for n in names)}\n"
        text += f"#define {HOOKS[hook]} npucheck_zephyr_{hook}\n"
    return text


def digest(files: list[Path]) -> str:
    parts = sorted(hashlib.sha256(path.read_bytes()).digest() for path in files)
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def flags_of(library: str, member: str, commands: Path) -> list[str]:
    """Empty for a library that came ready built."""
    target = f"CMakeFiles/{Path(library).stem.removeprefix('lib')}.dir/"
    for entry in json.loads(commands.read_text("utf-8")) if commands.exists() else []:
        words = shlex.split(entry["command"])
        if any(target in word and word.endswith(f"/{member}") for word in words):
            return [word for word in words if TELLING_FLAG.match(word)]
    return []


def output_of(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, timeout=TOOL_SECONDS)
    if done.returncode:
        sys.exit(f"npucheck: {command[0]} failed: {done.stderr.decode(errors='replace')}")
    return done.stdout.decode(errors="replace")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
