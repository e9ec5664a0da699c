"""The computer that npucheck runs on. This is imported before anything that needs Linux."""

import sys

from npucheck.core._errors import SetupError


def require_linux() -> None:
    host: str = sys.platform
    if host != "linux":
        raise SetupError(
            f"this needs Linux, and this computer runs {host}. Run npucheck in WSL 2 on Windows, "
            "or else in a Linux container or virtual machine."
        )
