"""The dashboard's pages."""

from collections.abc import Callable
from functools import partial, wraps
from itertools import islice
from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from sitespider.dashboard import questions
from sitespider.dashboard.form import OFFERED, Form
from sitespider.dashboard.patience import Job, patiently
from sitespider.dashboard.questions import Page, Question, argument, number
from sitespider.dashboard.shelf import Standing, shelf
from sitespider.errors import CrawlError, UsageError
from sitespider.reports.builtin.broken import BROKEN
from sitespider.reports.lookup.search_query import SearchQuery
from sitespider.reports.status.charts import charts
from sitespider.reports.status.findings import findings
from sitespider.reports.status.structure import structure as structure_of
from sitespider.store.crawl import Crawl

pages = Blueprint("pages", __name__)

_CRAWLS, _ROWS, _RESULTS, _WORST, _LINES = 20, 50, 20, 5, 1000
_IN_A_CELL = 3
_TO_COMPARE = 100

# A page's template, and what it needs.
Content = tuple[str, dict[str, Any]]


@pages.get("/")
def home() -> ResponseReturnValue:
    run = shelf().unborn(argument("failed"))
    if run and run.process.failure:
        return _home(Form.refused(run.typed, run.process.failure))
    return _home(Form({name: argument(name) for name in OFFERED if argument(name)}))


def _home(form: Form) -> str:
    page = number("page", 1)
    found = list(islice(shelf().standings((page - 1) * _CRAWLS), _CRAWLS + 1))
    return render_template(
        "home.html", form=form, crawls=found[:_CRAWLS], number=page, has_next=len(found) > _CRAWLS
    )


def _posted() -> dict[str, str]:
    """A ticked box follows the hidden field that stands for an unticked one."""
    return {name: values[-1] for name, values in request.form.lists()}


@pages.post("/")
def start() -> ResponseReturnValue:
    form = Form.read(_posted(), is_new=True)
    if form.errors:
        return _home(form)
    return redirect(url_for(".overview", key=shelf().start(form.typed)), 303)


@pages.post("/crawls/<key>/pause")
def pause(key: str) -> ResponseReturnValue:
    shelf().pause(key)
    return redirect(url_for(".overview"), 303)


@pages.post("/crawls/<key>/")
def resume(key: str) -> ResponseReturnValue:
    form = Form.read(_posted(), is_new=False)
    if form.errors:
        return _overview(key, form)
    shelf().resume(key, form.typed)
    return redirect(url_for(".overview"), 303)


@pages.get("/crawls/<key>/")
def overview(key: str) -> ResponseReturnValue:
    if run := shelf().unborn(key):
        if not run.process.is_running:
            return redirect(url_for(".home", failed=key))
        return render_template("starting.html", url=run.typed["start_url"]), 202
    return _overview(key, Form())


def _overview(key: str, form: Form) -> str:
    standing = _standing(key)
    analysis: str | Job | None = None
    trouble = None
    # Analysing takes the machine and the database from a crawl, so that waits to be asked for.
    if not standing.is_live or argument("analyse"):
        try:
            analysis = patiently(partial(_analysis, standing))
        except CrawlError as error:
            trouble = str(error)
    return render_template(
        "overview.html", crawl=standing, rates=shelf().rates(standing), form=form, trouble=trouble,
        analysis=analysis, is_waiting=isinstance(analysis, Job),
        again=Form.repeating(standing.summary.info).typed,
    )  # fmt: skip


def _analysis(standing: Standing) -> str:
    with shelf().open(standing.key) as crawl:
        return render_template(
            "analysis.html",
            crawl=standing,
            findings=findings(crawl, shelf().catalog),
            worst=questions.page_of(partial(questions.of_report, BROKEN), crawl, _WORST, 1),
            charts=charts(crawl),
            top=structure_of(crawl, None),
        )


@pages.get("/crawls/<key>/live")
def live(key: str) -> str:
    """The part of the overview that changes every second."""
    if shelf().unborn(key):
        return ""
    standing = _standing(key)
    return render_template("live.html", crawl=standing, rates=shelf().rates(standing))


def _standing(key: str) -> Standing:
    with shelf().open(key) as crawl:
        return shelf().standing(key, crawl)


def _crawl_page(path: str) -> Callable[[Callable[[Crawl], Content]], None]:
    """Adds a page of a crawl. While it is being worked out, a page that says so stands in."""

    def add(content: Callable[[Crawl], Content]) -> None:
        def rendered(key: str) -> str:
            with shelf().open(key) as crawl:
                template, context = content(crawl)
                return render_template(template, crawl=shelf().standing(key, crawl), **context)

        @pages.get(f"/crawls/<key>/{path}")
        @wraps(content)
        def view(key: str, **_: str) -> ResponseReturnValue:
            answer = patiently(partial(rendered, key))
            if isinstance(answer, Job):
                return render_template("waiting.html", crawl=_standing(key), job=answer), 202
            return answer

    return add


def _page(question: Question, crawl: Crawl, size: int = _ROWS) -> Page:
    return questions.page_of(question, crawl, size, _IN_A_CELL)


@_crawl_page("reports/<name>")
def report(crawl: Crawl) -> Content:
    context = {"report": questions.chosen_report(), "page": _page(questions.report, crawl)}
    return "report.html", context


@_crawl_page("structure")
def structure(crawl: Crawl) -> Content:
    top = structure_of(crawl, request.args.get("path"))
    return "structure.html", {"top": top, "page": _page(questions.sections, crawl)}


@_crawl_page("search")
def search(crawl: Crawl) -> Content:
    typed, place = argument("q"), argument("in") or "text"
    context: dict[str, Any] = {"typed": typed, "place": place, "query": SearchQuery.parse(typed)}
    try:
        size = _RESULTS if place == "text" else _ROWS
        context["page"] = _page(questions.search, crawl, size) if typed.strip() else None
    except UsageError as error:
        context["trouble"] = str(error)
    return "search.html", context


@_crawl_page("url")
def url(crawl: Crawl) -> Content:
    page = _page(questions.links, crawl)
    return "links.html", {"page": page, "row": page.answer.about["row"]}


@_crawl_page("source")
def source(crawl: Crawl) -> Content:
    shown = questions.chosen_url(crawl)
    try:
        found = questions.source_of(shown)
    except UsageError as error:
        return "source.html", {"row": shown.fields, "trouble": str(error)}
    line = number("line", 1) if argument("line") else next(iter(found.marked), None)
    last_page = -(-len(found.lines) // _LINES)
    page = min(number("page", -(-(line or 1) // _LINES)), last_page)
    first = (page - 1) * _LINES
    return "source.html", {
        "row": shown.fields, "source": found, "line": line, "marked": {*found.marked, line},
        "lines": list(enumerate(found.lines[first : first + _LINES], start=first + 1)),
        "number": page, "last_page": last_page,
    }  # fmt: skip


@_crawl_page("diff")
def diff(crawl: Crawl) -> Content:
    key, info = shelf().key_of(crawl), crawl.info()
    others = [each for each in islice(shelf().standings(), _TO_COMPARE) if each.key != key]
    others.sort(key=lambda other: not info.is_like(other.summary.info))
    try:
        page = _page(questions.changes, crawl)
    except questions.NothingEarlierError:
        return "diff.html", {"others": others, "page": None}
    for entry in page.entries:
        if entry["after"] is None:  # Only the old crawl has anything to show of it.
            entry["_key"] = page.answer.about["old"]
    return "diff.html", {"others": others, "page": page}
