"""What is crawled, how much of it and how fast, and changing that on the way."""

import pytest

from tests.support.server import ScriptedResponse, moved, page, tree
from tests.support.timing import block_until, respects_delay


def test_scope_path_keeps_to_the_folder(shell, serve):
    site = serve({"/docs": moved("/docs/"), "/docs/": page("a", "/docs2/", "/"), "*": page()})
    rows = shell.crawl(site / "docs", "--scope", "path")
    assert rows.paths() == {"/docs/", "/docs/a"}
    assert not rows["/docs2/"]["internal"]


def test_allowed_domains_join_the_site_and_another_port_does_not(shell, serve):
    friend = serve({"/": page("/more"), "/more": page()}, host="127.0.0.2")
    stranger = serve({"*": page()})
    site = serve({"/": page(friend.url, stranger.url)})
    rows = shell.crawl(f" {site.host} ", "--allowed-domains", f"example.test, {friend.host}")
    assert (rows[friend / "more"]["status"], rows[friend / "more"]["internal"]) == (200, True)
    assert not stranger.log


def test_scope_any_follows_links_out(shell, serve):
    other = serve({"/1": page("/2"), "/2": page("/3")}, host="127.0.0.2")
    rows = shell.crawl(serve({"/": page(other / "1")}), "--scope", "any", "--max-depth", 2)
    assert [rows[other / n]["reason"] for n in "123"] == [None, None, "depth"]


@pytest.mark.both_stores
def test_depth_is_the_fewest_clicks_whatever_answers_first(shell, serve):
    routes = {
        "/": page("/late", "/a"),
        "/late": ScriptedResponse(page("/meet"), wait=1),
        "/a": page("/b"),
    }
    routes |= {"/b": page("/meet"), "/meet": page("/c"), "/c": page("/d"), "/d": page("/e")}
    site = serve(routes)
    rows = shell.crawl(site, "--max-depth", 4)
    assert [rows[path]["depth"] for path in ("/meet", "/c", "/d", "/e")] == [2, 3, 4, 5]
    assert rows["/meet"]["found_on"] == site / "late"
    assert rows.outcome("/d") == (200, "ok", None)
    assert rows.outcome("/e") == (None, "skipped", "depth")


@pytest.mark.both_stores
def test_widening_options_on_resume_reopens_what_they_skipped(shell, serve):
    routes = {"/": page("/tag/x", "/post/1", "/shop"), "/post/1": page("/post/2"), "*": page()}
    site = serve(routes)
    rows = shell.crawl(site, "--include", "/post/|/tag/", "--exclude", "/tag/", "--max-depth", 1)
    reasons = [rows[path]["reason"] for path in ("/tag/x", "/shop", "/post/1", "/post/2")]
    assert reasons == ["excluded", "excluded", None, "depth"]

    shell.sitespider("resume", "--exclude", "", "--max-depth", "none")
    assert shell.rows().paths() == {"/", "/tag/x", "/post/1", "/post/2"}
    assert site.hits["/"] == site.hits["/post/1"] == 1


@pytest.mark.both_stores
def test_max_pages_is_exact_over_all_runs_and_breadth_first(shell, serve):
    site = serve(tree(120, 0.005))
    rows = shell.crawl(site, "--max-pages", 13)
    assert len(rows.paths()) == 13
    assert rows.paths("pending")
    assert rows.paths() >= {"/p/1", "/p/2", "/p/3"}
    assert "resume --more" in shell.sitespider("resume").out
    shell.sitespider("resume", "--more", 20)
    assert len(shell.rows().paths()) == 33
    assert sum(n for path, n in site.hits.items() if path in site.routes) == 33


def test_max_time_pauses(shell, serve):
    site = serve(tree(500, 0.05))
    assert "Paused" in shell.sitespider("crawl", site.url, "--max-time", "0.5s").out
    assert shell.rows().paths("pending")


def test_concurrency_is_used_and_never_passed(shell, serve):
    def once_five_have_met(asked):
        block_until(site, lambda: site.peak_concurrency >= 5)
        return ScriptedResponse(page(), wait=0.1)

    routes = dict.fromkeys((f"/{n}" for n in range(39)), once_five_have_met)
    site = serve(routes | {"/": page(*routes)})
    shell.crawl(site, "--concurrency", 5)
    assert site.peak_concurrency == 5


def test_scrapys_delay_setting_spaces_every_request(shell, serve):
    site = serve(tree(4))
    shell.spider("-s", "DOWNLOAD_DELAY=0.4", start_url=site.url)
    assert len(site.log) == 6
    assert respects_delay(site, 0.4)


def test_scrapys_other_settings_keep_their_meaning(shell, serve):
    site = serve(tree(20) | {"/robots.txt": "User-agent: *\nDisallow: /"})
    settings = ("ROBOTSTXT_OBEY=0", "USER_AGENT=mine/1", "DEPTH_LIMIT=1")
    shell.spider(*(part for each in settings for part in ("-s", each)), start_url=site.url)
    assert shell.rows().paths() == {"/", "/p/1", "/p/2", "/p/3"}
    assert {asked.headers["user-agent"] for asked in site.log} == {"mine/1"}


