"""Opening a crawl for one run: beginning it, resuming it, or only exporting it."""

import json
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from typing import Any

from sitespider.errors import CrawlError, UsageError
from sitespider.folder.sites import folder_holding
from sitespider.job.jobdir import JobDir
from sitespider.job.seeds import Seeds, enqueue_seeds, read_seeds
from sitespider.job.select import select_crawl
from sitespider.options import DEFAULTS, OPTIONS, Options, read_options
from sitespider.parse.cookies import cookies_for, domain_of_cookie, read_cookies, why_too_large
from sitespider.policy.scope import Domains
from sitespider.policy.tokens import has_secret, redact
from sitespider.policy.urls import domain_of, host_and_port, read_login_url
from sitespider.store import schema
from sitespider.store.catalog import Catalog, names_a_catalog
from sitespider.store.crawl import Crawl, CrawlInfo
from sitespider.store.locations import without_password
from sitespider.store.policy import load_policy
from sitespider.store.postgres_url import PostgresUrl
from sitespider.store.queue import QueueStore
from sitespider.writer import aux_requests
from sitespider.writer.rescope import rescope
from sitespider.writer.stored_actions import guard_stored_links


@dataclass
class Job:
    """A crawl, opened for one run. `options` has this run's limits and secrets too."""

    crawl: Crawl
    options: Options
    jobdir: JobDir | None
    is_new: bool = False
    export_only: bool = False
    cookies: list[str] = field(default_factory=list)
    # The location of the crawl from which unchanged pages are copied.
    since: str | None = None

    def describe(self) -> str:
        start_url, name = redact(self.crawl.info().start_url), self.crawl.db.name
        if self.is_new:
            copying = f", copying what is unchanged from {self.options.since}" if self.since else ""
            folders = ", ".join((self.options.folder or "").splitlines())
            return f"Crawling {folders or start_url} into {name}{copying}"
        return f"{'Exporting' if self.export_only else 'Resuming'} {name}, a crawl of {start_url}"

    def discard(self) -> None:
        """Remove a crawl that never got its first page, so that the corrected command can run."""
        self.crawl.db.destroy()
        if self.jobdir:
            self.jobdir.clear()

    def close(self) -> None:
        self.crawl.close()
        if self.jobdir:
            self.jobdir.release()


def open_job(
    given: dict[str, Any],
    defaults: dict[str, Any],
    jobdir_path: str | None,
    catalog: Catalog,
    prepare: Callable[[Options], None],
    *,
    has_session: bool = False,
) -> Job:
    """Open a crawl. `given` overrides its stored options, and `defaults` fill in for a new one.

    `prepare` sees the options before they are stored, and may refuse them. `has_session` says
    that the requests carry credentials that are not among the options.
    """
    given = dict(given)
    seeds = read_seeds(given)
    Domains(given.get("allowed_domains", ()))  # A bad one is refused before anything is created.
    cookies = read_cookies(given["cookies"]) if given.get("cookies") else []
    if seeds is None and not given.get("db") and not jobdir_path:
        return _export_newest(given, catalog)
    if PostgresUrl.read(given.get("db")) or names_a_catalog(given.get("db")):
        catalog = Catalog(given["db"])
    files = {"db": given.get("db") or catalog.folder, "cache": given.get("cache")}
    for name, location in files.items() if seeds else ():
        if location and (folder := folder_holding(given.get("folder"), location)):
            raise UsageError(
                f"The database would be published with '{folder}': pass a {name} outside it."
            )
    with ExitStack() as on_failure, catalog.locked():
        jobdir = JobDir(jobdir_path) if jobdir_path else None
        if jobdir:
            on_failure.callback(jobdir.release)
        if seeds is None:
            crawl = catalog.open(_location_to_resume(given.get("db"), jobdir, catalog))
        else:
            _check_bounded(DEFAULTS.updated(defaults | given))
            crawl = select_crawl(seeds, given, jobdir, catalog)
        on_failure.callback(_close_unused, crawl)
        crawl.db.prepare_for_writing()
        with crawl.db.transaction():
            # Asked again under the lock, since another worker may have just begun the same crawl.
            if is_new := seeds is not None and not schema.version_of(crawl.db):
                assert seeds
                options = DEFAULTS.updated(defaults | given)
                options, since = _begin(crawl, seeds, options, catalog, has_session)
            else:
                options, since = _resume(crawl, given, catalog, has_session)
            _check_secrets(crawl, options, cookies)
            _check_login(crawl, options, cookies)
            prepare(options)
        if jobdir:
            jobdir.set_location(without_password(crawl.db.location))
        on_failure.pop_all()
    return Job(crawl, options, jobdir, is_new, cookies=cookies, since=since)


def _close_unused(crawl: Crawl) -> None:
    """Close the crawl, and leave no empty database behind."""
    with suppress(CrawlError):
        crawl.db.destroy_if_empty()
    crawl.close()


def _export_newest(given: dict[str, Any], catalog: Catalog) -> Job:
    if changes := [name for name in given if OPTIONS[name].life != "secret" and given[name]]:
        raise UsageError(
            f"The option {changes[0]} needs a crawl to apply to: give start_url, db or JOBDIR."
        )
    crawl = catalog.open(None)
    return Job(crawl, crawl.info().options, None, export_only=True)


def _location_to_resume(db: str | None, jobdir: JobDir | None, catalog: Catalog) -> str:
    remembered = jobdir.location() if jobdir else None
    if remembered and (not db or (names_a_catalog(db) and catalog.find(remembered))):
        return remembered
    if db:
        return db
    assert jobdir
    raise UsageError(f"JOBDIR '{jobdir.name}' names no crawl: give a start_url to begin one.")


