"""Stores the findings in a derived table, from which the report reads."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, groupby, islice
from typing import NamedTuple

from sitespider.policy.scope import Domains
from sitespider.reports.core.derived_tables import SnapshotTable
from sitespider.reports.core.parallel import map_pages_with
from sitespider.reports.queries.inbound_links import (
    INBOUND,
    JOIN_SOURCE_PAGES,
    PAGE_HAS_LINK,
    count_pages_with,
)
from sitespider.reports.suspicious.blocklists import Blocklist, trusted_domains
from sitespider.reports.suspicious.scoring import Finding, Scorer, open_previous_crawl
from sitespider.reports.suspicious.signals import level_of
from sitespider.reports.suspicious.sources import SAME_LINK
from sitespider.reports.suspicious.targets import Target, targets_of
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row

_COLUMNS = (
    "level text, score int, url text, kind text, link_text text, lands_on text, reasons text,"
    " pages int, row_id int, link_kind text, page_id int"
)
# A link on many pages, as in a footer, has the same markup on all, so only a few are read.
_MAX_PAGES_READ = 3
# Large, because each process that gets a part of a page's targets reads that page.
_MAX_GROUP = 50_000


class _Group(NamedTuple):
    """The targets that were first found on one page, and that page's size."""

    targets: list[Target]
    size: int


def findings_table(
    crawl: Crawl, table: str, paths: Sequence[str], trust: Sequence[str]
) -> SnapshotTable:
    """Define the table. It is rebuilt if the lists, the crawl or the previous crawl change."""
    blocklists, trusted = [Blocklist(path) for path in paths], trusted_domains(trust)
    with open_previous_crawl(crawl) as previous:
        updated_at = previous.info().updated_at if previous else None
    inputs = json.dumps([[each.digest for each in blocklists], sorted(trust), updated_at])
    scoring = partial(_scoring, blocklists, trusted)

    def rows(crawl: Crawl) -> Iterator[Row]:
        return chain.from_iterable(map_pages_with(crawl, scoring, _groups(crawl)))

    return SnapshotTable(table, _COLUMNS, rows, (INBOUND,), inputs)


def _groups(crawl: Crawl) -> Iterator[_Group]:
    for page, targets in groupby(targets_of(crawl), lambda target: target.page):
        size = crawl.db.value("SELECT size FROM url_rows WHERE id = ?", page or 0) or 0
        while some := list(islice(targets, _MAX_GROUP)):
            yield _Group(some, size)


@contextmanager
def _scoring(
    blocklists: Sequence[Blocklist], trusted: Domains, crawl: Crawl
) -> Iterator[Callable[[_Group], list[Row]]]:
    """Give a function that returns the rows for a group."""
    with open_previous_crawl(crawl) as previous:
        scorer = Scorer(crawl, partial(_pages_of, crawl), previous, blocklists, trusted)
        yield lambda group: [_row(crawl, x) for t in group.targets for x in scorer.findings(t)]


def _row(crawl: Crawl, found: Finding) -> Row:
    target = found.target
    return (
        level_of(found.score), found.score, target.url,
        "redirect" if found.is_redirect else found.kind, found.text, found.lands_on,
        "\n".join(found.reasons), count_pages_with(crawl, SAME_LINK, target.id, found.kind),
        target.id, found.kind, found.page,
    )  # fmt: skip


def _pages_of(crawl: Crawl, target: Target) -> list[int]:
    """Return the row ids of a few pages that link to the target."""
    pages = [target.page] if target.page else []
    if crawl.db.value("SELECT pages FROM index_inbound WHERE target = ?", target.id) != len(pages):
        rows = crawl.db.rows(
            f"SELECT DISTINCT s.id FROM link_rows l {JOIN_SOURCE_PAGES}"
            f" WHERE l.target = ? AND {PAGE_HAS_LINK} LIMIT {_MAX_PAGES_READ}",
            target.id,
        )
        pages += [row_id for (row_id,) in rows if row_id != target.page]
    return pages
