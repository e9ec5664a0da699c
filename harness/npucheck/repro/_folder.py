"""A reproducer's folder: run.sh, case.c, the harness's own C in an archive, and a bug report."""

import gzip
import io
import os
import re
import shlex
import shutil
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from npucheck.build._firmware import Firmware, build
from npucheck.build._objects import Unit
from npucheck.config._config import Config
from npucheck.core._errors import NpucheckError
from npucheck.core._paths import FIXTURES, cache_folder
from npucheck.report._model import Failure, Report
from npucheck.report._tracker import tracker_report
from npucheck.targets._open import qemu_command
from npucheck.targets._platforms import EMULATORS, VIRTUAL
from npucheck.targets._settings import TargetSettings

# A board's code runs on its core in QEMU. For any other firmware, the sim stands in.
_STAND_INS = {"frdm-mcxn947": "qemu-m33"}
_ONLY_NAMES_PATHS = ("-ffile-prefix-map=", "-fdebug-prefix-map=")

_SCRIPT = """\
#!/bin/sh
# Builds the code under test, and makes the calls of case.c on {target}.
# Exits 1 while the bug is there, 0 once it is fixed, and 2 if it cannot tell.
#
#     sh run.sh [FOLDER]
#
# FOLDER is the one that has {first}.
# Set REPRO_CC to use another compiler.
here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd -P) || exit 2
sources=${{1:-"$here"/{sources}}}
[ -n "$1" ] || [ -e "$sources"/{quoted_first} ] || sources=.
work=$(mktemp -d) || exit 2
trap 'rm -rf "$work"' EXIT
trap 'exit 2' HUP INT TERM
harness=$work/harness
count=0

# This C calls the code under test, with memory round its buffers that shows any stray access.
tar -xzf "$here/harness.tar.gz" -C "$work" || exit 2

# Takes the compiler's flags, for the file that $source names.
compile() {{
    count=$((count + 1))
    "$compiler" "$@" "$source" -c -o "$work/$side$((10000 + count)).o" || exit 2
}}

build() {{
    CDPATH= cd -- "$sources" || exit 2
    if [ ! -e {quoted_first} ]; then
        echo "$PWD has no "{quoted_first}". Give the folder that has: sh run.sh FOLDER" >&2
        exit 2
    fi
    echo "Building the sources in $PWD"
{steps}
}}

compiler=${{REPRO_CC:-{compiler}}}
(build) || exit 2
cc -I"$harness/agent" -I"$harness/repro" "$here/case.c" "$harness/repro/check.c" \\
    "$harness/agent/frame.c" -lm -o "$work/check" || exit 2
"$work/check" {command}"$work/image.elf"
"""


def repro_files(
    folder: str,
    program: str,
    failure: Failure,
    report: Report,
    config: Config,
    firmware: Firmware | None,
    out: Path,
    *,
    title: str,
    when: str | None = None,
) -> dict[str, bytes]:
    """By their paths in the report's folder `out`. `program` is from `case_program`.

    With none, or with no sources to build, there is only the bug report. `failure` is told of them.
    """
    files, target = {}, report.target.name
    if (kind := config.target(target).kind) not in VIRTUAL:
        target, can_build = _STAND_INS.get(kind, "sim"), firmware or not config.is_sample
        firmware = None
        with suppress(NpucheckError):
            firmware = build(config, target) if program and can_build else None
    if program and firmware:
        script = _Script(firmware, config.sources(target).folder)
        files["run.sh"] = os.fsencode(script.text(config.target(target), out / folder))
        files["case.c"] = program.encode()
        files["harness.tar.gz"] = script.archive()
    text = tracker_report(report, failure, title, when, runs_on=target if files else None)
    if files:
        failure.repro = folder
    else:
        failure.attachments = [*failure.attachments, f"{folder}/report.md"]
    files["report.md"] = text.encode()
    return {f"{folder}/{name}": content for name, content in files.items()}


