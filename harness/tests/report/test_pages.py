"""The pages in a real browser. Every test also fails on a console error or a network request."""

import pytest

from npucheck.report._site import write_site
from report import synthetic
from tools.screenshot import chromium

pytestmark = pytest.mark.browser

PASSING, FAILING = "runs/sim/report.html", "runs/sim-2/report.html"
# The contrast of each verdict's colour on its own background, as WCAG defines it.
CONTRASTS = """elements => elements.map(element => {
  const canvas = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const luminance = colour => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(
      v => v <= 10 ? v / 3294.6 : ((v / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const style = getComputedStyle(element);
  const ratio = luminance(style.color) / luminance(style.backgroundColor);
  return Math.max(ratio, 1 / ratio);
})"""


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    reports = (synthetic.passing(), synthetic.failing(), synthetic.hostile())
    runs = [synthetic.save(report, folder / str(n)) for n, report in enumerate(reports)]
    write_site(runs[:2], folder)
    write_site(runs[2:], folder / "hostile")
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, sites):
    trouble, pages = [], []

    def visit(path, **options):
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda r: r.is_navigation_request() or trouble.append(r.url))
        page.goto((sites / path).as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert trouble == []


def shown(page):
    return page.locator("tr[data-verdict]:visible td > code").all_inner_texts()


def test_the_page_gives_the_verdicts_of_the_report_even_without_scripts(visit):
    page = visit(FAILING, java_script_enabled=False)
    assert page.locator("#verdict h2").inner_text() == "Fails"
    assert "not on silicon" in page.locator(".masthead").inner_text()
    marks = page.locator("#requirements .mark").all_inner_texts()
    assert dict(zip(shown(page), marks, strict=True)) == {
        result.id: result.verdict.replace("-", " ") for result in synthetic.failing().requirements
    }


def test_filters_combine(visit):
    page = visit(FAILING)
    page.select_option("[name=verdict]", "fail")
    assert len(shown(page)) == 4
    page.select_option("[name=level]", "MUST")
    page.select_option("[name=api]", "process")
    assert shown(page) == ["process.quantize.close", "process.nms.in-bounds"]
    page.fill("[name=text]", "BOUNDS nms")
    page.press("[name=text]", "Enter")
    assert shown(page) == ["process.nms.in-bounds"]
    assert page.locator("output").inner_text() == "1 of 13 shown"
    page.fill("[name=text]", "nothing has this")
    assert page.locator(".empty").is_visible()


def test_a_count_filters_and_a_link_to_a_hidden_row_clears_the_filter(visit):
    page = visit(FAILING)
    page.click(".tally .not-tested")
    assert shown(page) == ["npu_hal.invoke.error"]
    page.click("#tolerances a")
    assert page.locator("tr:target").is_visible()
    assert len(shown(page)) == 13


def test_pictures_mark_the_differences(visit):
    page = visit(FAILING)
    card = page.locator("[id='failure-process.quantize.close']")
    assert card.locator("mark").all_inner_texts() == ["2", "1"]
    assert card.locator("p code").all_inner_texts() == ["x < 1"]
    assert page.locator(".actual .x-padding mark").inner_text() == "9"
    assert page.locator(".plot circle.wrong").count() == 1
    assert page.locator(".event.missed").all_text_contents() == ["fault"]
    bar, used = (page.locator(f"#tolerances .meter{part}").bounding_box() for part in ("", " i"))
    assert used["width"] / bar["width"] == pytest.approx(0.25)


def test_every_link_within_the_page_has_a_target(visit):
    page = visit(FAILING)
    links = page.locator("a[href^='#']").evaluate_all("all => all.map(a => a.hash.slice(1))")
    assert links
    assert set(links) <= set(page.locator("[id]").evaluate_all("all => all.map(e => e.id)"))


def test_the_matrix_finds_where_runs_differ_and_leads_to_the_case(visit):
    page = visit("index.html")
    page.select_option("[name=verdict]", "differs")
    assert "npu_hal.init.ok" not in shown(page)
    row = page.locator("tr:visible", has_text="process.quantize.close")
    assert row.locator(".mark").all_inner_texts() == ["pass", "fail"]
    row.locator(".fail").click()
    assert "output[1] is 1, expected 2" in page.locator("article:target").inner_text()
    page.click("text=All runs")
    assert page.locator(".runs .headline").all_inner_texts() == ["Conforms", "Fails"]


@pytest.mark.parametrize("name", ["index.html", "runs/*/report.html"])
def test_hostile_text_stays_text(visit, sites, name):
    page = visit(next(sites.glob(f"hostile/{name}")))
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    for text in (page.title(), page.inner_text("body")):
        assert "<script>alert(1)</script>" in text
        assert "\\x1b[2J" in text


@pytest.mark.parametrize("path", [PASSING, FAILING, "index.html", "hostile/index.html"])
def test_nothing_spills_over_a_narrow_screen(visit, path):
    page = visit(path, viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_verdicts_have_enough_contrast(visit, scheme):
    page = visit(FAILING, color_scheme=scheme)
    assert min(page.locator(".mark, .tally a, .found, body").evaluate_all(CONTRASTS)) >= 4.5
