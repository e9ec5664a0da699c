import re
from xml.etree import ElementTree

import pytest

from npucheck.core._errors import SetupError
from npucheck.report._load import load_report
from npucheck.report._site import write_site
from report import synthetic
from tools.allure_site import without_analytics


def badge_words(file):
    return ElementTree.parse(file).getroot().get("aria-label")


def test_each_run_gets_its_page_cases_and_badge(tmp_path):
    site = tmp_path / "site"
    passing = synthetic.save(synthetic.passing(), tmp_path / "a")
    failing = synthetic.save(synthetic.failing(), tmp_path / "b")
    write_site([passing, failing / "report.json"], site)
    assert load_report(site / "runs/sim-2") == synthetic.failing()
    for name, text in synthetic.CASE_FILES.items():
        assert (site / "runs/sim-2" / name).read_text() == text
    assert badge_words(site / "runs/sim/badge.svg") == "npucheck: conforms"
    assert badge_words(site / "badge.svg") == "npucheck: fails"

    (site / "CNAME").write_text("mine")
    write_site([site / "runs/sim"], site)
    assert badge_words(site / "badge.svg") == "npucheck: conforms"
    assert [path.name for path in site.glob("runs/*")] == ["sim"]
    assert (site / "CNAME").read_text() == "mine"


def test_a_page_links_only_to_case_files_that_the_site_has(tmp_path):
    run = synthetic.save(synthetic.failing(), tmp_path / "a")
    (run / "cases/process.quantize.close.c").unlink()
    write_site([run], tmp_path)
    page = tmp_path / "runs/sim/report.html"
    links = set(re.findall(r'href="(cases/[^"]+)"', page.read_text("utf-8")))
    assert links == {f"cases/{each.name}" for each in (run / "cases").iterdir()} != set()


def test_the_matrix_says_which_runs_checked_only_a_model(tmp_path):
    model = synthetic.save(synthetic.of_a_model(synthetic.layer(0)), tmp_path / "a")
    whole = synthetic.save(synthetic.library("qemu-m55"), tmp_path / "b")
    write_site([whole, model], tmp_path)
    page = (tmp_path / "index.html").read_text("utf-8")
    assert page.count("Only the layers of net.tflite were checked.") == 1
    assert set(re.findall(r">([^<>]+)</a>\s*<small>model only", page)) == {"qemu-m55-2"}
    assert "net.tflite with" not in page
    write_site([model], tmp_path)
    assert "<h1>net.tflite with" in (tmp_path / "index.html").read_text("utf-8")


def test_a_targets_name_cannot_choose_where_files_go(tmp_path):
    target = {"name": "../../Up", "nature": "unknown", "description": ""}
    write_site([synthetic.save(synthetic.passing(target=target), tmp_path / "a")], tmp_path)
    assert [path.name for path in tmp_path.glob("runs/*")] == ["up"]


def test_a_foreign_index_or_a_bad_run_leaves_the_folder_alone(tmp_path):
    run = synthetic.save(synthetic.passing(), tmp_path / "a")
    with pytest.raises(SetupError, match="absent"):
        write_site([run, tmp_path / "absent"], tmp_path)
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(SetupError, match=r"index\.html was not written by npucheck"):
        write_site([run], tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "index.html"]


def test_only_the_analytics_scripts_leave_allures_page():
    tag = '<script async src="//www.googletagmanager.com/gtag/js"></script>'
    page = f"<script>app()</script>{tag}<script>\ngtag('js');\n</script><p>"
    assert without_analytics(page) == "<script>app()</script><p>"
    with pytest.raises(SystemExit, match="still mentions"):
        without_analytics('<img src="//google-analytics.com/x">')
