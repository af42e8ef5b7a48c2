"""Feeds hold the whole crawl, in every format."""

import csv
import json
import marshal
import pickle
from xml.etree import ElementTree

import pytest

from sitespider.items import ROW_FIELDS
from tests.support.server import page, tree

FORMATS = ("json", "jsonl", "csv", "xml", "marshal", "pickle")
FORMULA = '=HYPERLINK("http://evil.example")\x01'


def all_loaded(load, path):
    with path.open("rb") as file:
        while file.peek():
            yield load(file)


@pytest.mark.both_stores
def test_every_format_is_whole_after_a_resume(shell, serve):
    site = serve(tree(20) | {"/p/19": page(title=FORMULA)})
    shell.spider("-s", "JOBDIR=state", start_url=site.url, max_pages=6)
    outputs = [part for outcome in FORMATS for part in ("-O", f"feed.{outcome}")]
    shell.spider("-s", "JOBDIR=state", *outputs, more=100)

    folder = shell.folder
    feeds = {
        "json": json.loads((folder / "feed.json").read_text()),
        "jsonl": [json.loads(line) for line in (folder / "feed.jsonl").read_text().splitlines()],
        "csv": list(csv.DictReader((folder / "feed.csv").read_text().splitlines())),
        "xml": [
            {field.tag: field.text for field in item}
            for item in ElementTree.parse(folder / "feed.xml").getroot()
        ],
        "marshal": list(all_loaded(marshal.load, folder / "feed.marshal")),
        "pickle": list(all_loaded(pickle.load, folder / "feed.pickle")),
    }
    for feed in feeds.values():
        assert sorted(row["url"] for row in feed) == sorted(site / path for path in site.routes)
        assert all(tuple(row) == ROW_FIELDS for row in feed)
    assert {row["url"]: row for row in feeds["jsonl"]} == shell.rows()
    assert f"'{FORMULA}" in [row["title"] for row in feeds["csv"]]
    assert {row["reason"] for row in feeds["xml"]} == {None}


def test_with_no_start_the_newest_crawl_is_only_exported(shell, serve):
    site = serve(tree(9))
    shell.crawl(site, "--max-pages", 2)
    requests = len(site.log)
    shell.spider("-O", "feed.json")
    assert len(json.loads((shell.folder / "feed.json").read_text())) == len(shell.rows())
    assert len(site.log) == requests

    done = shell.spider("-O", "feed.json/inside.json", status=1)
    assert "Cannot write the feed" in done.err
    assert "Cannot write the feed" in shell.spider("-O", "%(nope)s.json", status=1).err
    assert "Cannot write" in shell.spider("-s", 'FEEDS={"f": {"format": "no"}}', status=1).err
    [db] = (shell.folder / "crawls").glob("*.db")
    assert "overwrite a database" in shell.spider("-O", f"{db}:jsonl", status=1).err
    assert len(shell.rows().paths()) == 2


@pytest.mark.parametrize("options", [{"max_dept": 1}, {}], ids=["refused", "no-page"])
def test_a_run_that_fails_to_start_leaves_the_feed_alone(shell, serve, options):
    feed = shell.write("feed.json", "precious")
    shell.spider("-O", feed.name, start_url=serve().url, **options, status=1)
    assert feed.read_text() == "precious"
