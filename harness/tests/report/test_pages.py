"""The pages in a real browser. Every test also fails on a console error or a network request."""

import itertools

import pytest

from npucheck.report._bugs import bugs_in, every_bug
from npucheck.report._site import write_site
from report import synthetic
from tools.screenshot import chromium

pytestmark = pytest.mark.browser

PASSING, FAILING = "runs/sim/report.html", "runs/sim-2/report.html"
MATRIX, ONE_RUN = "library/index.html", "library/runs/qemu-m55/report.html"
MODELS, MODEL = "models/index.html", "models/runs/qemu-m55/report.html"
TROUBLED, STOPPED = "troubled/index.html", "troubled/runs/qemu-m4/report.html"
TARGETS = ["sim", "qemu-m3", "qemu-m4", "qemu-m33", "qemu-m55", "qemu-rv32", "frdm-mcxn947"]
WIDE, MIDDLING, PHONE = ({"width": width, "height": 700} for width in (1280, 860, 360))
VISITS = itertools.count()
# Whether it is the element itself that a reader sees near its top left corner.
IS_UNCOVERED = """element => {
  const {left, top} = element.getClientRects()[0];
  return element.contains(document.elementFromPoint(left + 4, top + 4));
}"""
BROKEN_WORDS = """() => {
  const broken = [], range = new Range();
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const word of texts.currentNode.data.matchAll(/\\b[A-Za-z_]{2,24}\\b/g)) {
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(word[0]);
    }
  }
  return broken;
}"""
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
    layers = [synthetic.layer(0), synthetic.layer(1, "nn.conv.values", cost=7000)]
    layers[0]["settings"] = "stride 2x1, SAME padding"
    for name, reports in {
        "library": map(synthetic.library, TARGETS),
        "thousand": [synthetic.library(name, 1000) for name in ("sim", "qemu-m55")],
        "troubled": [synthetic.failing(), synthetic.stopped()],
        "models": [
            synthetic.of_a_model(*layers),
            synthetic.of_a_model(synthetic.layer(0), synthetic.layer(1), name="qemu-m4"),
        ],
    }.items():
        runs = [synthetic.save(each, folder / f"{name}-{each.target.name}") for each in reports]
        write_site(runs, folder / name)
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def tabs(browser):
    """Shared, since a new one takes longer than most tests: with scripts, and without."""
    options = {"offline": True, "permissions": ["clipboard-read", "clipboard-write"]}
    return {on: browser.new_page(java_script_enabled=on, **options) for on in (True, False)}


@pytest.fixture
def visit(tabs, sites):
    trouble = []
    listeners = {
        "console": lambda message: trouble.append(message.text),
        "pageerror": lambda error: trouble.append(error),
        "request": lambda each: each.is_navigation_request() or trouble.append(each.url),
    }

    def visit(path, anchor="", *, viewport=WIDE, color_scheme="light", scripts=True):
        page = tabs[scripts]
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=color_scheme)
        # A new address each time, so that the page is loaded afresh.
        page.goto(f"{(sites / path).as_uri()}?{next(VISITS)}{anchor}")
        return page

    for page, listener in itertools.product(tabs.values(), listeners.items()):
        page.on(*listener)
    yield visit
    for page, listener in itertools.product(tabs.values(), listeners.items()):
        page.remove_listener(*listener)
    assert trouble == []


def shown(page):
    script = "rows => rows.filter(row => row.checkVisibility()).map(row => row.id)"
    return page.locator("tr[data-verdict]").evaluate_all(script)


def by_id(page, name):
    return page.locator(f"[id='{name}']")


def unfold(page):
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")


@pytest.mark.long
def test_the_page_gives_the_verdicts_of_the_report_even_without_scripts(visit):
    page = visit(FAILING, scripts=False)
    assert page.locator("#verdict h2").inner_text() == "Fails"
    assert "not on silicon" in page.locator(".masthead").inner_text()
    for fold in page.locator("details.rows summary").all():
        fold.click()
    assert page.locator("button:visible").count() == 0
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
    assert page.locator("output").inner_text() == "13 in all"


