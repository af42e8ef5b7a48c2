"""What the pages and the JSON say of a stored crawl."""

import csv
import io
import re
from contextlib import closing
from pathlib import Path

import pytest

from sitespider.dashboard.app import create_app
from sitespider.dashboard.crawls import CrawlManager
from sitespider.dashboard.security import AccessControl
from sitespider.reports.registry import REPORTS
from sitespider.reports.status.summary import summarise_in_detail
from sitespider.store.catalog import Catalog
from tests.dashboard.client import Dashboard
from tests.dashboard.sites import ARTICLES, crawl_twice
from tests.support.in_process import InProcess
from tests.support.shell import ROOT, Shell, wait_for

GONE = "/gone?a=1&b=2"


class Shop:
    def __init__(self, shell, serve):
        self.shell, self.site = shell, crawl_twice(shell, serve)
        self.dashboard = Dashboard(shell)
        self.key, self.old_key = (each["key"] for each in self.dashboard.api("crawls")["crawls"])

    def api(self, path, **query):
        return self.dashboard.api(f"crawls/{self.key}/{path}", **query)

    def page(self, path, **query):
        return self.dashboard.get(f"/crawls/{self.key}/{path}", **query)

    def follow(self, reply, selector, text):
        link = next(a for a in reply.select(selector) if a.text().strip() == text)
        return self.dashboard.get(link.attributes["href"])


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def shop(request, tmp_path_factory, module_serve):
    is_postgres = request.param == "postgres"
    store = request.getfixturevalue("postgres").new_database() if is_postgres else None
    shell = Shell(tmp_path_factory.mktemp("shop"), store)
    made = Shop(shell, module_serve)
    yield made
    made.dashboard.stop()
    shell.close()


def test_the_overview_counts_what_needs_fixing_and_charts_the_site(shop):
    overview = shop.api("overview")
    findings, charts = overview["findings"], overview["charts"]
    assert list(findings)[:3] == ["broken", "suspicious", "newly-broken"]
    assert (findings["broken"], findings["newly-broken"], findings["fragments"]) == (4, 1, 2)
    assert [tuple(bar.values()) for bar in charts["status"]] == [
        ("200", ARTICLES + 4, "ok"),
        ("301", 1, "redirect"),
        ("404", 3, "broken"),
        ("invalid-url", 1, "broken"),
    ]
    assert [(bar["label"], bar["urls"]) for bar in charts["depth"]] == [
        ("0", 1), ("1", 4), ("2", ARTICLES + 3),
    ]  # fmt: skip
    assert sum(bar["urls"] for bar in charts["time"]) == ARTICLES + 8
    tiles = wait_for(lambda: shop.page("").texts(".findings strong"))
    assert tiles == [str(count) for count in findings.values()]


def test_a_finding_has_its_reports_title_everywhere(shop):
    tiles = wait_for(lambda: shop.page("").texts(".findings span"))
    export = shop.dashboard.get(f"/api/crawls/{shop.key}/report.html")
    exported = [text.partition(" ")[2] for text in export.texts("nav .tile")]
    for report in REPORTS.values():
        page = shop.page(f"reports/{report.name}")
        assert page.texts("h1") == page.texts(".menu [aria-current]") == [report.title]
        assert (report.title in tiles) == bool(report.tile_caption)
        assert (report.title in exported) == bool(report.html_section and report.name != "listed")
    assert export.texts("#fragments > p") == [REPORTS["fragments"].advice]
    assert [node.attributes["class"] for node in export.select("#broken, #fragments")] == [
        "error",
        "warning",
    ]


def test_the_structure_nests_folders_by_size(shop):
    top = shop.api("overview")["structure"]
    assert (top["path"], top["urls"], top["broken"]) == (shop.site.url, ARTICLES + 8, 3)
    [blog] = top["parts"]
    assert [(part["path"], part["urls"]) for part in blog["parts"]] == [
        (shop.site / "blog/2020/", 30),
        (shop.site / "blog/2021/", 30),
    ]
    inside = shop.follow(shop.page("structure"), "td a", "/blog/")
    assert inside.texts("tbody td:first-child") == ["/blog/", "/blog/2020/", "/blog/2021/"]


@pytest.mark.parametrize("name", REPORTS)
def test_every_report_is_a_page_and_json_and_a_download(shop, name):
    answer = shop.api(f"reports/{name}", size=1000)
    assert answer["total"] == len(answer["rows"])
    assert len(shop.page(f"reports/{name}").select("tbody tr")) == min(50, answer["total"])
    path = f"/api/crawls/{shop.key}/reports/{name}"
    header, *rows = csv.reader(io.StringIO(shop.dashboard.get(path, format="csv").text))
    assert (header, len(rows)) == (answer["columns"], answer["total"])


def test_a_download_is_what_the_command_prints_and_keeps_filter_and_sort(shop):
    view = shop.page("reports/internal", filter="blog/2021", sort="-url")
    download = shop.follow(view, ".downloads a", "CSV")
    flags = "--filter", "blog/2021", "--sort", "-url", "--format", "csv"
    assert download.text == InProcess(shop.shell).sitespider("report", "internal", *flags).out
    assert download.headers["Content-Disposition"].endswith(f"{shop.key}-internal.csv")


@pytest.mark.parametrize("sort", ["", "url", "-depth", "title"])
def test_pages_of_a_report_join_up_to_the_whole(shop, sort):
    whole = shop.api("reports/urls", sort=sort)["rows"]
    joined, number = [], 1
    while number:
        answer = shop.api("reports/urls", sort=sort, size=16, page=number)
        joined, number = joined + answer["rows"], answer["next_page"]
    assert joined == whole


