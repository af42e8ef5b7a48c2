"""Every report, `where`, `search`, `show` and the exports, on one site with known flaws."""

import gzip

import pytest
from lxml import etree
from warcio.archiveiterator import ArchiveIterator

from sitespider.reports.core.report import View
from sitespider.reports.lookup.search import search
from sitespider.reports.registry import REPORTS
from tests.support.in_process import InProcess
from tests.support.server import ScriptedResponse, moved, text

CASINO = "https://casino.example/bonus"
LEGACY = "<meta charset=shift_jis><title>東京</title><p>東京都の天気予報".encode("shift_jis")


def html(title, *lines, description="", head=""):
    meta = f'<meta name=description content="{description or title}">'
    footer = "<a href=/terms>Terms</a>"
    return "\n".join([f"<!doctype html><title>{title}</title>{meta}{head}", *lines, footer])


@pytest.fixture(scope="module")
def site(module_serve):
    site = module_serve()
    pages = [
        "a",
        "b",
        "copy",
        "hidden",
        "variant",
        "bare",
        "zh",
        "ja",
        "loop",
        "locked",
        "secret/1",
    ]
    site.routes = {
        "/robots.txt": text("User-agent: *\nDisallow: /secret/"),
        "/sitemap.xml": text(f"{site / 'a'}\n{site / 'orphan'}"),
        "/": html(
            "Home",
            " ".join(f"<a href=/{path}>{path}</a>" for path in [*pages, "secret/2", "x&y'z|"]),
            "<a href=/old>Old</a> <a href=/out>Partner</a> <a href=/moved#no>moved</a>",
            "<a href=/a#here>ok</a> <a href=/a#caf%C3%A9>ok</a> <a href=/a#top>ok</a>",
            "<a href=/a#named>ok</a> <a href=/a#:~:text=x>ok</a> <a href=/a#Here>wrong</a>",
            "<img src=/logo.png alt=Logo>",
        ),
        "/a": html(
            "Walrus",
            "<h1 id=here>Tusks</h1><p id=café>A café for the sea <b>li</b>on<a name=named></a>",
            f'<a href="{CASINO}">Big\n win</a>',
            f'<a href="{CASINO}#top">Again</a> <script>var token = "UA-1";</script>',
        ),
        "/b": html("Twin", "<p>A lion by the sea saw a walrus <a href=/lost>x</a>"),
        "/copy": html("Twin", "<p>A lion by the sea saw a walrus <a href=/lost>x</a>"),
        "/hidden": html("Hidden", head="<meta name=robots content=noindex>"),
        "/variant": html("Walrus", head="<link rel=canonical href=/a>"),
        "/bare": "<p>Nothing in the head <a href='https://bücher.example/ü'>books</a>",
        "/zh": html("中文", "<p>今天北京的天气很好"),
        "/ja": ScriptedResponse(LEGACY, type="text/html"),
        "/x&y'z|": ScriptedResponse(
            html("Odd"), headers={"Last-Modified": "Tue, 02 Jan 2024 03:04:05 GMT", "X-Né": "v"}
        ),
        "/orphan": html("Orphan écrit"),
        "/old": moved("/older", 301),
        "/older": moved("/lost"),
        "/moved": moved("/a", 301),
        "/out": moved(CASINO),
        "/loop": moved("/loop2"),
        "/loop2": moved("/loop"),
        "/locked": text("No", 403),
    }
    return site


@pytest.fixture(scope="module")
def shell(each_store, site):
    each_store.crawl(site)
    return each_store


@pytest.fixture
def columns_of(shell, site):
    """Run a command, and return some columns of its listing, with the site's URLs as paths."""

    def short(value):
        if isinstance(value, list):
            return sorted(map(short, value))
        return value.removeprefix(site.origin) if isinstance(value, str) else value

    def columns_of(command, columns):
        entries = InProcess(shell).listing(*command.split())
        return [tuple(short(entry[name]) for name in columns.split()) for entry in entries]

    return columns_of


