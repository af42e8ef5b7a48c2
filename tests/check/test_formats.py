"""Findings in the formats that CI systems read."""

import json

from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from sitespider.reports.check.formats import CI_FORMATS
from tests.support.in_process import InProcess

FINDING = {
    "page": "https://docs.example/a.html", "file": "out/a, b.html", "line": 3, "column": 7,
    "where": "out/a, b.html:3:7", "problem": "broken", "fails": True, "label": "Rates",
    "url": "https://docs.example/%C3", "link": "/%C3", "detail": "no such file", "suggestion": "/c",
}  # fmt: skip
IGNORED = FINDING | {"problem": "missing fragment (ignored)", "fails": False}


def written(format, entries, incomplete=None):
    return "".join(CI_FORMATS[format](entries, incomplete))


def test_github():
    error, warning, incomplete = written("github", [FINDING, IGNORED], "Pending.").splitlines()
    assert error == (
        "::error title=broken,file=out/a%2C b.html,line=3,col=7::"
        'out/a, b.html:3:7: /%25C3 "Rates" (no such file; did you mean /c?)'
    )
    assert warning.startswith("::warning ")
    assert incomplete == "::error title=incomplete::Pending."


def test_junit():
    [suite] = etree.XML(written("junit", [FINDING, IGNORED], "Pending.").encode())
    assert [case[0].tag for case in suite] == ["failure", "skipped", "error"]
    assert [suite.get(name) for name in ("tests", "failures", "skipped", "errors")] == list("3111")
    [[passing]] = etree.XML(written("junit", []).encode())
    assert len(passing) == 0


def test_sarif():
    [run] = json.loads(written("sarif", [FINDING, IGNORED], "Pending."))["runs"]
    levels = {each["ruleId"]: each["level"] for each in run["results"]}
    assert levels == {"broken": "error", "missing-fragment": "note"}
    assert levels.keys() <= {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert run["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "out/a%2C%20b.html"},
        "region": {"startLine": 3, "startColumn": 7},
    }
    assert run["invocations"][0]["executionSuccessful"] is False


@given(st.text() | st.text("\r\n\0\x1b:%<&]\ufffe"))
def test_crawled_text_stays_text(text):
    entry = FINDING | dict.fromkeys(("label", "link", "detail", "where"), text)
    assert len(written("github", [entry]).splitlines()) == 1
    assert len(etree.XML(written("junit", [entry]).encode())[0]) == 1
    assert len(json.loads(written("sarif", [entry]))["runs"][0]["results"]) == 1


def test_the_outputs_ending_chooses_the_format(shell):
    shell.write("out/index.html", "<img src=a.png>")
    shell.sitespider("check", "out", "-o", "links.XML", status=1)
    assert etree.parse(shell.folder / "links.XML").find("*/*/failure").get("type") == "broken"
    InProcess(shell).sitespider("report", "broken", "-o", "broken.json")
    [row] = json.loads((shell.folder / "broken.json").read_text())
    assert row["url"].endswith("/a.png")
    refusal = InProcess(shell).sitespider("report", "broken", "-o", "broken.xml", status=2)
    assert "Cannot write a .xml file" in refusal.err
    assert not (shell.folder / "broken.xml").exists()
