"""The URLs that a crawl begins with: a start URL, a list, or a folder's pages."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sitespider.errors import UsageError
from sitespider.folder.site import is_page
from sitespider.folder.sites import DEFAULT_HOST, DEFAULT_ORIGIN, FolderSites, has_default_origin
from sitespider.options import DEFAULTS, read_options
from sitespider.parse.urllist import read_url_list
from sitespider.policy.admission import Policy, Role
from sitespider.policy.urls import read_start_url, without_tracking
from sitespider.store.crawl import Crawl, Source
from sitespider.store.graph import GraphStore
from sitespider.writer.link_graph import LinkGraph

_AT_A_TIME = 10_000


@dataclass(frozen=True)
class Seeds:
    """The first URLs, where they came from, and the role that their rows get."""

    source: Source
    start_url: str
    urls: Sequence[str]
    role: int

    def match(self, crawl: Crawl) -> bool:
        """Whether the crawl began with these seeds."""
        info = crawl.info()
        if self.source == "list":
            return list(crawl.listed_urls()) == self.urls
        return info.source == self.source and self.start_url in (
            info.start_url,
            info.site_url,
        )


def read_seeds(given: dict[str, Any]) -> Seeds | None:
    """Read the options' seeds. A login in the URL or the environment is added to `given`."""
    seeds, login = None, None
    if given.get("urls") and (given.get("start_url") or given.get("folder")):
        raise UsageError("Give either a list of URLs or a place to start, not both.")
    if given.get("folder"):
        seeds = _folder_seeds(given)
    elif given.get("start_url"):
        url, login = read_start_url(given["start_url"])
        url = without_tracking(url)
        seeds = Seeds("url", url, [url], Role.START)
    elif given.get("urls"):
        urls = read_url_list(given["urls"])
        seeds = Seeds("list", urls[0], urls, Role.SEED)
    if not given.get("auth") and (login := login or os.environ.get("SITESPIDER_AUTH")):
        given |= read_options({"auth": login})
    return seeds


def enqueue_seeds(crawl: Crawl, policy: Policy, urls: Sequence[str], role: int) -> None:
    """Give each seed a row at depth 0, and a task."""
    for start in range(0, len(urls), _AT_A_TIME):
        some = urls[start : start + _AT_A_TIME]
        graph = LinkGraph(crawl.db, policy)
        nodes = graph.by_url(some)
        for node in nodes.values():
            graph.offer(node, role, depth=0)
        graph.save()
        if not policy.follows_links:
            GraphStore(crawl.db).save_listed([nodes[url].id for url in some], start)


def _folder_seeds(given: dict[str, Any]) -> Seeds:
    """Seed each HTML file, and add to `given` the options that a folder implies."""
    typed = given.get("start_url") or "/"
    is_path = typed.startswith("/") and not typed.startswith("//")
    base = read_start_url(DEFAULT_ORIGIN + typed if is_path else typed)[0].partition("?")[0]
    base = base.removesuffix("/index.html").removesuffix("/") + "/"
    folders = FolderSites(DEFAULTS.updated(given), base)
    given |= {"scope": "path", "traps": False}
    if len(folders) > 1:
        if not has_default_origin(base):
            raise UsageError("Only one folder can be at the base URL: check each by itself.")
        given["allowed_domains"] = [DEFAULT_HOST, *given.get("allowed_domains", ())]
    urls: list[str] = []
    for folder in folders:
        if others := sorted(file for file in folder.only if not is_page(file)):
            raise UsageError(
                f"'{others[0]}' is not an HTML file: if it lists URLs, pass it as urls."
            )
        if not (pages := folder.pages()):
            raise UsageError(f"'{folder.root}' holds no HTML files: build the site first.")
        urls += sorted(map(folder.url_for, pages))
    return Seeds("folder", base, urls, Role.PAGE)
