"""Large crawls of a generated blog, stored by the crawler's own code but with no HTTP.

python -m benchmarks.generated 100000
python -m benchmarks.generated 100000 --db postgresql://localhost/crawls#blog
"""

import argparse
import hashlib
import os
from contextlib import closing
from pathlib import Path

from benchmarks.blog import blog_page, path_of, title_of
from benchmarks.measure import CACHE
from sitespider.ipc.results import FetchResult
from sitespider.items import UrlRow
from sitespider.job.seeds import enqueue_seeds
from sitespider.options import DEFAULTS
from sitespider.policy.admission import Role
from sitespider.store import schema
from sitespider.store.catalog import connect
from sitespider.store.crawl import Crawl
from sitespider.store.policy import load_policy
from sitespider.store.queue import Claim
from sitespider.text import timestamp
from sitespider.writer.link_graph import LinkGraph
from sitespider.writer.preparer import Preparer
from sitespider.writer.recorder import Recorder

ORIGIN = "https://blog.example"
_HTML = "text/html; charset=utf-8"
_FIRST_DAY, _DAY = 1_767_225_600, 86_400
_AT_A_TIME = 500


def generated_crawl(pages: int, day: int) -> Path:
    """The file, which is kept between runs."""
    format_key = hashlib.sha256("".join(schema.migrations()).encode()).hexdigest()[:8]
    path = CACHE / "crawls" / format_key / f"blog-{pages}-{day}.db"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        generate(str(draft), pages, day)
        draft.replace(path)
    return path


def generate(location: str, pages: int, day: int) -> None:
    """Store a finished crawl of about this many pages. The site changes a little each day."""
    with closing(Crawl(connect(location))) as crawl:
        _fill(crawl, pages, day)


def _fill(crawl: Crawl, pages: int, day: int) -> None:
    db, start, began = crawl.db, f"{ORIGIN}/", _FIRST_DAY + day * _DAY
    db.prepare_for_writing()
    with db.transaction():
        crawl.create(start, "url", DEFAULTS.updated({"traps": False}))
        crawl.update(site_url=start, started_at=began, elapsed=pages / 100)
        policy = load_policy(crawl, crawl.info())
        enqueue_seeds(crawl, policy, [start], Role.START)
        graph = LinkGraph(db, policy)
        mapped = [f"{ORIGIN}/landing/{n}.html" for n in range(pages, pages + pages // 500)]
        nodes = graph.by_url(mapped)
        for url in mapped:
            graph.offer(nodes[url], Role.IN_SITEMAP)
            nodes[url].in_sitemap = 1
        graph.save()
    preparer, recorder = Preparer(previous=None), Recorder(crawl, previous=None)
    next_tasks = (
        "(SELECT id FROM tasks WHERE worker IS NULL AND counted = 1 AND origin = ?"
        f" ORDER BY rank, id LIMIT {_AT_A_TIME}) AS t CROSS JOIN url_rows r WHERE r.id = t.id"
    )
    while tasks := db.fetch("r.id, r.url", next_tasks, ORIGIN):
        results = [
            _result(Claim(row_id, url, "row", internal=True), pages, day) for row_id, url in tasks
        ]
        for result in results:
            preparer.prepare(result)
        with db.transaction():
            graph = LinkGraph(db, policy)
            recorder.record(graph, results)
            graph.save()


def _result(claim: Claim, pages: int, day: int) -> FetchResult:
    path = claim.url.removeprefix(ORIGIN)
    section, number = path.split("/")[1], int(Path(path).stem or 0)
    row = UrlRow(claim.url, 200, "ok", content_type="text/html", size=0, elapsed_ms=number % 90)
    row.fetched_at = timestamp(_FIRST_DAY + day * _DAY + claim.id / 100)
    result = FetchResult(claim, row)
    is_leaf = section == "posts" and 5 * number >= pages
    if section == "old":
        row.status, row.result = 301, "redirect"
        row.redirect_to = ORIGIN + (path_of(number) if number % 7 else f"/lost/{number}.html")
    elif section == "lost" or (is_leaf and number % 997 == day):
        row.status, row.result, row.reason = 404, "broken", "http-error"
    else:
        result.body = _source(number, pages, day).encode()
        result.unparsed = claim.url, result.body, True
        result.headers, result.content_type = f"Content-Type: {_HTML}\r\n", _HTML
        row.size = len(result.body)
    return result


def _source(number: int, pages: int, day: int) -> str:
    """The blog's page, with the flaws that a site gathers, each on one page in so many."""
    other = number * 31 % pages
    flaws = [
        (1, '<a href="/lost/0.html">Terms</a>'),
        (10, f'<a href="{path_of(other)}#main">more</a>'),
        (20, f'<img src="/uploads/{number}.jpg" alt="{title_of(other)}">'),
        (25, f'<a href="https://news{other % 3000}.example/story/{number}">a story</a>'),
        (50, f'<a href="/old/{other}.html">an old post</a>'),
        (100, f'<a href="/lost/{other % (pages // 200 + 1)}.html">a lost post</a>'),
        (101, f"<p>Updated on day {day}.</p>"),
        (200, f'<a href="{path_of(other)}#comments">comments</a>'),
        (400, f'<a href="/print/{number}.html">print</a>'),
        (900, f'<a href="/news/{pages + 2 * number + day}.html">today</a>' * (number < pages)),
        (5000, f'<a href="https://casino{day}.example/" style="display:none">online casino</a>'),
    ]
    footer = "\n".join(html for every, html in flaws if number % every == 7 % every)
    return blog_page(number, pages).replace("</body>", f"\n<footer>{footer}</footer></body>")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=int)
    parser.add_argument("--day", type=int, default=0)
    parser.add_argument("--db", help="where to store it; otherwise a kept file's path is printed")
    options = parser.parse_args()
    if options.db:
        generate(options.db, options.pages, options.day)
    else:
        print(generated_crawl(options.pages, options.day))


if __name__ == "__main__":
    main()
