"""The dashboard's HTML pages."""

from collections.abc import Callable
from functools import partial, wraps
from itertools import islice
from math import ceil
from typing import Any

from flask import Blueprint, current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from sitespider.dashboard import queries
from sitespider.dashboard.background import BackgroundJob, run_in_background
from sitespider.dashboard.crawls import CrawlStatus, crawl_manager
from sitespider.dashboard.form import OFFERED, Form
from sitespider.dashboard.params import int_param, text_param
from sitespider.dashboard.queries import Query, ResultPage
from sitespider.dashboard.rates import RateHistory
from sitespider.errors import CrawlError, UsageError
from sitespider.reports.builtin.broken import BROKEN
from sitespider.reports.lookup.search_query import SearchQuery
from sitespider.reports.status.charts import charts
from sitespider.reports.status.findings import findings
from sitespider.reports.status.structure import structure as structure_of
from sitespider.store.crawl import Crawl

pages = Blueprint("pages", __name__)

_CRAWLS_PER_PAGE = 20
_ROWS_PER_PAGE = 50
_RESULTS_PER_PAGE = 20
_LINES_PER_PAGE = 1000
_BROKEN_ON_OVERVIEW = 5
_MAX_CELL_VALUES = 3
_MAX_CRAWLS_TO_COMPARE = 100

# A template's name and its context.
Content = tuple[str, dict[str, Any]]


@pages.get("/")
def home() -> ResponseReturnValue:
    started = crawl_manager().pending_start(text_param("failed"))
    if started and started.process.failure:
        return _home(Form.with_error(started.options, started.process.failure))
    return _home(Form({name: text_param(name) for name in OFFERED if text_param(name)}))


def _home(form: Form) -> str:
    page = int_param("page", 1)
    found = list(
        islice(crawl_manager().statuses((page - 1) * _CRAWLS_PER_PAGE), _CRAWLS_PER_PAGE + 1)
    )
    return render_template(
        "home.html",
        form=form,
        crawls=found[:_CRAWLS_PER_PAGE],
        number=page,
        has_next=len(found) > _CRAWLS_PER_PAGE,
    )


def _posted() -> dict[str, str]:
    """Return each posted field's last value, since a ticked checkbox follows a hidden `0`."""
    return {name: values[-1] for name, values in request.form.lists()}


@pages.post("/")
def start() -> ResponseReturnValue:
    form = Form.read(_posted(), is_new=True)
    if form.errors:
        return _home(form)
    return redirect(url_for(".overview", key=crawl_manager().start(form.options)), 303)


@pages.post("/crawls/<key>/pause")
def pause(key: str) -> ResponseReturnValue:
    crawl_manager().pause(key)
    return redirect(url_for(".overview"), 303)


@pages.post("/crawls/<key>/")
def resume(key: str) -> ResponseReturnValue:
    form = Form.read(_posted(), is_new=False)
    if form.errors:
        return _overview(key, form)
    crawl_manager().resume(key, form.options)
    return redirect(url_for(".overview"), 303)


@pages.get("/crawls/<key>/")
def overview(key: str) -> ResponseReturnValue:
    if started := crawl_manager().pending_start(key):
        if not started.process.is_running:
            return redirect(url_for(".home", failed=key))
        return render_template("starting.html", url=started.options["start_url"]), 202
    return _overview(key, Form())


def _overview(key: str, form: Form) -> str:
    status = _status(key)
    analysis: str | BackgroundJob | None = None
    error = None
    # Analysis would slow a live crawl, so it is then done only on request.
    if not status.is_live or text_param("analyse"):
        try:
            analysis = run_in_background(partial(_analysis, status))
        except CrawlError as failure:
            error = str(failure)
    return render_template(
        "overview.html",
        crawl=status,
        rates=_rates(status),
        form=form,
        error=error,
        analysis=analysis,
        is_waiting=isinstance(analysis, BackgroundJob),
        recrawl_options=Form.from_crawl(status.summary.info).options,
    )


def _analysis(status: CrawlStatus) -> str:
    with crawl_manager().open(status.key) as crawl:
        return render_template(
            "analysis.html",
            crawl=status,
            findings=findings(crawl, crawl_manager().catalog),
            top_broken=queries.fetch_page(
                partial(queries.run_report, BROKEN), crawl, _BROKEN_ON_OVERVIEW, 1
            ),
            charts=charts(crawl),
            top=structure_of(crawl, None),
        )


