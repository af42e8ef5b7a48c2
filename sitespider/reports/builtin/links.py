"""The links of one page, and of all."""

from collections.abc import Callable, Iterator

from sitespider.reports.core.derived_tables import PageIndex
from sitespider.reports.core.report import Report
from sitespider.reports.core.sql import id_list, like, spellings_of
from sitespider.reports.queries.inbound_links import INBOUND
from sitespider.reports.queries.outbound_links import JOIN_LINKS, LINK_IS_ON_PAGE
from sitespider.store.crawl import Crawl

_STRETCH = 20
_COUNT = "CASE links WHEN '[]' THEN 0 ELSE length(links) - length(replace(links, ',', '')) + 1 END"
# Text that this many links have is found soon enough by reading on.
_COMMON = 5000
_PAGES_CONTAINING = f"""
    SELECT p.position FROM url_rows s CROSS JOIN pages p
    WHERE {{contains:s.url}} AND p.row_id = s.id
    UNION ALL
    SELECT h.rowid FROM link_rows l CROSS JOIN url_rows t CROSS JOIN index_link_sets h
    WHERE t.id = l.target AND ({{contains:t.url}} OR {{contains:l.text}})
        AND {{has_link:h:index_link_sets:l.id}}
    LIMIT {_COMMON}
"""


class _Milestones(PageIndex):
    """How many links there are up to every hundredth page."""

    name = "milestones"
    label = "Counting links"
    step = 50_000
    tables = ("CREATE TABLE index_milestones (position {id}, links BIGINT NOT NULL)",)

    def prepare(self, crawl: Crawl, after: int, up_to: int) -> Callable[[], None]:
        return lambda: crawl.db.run(
            f"""INSERT INTO index_milestones
            SELECT max(position), (SELECT coalesce(max(links), 0) FROM index_milestones)
                + sum(sum({_COUNT})) OVER (ORDER BY position / 100)
            FROM pages WHERE position > ? AND position <= ? GROUP BY position / 100""",
            *(after, up_to),
        )


def _stretches(crawl: Crawl, offset: int, containing: str) -> Iterator[tuple[str, int]]:
    if containing:
        return ((test, 0) for test in _stretches_that_may_contain(crawl, containing))
    return _stretches_from(crawl, offset)


def _stretches_from(crawl: Crawl, offset: int) -> Iterator[tuple[str, int]]:
    start, passed = crawl.db.row(
        "SELECT position, links FROM index_milestones WHERE links <= ?"
        " ORDER BY position DESC LIMIT 1",
        offset,
    ) or (0, 0)
    skip = offset - passed
    for test in _stretches_after(crawl, start):
        # A running crawl has pages beyond the last milestone.
        links = crawl.db.value(f"SELECT coalesce(sum({_COUNT}), 0) FROM pages p WHERE {test}")
        if skip < links:
            yield test, skip
        skip = max(0, skip - links)


def _stretches_that_may_contain(crawl: Crawl, text: str) -> Iterator[str]:
    """As far as the index of links reaches, it names the pages. Common text has no need of it."""
    reach = INBOUND.reach(crawl)
    patterns = map(like, spellings_of(text) if reach else ())
    found = [row for each in patterns for row in crawl.db.rows(_PAGES_CONTAINING, *[each] * 3)]
    if len(found) >= _COMMON:
        reach = 0
    positions = sorted({position for (position,) in found if position <= reach})
    for start in range(0, len(positions), _STRETCH):
        yield f"p.position IN ({id_list(positions[start : start + _STRETCH])})"
    yield from _stretches_after(crawl, reach)


def _stretches_after(crawl: Crawl, start: int) -> Iterator[str]:
    last = crawl.db.value("SELECT max(position) FROM pages") or 0
    for after in range(start, last, _STRETCH):
        yield f"p.position > {after} AND p.position <= {after + _STRETCH}"


LINKS = Report(
    "links",
    "Every link, by the page that it is on",
    {
        "source": "s.url",
        "target": "t.url",
        "fragment": "NULLIF(l.fragment, '')",
        "kind": "l.kind",
        "text": "l.text",
        "rel": "NULLIF(l.rel, '')",
    },
    f"pages p CROSS JOIN url_rows s CROSS JOIN {JOIN_LINKS} WHERE s.id = p.row_id AND {LINK_IS_ON_PAGE}",
    order=("p.position", "e.key"),
    filtered=("source", "target", "text"),
    brief=("source", "target", "kind", "text"),
    needs=(_Milestones(),),
    if_empty="The crawl has no links.",
    count_sql="SELECT links FROM crawl",
    stretches=_stretches,
)