def test_where_gives_each_place_with_its_line_and_follows_redirects(columns_of):
    assert sorted(columns_of("where CASINO", "page line url text leads_to")) == [
        ("/", 3, "/out", "Partner", CASINO),
        ("/a", 3, CASINO, "Big win", None),
        ("/a", 5, CASINO, "Again", None),
    ]


def test_where_takes_a_fragment_or_a_host_as_people_write_them(columns_of):
    assert columns_of("where /a#café", "page line") == [("/", 4)]
    assert columns_of("where bücher.example/ü", "page text") == [("/bare", "books")]


def test_case_is_ignored_beyond_ascii(columns_of):
    assert columns_of("where /Ü", "page") == [("/bare",)]
    assert columns_of("report links --filter /Ü", "source") == [("/bare",)]
    assert columns_of("report urls --filter ÉCRIT", "url") == [("/orphan",)]


@pytest.mark.parametrize(
    ("name", "text", "paths"),
    [
        ("broken", "404", "/lost /terms"),
        ("broken", "/older", "/lost"),
        ("redirects", "broken", "/loop /old"),
        ("redirects", "casino", "/out"),
        ("internal", "403", "/locked"),
    ],
)
def test_a_filter_looks_at_statuses_and_along_redirects(shell, site, name, text, paths):
    with shell.open() as crawl:
        (report := REPORTS[name]).prepare(crawl)
        found = {entry["url"] for entry in report.listing(crawl, View(text)).entries}
    # The site's port may have the digits too.
    assert found == {site / path for path in paths.split()} or text in site.origin


def test_where_looks_in_the_source(columns_of):
    assert columns_of("where --source ua-1", "page line") == [("/a", 5)]


def test_a_broken_link_is_one_finding_with_all_its_sources(columns_of):
    terms, *others = columns_of("report broken", "url reason pages sources via")
    assert terms[:3] == ("/terms", "http-error", 9) and len(terms[3]) == 9
    assert others == [
        ("/lost", "http-error", 3, ["/", "/b", "/copy"], ["/old", "/older"]),
        ("/loop", "redirect-loop", 1, ["/"], ["/loop2"]),
    ]
    assert columns_of("report unverified", "url status sources") == [("/locked", 403, ["/"])]


def test_fragments_resolve_as_in_a_browser(columns_of):
    assert sorted(columns_of("report fragments", "url fragment sources")) == [
        ("/a", "Here", ["/"]),
        ("/moved", "no", ["/"]),
    ]


def test_domains_external_images_and_internal(columns_of):
    assert columns_of("report domains", "domain urls links") == [
        ("casino.example", 1, 1),
        ("xn--bcher-kva.example", 1, 1),
    ]
    assert columns_of("report external --filter CASINO", "url pages") == [(CASINO, 1)]
    assert columns_of("report images", "url alt pages") == [("/logo.png", "Logo", 1)]
    assert columns_of("report internal --sort -pages --limit 1", "url pages") == [("/terms", 9)]


def test_redirects_orphans_duplicates_skipped_and_titles(columns_of):
    assert sorted(columns_of("report redirects", "url hops final_url final_status result")) == [
        ("/loop", 2, None, None, "broken"),
        ("/moved", 1, "/a", 200, "ok"),
        ("/old", 2, "/lost", 404, "broken"),
        ("/out", 1, CASINO, None, "skipped"),
    ]
    assert columns_of("report orphans", "url") == [("/orphan",)]
    assert columns_of("report duplicates --filter COPY", "url copies same_as") == [
        ("/b", 2, ["/copy"])
    ]
    assert columns_of("report skipped", "reason pattern urls")[0] == ("robots", "/secret/*", 2)
    assert set(columns_of("report titles", "url problem")) == {
        *((url, f"repeated {x}") for url in ("/b", "/copy") for x in ("title", "description")),
        ("/bare", "missing title"),
        ("/bare", "missing description"),
        ("/ja", "missing description"),
        ("/hidden", "noindex"),
        ("/variant", "canonical elsewhere"),
    }