def test_the_pager_and_the_headings_keep_the_rest_of_the_view(shop):
    ascending = shop.follow(shop.page("reports/urls", filter="blog/20"), "th a", "URL")
    last = shop.follow(shop.follow(ascending, "th a", "URL"), ".pager a", "Last")
    paths = sorted((f"/blog/{2020 + n % 2}/{n}" for n in range(ARTICLES)), reverse=True)
    assert last.texts("tbody td:first-child") == paths[50:]
    assert "ends before" in shop.page("reports/urls", page=99).text


def test_links_are_filtered_without_being_counted(shop):
    answer = shop.api("reports/links", filter="blog/20", size=50, page=2)
    assert (answer["total"], len(answer["rows"]), answer["next_page"]) == (None, 10, None)


def test_a_broken_link_opens_its_page_with_each_line_that_leads_to_it_marked(shop):
    source = shop.follow(shop.page("reports/broken", filter="gone"), "td a", "/about")
    assert source.texts(".marked mark") == ["gone?a=1&amp;b=2", "/old"]
    assert shop.api("source", url="/about", link=GONE)["marked"] == [3, 4]


def test_a_missing_fragment_marks_only_the_links_that_have_it(shop):
    source = shop.follow(shop.page("reports/fragments", filter="nowhere"), "td a", "/about")
    assert source.texts(".marked mark") == ["/#nowhere"]


def test_a_url_has_its_row_and_its_links(shop):
    answer = shop.api("url", url=GONE)
    assert (answer["row"]["status"], answer["pages_in"]) == (404, 1)
    assert [(row["url"], row["kind"]) for row in answer["rows"]] == [
        (shop.site / "old", "redirect"),
        (shop.site / "about", "a"),
    ]
    assert len(shop.page("url", url="/blog/", links="out", page=2).select("tbody tr")) == 10
    assert "it is broken" in shop.page("source", url=GONE).texts(".empty")[0]


def test_search_looks_in_text_links_and_source(shop):
    assert shop.page("search", q="RYE").texts(".results mark") == ["rye"]
    assert shop.api("search", q="marmalade")["total"] == ARTICLES
    assert len(shop.page("search", q="marmalade", page=3).select(".results li")) == 20
    rows = shop.api("search", q="gone", **{"in": "links"})["rows"]
    assert [(row["page"], row["line"]) for row in rows] == [
        (shop.site / "about", n) for n in (3, 4)
    ]
    found = shop.page("search", q="<P>we", **{"in": "source"})
    assert shop.follow(found, "td a", "/about").texts("#chosen") == ["<p>We bake rye bread.</p>"]


def test_changes_are_since_the_crawl_before_or_any_other(shop):
    answer = shop.api("diff")
    assert answer["old"] == shop.old_key
    assert (answer["counts"]["newly-broken"], answer["counts"]["gone"]) == (1, 1)
    [row] = shop.api("diff", kind="newly-broken")["rows"]
    assert (row["url"], row["before"], row["after"]) == (shop.site / "offer", "200", "404")
    assert shop.follow(shop.page("diff"), "td a", "/winter").texts("h1") == ["Winter"]
    assert shop.api("diff", old=shop.key)["total"] == 0
    assert "no earlier crawl" in shop.dashboard.get(f"/crawls/{shop.old_key}/diff").text


def test_the_summary_suggests_diff_only_if_there_is_an_earlier_crawl(shop):
    for key, has_earlier in ((shop.key, True), (shop.old_key, False)):
        with closing(Catalog(shop.shell.store).open(key)) as crawl:
            assert ("diff" in dict(summarise_in_detail(crawl).next_steps())) == has_earlier


def test_the_html_export_is_a_download(shop):
    reply = shop.dashboard.get(f"/api/crawls/{shop.key}/report.html")
    assert reply.headers["Content-Disposition"].startswith("attachment")
    assert "/offer" in reply.text


@pytest.mark.parametrize(
    ("address", "status", "advice"),
    [
        ("reports/brokn", 404, "did you mean 'broken'"),
        ("reports/urls?sort=1;drop", 400, "Cannot sort"),
        ("reports/urls?page=0", 400, "whole number"),
        (f"reports/urls?page={'9' * 5000}", 400, "whole number"),
        ("url?url=/abuot", 404, "/about?"),
        ("url?url=%00%ff", 404, "not in the crawl"),
        ("url?url=/&links=up", 400, "in or out"),
        ("diff?kind=x'", 400, "no kind of change"),
        ("diff?old=../../other", 404, "no crawl"),
    ],
    ids=range(9),
)
def test_a_wrong_url_gets_one_sentence(shop, address, status, advice):
    page, api = (shop.dashboard.get(f"{at}/crawls/{shop.key}/{address}") for at in ("", "/api"))
    assert (page.status, api.status) == (status, status)
    assert advice in api.json["error"]
    assert page.texts("[role=alert]")[-1][:9] == api.json["error"][:9]


def test_the_manual_has_every_address_of_the_api(tmp_path):
    app = create_app(CrawlManager(Catalog(str(tmp_path))), AccessControl())
    rules = {rule.rule for rule in app.url_map.iter_rules() if rule.rule.startswith("/api/")}
    manual = Path(ROOT, "docs/dashboard.md").read_text()
    documented = set(re.findall(r"`(?:GET|POST) (/api/[^`?]+)", manual))
    assert documented == {rule.replace("<key>", "KEY").replace("<name>", "NAME") for rule in rules}
