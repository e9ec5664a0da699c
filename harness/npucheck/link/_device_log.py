"""The text that a device prints between frames."""

import re
from collections import deque

_LINES_KEPT = 20
_LONGEST_LINE = 300
_MOST_REPORTS = 20
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_SANITIZER_REPORT = re.compile(r"(\S.*?:\d+):\d+: runtime error: (.*)")


class DeviceLog:
    """Keeps the last few lines, and what the undefined-behaviour sanitizer said, by place."""

    def __init__(self) -> None:
        self.lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self.undefined_behaviour: dict[str, str] = {}

    def add(self, data: bytes) -> None:
        text = _COLOUR.sub("", data[-_LINES_KEPT * _LONGEST_LINE :].decode(errors="replace"))
        # The address sanitizer rules a line before it hands over to the agent.
        for line in (line for line in text.splitlines() if line.strip("= \t")):
            self.lines.append(line[:_LONGEST_LINE])
            report = _SANITIZER_REPORT.match(self.lines[-1])
            if report and len(self.undefined_behaviour) < _MOST_REPORTS:
                self.undefined_behaviour.setdefault(report[1], report[2])
