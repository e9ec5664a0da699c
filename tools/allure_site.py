"""Render Allure results as one page: `python -m tools.allure_site RESULTS OUT`.

Allure 3 comes from npm and needs no Java. Its page calls Google Analytics, which no setting turns
off, so that tag is taken out here.
"""

import argparse
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

ALLURE = "allure@3.18.0"
_DEADLINE_SECONDS = 600
_SCRIPT = re.compile(r"<script\b.*?</script>", re.DOTALL)
_TRACKER = re.compile(r"googletagmanager\.com|google-analytics\.com|\bgtag\(")


def without_analytics(page: str) -> str:
    page = _SCRIPT.sub(lambda script: "" if _TRACKER.search(script[0]) else script[0], page)
    if leftover := _TRACKER.search(page):
        raise SystemExit(f"Allure's page still mentions {leftover[0]}, so it was not written.")
    return page


def render(results: Path) -> str:
    npx = shutil.which("npx")
    if not npx:
        raise SystemExit("Allure needs Node.js and npm. On Debian: apt-get install nodejs npm")
    # In an empty folder, Allure finds no configuration, and no checkout to describe.
    with tempfile.TemporaryDirectory(prefix="npucheck-allure-") as scratch:
        shutil.copytree(results, Path(scratch, "results"))
        options = ["--single-file", "--report-name", "npucheck", "--output", "site"]
        command = [npx, "--yes", "--ignore-scripts", ALLURE, "awesome", "results", *options]
        status = subprocess.run(command, cwd=scratch, timeout=_DEADLINE_SECONDS).returncode
        if status:
            raise SystemExit(f"{ALLURE} exited with status {status}.")
        return Path(scratch, "site", "index.html").read_text(encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a run's allure-results folder")
    parser.add_argument("out", type=Path, help="the folder that gets index.html")
    options = parser.parse_args()
    if not any(options.results.glob("*-result.json")):
        parser.error(f"{options.results} holds no Allure results")
    page = without_analytics(render(options.results))
    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / "index.html").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
