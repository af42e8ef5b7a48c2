"""The dashboard's views of a generated crawl, and how long each takes to come."""

import json
import os
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psutil

from benchmarks.blog import path_of, title_of
from benchmarks.measure import SITESPIDER
from sitespider.reports.registry import REPORTS

_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_ROWS_A_PAGE = 50


@contextmanager
def dashboard(crawls: str) -> Iterator[tuple[str, psutil.Process]]:
    """Its address and its process. `crawls` is a folder or a PostgreSQL database."""
    env = {k: v for k, v in os.environ.items() if not k.upper().endswith("_PROXY")}
    with psutil.Popen(
        [SITESPIDER, "serve", "--port", "0"], env=env | {"SITESPIDER_DIR": crawls},
        stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
    ) as server:  # fmt: skip
        try:
            yield server.stdout.readline().strip(), server
        finally:
            server.terminate()


def ask(address: str, options: dict[str, str] | None = None) -> Any:
    body = options and json.dumps(options).encode()
    request = urllib.request.Request(address, body, {"Content-Type": "application/json"})
    with _OPENER.open(request) as reply:
        return json.load(reply)


def seconds_for(address: str) -> float:
    """Until the whole answer has come, through any page that stands in for it."""
    began = time.perf_counter()
    while True:
        with _OPENER.open(address) as reply:
            if b'data-refresh="200"' not in reply.read():
                return time.perf_counter() - began


def views_of(api: str, pages: int, *, has_earlier: bool) -> Iterator[tuple[str, str]]:
    """The group and the address of each, within the crawl that `api` answers for."""
    yield from (("overview, structure, a URL", view) for view in ("", "live", "structure"))
    post = path_of(pages // 2)
    for view in (f"url?url={post}", f"url?url={post}&links=out", "url?url=/"):
        yield "overview, structure, a URL", view
    yield "overview, structure, a URL", f"source?url={post}&link=/lost/0.html"

    listings = [f"reports/{name}?" for name in REPORTS] + ["diff?"] * has_earlier
    sorts = ["reports/urls?sort=-size&", "reports/internal?sort=-pages&"]
    for group, views in (("a report's first or last page", listings), ("sort or filter", sorts)):
        for view in views:
            yield group, f"{view}page=1"
            # A page past the end, since one row can name every page of the site.
            total = ask(f"{api}{view}page={10**9}")["total"]
            if (last := -(-total // _ROWS_A_PAGE)) > 1:
                yield group, f"{view}page={last}"
    for view in ("urls?filter=4242", "links?filter=casino", "links?filter=posts"):
        yield "sort or filter", f"reports/{view}"

    title = title_of(pages // 2).replace(" ", "+")
    for query in (title, title_of(1).split()[-1], "casino&in=links"):
        yield "search of text or links", f"search?q={query}"
    yield "search of the source", "search?q=casino&in=source"
