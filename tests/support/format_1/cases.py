"""The command behind each stored crawl, and the questions that the release was asked about it."""

from dataclasses import dataclass

from tests.support.format_1.sites import APP, HOME, TRAP

LOGIN = "--header", "Cookie: s=1"

_CRAWL = "sitespider", "crawl", HOME, "--check", "all"
_QUESTIONS = "report broken", "search sourdough", "where about"
_REPORTS = "fragments redirects orphans duplicates titles domains images skipped suspicious"


@dataclass(frozen=True)
class Case:
    # Run as it stands, this makes the whole crawl.
    command: tuple[str, ...]
    # The release's run stopped here.
    max_pages: int | None = None
    questions: tuple[str, ...] = _QUESTIONS
    # Whether it was saved after the questions, with the `index_*` tables that they built.
    is_indexed: bool = False


CASES = {
    "finished": Case(
        _CRAWL,
        questions=(*_QUESTIONS, *(f"report {name}" for name in _REPORTS.split())),
        is_indexed=True,
    ),
    "limit": Case(_CRAWL, max_pages=12, is_indexed=True),
    "killed": Case(_CRAWL),
    "list": Case(("sitespider", "crawl", "--urls", "urls.txt"), 2, ("report listed",)),
    "folder": Case(
        ("sitespider", "check", "site", "--offline", "--fail-on", "none"),
        max_pages=2,
        questions=("search sourdough", "where a.html"),
    ),
    # Stopped at the limit, which saved its state, then resumed and killed.
    "subclass": Case(("scrapy", "runspider", "shop.py", "-a", f"start_url={HOME}"), 1),
    "trap": Case(("sitespider", "crawl", TRAP), questions=("report skipped",), is_indexed=True),
    "logged-in-limit": Case(("sitespider", "crawl", APP, *LOGIN), max_pages=1, questions=()),
    "logged-in-finished": Case(
        ("sitespider", "crawl", APP, *LOGIN, "--exclude", "/do/"), questions=()
    ),
}
