"""How much of this computer a command may use, inside a container or not."""

import math
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_MEMBERSHIPS = Path("/proc/self/cgroup")
_CONTROL_GROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """Within the process's affinity and any quota of processor time."""
    # macOS, where results can be judged, has no affinity.
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for group in _groups("cpu"):
        quota = _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(quota) == 2:
            cores = min(cores, math.ceil(quota[0] / quota[1]))
    return cores


def free_bytes() -> int:
    """What the system could give without swapping, within any limit on memory."""
    import psutil

    free: int = psutil.virtual_memory().available
    for group in _groups("memory"):
        limit = _numbers(group, "memory.max", "memory.limit_in_bytes")
        used = _numbers(group, "memory.current", "memory.usage_in_bytes")
        if limit and used:
            cached = re.findall(r"inactive_file (\d+)", _text(group / "memory.stat"))
            free = min(free, limit[0] - used[0] + max(map(int, cached), default=0))
    return free


def _groups(controller: str) -> Iterator[Path]:
    """The process's control group and those above it, in either version's layout."""
    for line in _text(_MEMBERSHIPS).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = PurePosixPath(name).relative_to("/")
            yield from (_CONTROL_GROUPS / controllers / path for path in (group, *group.parents))


def _numbers(group: Path, *files: str) -> list[int]:
    """`max` and -1 stand for no limit, and are left out."""
    return [int(word) for file in files for word in _text(group / file).split() if word.isdigit()]


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace")
    except OSError:
        return ""
