"""Selecting the crawl for a command with seeds: an unfinished one to resume, or a new one."""

from typing import Any

from sitespider.errors import UsageError
from sitespider.job.jobdir import JobDir
from sitespider.job.seeds import Seeds
from sitespider.policy.urls import host_and_port
from sitespider.store.catalog import Catalog, load, names_a_catalog
from sitespider.store.crawl import Crawl
from sitespider.store.locations import connect


def select_crawl(
    seeds: Seeds, given: dict[str, Any], jobdir: JobDir | None, catalog: Catalog
) -> Crawl:
    """Open the crawl of these seeds that is to be resumed, or else an empty database."""
    named = None if names_a_catalog(given.get("db")) else given.get("db")
    if jobdir and (crawl := _crawl_of_jobdir(seeds, jobdir, catalog)):
        if not named and _has_work(crawl, given):
            return crawl
        crawl.close()
    if named:
        return _in_database(named, seeds, given)
    for crawl in catalog.crawls() if given.get("db") else ():
        if seeds.match(crawl) and _has_work(crawl, given):
            return crawl
        crawl.close()
    return Crawl(connect(catalog.new_location(host_and_port(seeds.start_url)[0])))


def _crawl_of_jobdir(seeds: Seeds, jobdir: JobDir, catalog: Catalog) -> Crawl | None:
    """Open JOBDIR's crawl, if it is of the same site."""
    location = catalog.find(name) if (name := jobdir.location()) else None
    if location is None or (crawl := load(connect(location))) is None:
        return None
    if seeds.match(crawl):
        return crawl
    start_url, is_over = crawl.info().start_url, crawl.is_over()
    crawl.close()
    if is_over:
        return None
    raise UsageError(
        f"JOBDIR '{jobdir.name}' holds an unfinished crawl of {start_url}: "
        "finish it with that start_url, or use another JOBDIR."
    )


def _in_database(location: str, seeds: Seeds, given: dict[str, Any]) -> Crawl:
    db = connect(location)
    if (crawl := load(db)) is None:
        return Crawl(db)
    if not seeds.match(crawl):
        problem = f"holds another crawl, of {crawl.info().start_url}: pass another db"
    elif not crawl.has_tasks() and not _asks_for_more(crawl, given):
        problem = (
            "holds a finished crawl: pass another db, or a folder for a new crawl each time, "
            "or leave out start_url to use this one"
        )
    else:
        return crawl
    crawl.close()
    raise UsageError(f"The database '{db.name}' {problem}.")


def _has_work(crawl: Crawl, given: dict[str, Any]) -> bool:
    return not crawl.is_over() or _asks_for_more(crawl, given)


def _asks_for_more(crawl: Crawl, given: dict[str, Any]) -> bool:
    kept = crawl.info().options.kept
    return bool(given.get("more") or given.get("retry")) or any(
        kept[limit] is not None and (given[limit] is None or given[limit] > kept[limit])
        for limit in ("max_pages", "max_depth")
        if limit in given
    )