def test_pictures_mark_the_differences(visit):
    page = visit(FAILING)
    card = page.locator("[id='failure-process.quantize.close']")
    assert card.locator("mark").all_inner_texts() == ["2", "1"]
    assert card.locator("p > code").all_inner_texts() == ["x < 1"]
    assert page.locator(".actual .x-padding mark").inner_text() == "9"
    assert page.locator(".plot circle.wrong").count() == 1
    assert page.locator(".event.missed").all_text_contents() == ["fault"]
    bar, used = (page.locator(f"#tolerances .meter{part}").bounding_box() for part in ("", " i"))
    assert used["width"] / bar["width"] == pytest.approx(0.25)


@pytest.mark.parametrize(
    "path", [FAILING, "index.html", ONE_RUN, MATRIX, MODEL, MODELS, TROUBLED, STOPPED]
)
def test_every_row_and_failure_has_a_link_and_every_link_one_target(visit, path):
    page = visit(path)
    links = page.locator("a[href^='#']").evaluate_all("all => all.map(a => a.hash.slice(1))")
    shareable, every = (
        page.locator(selector).evaluate_all("all => all.map(each => each.id)")
        for selector in ("tr[data-verdict], .failure, .group, .causes tr[id], section", "[id]")
    )
    assert set(shareable) <= set(links) <= set(every)
    assert len(every) == len(set(every))


def test_the_matrix_finds_where_runs_differ_and_leads_to_the_case(visit):
    page = visit("index.html")
    page.select_option("[name=verdict]", "differs")
    assert "npu_hal.init.ok" not in shown(page)
    row = by_id(page, "process.quantize.close")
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


@pytest.mark.parametrize(
    "path", [PASSING, FAILING, MATRIX, MODEL, MODELS, TROUBLED, STOPPED, "hostile/index.html"]
)
def test_a_phone_needs_no_sideways_scroll_and_breaks_no_word(visit, path):
    page = visit(path, viewport=PHONE)
    unfold(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    clipped = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).length"
    assert page.locator("table.data, .card").evaluate_all(clipped) == 0
    if "hostile" not in path:
        assert page.evaluate(BROKEN_WORDS) == []


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_verdicts_have_enough_contrast(visit, scheme):
    page = visit(FAILING, color_scheme=scheme)
    assert min(page.locator(".mark, .tally a, .found, body").evaluate_all(CONTRASTS)) >= 4.5


@pytest.mark.parametrize("path", [ONE_RUN, MATRIX])
def test_passing_rows_start_folded_and_a_search_opens_them(visit, path):
    page = visit(path.replace("library", "thousand"))
    at_first = shown(page)
    assert (len(at_first), page.inner_text("details.rows summary")) == (34, "1000 passed")
    page.fill("[name=text]", "kernel_5.rule-3")
    assert shown(page) == ["nn.kernel_5.rule-3"]
    for name, value in {"verdict": "fail", "level": "OPEN", "api": "nn"}.items():
        page.select_option(f"[name={name}]", value)
    page.press("button:text-is('Clear filters')", "Enter")
    values = page.locator(".filters [name]").evaluate_all("all => all.map(each => each.value)")
    assert (values, shown(page)) == ([""] * 4, at_first)


@pytest.mark.parametrize("path", [FAILING, "index.html"])
def test_search_finds_c_functions_sources_and_messages(visit, path):
    page = visit(path)
    counts = {"SYN_soft_maximum()": 1, "nms.c:42": 1, "vendor's header": 13, "output[1] is 1": 1}
    for words, count in counts.items():
        page.fill("[name=text]", words)
        assert len(shown(page)) == count


