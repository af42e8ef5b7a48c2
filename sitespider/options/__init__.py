"""A crawl's options. Spider arguments, flags and the dashboard's form are made from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from sitespider.errors import UsageError, suggest
from sitespider.limits import MiB
from sitespider.options import values


@dataclass(frozen=True)
class Option:
    """How one option is read from text, shown in help, and kept."""

    read: values.Reader
    # With FILE or FOLDER, the dashboard does not offer it, since it names the server's files.
    metavar: str
    help: str
    # A crawl keeps most options. Some hold for one run only, and secrets are never stored.
    life: Literal["crawl", "run", "secret"] = "crawl"
    # The Scrapy setting that means the same, if there is one.
    setting: str | None = None
    repeatable: bool = False
    # Whether it decides which rows are fetched, so that a change is applied to stored rows.
    rescopes: bool = False
    # Whether it decides the form in which links are stored, so that `since` needs the same value.
    shapes_links: bool = False
    # Whether it can change who gets the secrets, or what is done with them. See `cli.config`.
    steers_secrets: bool = False

    def show(self, value: Any) -> str:
        """Format a value as a person would type it."""
        if self.read is values.size and value % MiB == 0:
            return f"{value // MiB}MiB"
        if self.metavar == "TIME" and value is not None:
            return f"{value / 3600:g}h" if value and value % 3600 == 0 else f"{value:g}s"
        return "\n".join(value) if self.repeatable else "" if value is None else str(value)


def _option(default: Any, read: values.Reader, metavar: str, help: str, **more: Any) -> Any:
    return field(default=default, metadata={"option": Option(read, metavar, help, **more)})


def _choice(default: str, choices: str, help: str, **more: Any) -> Any:
    return _option(default, values.one_of(*choices.split("|")), choices, help, **more)


def _switch(default: bool, help: str, **more: Any) -> Any:
    return _option(default, values.switch, "", help, **more)


@dataclass(frozen=True)
class Options:
    """The value of every option. Each field's metadata holds its `Option`."""

    start_url: str | None = _option(
        None, values.text, "URL", "Where to start.", life="run", steers_secrets=True
    )
    urls: str | None = _option(
        None,
        values.existing_file,
        "FILE",
        "Fetch the URLs in this text or CSV file, and follow no links.",
        life="run",
        steers_secrets=True,
    )
    folder: str | None = _option(
        None,
        values.existing_paths,
        "FOLDER",
        "Read the site from these folders or HTML files, one a line, as if it were at start_url.",
    )
    clean_urls: bool = _switch(False, "In a folder, answer /rates with rates.html.")
    db: str | None = _option(
        None,
        values.text,
        "FILE",
        "The crawl's database, or a folder of them.",
        life="run",
        steers_secrets=True,
    )

    scope: str = _choice(
        "host",
        "path|host|domain|any",
        "What counts as the site.",
        rescopes=True,
        shapes_links=True,
        steers_secrets=True,
    )
    allowed_domains: tuple[str, ...] = _option(
        (),
        values.hosts,
        "HOSTS",
        "More hosts that count as the site, with their subdomains.",
        steers_secrets=True,
        repeatable=True,
        rescopes=True,
        shapes_links=True,
    )
    include: tuple[str, ...] = _option(
        (),
        values.patterns,
        "REGEX",
        "Crawl only pages whose URL matches.",
        repeatable=True,
        rescopes=True,
    )
    exclude: tuple[str, ...] = _option(
        (), values.patterns, "REGEX", "Request no URL that matches.", repeatable=True, rescopes=True
    )
    follow: tuple[str, ...] = _option(
        (),
        values.patterns,
        "REGEX",
        "Follow links whose URL matches, even if they look like actions.",
        steers_secrets=True,
        repeatable=True,
        rescopes=True,
    )
    ignore_param: tuple[str, ...] = _option(
        (),
        values.names,
        "NAME",
        "Drop this query parameter from the site's URLs.",
        repeatable=True,
        rescopes=True,
        shapes_links=True,
    )
    check: str = _choice(
        "none",
        "none|external|assets|all",
        "Also request outside links, assets, or both.",
        rescopes=True,
    )
    offline: bool = _switch(False, "Leave other sites alone.", rescopes=True)
    cache: str | None = _option(
        None,
        values.new_or_existing_file,
        "FILE",
        "Keep the outside links that work in this file, and do not ask for them again.",
    )
    cache_age: float = _option(86_400, values.duration, "TIME", "How long the cache holds a link.")

    max_depth: int | None = _option(
        None,
        values.whole_number(0),
        "N",
        "Go at most N clicks deep.",
        setting="DEPTH_LIMIT",
        rescopes=True,
    )
    max_pages: int | None = _option(
        None, values.whole_number(1), "N", "Stop after N of the site's URLs, over all runs."
    )
    more: int | None = _option(
        None, values.whole_number(1), "N", "Fetch N more than so far.", life="run"
    )
    max_time: float | None = _option(
        None, values.duration, "TIME", "Pause after this long, such as 90s or 2h.", life="run"
    )
    retry: bool = _switch(False, "Fetch broken and unverified URLs again.", life="run")

    concurrency: int = _option(
        8,
        values.whole_number(1, 1000),
        "N",
        "Requests at once to each host of the site.",
        setting="CONCURRENT_REQUESTS_PER_DOMAIN",
    )
    delay: float = _option(
        0, values.pause, "TIME", "Least time between requests to a host.", setting="DOWNLOAD_DELAY"
    )
    timeout: float = _option(
        30, values.duration, "TIME", "Most time for one response.", setting="DOWNLOAD_TIMEOUT"
    )
    max_size: int = _option(
        10 * MiB,
        values.size,
        "SIZE",
        "Most bytes of one response, once unpacked.",
        setting="DOWNLOAD_MAXSIZE",
    )

    robots: bool = _switch(True, "Obey robots.txt.", setting="ROBOTSTXT_OBEY", rescopes=True)
    sitemaps: bool = _switch(True, "Read the site's sitemaps.")
    traps: bool = _switch(True, "Cut URL patterns that yield no new pages.", rescopes=True)
    fetch_pattern: tuple[str, ...] = _option(
        (),
        values.lines,
        "PATTERN",
        "Do not cut this pattern, as 'report skipped' names it.",
        repeatable=True,
        rescopes=True,
    )
    bodies: str = _choice("pages", "none|pages|all", "Which bodies are stored.", rescopes=True)

    user_agent: str | None = _option(
        None, values.header_value, "TEXT", "The User-Agent header to send."
    )
    login: str | None = _option(
        None,
        values.login_page,
        "URL",
        "A login page, whose form is filled in with auth.",
        steers_secrets=True,
    )
    auth: str | None = _option(
        None,
        values.credentials,
        "USER:PASSWORD",
        "For the login page or, without one, for HTTP Basic.",
        life="secret",
    )
    header: tuple[str, ...] = _option(
        (),
        values.headers,
        "'NAME: VALUE'",
        "An extra header for the site.",
        steers_secrets=True,
        life="secret",
        repeatable=True,
    )
    cookies: str | None = _option(
        None, values.existing_file, "FILE", "A Netscape cookies.txt for the site.", life="secret"
    )
    ca_file: str | None = _option(
        None,
        values.certificates,
        "FILE",
        "More certificates to trust for the site, as PEM.",
        steers_secrets=True,
    )
    insecure: bool = _switch(False, "Do not verify the site's certificates.", steers_secrets=True)

    since: str | None = _option(
        None, values.text, "FILE|last", "Copy unchanged pages from this earlier crawl."
    )
    workers: int = _option(
        1, values.whole_number(1, 64), "N", "Processes on this machine.", life="run"
    )
    render: bool = _switch(False, "Load pages in Chromium first.")

    def __repr__(self) -> str:
        return f"Options({self.kept})"

    @property
    def kept(self) -> dict[str, Any]:
        """What a crawl stores, as JSON values."""
        return {name: getattr(self, name) for name, spec in OPTIONS.items() if spec.life == "crawl"}

    @property
    def secrets(self) -> list[str]:
        """The names of the secrets that were given."""
        return [n for n, spec in OPTIONS.items() if spec.life == "secret" and getattr(self, n)]

    def updated(self, changes: Mapping[str, Any]) -> Options:
        merged = vars(self) | dict(changes)
        merged.update((k, tuple(v)) for k, v in list(merged.items()) if isinstance(v, list))
        return Options(**merged)


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Options)}
DEFAULTS = Options()


def read_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Check names and values. An empty value, or `none` for a limit, restores the default."""
    return {name: _read(name, value) for name, value in given.items()}


def _read(name: str, value: Any) -> Any:
    if name not in OPTIONS:
        raise UsageError(f"There is no option '{name}': {suggest(name, OPTIONS)}")
    option = OPTIONS[name]
    lifted = name.startswith("max_") and str(value).lower() == "none"
    if value is None or value == "" or lifted:
        return getattr(DEFAULTS, name)
    try:
        return option.read(value)
    except ValueError as expected:
        shown = " ".join(value) if isinstance(value, list | tuple) else value
        got = "" if option.life == "secret" or name == "login" else f", not '{shown}'"
        raise UsageError(f"The option {name} needs {expected}{got}.") from None
