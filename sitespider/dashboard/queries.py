"""Turns a request's parameters into a listing. HTML pages, JSON and downloads all use these."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from math import ceil

from flask import abort, current_app, request

from sitespider.dashboard.crawls import crawl_manager
from sitespider.dashboard.params import int_param, requested_view, text_param
from sitespider.dashboard.refresh import ReportRefresher
from sitespider.errors import UsageError
from sitespider.reports.core.listing import Entry, Listing
from sitespider.reports.core.report import Report, View
from sitespider.reports.diff.changes import Changes
from sitespider.reports.diff.compare import caveats
from sitespider.reports.lookup import search as searching
from sitespider.reports.lookup.show import LINK_COLUMNS, UrlDetails, look_up_url
from sitespider.reports.lookup.source_view import SourceView
from sitespider.reports.lookup.where import where_in_source, where_linked
from sitespider.reports.registry import report_named
from sitespider.reports.status.structure import SECTIONS
from sitespider.store.crawl import Crawl


@dataclass(frozen=True)
class QueryResult:
    """A listing, with what is needed to page and sort it."""

    listing: Listing
    # None if counting the rows would cost as much as listing them.
    total: int | None = None
    sortable: Sequence[str] = ()
    # More keys for the JSON response, which templates also use.
    extra: Entry = field(default_factory=dict)


# The listing can be read only inside the context, which holds a snapshot of the database.
Query = Callable[[Crawl, View], AbstractContextManager[QueryResult]]


@dataclass(frozen=True)
class ResultPage:
    """One page of a query's rows. `number` counts from 1."""

    result: QueryResult
    entries: list[Entry]
    number: int
    size: int
    has_next: bool

    @property
    def first(self) -> int:
        """The number of the page's first row, counted from 1."""
        return (self.number - 1) * self.size + 1

    @property
    def last_page(self) -> int | None:
        total = self.result.total
        return None if total is None else max(1, ceil(total / self.size))


def fetch_page(query: Query, crawl: Crawl, size: int, max_cell_values: int | None) -> ResultPage:
    """Run a query, and read the page that the request asks for."""
    page = int_param("page", 1)
    view = replace(
        requested_view(), offset=(page - 1) * size, limit=size + 1, max_cell_values=max_cell_values
    )
    with query(crawl, view) as result:
        entries = list(result.listing.entries)
    return ResultPage(result, entries[:size], page, size, len(entries) > size)


@contextmanager
def run_report(report: Report, crawl: Crawl, view: View) -> Iterator[QueryResult]:
    """Prepare a report, and yield the rows that `view` selects."""
    refresher: ReportRefresher = current_app.extensions["report_refresher"]
    refresher.prepare(report, crawl)
    with crawl.db.snapshot():
        is_countable = not (report.is_chunked and view.containing)
        total = report.count(crawl, view.containing) if is_countable else None
        sortable = () if report.is_chunked else report.sortable
        yield QueryResult(report.listing(crawl, view, total), total, sortable)


def requested_report() -> Report:
    """Return the report that the URL's path names, or respond with 404."""
    try:
        return report_named((request.view_args or {})["name"])
    except UsageError as error:
        abort(404, str(error))


def report(crawl: Crawl, view: View) -> AbstractContextManager[QueryResult]:
    return run_report(requested_report(), crawl, view)


def sections(crawl: Crawl, view: View) -> AbstractContextManager[QueryResult]:
    return run_report(
        SECTIONS, crawl, replace(view, containing=view.containing or text_param("path"))
    )


@contextmanager
def search(crawl: Crawl, view: View) -> Iterator[QueryResult]:
    """Search the pages' text, links or source, as the parameter `in` says."""
    query_text, search_in = text_param("q"), text_param("in") or "text"
    if search_in == "text":
        listing = searching.search(crawl, query_text, view.limit, view.offset)
        yield QueryResult(listing, searching.count_matches(crawl, query_text))
    elif search_in in ("links", "source"):
        find = where_linked if search_in == "links" else where_in_source
        listing = find(crawl, query_text)
        if_empty = f"No page has '{query_text}' in its {search_in}."
        yield QueryResult(
            replace(listing, entries=_slice(listing.entries, view), if_empty=if_empty)
        )
    else:
        raise UsageError(f"'in' needs text, links or source, not '{search_in}'.")


@contextmanager
def links(crawl: Crawl, view: View) -> Iterator[QueryResult]:
    """List one URL's inbound or outbound links."""
    details, direction = requested_url(crawl), text_param("links") or "in"
    if direction not in ("in", "out"):
        raise UsageError(f"'links' needs in or out, not '{direction}'.")
    extra = {"row": details.fields, "pages_in": details.count_pages_in()}
    entries = details.links_in() if direction == "in" else details.links_out()
    if_empty = "Nothing links here." if direction == "in" else "No link was read from this URL."
    yield QueryResult(Listing(LINK_COLUMNS[1:], _slice(entries, view), None, if_empty), extra=extra)


@contextmanager
def changes(crawl: Crawl, view: View) -> Iterator[QueryResult]:
    """List the changes since the crawl `old`, or since the previous crawl of the site."""
    with _old_crawl(crawl) as old:
        found = Changes(crawl, old)
        extra: Entry = {"old": crawl_manager().key_of(old), "counts": found.counts}
        extra["caveats"] = list(caveats(crawl, old))
    with run_report(found.report(text_param("kind")), crawl, view) as result:
        yield replace(result, extra=extra)


class NoPreviousCrawlError(UsageError):
    """A diff was asked for, but there is no crawl to compare with."""


def _old_crawl(crawl: Crawl) -> closing[Crawl]:
    if key := text_param("old"):
        return crawl_manager().open(key)
    if previous := crawl_manager().catalog.previous(crawl):
        return closing(previous)
    raise NoPreviousCrawlError("There is no earlier crawl of this site: name another with 'old'.")


def requested_url(crawl: Crawl, parameter: str = "url") -> UrlDetails:
    """Look up the URL in a query parameter, or respond with 404."""
    try:
        return look_up_url(crawl, text_param(parameter) or "/")
    except UsageError as error:
        abort(404, str(error))


def source_view(page: UrlDetails) -> SourceView:
    """Return a page's source, with the links that the parameter `link` names marked."""
    target = requested_url(page.crawl, "link") if text_param("link") else None
    return SourceView(page, target, text_param("fragment"))


def _slice(entries: Iterable[Entry], view: View) -> Iterator[Entry]:
    return islice(entries, view.offset, view.limit and view.offset + view.limit)