def test_closespider_pauses_without_loss(shell, serve):
    site = serve(tree(80, 0.02))
    shell.spider("-s", "CLOSESPIDER_PAGECOUNT=10", start_url=site.url)
    assert shell.rows().paths("pending")
    shell.sitespider("resume")
    assert shell.rows().paths() == set(site.routes)
    assert max(site.hits.values()) == 1


@pytest.mark.parametrize(("bodies", "stored"), [("none", set()), ("all", {"", "a.png"})])
def test_bodies_says_what_is_stored(shell, serve, bodies, stored):
    site = serve({"/": '<img src="a.png">', "/a.png": ScriptedResponse(b"png", type="image/png")})
    shell.crawl(site, "--bodies", bodies)
    with shell.open() as crawl:
        assert {url for _, url, _, _ in crawl.bodies()} == {site / path for path in stored}


@pytest.mark.both_stores
def test_asking_for_more_bodies_fetches_just_those_that_are_lacking(shell, serve):
    picture = ScriptedResponse(b"png", type="image/png")
    site = serve(
        {"/": page("/b", "/gone") + '<img src="a.png">', "/b": page("/"), "/a.png": picture}
    )
    shell.crawl(site, "--bodies", "none", "--check", "assets")
    graph, counted = shell.graph(), shell.query("SELECT links FROM crawl")
    linked_from = [(row["url"], row["pages"]) for row in shell.listing("report", "images")]
    for bodies, stored in (("pages", {"", "b"}), ("all", {"", "b", "a.png"})):
        shell.sitespider("resume", "--bodies", bodies)
        with shell.open() as crawl:
            assert {url for _, url, _, _ in crawl.bodies()} == {site / path for path in stored}
    assert [site.hits[path] for path in ("/", "/b", "/a.png", "/gone")] == [2, 2, 2, 1]
    assert (shell.graph(), shell.query("SELECT links FROM crawl")) == (graph, counted)
    assert [(row["url"], row["pages"]) for row in shell.listing("report", "images")] == linked_from


@pytest.mark.both_stores
def test_retry_fetches_only_what_failed(shell, serve):
    site = serve({"/": page("/mended", "/locked"), "/locked": ScriptedResponse(status=403)})
    shell.crawl(site)
    site.hits.clear()
    site.routes |= {"/mended": page("/new"), "/new": page(), "/locked": page()}
    shell.sitespider("resume", "--retry")
    assert shell.rows().paths() == {"/", "/mended", "/new", "/locked"}
    assert site.hits["/"] == 0


def test_a_list_is_fetched_as_written_and_its_links_are_not(shell, serve):
    other = serve({"/there": page("/no")}, host="127.0.0.2")
    site = serve({"/a?utm_source=x": page("/no"), "/b": moved(other / "there")})
    shell.write("list.txt", f"{site / 'a?utm_source=x'}\n{site / 'b'}\n")
    shell.spider(urls="list.txt")
    assert shell.rows().paths() == {"/a?utm_source=x", other / "there"}
    assert "/no" not in site.hits + other.hits


@pytest.mark.both_stores
def test_urls_that_a_wider_scope_takes_in_lose_their_tracking_parameters(shell, serve):
    links = "/o?utm_source=a", "/o?utm_source=b", "/o", "/only?gclid=1"
    site = serve({"/d/": page(*links) + "<img src=/i.png?utm_a=1>", "/o": page(), "/only": page()})
    shell.crawl(site / "d/", "--scope", "path")
    shell.sitespider("resume", "--scope", "host")
    rows, links = shell.graph()
    shell.crawl(site / "d/")
    assert (rows, set(links)) == (shell.graph()[0], set(shell.graph()[1]))


def test_an_ignored_parameter_is_dropped_even_from_what_was_pending(shell, serve):
    site = serve({"/": page("/a?id=1&sort=x", "/a?Sort=y&id=1", "/a?id=2&f_hue=red"), "*": page()})
    done = shell.sitespider("crawl", site.url, "--max-pages", 1, "--no-sitemaps")
    assert "1 fetched of 4 (25%, limit 1)" in done.out
    shell.sitespider("resume", "--more", 9, "--ignore-param", "sort", "--ignore-param", "f_*")
    assert set(shell.rows()) == {site.url, site / "a?id=1", site / "a?id=2"}


def test_the_user_agent_is_sent_and_kept(shell, serve):
    site = serve({"/": page("/a"), "/a": page()})
    shell.crawl(site, "--user-agent", "Mine/1.0", "--max-pages", 1)
    shell.sitespider("resume", "--more", 1)
    assert {asked.headers["user-agent"] for asked in site.log} == {"Mine/1.0"}