@pytest.mark.parametrize("path", [ONE_RUN, MATRIX])
def test_a_link_opens_its_row_whatever_the_filters(visit, path):
    name = "nn.kernel_5.rule-3"
    page = visit(path, f"#{name}")
    assert by_id(page, name).evaluate(IS_UNCOVERED)
    page.select_option("[name=verdict]", "fail")
    assert name not in shown(page)
    page.reload()
    assert name in shown(page)

    page.select_option("[name=verdict]", "fail")
    page.goto(page.url.replace("kernel_5", "kernel_8"))
    by_id(page, "nn.kernel_8.rule-3").wait_for()
    assert by_id(page, "nn.kernel_8.rule-3").evaluate(IS_UNCOVERED)


@pytest.mark.parametrize("path", [ONE_RUN, MATRIX])
def test_an_untested_requirement_leads_to_the_failure_that_blocks_it(visit, path):
    page = visit(path)
    page.locator(".failure details").evaluate_all("all => all.forEach(each => each.open = false)")
    by_id(page, "nn.add.null-bias").get_by_role("link", name="nn.add.values").click()
    page.locator(".failure:target .command").wait_for()
    assert "out[0] is 1, expected 2" in page.inner_text(".failure:target")


@pytest.mark.parametrize("path", [ONE_RUN, MATRIX])
def test_the_keyboard_copies_each_command_as_printed(visit, path):
    page = visit(path)
    unfold(page)
    report = synthetic.library("qemu-m55")
    shown = every_bug(report) if path == ONE_RUN else bugs_in(report)
    commands = {bug.failure.replay for bug in shown}
    copied = set()
    for command in page.locator(".command").all()[:4]:
        command.locator("button").focus()
        page.keyboard.press("Shift+Tab")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        command.get_by_text("Copied").wait_for()
        copied.add(page.evaluate("navigator.clipboard.readText()"))
        assert "in which the run was started" in command.locator("+ p").inner_text()
    assert copied == commands | {report.command}


def test_without_a_clipboard_the_button_selects_the_command(visit):
    page = visit(PASSING)
    page.evaluate("delete Navigator.prototype.clipboard")
    page.click(".command button")
    assert page.evaluate("String(getSelection())") == synthetic.passing().command


@pytest.mark.parametrize(
    ("path", "viewport"), [(ONE_RUN, WIDE), (MATRIX, WIDE), (MATRIX, MIDDLING), (MATRIX, PHONE)]
)
def test_sticky_bars_cover_neither_a_target_nor_the_focus(visit, path, viewport):
    page = visit(path, viewport=viewport)
    for name in ("costs", "failure-nn.conv.reads", "api-nn", "requirements", "nn.gap_20.rule"):
        page.goto(f"{page.url.partition('#')[0]}#{name}")
        page.wait_for_function(f"() => ({IS_UNCOVERED})(document.querySelector(':target'))")
    assert page.locator("nav a").first.evaluate(IS_UNCOVERED)
    by_id(page, "nn.gap_20.rule").locator("a").first.focus()
    for _ in range(7):
        page.keyboard.press("Shift+Tab")
        assert page.locator(":focus").evaluate(IS_UNCOVERED)


@pytest.mark.parametrize("viewport", [WIDE, MIDDLING])
def test_the_headings_of_seven_runs_stay_in_view_above_their_columns(visit, viewport):
    page = visit(MATRIX, viewport=viewport)
    assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
    lefts = "all => all.map(each => Math.round(each.getBoundingClientRect().left))"
    for row in (by_id(page, "nn.gap_25.rule"), page.locator("#costs tr").nth(22)):
        row.evaluate("row => row.scrollIntoView({block: 'center'})")
        headings = row.locator("xpath=ancestor::table").locator("th")
        assert all(heading.evaluate(IS_UNCOVERED) for heading in headings.all())
        assert headings.evaluate_all(lefts) == row.locator("td").evaluate_all(lefts)


