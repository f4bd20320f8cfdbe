"""JUnit XML, in the dialect that pytest writes."""

import re
from xml.etree import ElementTree

from matgate.records.rerun import rerun_command
from matgate.records.results import FORMAT, CaseResult, Results

JUNIT_FILE = "junit.xml"
_NOT_XML = re.compile("[^\t\n\r\x20-\x7e\x80-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def junit_xml(results: Results) -> bytes:
    root = ElementTree.Element("testsuites")
    suite = _add(root, "testsuite", name=f"matgate.{results.runner}", time=f"{results.seconds:.3f}")
    suite.attrib |= {"timestamp": results.started[:19], "hostname": _legal(results.host.name)}
    iree = results.iree
    facts = {"format": FORMAT, "spec": iree.spec, "compiler": iree.compiler, "runtime": iree.runtime}
    properties = _add(suite, "properties")
    for name, value in (facts | {"commit": iree.commit, "device": results.device}).items():
        if value:
            _add(properties, "property", name=name, value=str(value))

    classname = f"matgate.{results.runner}"
    for case in results.cases:
        seconds = f"{case.compile_seconds + case.run_seconds:.3f}"
        _describe(_add(suite, "testcase", classname=classname, name=case.id, time=seconds), case, results)
    # Readers look at nothing but test cases, so a run without a verdict must show as one.
    if (problem := results.why_no_verdict) and (not results.complete or not results.counts["error"]):
        verdict = _add(suite, "testcase", classname=classname, name="verdict", time="0")
        _add(verdict, "error", problem, message=problem, type="no verdict")

    counted = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in counted.items()}
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _describe(element: ElementTree.Element, case: CaseResult, results: Results) -> None:
    headline = case.headline
    if results.is_unexpected(case) or case.outcome == "error":
        if case.outcome == "xpass":
            headline = f"[XPASS(strict)] {case.expectation}"
        hint = f"\n\nPerhaps known: {case.expectation}" if case.outcome == "fail" and case.expectation else ""
        text = f"{case.message or headline}{hint}\n\nRerun: {rerun_command(results, case)}"
        tag = "error" if case.outcome == "error" else "failure"
        _add(element, tag, text, message=headline, type=case.stage or case.outcome)
    elif case.observed != "pass":
        reason = f"{case.outcome}: {case.expectation or headline or 'not run'}"
        _add(
            element,
            "skipped",
            reason,
            message=reason,
            type="pytest.xfail" if case.outcome == "xfail" else "pytest.skip",
        )


def _add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: str) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, {name: _legal(value) for name, value in attributes.items()})
    element.text = _legal(text) or None
    return element


def _legal(text: str) -> str:
    return _NOT_XML.sub(lambda found: f"#x{ord(found[0]):02X}", text)
