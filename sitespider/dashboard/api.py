"""The JSON API, and listings as downloads. A request waits for any index that it needs."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from itertools import islice
from typing import Any

from flask import Blueprint, Response, abort, make_response, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.utils import secure_filename

from sitespider.dashboard import queries
from sitespider.dashboard.crawls import crawl_manager
from sitespider.dashboard.form import Form
from sitespider.dashboard.params import int_param, requested_view, text_param
from sitespider.dashboard.queries import Query
from sitespider.errors import UsageError, suggest
from sitespider.reports.core.formats import FORMATS
from sitespider.reports.core.listing import Entry, ValueList
from sitespider.reports.exports.html import html_report
from sitespider.reports.registry import REPORTS
from sitespider.reports.status.charts import charts
from sitespider.reports.status.findings import findings
from sitespider.reports.status.structure import structure

api = Blueprint("api", __name__, url_prefix="/api")

_PAGE_SIZE, _MAX_PAGE_SIZE = 100, 10_000
_ROWS_PER_CHUNK = 500
# Each format's file extension and media type.
_FILE_TYPES = {
    "csv": ("csv", "text/csv"),
    "json": ("json", "application/json"),
    "jsonl": ("jsonl", "application/x-ndjson"),
    "markdown": ("md", "text/markdown"),
}
# Each listing's endpoint name, path and query.
_LISTINGS: tuple[tuple[str, str, Query], ...] = (
    ("report", "reports/<name>", queries.report),
    ("sections", "sections", queries.sections),
    ("search", "search", queries.search),
    ("url", "url", queries.links),
    ("diff", "diff", queries.changes),
)


@api.get("/reports")
def reports() -> Entry:
    return {
        "reports": [
            {"name": r.name, "about": r.about, "columns": r.column_names, "sortable": r.sortable}
            for r in REPORTS.values()
        ]
    }


@api.get("/crawls")
def crawls() -> Entry:
    return {"crawls": [each.entry() for each in crawl_manager().statuses()]}


@api.post("/crawls")
def start() -> ResponseReturnValue:
    key = crawl_manager().start(_posted_options(is_new=True))
    return {"key": key, "state": "starting"}, 202, {"Location": url_for(".status", key=key)}


@api.get("/crawls/<key>")
def status(key: str) -> Entry:
    if started := crawl_manager().pending_start(key):
        failure = None if started.process.is_running else started.process.failure
        state = "failed" if failure else "starting"
        return {"key": key, "state": state, "problem": failure and str(failure)}
    with crawl_manager().open(key) as crawl:
        return crawl_manager().status(key, crawl).entry()


@api.post("/crawls/<key>/pause")
def pause(key: str) -> ResponseReturnValue:
    crawl_manager().pause(key)
    return status(key), 202


@api.post("/crawls/<key>/resume")
def resume(key: str) -> ResponseReturnValue:
    crawl_manager().resume(key, _posted_options(is_new=False))
    return status(key), 202


@api.get("/crawls/<key>/overview")
def overview(key: str) -> Entry:
    with crawl_manager().open(key) as crawl:
        top = structure(crawl, request.args.get("path"))
        return {
            "findings": {
                each.name: each.count for each in findings(crawl, crawl_manager().catalog)
            },
            "charts": {name: list(map(asdict, bars)) for name, bars in charts(crawl).items()},
            "structure": top and asdict(top),
        }


@api.get("/crawls/<key>/source")
def source(key: str) -> Entry:
    with crawl_manager().open(key) as crawl:
        page = queries.requested_url(crawl)
        found = queries.source_view(page)
    return {"url": page.fields["url"], "marked": found.marked, "lines": found.lines}


@api.get("/crawls/<key>/report.html")
def export(key: str) -> Response:
    with crawl_manager().open(key) as crawl:
        return _as_attachment(Response(html_report(crawl)), f"{key}.html")


def _listing(endpoint: str, query: Query, key: str, name: str = "") -> ResponseReturnValue:
    """Respond with one page of a listing as JSON or, given `format`, with all of it as a file."""
    if format := text_param("format"):
        return _download(query, key, f"{key}-{name or endpoint}", format)
    with crawl_manager().open(key) as crawl:
        page = queries.fetch_page(query, crawl, int_param("size", _PAGE_SIZE, _MAX_PAGE_SIZE), None)
        columns = page.result.listing.columns
        rows = [{column: _json_cell(entry[column]) for column in columns} for entry in page.entries]
    return page.result.extra | {
        "columns": list(columns),
        "total": page.result.total,
        "page": page.number,
        "next_page": page.number + 1 if page.has_next else None,
        "rows": rows,
    }


def _json_cell(cell: object) -> object:
    return list(cell.all_values()) if isinstance(cell, ValueList) else cell


for _endpoint, _path, _query in _LISTINGS:
    api.add_url_rule(f"/crawls/<key>/{_path}", _endpoint, partial(_listing, _endpoint, _query))


def _download(query: Query, key: str, stem: str, format: str) -> Response:
    """Stream a listing. The crawl stays open until the response is closed."""
    if format not in FORMATS:
        raise UsageError(f"There is no format '{format}': {suggest(format, FORMATS)}")
    extension, mimetype = _FILE_TYPES[format]
    with ExitStack() as opened:
        crawl = opened.enter_context(crawl_manager().open(key))
        result = opened.enter_context(query(crawl, requested_view()))
        response = Response(_in_chunks(FORMATS[format](result.listing)), mimetype=mimetype)
        response.call_on_close(opened.pop_all().close)
    return _as_attachment(response, f"{stem}.{extension}")


def _in_chunks(lines: Iterator[str]) -> Iterator[str]:
    while chunk := "".join(islice(lines, _ROWS_PER_CHUNK)):
        yield chunk


def _as_attachment(response: Response, name: str) -> Response:
    response.headers.set("Content-Disposition", "attachment", filename=secure_filename(name))
    return response


def _posted_options(*, is_new: bool) -> dict[str, Any]:
    try:
        given = request.get_json(silent=True) if request.get_data() else {}
    except RecursionError:
        given = None
    if not isinstance(given, dict):
        raise UsageError('The body needs to be a JSON object, such as {"max_pages": 100}.')
    form = Form.read(given, is_new=is_new)
    if form.errors:
        first = next(iter(form.errors.values()))
        abort(make_response({"error": first, "fields": form.errors}, 400))
    return form.options
