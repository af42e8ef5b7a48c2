"""The dashboard's data as JSON, and its listings as files. A request waits for any index."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from itertools import islice
from typing import Any

from flask import Blueprint, Response, abort, make_response, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.utils import secure_filename

from sitespider.dashboard import questions
from sitespider.dashboard.form import Form
from sitespider.dashboard.questions import Question, argument, number
from sitespider.dashboard.shelf import shelf
from sitespider.errors import UsageError, suggest
from sitespider.reports.core.formats import FORMATS
from sitespider.reports.core.listing import Entry, ValueList
from sitespider.reports.exports.html import html_report
from sitespider.reports.registry import REPORTS
from sitespider.reports.status.charts import charts
from sitespider.reports.status.findings import findings
from sitespider.reports.status.structure import structure

api = Blueprint("api", __name__, url_prefix="/api")

_PAGE_SIZE, _LARGEST_PAGE = 100, 10_000
_ROWS_A_WRITE = 500
_FILES = {
    "csv": ("csv", "text/csv"),
    "jsonl": ("jsonl", "application/x-ndjson"),
    "markdown": ("md", "text/markdown"),
}
_LISTINGS: dict[str, Question] = {
    "reports/<name>": questions.report,
    "sections": questions.sections,
    "search": questions.search,
    "url": questions.links,
    "diff": questions.changes,
}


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
    return {"crawls": [standing.entry() for standing in shelf().standings()]}


@api.post("/crawls")
def start() -> ResponseReturnValue:
    key = shelf().start(_options(is_new=True))
    return {"key": key, "state": "starting"}, 202, {"Location": url_for(".status", key=key)}


@api.get("/crawls/<key>")
def status(key: str) -> Entry:
    if run := shelf().unborn(key):
        failure = None if run.process.is_running else run.process.failure
        state = "failed" if failure else "starting"
        return {"key": key, "state": state, "problem": failure and str(failure)}
    with shelf().open(key) as crawl:
        return shelf().standing(key, crawl).entry()


@api.post("/crawls/<key>/pause")
def pause(key: str) -> ResponseReturnValue:
    shelf().pause(key)
    return status(key), 202


@api.post("/crawls/<key>/resume")
def resume(key: str) -> ResponseReturnValue:
    shelf().resume(key, _options(is_new=False))
    return status(key), 202


@api.get("/crawls/<key>/overview")
def overview(key: str) -> Entry:
    with shelf().open(key) as crawl:
        top = structure(crawl, request.args.get("path"))
        return {
            "findings": {each.name: each.count for each in findings(crawl, shelf().catalog)},
            "charts": {name: list(map(asdict, bars)) for name, bars in charts(crawl).items()},
            "structure": top and asdict(top),
        }


@api.get("/crawls/<key>/source")
def source(key: str) -> Entry:
    with shelf().open(key) as crawl:
        page = questions.chosen_url(crawl)
        found = questions.source_of(page)
    return {"url": page.fields["url"], "marked": found.marked, "lines": found.lines}


@api.get("/crawls/<key>/report.html")
def export(key: str) -> Response:
    with shelf().open(key) as crawl:
        return _attached(Response(html_report(crawl)), f"{key}.html")


def _listing(label: str, question: Question, key: str, name: str = "") -> ResponseReturnValue:
    if format := argument("format"):
        return _download(question, key, f"{key}-{name or label}", format)
    with shelf().open(key) as crawl:
        page = questions.page_of(question, crawl, number("size", _PAGE_SIZE, _LARGEST_PAGE), None)
        columns = page.answer.listing.columns
        rows = [{column: _whole(entry[column]) for column in columns} for entry in page.entries]
    return page.answer.about | {
        "columns": list(columns),
        "total": page.answer.total,
        "page": page.number,
        "next_page": page.number + 1 if page.has_next else None,
        "rows": rows,
    }


def _whole(cell: object) -> object:
    return list(cell.all_values()) if isinstance(cell, ValueList) else cell


for _path, _question in _LISTINGS.items():
    _label = _path.partition("s/")[0]
    api.add_url_rule(f"/crawls/<key>/{_path}", _label, partial(_listing, _label, _question))


def _download(question: Question, key: str, stem: str, format: str) -> Response:
    if format not in FORMATS:
        raise UsageError(f"There is no format '{format}': {suggest(format, FORMATS)}")
    ending, kind = _FILES[format]
    with ExitStack() as opened:
        crawl = opened.enter_context(shelf().open(key))
        answer = opened.enter_context(question(crawl, questions.whole_view()))
        response = Response(_in_chunks(FORMATS[format](answer.listing)), mimetype=kind)
        response.call_on_close(opened.pop_all().close)
    return _attached(response, f"{stem}.{ending}")


def _in_chunks(lines: Iterator[str]) -> Iterator[str]:
    while chunk := "".join(islice(lines, _ROWS_A_WRITE)):
        yield chunk


def _attached(response: Response, name: str) -> Response:
    response.headers.set("Content-Disposition", "attachment", filename=secure_filename(name))
    return response


def _options(*, is_new: bool) -> dict[str, Any]:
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
    return form.typed
