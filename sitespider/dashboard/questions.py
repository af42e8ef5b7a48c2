"""What an address asks of a crawl. Pages, JSON and downloads all come through here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice

from flask import abort, request

from sitespider.dashboard.shelf import shelf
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

_LAST_PAGE = 10**12


@dataclass(frozen=True)
class Answer:
    """`total` is None where counting would cost as much as listing."""

    listing: Listing
    total: int | None = None
    sortable: Sequence[str] = ()
    # Whatever else there is to say, as JSON values.
    about: Entry = field(default_factory=dict)


Question = Callable[[Crawl, View], AbstractContextManager[Answer]]


@dataclass(frozen=True)
class Page:
    answer: Answer
    entries: list[Entry]
    number: int
    size: int
    has_next: bool

    @property
    def first(self) -> int:
        return (self.number - 1) * self.size + 1

    @property
    def last_page(self) -> int | None:
        total = self.answer.total
        return None if total is None else max(1, -(-total // self.size))


def argument(name: str) -> str:
    return request.args.get(name, "").replace("\0", "")


def number(name: str, default: int, most: int = _LAST_PAGE) -> int:
    typed = argument(name) or str(default)
    if not (typed.isascii() and typed.isdigit() and len(typed) < 20 and 1 <= int(typed) <= most):
        upper = "up" if most == _LAST_PAGE else f"to {most:,}"
        raise UsageError(f"'{name}' needs a whole number from 1 {upper}, not '{typed}'.")
    return int(typed)


def whole_view() -> View:
    return View(argument("filter").strip(), argument("sort"))


def page_of(question: Question, crawl: Crawl, size: int, max_cell_values: int | None) -> Page:
    page = number("page", 1)
    view = replace(
        whole_view(), offset=(page - 1) * size, limit=size + 1, max_cell_values=max_cell_values
    )
    with question(crawl, view) as answer:
        entries = list(answer.listing.entries)
    return Page(answer, entries[:size], page, size, len(entries) > size)


@contextmanager
def of_report(report: Report, crawl: Crawl, view: View) -> Iterator[Answer]:
    shelf().prepare(report, crawl)
    with crawl.db.snapshot():
        is_countable = not (report.is_chunked and view.containing)
        total = report.count(crawl, view.containing) if is_countable else None
        sortable = () if report.is_chunked else report.sortable
        yield Answer(report.listing(crawl, view, total), total, sortable)


def chosen_report() -> Report:
    try:
        return report_named((request.view_args or {})["name"])
    except UsageError as error:
        abort(404, str(error))


def report(crawl: Crawl, view: View) -> AbstractContextManager[Answer]:
    return of_report(chosen_report(), crawl, view)


def sections(crawl: Crawl, view: View) -> AbstractContextManager[Answer]:
    return of_report(SECTIONS, crawl, replace(view, containing=view.containing or argument("path")))


@contextmanager
def search(crawl: Crawl, view: View) -> Iterator[Answer]:
    typed, place = argument("q"), argument("in") or "text"
    if place == "text":
        listing = searching.search(crawl, typed, view.limit, view.offset)
        yield Answer(listing, searching.count_matches(crawl, typed))
    elif place in ("links", "source"):
        listing = (where_linked if place == "links" else where_in_source)(crawl, typed)
        if_empty = f"No page has '{typed}' in its {place}."
        yield Answer(replace(listing, entries=_window(listing.entries, view), if_empty=if_empty))
    else:
        raise UsageError(f"'in' needs text, links or source, not '{place}'.")


@contextmanager
def links(crawl: Crawl, view: View) -> Iterator[Answer]:
    shown, direction = chosen_url(crawl), argument("links") or "in"
    if direction not in ("in", "out"):
        raise UsageError(f"'links' needs in or out, not '{direction}'.")
    about = {"row": shown.fields, "pages_in": shown.count_pages_in()}
    entries = shown.links_in() if direction == "in" else shown.links_out()
    if_empty = "Nothing links here." if direction == "in" else "No link was read from this URL."
    yield Answer(Listing(LINK_COLUMNS[1:], _window(entries, view), None, if_empty), about=about)


@contextmanager
def changes(crawl: Crawl, view: View) -> Iterator[Answer]:
    with _old_crawl(crawl) as old:
        found = Changes(crawl, old)
        about: Entry = {"old": shelf().key_of(old), "counts": found.counts}
        about["caveats"] = list(caveats(crawl, old))
    with of_report(found.report(argument("kind")), crawl, view) as answer:
        yield replace(answer, about=about)


class NothingEarlierError(UsageError):
    pass


def _old_crawl(crawl: Crawl) -> closing[Crawl]:
    if key := argument("old"):
        return shelf().open(key)
    if earlier := shelf().catalog.earlier(crawl):
        return closing(earlier)
    raise NothingEarlierError("There is no earlier crawl of this site: name another with 'old'.")


def chosen_url(crawl: Crawl, parameter: str = "url") -> UrlDetails:
    try:
        return look_up_url(crawl, argument(parameter) or "/")
    except UsageError as error:
        abort(404, str(error))


def source_of(page: UrlDetails) -> SourceView:
    target = chosen_url(page.crawl, "link") if argument("link") else None
    return SourceView(page, target, argument("fragment"))


def _window(entries: Iterable[Entry], view: View) -> Iterator[Entry]:
    return islice(entries, view.offset, view.limit and view.offset + view.limit)
