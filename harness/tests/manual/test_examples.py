"""Each page's worked example, followed to the letter. docs/development.md explains the marks."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from ports import on_path

CHECKOUT = Path(__file__).parents[3]
MARK = re.compile(r"^<!-- example in (.+) -->$", re.MULTILINE)
BLOCK = re.compile(r"^```(\w+)(?: (file|append)=(\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = {
    str(path.relative_to(CHECKOUT)): path.read_text("utf-8")
    for path in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]
}
NOT_COPIED = shutil.ignore_patterns(".*", "docs", "reports", "tests", "tools")


def run_session(session, folder):
    """A command exits 0 unless `echo $?` follows, and prints the lines shown, among others."""
    # In a copy of the checkout, that copy is the npucheck that runs.
    environment = on_path()
    if (folder / "harness").is_dir():
        environment["PYTHONPATH"] = str(folder / "harness")
    for step in re.split(r"^\$ (?!echo \$\?$)", session, flags=re.MULTILINE)[1:]:
        step, _, status = step.partition("$ echo $?\n")
        command, *shown = step.splitlines()
        done = subprocess.run(
            command,
            shell=True,
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=300,
        )
        assert done.returncode == int(status or 0), f"$ {command}\n{done.stdout}"
        printed = (line.rstrip() for line in done.stdout.splitlines())
        for line in shown:
            pattern = ".*".join(map(re.escape, line.split("...")))
            found = line == "..." or any(re.fullmatch(pattern, each) for each in printed)
            assert found, f"$ {command}\ndid not print: {line}\n{done.stdout}"


def follow(page, folder):
    start = MARK.search(page)[1]
    if start != "an empty folder":
        shutil.copytree(CHECKOUT / start, folder, ignore=NOT_COPIED, dirs_exist_ok=True)
    for language, mode, name, text in BLOCK.findall(page):
        if name:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("a" if mode == "append" else "w", encoding="utf-8") as file:
                file.write(text)
        elif language == "console":
            run_session(text, folder)


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if MARK.search(page)])
def test_the_worked_example_does_what_its_page_shows(name, tmp_path):
    follow(PAGES[name], tmp_path)


def test_the_pages_that_show_a_session_are_those_that_are_run():
    sessions = {name for name, page in PAGES.items() if "\n```console\n" in page}
    assert sessions == {name for name, page in PAGES.items() if MARK.search(page)}


@pytest.mark.parametrize(
    "session",
    [
        "$ false\n",
        "$ true\n$ echo $?\n1\n",
        "$ cat a.txt\none\nthree\n",
        "$ cat a.txt\ntwo\none\n",
        "$ cat a.txt\nt...x\n",
    ],
)
def test_a_page_that_has_drifted_fails(session, tmp_path):
    page = "<!-- example in an empty folder -->\n```text file=a.txt\none\ntwo\n```\n```console\n"
    follow(f"{page}$ cat a.txt; false\no...e\n...\ntwo\n$ echo $?\n1\n```\n", tmp_path)
    with pytest.raises(AssertionError):
        follow(f"{page}{session}```\n", tmp_path)
