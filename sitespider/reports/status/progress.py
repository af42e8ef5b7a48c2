"""How far a crawl has got."""

from dataclasses import dataclass

from sitespider.store.crawl import Counts, Crawl
from sitespider.text import format_duration


@dataclass(frozen=True)
class Progress:
    """A crawl's counts and speed at one moment. `str` gives the line for a progress bar."""

    counts: Counts
    max_pages: int | None
    rate: float  # URLs a second
    elapsed: float  # Seconds

    @property
    def fetched(self) -> int:
        return self.counts.fetched

    @property
    def found(self) -> int:
        return self.counts.total()

    @property
    def known(self) -> int:
        """How many URLs have been fetched or are pending."""
        return self.fetched + self.counts.pending

    @property
    def goal(self) -> int:
        """How many URLs will have been fetched at the end, given `max_pages`."""
        return self.counts.goal(self.max_pages)

    @property
    def percent(self) -> int:
        """The share of the known URLs that is fetched. It can fall as more are found."""
        return 100 * self.fetched // self.known if self.known else 100

    @property
    def seconds_left(self) -> float | None:
        return (self.goal - self.fetched) / self.rate if self.rate else None

    def __str__(self) -> str:
        limit = f", limit {self.max_pages:,}" if self.goal < self.known else ""
        return (
            f"{self.fetched:,} fetched of {self.known:,} ({self.percent}%{limit}), "
            f"{self.found:,} found, {self.rate:,.{0 if self.rate >= 10 else 1}f}/s, "
            f"{format_duration(self.elapsed)} elapsed"
        )


def latest_pages(crawl: Crawl, limit: int) -> list[str]:
    """Return the URLs of the pages that were stored last, the newest first."""
    rows = crawl.db.fetch(
        "p.position, r.url",
        "(SELECT position, row_id FROM pages ORDER BY position DESC LIMIT ?) AS p"
        " CROSS JOIN url_rows r WHERE r.id = p.row_id",
        limit,
    )
    return [url for _, url in sorted(map(tuple, rows), reverse=True)]