def test_paging_a_report_gives_the_same_rows_as_reading_it_at_once(shell):
    with shell.open() as crawl:
        for report in REPORTS.values():
            report.prepare(crawl)
            assert report.is_prepared(crawl)
            for containing, sort in [("", ""), ("o", ""), ("", f"-{report.sortable[1]}")]:
                whole = list(report.listing(crawl, View(containing, sort)).entries)
                total = report.count(crawl, containing)
                views = [View(containing, sort, start, 7) for start in range(0, total + 7, 7)]
                paged = [e for view in views for e in report.listing(crawl, view, total).entries]
                assert (paged, total) == (whole, len(whole)), report.name


def test_search_ranks_titles_first_and_quotes_the_text(columns_of):
    found = columns_of("search walrus", "url snippet")
    assert {url for url, _ in found[:2]} == {"/a", "/variant"}
    assert found[2][1] == "A lion by the sea saw a walrus x Terms"


@pytest.mark.parametrize(
    ("typed", "paths"),
    [
        ('"sea lion"', "/a"),
        ("sea lion", "/a /b /copy"),
        ("lion -tusks", "/b /copy"),
        ("tus*", "/a"),
        ("CAFE", "/a"),
        ("天气", "/zh"),
        ("北京的天", "/zh"),
        ("京", "/ja /zh"),
        ("天気", "/ja"),
        ("京都", "/ja"),
        ("北天", ""),
        ("token", ""),
        ('lion" (', "/a /b /copy"),
        ("NOT AND * ^ : \\ '", ""),
        ("", ""),
    ],
)
def test_what_a_query_finds(shell, site, typed, paths):
    with shell.open() as crawl:
        found = [entry["url"] for entry in search(crawl, typed, None).entries]
    assert sorted(found) == [site / path for path in paths.split()]


def test_show_gives_the_row_the_links_and_the_exact_bytes(shell, site):
    [shown] = InProcess(shell).listing("show", "/a")
    assert (shown["url"], shown["title"]) == (site / "a", "Walrus")
    assert {x["url"] for x in shown["links_in"]} == {site.url, site / "moved", site / "variant"}
    assert [x["text"] for x in shown["links_out"]] == ["Big win", "Again", "Terms"]
    assert InProcess(shell).sitespider("show", f"{site.host}/ja", "--body").raw == LEGACY


def test_the_sitemap_has_the_indexable_pages(shell, site):
    root = etree.fromstring(InProcess(shell).sitespider("export", "sitemap").raw)
    assert root.tag == "{http://www.sitemaps.org/schemas/sitemap/0.9}urlset"
    dates = {url.findtext("{*}loc"): url.findtext("{*}lastmod") for url in root}
    assert dates.pop(site / "x&y'z%7C") == "2024-01-02T03:04:05+00:00"
    assert set(dates) == {site / p for p in ("", "a", "b", "copy", "bare", "zh", "ja", "orphan")}


def test_warcio_reads_the_archive_back(shell, site):
    shell.sitespider("export", "warc", "--output", "site.warc.gz")
    responses = {}
    with gzip.open(shell.folder / "site.warc.gz") as file:
        for record in ArchiveIterator(file, check_digests="raise"):
            url = record.rec_headers["WARC-Target-URI"]
            responses[url] = record.http_headers, record.content_stream().read()
    assert responses[site / "ja"][1] == LEGACY
    assert responses[site / "old"][0]["Location"] == site / "older"


def test_the_html_report_is_self_contained(shell, site):
    report = etree.HTML(InProcess(shell).sitespider("export", "html").raw)
    assert report.xpath("//nav/a[@href='#broken']/strong/text()") == ["3"]
    assert site / "copy" in report.xpath("//section[@id='broken']//a/@href")
    assert not report.xpath("//script | //link | //*[@src]")
    assert all(href.startswith(("#", site.url)) for href in report.xpath("//@href"))
