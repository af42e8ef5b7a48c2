"""The docs and --help say what the commands do."""

import re
import shlex

import pytest
from lxml import etree

from sitespider.cli import COMMANDS, sitespider
from sitespider.reports.check import problems
from sitespider.reports.diff import compare
from sitespider.reports.registry import REPORTS
from sitespider.reports.suspicious import suspicious_report
from tests.support.in_process import InProcess
from tests.support.shell import ROOT

PAGES = ("links", "ci", "audit", "migration", "search", "exports", "changes")
DOCS = {name: (ROOT / "docs" / f"{name}.md").read_text() for name in PAGES}
ALL_DOCS = "\n".join(DOCS.values())
OTHER_PROGRAMS_FLAGS = {"--from", "--include-fragments", "--python", "--site-dir", "--with"}
FLAGS = {
    name: {
        flag
        for each in sitespider.get_command(None, name).params
        for flag in each.opts
        if flag.startswith("--")
    }
    for name in COMMANDS
}


def first_column(page, heading):
    table = DOCS[page].partition(f"| {heading} |")[2].partition("\n\n")[0]
    return re.findall(r"(?m)^\| `([\w-]+)`", table)


def test_the_docs_list_every_report_and_kind():
    assert first_column("links", "report") == list(REPORTS)
    assert first_column("changes", "kind") == list(compare.KINDS)
    assert ", ".join(f"`{kind}`" for kind in problems.KINDS) in DOCS["ci"]


def test_the_docs_and_the_commands_have_the_same_flags():
    reading_commands = ("check", "where", "report", "search", "show", "diff", "export")
    wanted = set().union(*(FLAGS[name] for name in reading_commands)) - FLAGS["crawl"]
    assert {flag for flag in wanted if flag not in ALL_DOCS} == set()
    named = set(re.findall(r"--[a-z][a-z-]+", ALL_DOCS)) - OTHER_PROGRAMS_FLAGS
    assert named <= set().union(*FLAGS.values())


@pytest.mark.parametrize("name", FLAGS)
def test_each_command_has_examples_that_it_understands(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command, pattern = (
        sitespider.get_command(None, name),
        rf"(?m)^ *(?:watch )?sitespider {name}\b([^>\n]*)",
    )
    assert re.search(pattern, command.help)
    for example in re.findall(pattern, f"{command.help}\n{ALL_DOCS}"):
        assert not command.make_context(name, shlex.split(example, comments=True)).args


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        pytest.param(command, shown, id=command)
        for command, shown in re.findall(r"(?s)```console\n\$ sitespider (.*?)\n(.*?)```", ALL_DOCS)
    ],
)
def test_the_output_in_the_docs_is_real(example, command, shown):
    db = () if command.startswith("check") else ("--db", example.db)
    done = example.sitespider(*shlex.split(command), *db, status=None)
    output = (done.out + done.err).replace(example.origin, "http://localhost:8000")
    assert re.sub(r"Crawling .*\n", "", output).split() == shown.split()


def test_the_examples_planted_link_is_shown_and_cannot_be_clicked(example):
    report = etree.HTML(example.sitespider("export", "html", "--db", example.db).raw)
    [row] = report.xpath("//section[@id='suspicious']//tbody/tr")
    assert "lucky-spins-casino.example" in (words := "".join(row.itertext())) and "line 21" in words
    assert row.xpath(".//@href") == [f"{example.origin}/recipes/rye.html"]


def test_suspicious_links_are_an_error_only_if_one_is_rated_high(example):
    with example.open(example.db) as crawl:
        for trusted, severity in (((), "error"), (("lucky-spins-casino.example",), "warning")):
            report = suspicious_report(trust=trusted)
            report.prepare(crawl)
            assert report.severity_in(crawl) == severity


def test_suspicious_takes_lists_of_the_bad_and_the_trusted(example):
    example.write("hosts", "0.0.0.0 maps.example")
    flags = "--blocklist", "hosts", "--trust", "lucky-spins-casino.example", "--db", example.db
    [found] = InProcess(example).listing("report", "suspicious", *flags)
    assert found["url"].startswith("https://maps.example/")
