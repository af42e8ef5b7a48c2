"""Finds links that work where the site is built, and not where it is published."""

import re
from collections.abc import Iterator
from functools import lru_cache

from sitespider.folder.sites import FolderSites, has_default_origin
from sitespider.parse.html import links_with_elements
from sitespider.policy.addresses import is_loopback_host
from sitespider.policy.admission import Policy, Role
from sitespider.policy.urls import host_and_port, origin_of, path_of
from sitespider.reports.check.problems import Problem
from sitespider.reports.core.sql import id_list
from sitespider.reports.queries.inbound_links import JOIN_SOURCE_PAGES, PAGE_HAS_LINK
from sitespider.reports.queries.stored_pages import document_of
from sitespider.store.crawl import Crawl

_OWN_MACHINE = re.compile(r"https?://(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(:\d+)?/")
_NAMES_A_HOST = re.compile(r"\s*(https?:)?//", re.IGNORECASE)
_IS_LINKED_OUTSIDE = f"internal = 0 AND hops = 0 AND role > {Role.ENDPOINT}"


def localhost_links(crawl: Crawl, policy: Policy) -> Iterator[Problem]:
    """Yield the links that would send a visitor to their own machine, unless the site is there."""
    home = policy.site.home
    # With no base URL, a folder's links to an address may be to a server that is tested with it.
    is_name_needed = has_default_origin(home)
    if not policy.follows_links or (
        is_loopback_host(host_and_port(home)[0]) and not is_name_needed
    ):
        return
    sql = f"SELECT id, url FROM url_rows WHERE {_IS_LINKED_OUTSIDE}"
    for row_id, url in crawl.db.rows(sql):
        found = _OWN_MACHINE.match(url)
        is_local = found and (found[1] == "localhost" or not is_name_needed)
        if is_local and not policy.matches_exclude(url):
            detail = "it leads to the visitor's own computer"
            yield Problem(kind="broken", target=row_id, url=url, detail=detail)


def outside_base(crawl: Crawl, policy: Policy) -> list[tuple[int, str]]:
    """Return the id and URL of each unrequested row on a folder's host but outside its base."""
    prefix = f"{origin_of(policy.site.start)}/"
    if not policy.options.folder or policy.site.start == prefix:
        return []
    condition = f"{_IS_LINKED_OUTSIDE} AND reason = 'external' AND substr(url, 1, ?) = ?"
    rows = crawl.db.fetch("id, url", f"url_rows WHERE {condition}", len(prefix), prefix)
    return [(row_id, url) for row_id, url in rows]


def links_missing_base(crawl: Crawl, policy: Policy, folders: FolderSites) -> Iterator[Problem]:
    """Yield the links to a file of the folder that leave out the base path.

    One that names the host is taken to mean another part of it, as is one to the host's home page.
    """

    @lru_cache(16)
    def written_without_host(row_id: int, page: str) -> set[str]:
        document = document_of(crawl, row_id, page)
        links = links_with_elements(document) if document else ()
        return {policy.row_url(x.url) for x, href, _ in links if not _NAMES_A_HOST.match(href)}

    for row_id, url in outside_base(crawl, policy):
        meant = under_base(url, policy.site.start)
        if path_of(url) == "/" or not folders.file_at(meant) or policy.matches_exclude(url):
            continue
        first_pages = crawl.db.fetch(
            "f.link, s.id, s.url",
            f"(SELECT l.id AS link, min(s.id) AS page FROM link_rows l {JOIN_SOURCE_PAGES}"
            f" WHERE l.target = {row_id} AND {PAGE_HAS_LINK} GROUP BY l.id) AS f"
            " JOIN url_rows s ON s.id = f.page",
        )
        if ids := [link for link, *page in first_pages if url in written_without_host(*page)]:
            yield Problem(
                kind="broken",
                target=row_id,
                url=url,
                detail=f"it is outside the base path {path_of(policy.site.start)}",
                suggestion=meant,
                link_ids=id_list(ids),
            )


def under_base(url: str, base: str) -> str:
    return base + url.removeprefix(f"{origin_of(url)}/")
