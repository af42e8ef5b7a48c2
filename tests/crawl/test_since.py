"""A repeat crawl that copies what has not changed."""

import zlib

import pytest

from tests.support.server import ScriptedResponse, mesh, page, tree

LONG_AGO = "Mon, 06 Jan 2020 10:00:00 GMT"
EVERYTHING = (
    "SELECT r.url, status, result, reason, depth, content_type, size, title, description,"
    " canonical, noindex, digest, validator, p.anchors FROM url_rows r"
    " LEFT JOIN pages p ON p.row_id = r.id ORDER BY r.url"
)


def stored_by(shell):
    with shell.open() as crawl:
        bodies = {url: body for _, url, _, body in crawl.bodies()}
    return shell.graph(), shell.query(EVERYTHING), bodies


def with_tags(routes, confirmed):
    def route(asked):
        answer = routes.get(asked.path)
        answer = ScriptedResponse(answer) if isinstance(answer, str) else answer
        if answer is None or answer.status != 200:
            return answer
        tag = f'"{zlib.crc32(answer.body.encode())}"'
        if asked.headers.get("if-none-match") == tag:
            confirmed.append(asked.path)
            return ScriptedResponse(status=304, type=None)
        return ScriptedResponse(answer.body, type=answer.type, headers={"ETag": tag})

    return {"*": route}


@pytest.mark.both_stores
def test_the_new_crawl_equals_a_full_one(shell, serve):
    routes, confirmed = mesh(60), []
    routes["/p/1"].body += (
        '<h2 id="part">x</h2><meta name=description content=d><link rel=canonical href="/c">'
        '<link rel=stylesheet href="/s.css"><a href="http://[bad">b</a><a href="/dying">d</a>'
    )
    routes |= {
        "/s.css": ScriptedResponse("a{background:url(/b.png)}", type="text/css"),
        "/dying": page(),
    }
    site = serve(with_tags(routes, confirmed))
    shell.crawl(site, "--since", "last", "--check", "assets")
    assert not confirmed

    del routes["/dying"]
    routes |= {"/p/59": page("/born", title="Changed"), "/born": page()}
    shell.crawl(site, "--since", "last", "--check", "assets")
    assert len(confirmed) == 60
    assert shell.rows().outcome("/dying") == (404, "broken", "http-error")
    copied = stored_by(shell)

    shell.crawl(site, "--check", "assets")
    assert stored_by(shell) == copied


def test_the_headers_of_a_304_replace_the_stored_ones(shell, serve):
    full = ScriptedResponse(page(title="Kept"), headers={"ETag": '"1"'})
    same = ScriptedResponse(status=304, type="text/plain", headers={"X-Robots-Tag": "noindex"})
    site = serve({"/": lambda asked: same if "if-none-match" in asked.headers else full})
    shell.sitespider("crawl", site.url, "--db", "old.db")
    shell.crawl(site, "--since", "old.db")
    assert "if-none-match" in site.requests_for("/")[1].headers
    assert shell.query("SELECT title, noindex, content_type FROM url_rows") == [
        ("Kept", 1, "text/html")
    ]


def test_a_date_is_trusted_only_once_its_second_is_over(shell, serve):
    def dated(date):
        answer = ScriptedResponse(
            page("/just-now"), headers={"Last-Modified": LONG_AGO, "Date": date}
        )
        return lambda asked: (
            ScriptedResponse(status=304) if "if-modified-since" in asked.headers else answer
        )

    site = serve({"/": dated("Tue, 07 Jan 2020 10:00:00 GMT"), "/just-now": dated(LONG_AGO)})
    shell.sitespider("crawl", site.url, "--db", "old.db")
    assert shell.crawl(site, "--since", "old.db").paths() == {"/", "/just-now"}
    assert site.requests_for("/")[1].headers["if-modified-since"] == LONG_AGO
    assert "if-modified-since" not in site.requests_for("/just-now")[1].headers
    assert (
        "no crawl database" in shell.sitespider("crawl", site.url, "--since", "x.db", status=2).err
    )


def test_a_page_is_fetched_in_full_if_its_body_was_not_kept(shell, serve):
    confirmed = []
    site = serve(with_tags({"/": page()}, confirmed))
    shell.crawl(site, "--bodies", "none")
    shell.crawl(site, "--since", "last")
    assert not confirmed
    assert shell.query("SELECT count(*) FROM bodies") == [(1,)]


def test_bodies_that_need_a_dictionary_are_copied_and_exported(shell, serve):
    routes, confirmed = tree(20), []
    site = serve(with_tags(routes, confirmed))
    shell.sitespider("crawl", site.url, "--db", "old.db")
    assert shell.query("SELECT count(dictionary) FROM bodies", "old.db") == [(4,)]
    shell.crawl(site, "--since", "old.db")
    (shell.folder / "old.db").unlink()
    shell.sitespider("export", "warc", "-o", "all.warc")
    archive = (shell.folder / "all.warc").read_text()
    assert len(confirmed) == 20
    assert all(answer.body in archive for answer in routes.values())
