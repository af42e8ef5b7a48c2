"""Starting, pausing and resuming crawls, which are processes of their own."""

import base64
import signal
from pathlib import Path

import pytest

from sitespider.options import OPTIONS
from tests.support.login_app import CREDENTIALS, App
from tests.support.server import text, tree
from tests.support.shell import wait_for


@pytest.mark.both_stores
def test_a_crawl_stops_at_its_limit_and_fetches_more(dashboard, serve, gated_pages):
    site = serve(gated_pages.routes)
    key = dashboard.start(site, max_pages=2, exclude=["/gone"])
    gated_pages.allow()
    assert dashboard.wait_until(key, "at its limit")["fetched"] == 2
    for _ in ("a click", "a second one"):
        reply = dashboard.post(f"crawls/{key}/resume", more=3)
        assert reply.json["state"] in ("starting", "running")
    gated_pages.open()
    assert dashboard.wait_until(key, "at its limit")["fetched"] == 5
    dashboard.post(f"crawls/{key}/resume", max_pages="none")
    assert dashboard.wait_until(key, "finished")["fetched"] == 10
    assert set(site.hits.values()) == {1}


@pytest.mark.both_stores
def test_crawls_of_one_host_begun_together_stay_apart(dashboard, serve):
    keys = [dashboard.start(serve(tree(size))) for size in (2, 3)]
    assert [dashboard.wait_until(key, "finished")["fetched"] for key in keys] == [2, 3]


def test_a_crawl_logs_in_by_the_sites_form(dashboard, serve):
    app = App(serve)
    key = dashboard.start(app.site, login="/login", auth=CREDENTIALS)
    assert dashboard.wait_until(key, "finished")["ok"] == len(app.pages)


def test_a_crawl_outlives_the_server(open_dashboard, shell, serve, gated_pages):
    site, first = serve(gated_pages.routes), open_dashboard()
    key = first.start(site)
    wait_for(lambda: site.hits["/p/1"])
    first.process.send_signal(signal.SIGINT)
    first.process.finish(None)
    second = open_dashboard()
    assert second.api(f"crawls/{key}")["state"] == "running"
    gated_pages.open()
    assert second.wait_until(key, "finished")["ok"] == 10


def test_a_crawl_from_scrapy_shows_up_and_reads_interrupted_once_killed(
    dashboard, shell, serve, gated_pages
):
    site = serve(gated_pages.routes)
    process = shell.start("scrapy", "crawl", "site", "-a", f"start_url={site.url}")
    wait_for(lambda: site.hits["/p/1"])
    [listed] = dashboard.api("crawls")["crawls"]
    assert listed["state"] == "running"
    process.kill()
    process.wait()
    page = dashboard.get(f"/crawls/{listed['key']}/")
    assert (page.texts("#state"), page.texts("#control")) == (["interrupted"], ["Resume"])
    gated_pages.open()
    assert dashboard.submit(f"/crawls/{listed['key']}/").status == 303
    assert dashboard.wait_until(listed["key"], "finished")["ok"] == 10


def test_secrets_reach_the_site_and_nothing_else(open_dashboard, shell, serve, gated_pages):
    shell.env["SITESPIDER_AUTH"] = "meant:for-another-site"
    dashboard, site, plain = open_dashboard(), serve(gated_pages.routes), serve(tree(1))
    url = f"http://ann:hunter2@{site.host}/"
    started = dashboard.submit("/", start_url=url, header="X-Key: hunter2", max_pages="3")
    wait_for(lambda: site.hits["/p/1"])
    headers = site.requests_for("/")[0].headers
    assert headers["x-key"] == "hunter2"
    assert base64.b64decode(headers["authorization"].split()[1]) == b"ann:hunter2"
    exposed = [f"{each.cmdline()} {each.environ()}" for each in dashboard.crawl_processes()]
    gated_pages.open()
    key = started.headers["Location"].split("/")[2]
    dashboard.wait_until(key, "at its limit")

    dashboard.post(f"crawls/{key}/resume", more=1)
    assert "auth and header" in dashboard.wait_until(key, "at its limit")["problem"]
    page = dashboard.get(f"/crawls/{key}/")
    assert page.texts(".resume label") == ["Auth", "Header"]
    dashboard.submit(f"/crawls/{key}/", more="1", auth="ann:hunter2", header="X-Key: hunter2")
    assert dashboard.wait_until(key, "at its limit")["fetched"] == 4

    dashboard.wait_until(dashboard.start(plain), "finished")
    assert "authorization" not in plain.requests_for("/")[0].headers
    refused = dashboard.submit("/", start_url=url, auth="a:hunter2", header="hunter2")
    assert refused.select("#header[aria-invalid]")
    exposed += [page.text, refused.text, str(started.headers), dashboard.get("/api/crawls").text]
    wait_for(lambda: not dashboard.crawl_processes())
    exposed += [str(file.read_bytes()) for file in Path(shell.store).iterdir()]
    assert not [each for each in exposed if "hunter2" in each]


