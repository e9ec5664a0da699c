"""Every link in the manual leads to a file, and to a heading that it has."""

import re
from pathlib import Path

from npucheck.core._catalog import API_NAMES

CHECKOUT = Path(__file__).parents[3]
README = CHECKOUT / "README.md"
PAGES = [README, *sorted(CHECKOUT.glob("docs/**/*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def links(page):
    """Each local link's file and anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        if "://" not in path:
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_no_link_is_broken():
    broken = [
        f"{page.name}: {path}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert {path for path, _ in links(README)} >= set(PAGES[1:])
    assert {path.stem for path in PAGES if path.parent.name == "apis"} == set(API_NAMES)
