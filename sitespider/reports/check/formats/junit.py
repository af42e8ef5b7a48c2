"""Findings as a JUnit report: one test case each, which is skipped if it does not fail."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sitespider.reports.check.formats.message import message_of, shareable
from sitespider.reports.core.listing import Entry


def as_junit(entries: Iterable[Entry], incomplete: str | None) -> Iterator[str]:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="sitespider check")
    for entry in entries:
        name = shareable(f"{entry['where']}: {entry['link']}")
        page = shareable(entry["file"] or entry["page"] or entry["where"])
        case = SubElement(suite, "testcase", name=name, classname=page, time="0")
        message = shareable(message_of(entry))
        if entry["fails"]:
            failure = SubElement(case, "failure", type=entry["problem"], message=message)
            failure.text = f"{shareable(entry['where'])}: {message}"
        else:
            SubElement(case, "skipped").text = f"{entry['problem']}: {message}"
    # Some readers refuse a report with no test.
    if incomplete or not len(suite):
        case = SubElement(suite, "testcase", name="links", classname="sitespider", time="0")
        if incomplete:
            SubElement(case, "error", type="incomplete", message=shareable(incomplete))
    suite.attrib |= {
        "tests": str(len(suite)),
        "failures": str(len(suite.findall("*/failure"))),
        "errors": str(len(suite.findall("*/error"))),
        "skipped": str(len(suite.findall("*/skipped"))),
        "time": "0",
    }
    indent(root)
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'