def _begin(
    crawl: Crawl, seeds: Seeds, options: Options, catalog: Catalog, has_session: bool
) -> tuple[Options, str | None]:
    if options.more:
        options = options.updated({"max_pages": options.max_pages or options.more})
    site_url = None if seeds.source == "url" else seeds.start_url
    # Just enough for `since=last` to know the site by.
    crawl.create(seeds.start_url, seeds.source, Options(folder=options.folder))
    crawl.update(site_url=site_url, private_site=seeds.source == "folder" or None)
    options, since = _resolve_since(crawl, options, catalog)
    _store_options(crawl, options, options.secrets, has_session)
    enqueue_seeds(crawl, load_policy(crawl, crawl.info(), seeds.urls), seeds.urls, seeds.role)
    return options, since


def _resume(
    crawl: Crawl, given: dict[str, Any], catalog: Catalog, has_session: bool
) -> tuple[Options, str | None]:
    before = crawl.info()
    # Going on without it could do what the user ruled out, and would lose it.
    if unknown := before.unknown_options:
        raise CrawlError(
            f"The crawl in '{crawl.db.name}' has the option {unknown[0]}, which this sitespider "
            "does not know: upgrade sitespider to resume it."
        )
    options, since = before.options.updated(given), None
    if options.more:
        options = options.updated({"max_pages": crawl.counts().pages + options.more})
    _check_bounded(options)
    # If the earlier crawl has been deleted meanwhile, pages are fetched in full.
    if options.since and ("since" in given or catalog.find(options.since)):
        options, since = _resolve_since(crawl, options, catalog)
    _store_options(crawl, options, sorted({*before.secrets, *options.secrets}), has_session)
    _apply_changed_options(crawl, before, retry=options.retry)
    if crawl.is_over():
        return options, since
    read_options({"ca_file": options.ca_file, "folder": options.folder})  # They may have moved.
    if missing := [name for name in before.secrets if name not in options.secrets]:
        raise UsageError(
            f"This crawl began with {' and '.join(missing)}, which a crawl never stores: "
            f"give {'them' if len(missing) > 1 else 'it'} again to go on."
        )
    return options, since


def _resolve_since(crawl: Crawl, options: Options, catalog: Catalog) -> tuple[Options, str | None]:
    """Return the options with `since` as it is stored, and that crawl's location if usable."""
    if options.since is None:
        return options, None
    previous = catalog.previous(crawl) if options.since == "last" else catalog.open(options.since)
    if previous is None:
        return options.updated({"since": None}), None
    with closing(previous):
        location, then = previous.db.location, previous.info().options
    # Scripts can change a page whose HTML has not changed, and scope the form of its links.
    shaping = (name for name, option in OPTIONS.items() if option.shapes_links)
    is_alike = all(then.kept[name] == options.kept[name] for name in shaping)
    can_serve = location != crawl.db.location and is_alike and not (options.render or then.render)
    return options.updated({"since": without_password(location)}), location if can_serve else None


def _store_options(crawl: Crawl, options: Options, secrets: list[str], has_session: bool) -> None:
    crawl.update(options=json.dumps(options.kept), secrets=json.dumps(secrets), pause_asked=False)
    if has_session or secrets or has_secret(crawl.info().start_url):
        crawl.db.make_private()
        crawl.update(has_session=True)


def _apply_changed_options(crawl: Crawl, before: CrawlInfo, *, retry: bool) -> None:
    """Bring the rows and the queue into line with the options that have just been stored."""
    info, queue = crawl.info(), QueueStore(crawl.db)
    policy = load_policy(crawl, info)
    old, new = before.options.kept, info.options.kept
    changed = {name for name in new if new[name] != old[name]}
    if retry:
        queue.clear_robots_and_sitemaps()
    if retry or changed & {"robots", "delay"}:
        queue.clear_waits()
    if needs_guard := info.needs_guard or info.has_session != before.has_session:
        guard_stored_links(crawl, policy)
    if retry or needs_guard or any(OPTIONS[name].rescopes for name in changed):
        rescope(crawl, policy, retry=retry, fill_in_bodies="bodies" in changed)
    if retry or ("sitemaps" in changed and new["sitemaps"]):
        for origin in queue.hosts_with_pages():
            aux_requests.queue_sitemaps(queue, policy, origin)


def _check_secrets(crawl: Crawl, options: Options, cookies: list[str]) -> None:
    """Refuse secrets that would go nowhere, or to a host that the user may not mean."""
    if not options.secrets or options.allowed_domains:
        return
    site = load_policy(crawl, crawl.info()).site
    if not site.is_one_site:
        raise UsageError(
            f"The list has URLs of several sites: name in allowed_domains those that are to get "
            f"{' and '.join(options.secrets)}."
        )
    if cookies and domain_of(site.start) not in map(domain_of_cookie, cookies):
        raise UsageError(
            f"'{options.cookies}' holds no cookie for {domain_of(site.start)}: export them again "
            "while logged in there."
        )


def _check_login(crawl: Crawl, options: Options, cookies: list[str]) -> None:
    info = crawl.info()
    if options.login:
        read_login_url(options.login, info.start_url)
        if not (options.auth or crawl.is_over()):
            raise UsageError("The option login needs a user and a password: give them with auth.")
    host = host_and_port(info.home_url)[0].removeprefix("www.")
    for twin in (host, f"www.{host}"):
        if why := why_too_large(cookies_for(twin, cookies)):
            raise UsageError(
                f"Cannot send '{options.cookies}' whole, since {why}: remove those that the login "
                "does not need, or pass them with header, as 'Cookie: …'."
            )


def _check_bounded(options: Options) -> None:
    unbounded = options.max_depth is None and options.max_pages is None and not options.more
    if options.scope == "any" and unbounded:
        raise UsageError("scope=any would crawl the whole web: add max_depth or max_pages.")
