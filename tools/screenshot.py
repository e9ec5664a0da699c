"""Take a picture of a page in headless Chromium: `python -m tools.screenshot PAGE PNG`."""

import argparse
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright


@contextmanager
def chromium() -> Iterator[Browser]:
    """The system's own Chromium, so that Playwright has no browser to download."""
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        raise SystemExit("Chromium is not on PATH. On Debian: apt-get install chromium")
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=executable)) as browser,
    ):
        yield browser


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("png", type=Path)
    parser.add_argument("--width", type=int, default=1200)
    parser.add_argument("--height", type=int, default=900)
    parser.add_argument("--at", default="", metavar="ID", help="start at the element with this id")
    parser.add_argument("--dark", action="store_true")
    options = parser.parse_args()
    if not options.page.is_file():
        parser.error(f"{options.page} is not a file")
    with chromium() as browser:
        page = browser.new_page(
            viewport={"width": options.width, "height": options.height},
            color_scheme="dark" if options.dark else "light",
        )
        page.goto(f"{options.page.resolve().as_uri()}#{options.at}")
        page.screenshot(path=options.png)


if __name__ == "__main__":
    main()