class _Script:
    """The build's own commands, with our paths and the user's made to work anywhere."""

    def __init__(self, firmware: Firmware, sources: Path) -> None:
        self._firmware = firmware
        self._sources = sources
        self._ours = {FIXTURES: "", cache_folder(): "generated"}
        self._needed = {FIXTURES / "agent", FIXTURES / "repro"}
        roots = "|".join(re.escape(str(each)) for each in (*self._ours, sources, sources.resolve()))
        self._path = re.compile(f"(?<![^=,A-Za-z@])({roots})(?=/|$|,)")

    def text(self, settings: TargetSettings, folder: Path) -> str:
        firmware, steps = self._firmware, self._firmware.steps
        compiler, *always = firmware.compiler
        if shutil.which(Path(compiler).name) == compiler:
            compiler = Path(compiler).name
        link = [
            *('"$compiler"', *self._words([*always, *steps.before]), '"$work"/harness*.o'),
            *("-Wl,--start-group", '"$work"/tested*.o' if steps.theirs else ""),
            *(*self._words(steps.libraries), "-Wl,--end-group", *self._words(steps.after)),
            '-o "$work/image.elf"',
        ]
        lines = [
            *self._loops("tested", steps.theirs, always),
            *self._loops("harness", steps.ours, always),
            "",
            _wrapped(filter(None, link), "    "),
        ]
        emulator = EMULATORS.get(settings.kind)
        command = qemu_command(settings, Path())[:-1] if emulator else []
        names = [each.source for each in steps.theirs] + steps.libraries
        named = (os.path.relpath(self._sources / name, self._sources) for name in names)
        first = min(named, key=lambda name: name.startswith(".."), default=".")
        first = first if (self._sources / first).exists() and first.isprintable() else "."
        return _SCRIPT.format(
            target=f"a {emulator.core} in QEMU" if emulator else "this computer",
            first=first,
            quoted_first=shlex.quote(first),
            sources=shlex.quote(os.path.relpath(self._sources.resolve(), folder.resolve())),
            steps="\n".join(lines),
            compiler=self._word(compiler),
            command=f"{_wrapped(map(shlex.quote, command), '')} " if command else "",
        )

    def archive(self) -> bytes:
        """Of our folders that `text` named. The same files give the same bytes."""
        content = io.BytesIO()
        with tarfile.open(fileobj=content, mode="w", format=tarfile.GNU_FORMAT) as archive:
            for path in sorted({path for each in self._needed for path in each.rglob("*")}):
                if path.is_file():
                    root = next(each for each in self._ours if path.is_relative_to(each))
                    name = Path("harness", self._ours[root], path.relative_to(root))
                    member, data = tarfile.TarInfo(str(name)), path.read_bytes()
                    member.size = len(data)
                    archive.addfile(member, io.BytesIO(data))
        return gzip.compress(content.getvalue(), 6, mtime=0)

    def _loops(self, side: str, units: Sequence[Unit], always: Sequence[str]) -> Iterator[str]:
        """Neighbours with the same flags share one."""
        groups: list[tuple[list[str], list[str]]] = []
        for unit in units:
            language = ["-xc++", *self._firmware.steps.cpp_search] if unit.is_cpp else []
            flags = [*always, *unit.search, *unit.flags, *language]
            # Each has a name of its own for its main(), which the count gives as well.
            words = [
                '-Dmain=unused_main_"$count"' if word.startswith("-Dmain=") else word
                for word in self._words(flags)
            ]
            if not groups or groups[-1][0] != words:
                groups.append((words, []))
            groups[-1][1].append(f"./{unit.source}" if unit.source[0] in "-@" else unit.source)
        yield f"\n    side={side}"
        for words, sources in groups:
            yield _wrapped(["for source in", *self._words(sources)], "    ") + "; do"
            yield _wrapped(["compile", *words], "        ")
            yield "    done"

    def _words(self, words: Iterable[str]) -> list[str]:
        return [self._word(each) for each in words if not each.startswith(_ONLY_NAMES_PATHS)]

    def _word(self, word: str) -> str:
        if not (found := self._path.search(word)):
            return shlex.quote(word)
        root, rest = Path(found[1]), word[found.end() :]
        variable = '"$PWD"'
        if root in self._ours:
            variable = f'"$harness"{"/" if self._ours[root] else ""}{self._ours[root]}'
            path = Path(f"{root}{rest}")
            self._needed.add(path if path.is_dir() else path.parent)
        before = word[: found.start()]
        return (before and shlex.quote(before)) + variable + (rest and self._word(rest))


def _wrapped(words: Iterable[str], indent: str) -> str:
    lines = [indent]
    for word in words:
        if lines[-1].strip() and len(lines[-1]) + len(word) > 96:
            lines.append(f"{indent}    ")
        lines[-1] += f"{word} "
    return "\\\n".join(lines).rstrip()
