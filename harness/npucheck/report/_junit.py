"""junit.xml: a test suite for each API, and a test case for each requirement.

It keeps to the schema of Jenkins's xUnit plugin, junit-10.xsd, which allows no properties in a test
case, and no count of skipped tests in the root.
"""

from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from npucheck.report import _against as against
from npucheck.report._bugs import condition, every_bug, title
from npucheck.report._evidence import evidence_text
from npucheck.report._layers import unchecked
from npucheck.report._model import Against, Bug, Report, RequirementResult
from npucheck.report._outline import by_api, environment, reason
from npucheck.report._text import printable

_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_xml(report: Report) -> str:
    name = printable(f"{report.implementation.name} on {report.target.name}")
    root = Element("testsuites", name=name, time=f"{report.seconds:.3f}")
    found = {bug.id: bug for bug in every_bug(report)}
    for api, results in by_api(report):
        suite = SubElement(root, "testsuite", name=printable(api.name), time=f"{api.seconds:.3f}")
        suite.append(_properties(environment(report)))
        suite.extend(
            [_test_case(result, found, is_gated=bool(report.against)) for result in results]
        )
    if report.against:
        root.append(_against(report.against))
    if left := unchecked(report.model) if report.model else []:
        suite = SubElement(root, "testsuite", name="layers")
        for which, why in left:
            case = SubElement(suite, "testcase", classname="layers", name=printable(which))
            SubElement(case, "skipped", type="not-tested", message=printable(f"not-tested: {why}"))
    if report.verdict == "incomplete" or report.incomplete_reason:
        # Without this, a run that stopped early would be all passes and skips: green in CI.
        suite = SubElement(root, "testsuite", name="npucheck")
        case = SubElement(suite, "testcase", classname="npucheck", name="run-completes")
        why = printable(report.incomplete_reason or "the run did not finish")
        SubElement(case, "error", type="incomplete", message=why)
    for element in (root, *root):
        for total, tag in _TOTALS.items():
            element.set(total, str(len(element.findall(f".//{tag}"))))
    del root.attrib["skipped"]
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _against(found: Against) -> Element:
    suite = Element("testsuite", name="against")
    worse = {
        f"{each.requirement}.{each.kind}": f"{each.now}. Before: {each.before}"
        for each in against.worse(found)
    }
    worse |= {
        f"{each.function}.slower": words for each, words in against.costs(found) if each.slower
    }
    for name, words in worse.items():
        case = SubElement(suite, "testcase", classname="against", name=printable(name))
        SubElement(case, "failure", type="regression", message=printable(words))
    if not worse:
        SubElement(suite, "testcase", classname="against", name="no-regression")
    return suite


def _test_case(result: RequirementResult, found: Mapping[str, Bug], *, is_gated: bool) -> Element:
    """Under --against, only a regression is a failure."""
    case = Element("testcase", classname=printable(result.api), name=printable(result.id))
    case.set("group", result.level)
    if result.verdict != "pass":
        tag = {"fail": "skipped" if is_gated else "failure", "error": "error"}.get(
            result.verdict, "skipped"
        )
        kind = result.level if result.verdict == "fail" else result.verdict
        outcome = SubElement(case, tag, type=kind, message=printable(f"{kind}: {reason(result)}"))
        bugs = (found[name] for name in result.bugs if name in found)
        lines = [result.text, *(f"Bug: {title(bug)}. {condition(bug) or ''}" for bug in bugs)]
        outcome.text = "\n".join([*map(printable, lines), evidence_text(result)]).rstrip()
    return case


def _properties(facts: Mapping[str, str]) -> Element:
    properties = Element("properties")
    for name, value in facts.items():
        SubElement(properties, "property", name=name, value=value)
    return properties
