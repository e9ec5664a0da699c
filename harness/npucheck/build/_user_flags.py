"""Which of the user's flags reach which file."""

from collections.abc import Sequence
from dataclasses import dataclass

from npucheck.config._compile_commands import FOLDER_OPTIONS, HEADER_OPTIONS
from npucheck.config._flags import for_language, for_our_c, last_defines_win
from npucheck.config._sources import Sources

# Firmware does without these, which need a C++ library.
_BARE_METAL_CPP = ("-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics")
_KERNEL = "zephyr/kernel.h"
_NAMES_A_PATH = (*FOLDER_OPTIONS, *HEADER_OPTIONS)


@dataclass(frozen=True)
class Flags:
    """`search` name the folders and forced headers of the user's own build.

    `last` name the folders that come even after npucheck's.
    """

    flags: list[str]
    search: list[str]
    last: list[str]


@dataclass(frozen=True)
class UserFlags:
    """`configured` are the target's and the configuration's, which win over the build's own."""

    sources: Sources
    configured: list[str]
    is_host: bool

    def shared(self) -> list[str]:
        """Those that every file gets, for the report and the link."""
        first, *rest = [self._own(name).flags for name in self.sources.compiled] or [[]]
        own = [flag for flag in first if all(flag in other for other in rest)]
        return last_defines_win([*own, *self.configured])

    def of(self, name: str) -> Flags:
        own, is_cpp = self._own(name), name in self.sources.cpp
        defaults = _BARE_METAL_CPP if is_cpp and not self.is_host else ()
        flags = last_defines_win([*defaults, *own.flags, *self.configured])
        search = for_language(own.search, is_cpp=is_cpp)
        return Flags(for_language(flags, is_cpp=is_cpp), search, own.last)

    def of_a_caller(self, definers: Sequence[str]) -> Flags:
        """For our C, which must see the API's headers as the files that define it do."""
        candidates = definers or self.sources.files or [""]
        own = self._own(min(candidates, key=lambda name: name in self.sources.cpp))
        others = [flag for name in self.sources.files for flag in self._own(name).search]
        folders = [flag for flag in others if flag.startswith(FOLDER_OPTIONS)]
        search = for_language(list(dict.fromkeys([*own.search, *folders])), is_cpp=False)
        return Flags(for_our_c(last_defines_win([*own.flags, *self.configured])), search, own.last)

    def _own(self, name: str) -> Flags:
        words = self.sources.own_flags.get(name, [])
        search = [word for word in words if word.startswith(_NAMES_A_PATH)]
        flags = [word for word in words if word not in search]
        # Zephyr's own headers need its kernel, so our stand-ins go before them.
        is_zephyr = any(flag.partition("=")[0] == "-D__ZEPHYR__" for flag in flags)
        folders = [word[2:] for word in search if is_zephyr and word.startswith("-I")]
        last = [each for each in folders if (self.sources.folder / each / _KERNEL).is_file()]
        search = [word for word in search if word[2:] not in last]
        return Flags(flags, search, [f"-idirafter{each}" for each in last])