def test_the_matrix_leads_with_each_bug_and_the_targets_that_show_it(visit):
    page = visit(MATRIX)
    everywhere, on_one = page.locator("#failures tbody tr").all()
    assert "Fails on all 7 targets." in everywhere.inner_text()
    assert "Stray read in nn.conv and 1 other function" in on_one.inner_text()
    assert on_one.locator(".why").first.inner_text().strip() == "Fails on qemu-m55."
    assert on_one.locator("[data-label] .mark").all_inner_texts() == [
        "fail" if name == "qemu-m55" else "pass" for name in TARGETS
    ]
    for summary in on_one.locator("summary").all():
        summary.click()
    assert "in multiply at k.c:7" in on_one.inner_text()
    assert "It looks the same in 1 other function" in on_one.inner_text()
    assert "This replays the case from qemu-m55." in on_one.inner_text()


def test_the_matrix_compares_stack_and_code_and_says_why_the_sim_has_none(visit):
    page = visit(MATRIX)
    first, second = (
        page.locator("#costs [data-label=qemu-m33]").nth(n).inner_text().split() for n in (0, 1)
    )
    assert " ".join(first) == "800 instructions under 28 B stack 2,000 B code"
    assert " ".join(second) == "801 instructions 64 B stack 2,001 B code"
    assert "too small to measure" in page.inner_text("#costs")
    assert "no costs for sim: there the code is built for the host" in page.inner_text("#costs")


def test_the_matrix_compares_a_models_layers(visit):
    page = visit(MODELS)
    cells = [" ".join(each.split()) for each in page.locator("#layer-1 td").all_inner_texts()]
    assert cells[1:] == [
        "fail 7,000 instructions 96 B stack 32 B scratch",
        "pass 500 instructions 96 B stack 32 B scratch",
    ]
    assert "Fails on qemu-m55. In layer 1." in page.inner_text("#failures")
    page.click("#layer-1 .fail")
    assert "nn.conv.values fails in 2 cases" in page.inner_text("tr:target")


def test_a_waived_failure_has_its_reason_and_an_idle_waiver_a_notice(visit):
    page = visit(FAILING)
    unfold(page)
    assert "Mended in 0.5." in page.inner_text("#waived")
    assert "process.resize.signed" not in page.inner_text("#failures")
    assert "The waiver for process.softmax.sum" in page.inner_text("#notices")


def test_coverage_names_the_lines_that_no_call_reached(visit):
    page = visit(FAILING)
    unfold(page)
    assert all(words in page.inner_text("#coverage") for words in ("nms.c", "3-5, 9"))


def test_an_incomplete_run_says_why_and_names_what_it_left_out(visit):
    page = visit(STOPPED)
    assert page.inner_text("#verdict h2") == "Incomplete"
    assert "the link was lost" in page.inner_text("#verdict")
    assert "Too few were judged" in page.inner_text("#skipped")
    assert page.locator("#unchecked code").all_inner_texts() == ["nn_lstm", "nn_svdf"]
    page.click("text=All runs")
    assert page.locator("#targets").is_visible()


def test_the_matrix_shows_reasons_and_notices_without_a_pointer(visit):
    page = visit(TROUBLED, scripts=False)
    assert "the link was lost" in page.inner_text("#targets")
    notices = page.locator("#notices li").all_inner_texts()
    assert "nms.c:7: signed integer overflow (on sim)" in notices
    assert "Too few cases of nms were judged for a pass. (on qemu-m4)" in notices
    assert "nn_svdf" in page.inner_text("#unchecked")
    for fold in page.locator("details.rows summary").all():
        fold.click()
    assert "the run stopped early (on qemu-m4)" in by_id(page, "process.softmax.sum").inner_text()


@pytest.mark.parametrize("path", [MODEL, MODELS])
def test_each_layer_has_a_row_with_its_stride_and_padding(visit, path):
    rows = visit(path).locator("#layers tr[id]").all_inner_texts()
    assert ["stride 2x1, SAME padding" in row for row in rows] == [True, False]
    assert ["nn.conv.values" in row for row in rows] == [False, True]


def test_the_matrix_leads_to_what_is_worse_than_in_another_revision(visit):
    page = visit(TROUBLED)
    page.click("text=Regression: new failures in 1 function.")
    assert page.locator("#against b.why").all_inner_texts() == ["Newly wrong:", "Fixed:"]
    assert "That revision lacks nms" in page.inner_text("#against")
