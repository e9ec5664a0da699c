"""The slow targets take turns in the tests and in CI, and each commit brings the next turn.

noxfile.py reads this before npucheck is installed, so it imports none of it.
"""

import subprocess
from pathlib import Path

# The sim is in every turn, and so is a test that needs QEMU but names no core.
TURNS = (
    ("qemu-m3", "serial"),
    ("qemu-m4", "qemu-m4-clang", "zephyr"),
    ("qemu-m55", "qemu-m55-clang"),
    ("qemu-rv32", "frdm-mcxn947"),
    ("sim-clang", "qemu-rv32-clang"),
    ("pyocd",),
    ("qemu-m0",),
    ("qemu-m33",),
)


def commit_count() -> int:
    """0 where there is no git, or no history."""
    command = ["git", "rev-list", "--count", "HEAD"]
    try:
        done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, timeout=60)
    except FileNotFoundError:
        return 0
    return int(done.stdout or 0)


def current() -> int:
    return commit_count() % len(TURNS)


def waiting(turn: int) -> set[str]:
    """The targets that this turn leaves out."""
    return {target for targets in TURNS for target in targets} - {*TURNS[turn]}