@pytest.mark.both_stores
def test_a_start_that_fails_says_why_beside_the_field_and_leaves_nothing(dashboard, shell, serve):
    site = serve({"/": text("No", 404)})
    for fields, field, cause in (
        ({}, "start_url", "404"),
        ({"scope": "any"}, "scope", "max_depth"),
    ):
        started = dashboard.submit("/", start_url=site.url, delay="0.01", **fields)
        form = dashboard.get(dashboard.wait_for_redirect(started.headers["Location"]))
        assert cause in form.texts(f"#{field}-about.error")[0]
        assert form.select("#start_url")[0].attributes["value"] == site.url
        assert form.select("#delay")[0].attributes["value"] == "0.01"
    assert dashboard.api("crawls") == {"crawls": []}
    assert not list(shell.folder.glob("crawls/*"))


def test_the_form_offers_every_option_but_files_and_refuses_the_rest(dashboard, shell, serve):
    site, file = serve(tree(1)), str(shell.write("list.txt", ""))
    fields = dashboard.get("/").select(".start :is(input, select, textarea)")
    left_out = OPTIONS.keys() - {each.attributes["name"] for each in fields}
    about_files = {"urls", "folder", "clean_urls", "db", "cache", "cache_age", "cookies", "ca_file"}
    assert left_out == about_files | {"more", "retry"}
    for name, value, advice in (
        *((name, file, "cannot name a file") for name in ("urls", "db", "cookies", "ca_file")),
        ("since", file, "cannot name a file"),
        ("since", "FILE", "cannot name a file"),
        ("folder", str(shell.folder), "cannot name a file"),
        ("settings", {"LOG_FILE": file}, "no option"),
        ("LOG_FILE", file, "no option"),
        ("max_depth", -1, "whole number"),
        ("include", "(", "regular expression"),
        ("exclude", [1], "plain text"),
        ("start_url", f"file://{file}", "http(s)"),
        ("start_url", " ", "address of a site"),
    ):
        reply = dashboard.post("crawls", **{"start_url": site.url, name: value})
        assert reply.status == 400
        assert advice in reply.json["fields"][name]
    nested = dashboard.request(
        "POST", "/api/crawls", "[" * 100_000, {"Content-Type": "application/json"}
    )
    assert nested.status == 400
    assert not site.log


def test_crawl_again_fills_in_the_same_options(dashboard, serve):
    key = dashboard.start(serve(tree(1)), exclude="a<b\nc", sitemaps=False, timeout="1m")
    dashboard.wait_until(key, "finished")
    form = dashboard.get(dashboard.get(f"/crawls/{key}/").select(".actions a")[1].attrs["href"])
    assert form.select("#exclude")[0].text() == "a<b\nc"
    assert form.select("#timeout")[0].attrs["value"] == "60s"
    assert [box.id for box in form.select("details[open] [checked]")] == ["robots", "traps"]


def test_db_opens_that_crawl_and_lists_the_others_in_its_folder(open_dashboard, shell, serve):
    shell.write("kept/notes.db", "not a database")
    shell.sitespider("crawl", serve(tree(2)).url, "--db", "kept/my #1 100%.sqlite")
    dashboard = open_dashboard("--db", "kept/my #1 100%.sqlite")
    page = dashboard.get(dashboard.address.removeprefix(dashboard.origin))
    assert page.texts("#fetched") == ["2"]
    assert {dashboard.get(a.attrs["href"]).status for a in page.select(".menu a")} == {200}
    assert [each["key"] for each in dashboard.api("crawls")["crawls"]] == ["my #1 100%"]
