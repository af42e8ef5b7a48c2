"""The URLs that a crawl begins with: a start URL, a list, or a folder's pages."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sitespider.errors import UsageError
from sitespider.options import read_options
from sitespider.parse.urllist import read_url_list
from sitespider.policy.admission import Policy, Role
from sitespider.policy.folder import DEFAULT_BASE, PAGE_EXTENSIONS, url_for
from sitespider.policy.urls import absolute, read_start_url, without_tracking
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
        seeds = _folder_seeds(Path(given["folder"]), given.get("start_url") or DEFAULT_BASE)
        given |= {"scope": "path", "sitemaps": False, "traps": False}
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


def _folder_seeds(folder: Path, typed_base: str) -> Seeds:
    base = read_start_url(typed_base)[0].partition("?")[0].removesuffix("/") + "/"
    if not (files := list(_pages_in(folder))):
        raise UsageError(f"'{folder}' holds no HTML files: build the site first.")
    urls = sorted(filter(None, (absolute(url_for(folder, base, file)) for file in files)))
    return Seeds("folder", base, urls, Role.PAGE)


def _pages_in(folder: Path) -> Iterator[Path]:
    """Yield the HTML files. A linked folder is entered, unless that would repeat or loop."""
    walked = [folder.resolve()]

    def is_new(path: Path) -> bool:
        if not path.is_symlink():
            return path.name != ".git"
        real = path.resolve()
        if any(real.is_relative_to(each) or each.is_relative_to(real) for each in walked):
            return False
        walked.append(real)
        return True

    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in sorted(folders) if is_new(Path(parent, name))]
        files = (Path(parent, name) for name in names if name.lower().endswith(PAGE_EXTENSIONS))
        yield from filter(Path.exists, files)