@pages.get("/crawls/<key>/live")
def live(key: str) -> str:
    """Render the part of the overview that is refreshed every second."""
    if crawl_manager().pending_start(key):
        return ""
    status = _status(key)
    return render_template("live.html", crawl=status, rates=_rates(status))


def _status(key: str) -> CrawlStatus:
    with crawl_manager().open(key) as crawl:
        return crawl_manager().status(key, crawl)


def _rates(status: CrawlStatus) -> list[float]:
    history: RateHistory = current_app.extensions["rate_history"]
    return history.sample(status)


def _crawl_page(path: str) -> Callable[[Callable[[Crawl], Content]], None]:
    """Register a page of a crawl. It is rendered in the background, behind a progress page."""

    def add(content: Callable[[Crawl], Content]) -> None:
        def render(key: str) -> str:
            with crawl_manager().open(key) as crawl:
                template, context = content(crawl)
                return render_template(
                    template, crawl=crawl_manager().status(key, crawl), **context
                )

        @pages.get(f"/crawls/<key>/{path}")
        @wraps(content)
        def view(key: str, **_: str) -> ResponseReturnValue:
            result = run_in_background(partial(render, key))
            if isinstance(result, BackgroundJob):
                return render_template("waiting.html", crawl=_status(key), job=result), 202
            return result

    return add


def _page(query: Query, crawl: Crawl, size: int = _ROWS_PER_PAGE) -> ResultPage:
    return queries.fetch_page(query, crawl, size, _MAX_CELL_VALUES)


@_crawl_page("reports/<name>")
def report(crawl: Crawl) -> Content:
    context = {"report": queries.requested_report(), "page": _page(queries.report, crawl)}
    return "report.html", context


@_crawl_page("structure")
def structure(crawl: Crawl) -> Content:
    top = structure_of(crawl, request.args.get("path"))
    return "structure.html", {"top": top, "page": _page(queries.sections, crawl)}


@_crawl_page("search")
def search(crawl: Crawl) -> Content:
    query_text, search_in = text_param("q"), text_param("in") or "text"
    context: dict[str, Any] = {
        "query_text": query_text,
        "search_in": search_in,
        "query": SearchQuery.parse(query_text),
    }
    try:
        size = _RESULTS_PER_PAGE if search_in == "text" else _ROWS_PER_PAGE
        context["page"] = _page(queries.search, crawl, size) if query_text.strip() else None
    except UsageError as error:
        context["error"] = str(error)
    return "search.html", context


@_crawl_page("url")
def url(crawl: Crawl) -> Content:
    page = _page(queries.links, crawl)
    return "links.html", {"page": page, "row": page.result.extra["row"]}


@_crawl_page("source")
def source(crawl: Crawl) -> Content:
    details = queries.requested_url(crawl)
    try:
        found = queries.source_view(details)
    except UsageError as error:
        return "source.html", {"row": details.fields, "error": str(error)}
    line = int_param("line", 1) if text_param("line") else next(iter(found.marked), None)
    last_page = ceil(len(found.lines) / _LINES_PER_PAGE)
    page = min(int_param("page", ceil((line or 1) / _LINES_PER_PAGE)), last_page)
    first = (page - 1) * _LINES_PER_PAGE
    return "source.html", {
        "row": details.fields,
        "source": found,
        "line": line,
        "marked": {*found.marked, line},
        "lines": list(enumerate(found.lines[first : first + _LINES_PER_PAGE], start=first + 1)),
        "number": page,
        "last_page": last_page,
    }


@_crawl_page("diff")
def diff(crawl: Crawl) -> Content:
    key, info = crawl_manager().key_of(crawl), crawl.info()
    others = [
        each
        for each in islice(crawl_manager().statuses(), _MAX_CRAWLS_TO_COMPARE)
        if each.key != key
    ]
    others.sort(key=lambda other: not info.is_like(other.summary.info))
    try:
        page = _page(queries.changes, crawl)
    except queries.NoPreviousCrawlError:
        return "diff.html", {"others": others, "page": None}
    for entry in page.entries:
        if entry["after"] is None:  # The URL is only in the old crawl, so link to that one.
            entry["_key"] = page.result.extra["old"]
    return "diff.html", {"others": others, "page": page}
