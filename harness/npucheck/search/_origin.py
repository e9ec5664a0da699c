"""Where a declaration was written, so that a mistake in it is never blamed on the C."""

import sys
import traceback
from pathlib import Path
from typing import NamedTuple

from npucheck.core._errors import SetupError

_PACKAGE = f"{Path(__file__).parents[1]}/"
_OURS = (f"{_PACKAGE}kernel/", f"{_PACKAGE}search/", "<string>")


class Origin(NamedTuple):
    file: str
    line: int

    @classmethod
    def of_caller(cls) -> "Origin":
        frame = sys._getframe()
        while frame.f_back and frame.f_code.co_filename.startswith(_OURS):
            frame = frame.f_back
        return cls(frame.f_code.co_filename, frame.f_lineno)

    @property
    def is_built_in(self) -> bool:
        return self.file.startswith(_PACKAGE)

    def mistake(self, problem: str) -> SetupError:
        return SetupError(f"{self.file}: line {self.line}: {problem}")

    def raised(self, what: str, error: BaseException) -> SetupError:
        return self.reached_by(error).mistake(f"{what} raised {type(error).__name__}: {error}")

    def reached_by(self, error: BaseException) -> "Origin":
        """The last line of this file that the traceback passes through."""
        lines = [
            line
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_filename == self.file
        ]
        return self._replace(line=lines[-1]) if lines else self
