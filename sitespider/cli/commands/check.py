"""`sitespider check`: crawls a site or a folder, and fails if it has broken links."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import islice
from tempfile import TemporaryDirectory
from typing import Any

import click

from sitespider.cli.check_conclusion import print_conclusion, why_incomplete
from sitespider.cli.check_targets import with_targets
from sitespider.cli.config import Config, configurable
from sitespider.cli.flags import crawl_options
from sitespider.cli.output import Output, listing_options_with
from sitespider.cli.params import complete_from, parse_kinds, parse_statuses
from sitespider.cli.table import coloured
from sitespider.cli.terminal import say
from sitespider.errors import CrawlError, UsageError
from sitespider.folder.sites import folder_holding
from sitespider.options import read_options, values
from sitespider.parse.urllist import read_text_file
from sitespider.policy.regexes import UserRegexes
from sitespider.reports.check.baseline import Baseline, read_baseline
from sitespider.reports.check.formats import CI_FORMATS
from sitespider.reports.check.formats.message import detail_of, message_of
from sitespider.reports.check.link_check import Criteria, LinkCheck
from sitespider.reports.check.problems import KINDS
from sitespider.reports.core.listing import Entry
from sitespider.store.catalog import Catalog
from sitespider.text import printable
lazy from sitespider.cli.cloaking import run_crawl_with_cloaking
lazy from sitespider.cli.running import run_crawl
lazy from sitespider.frontier.writer_client import prestart_writer

_FAIL_ON = (*KINDS, "none")
_ENDINGS = {".xml": "junit", ".sarif": "sarif", ".sarif.json": "sarif"}


@click.command("check", short_help="Find broken links and missing #fragments, for CI.")
@click.argument("targets", metavar="[URL|FOLDER...|FILE...]", nargs=-1, type=click.Path())
@configurable
@click.option("--base-url", metavar="URL", help="The address at which a folder will be served.")
@click.option(
    "--ignore", metavar="REGEX", multiple=True, help="Report matching links, but do not fail."
)
@click.option(
    "--ignore-file", type=click.Path(), metavar="FILE", help="A file of such patterns, one a line."
)
@click.option(
    "--fail-on",
    metavar="KINDS",
    multiple=True,
    shell_complete=complete_from(_FAIL_ON),
    help=f"Any of {', '.join(KINDS)}, or none.  [default: broken,fragments]",
)
@click.option(
    "--accept",
    metavar="STATUSES",
    multiple=True,
    help="Count these as working, such as 403,429 or 500-599.",
)
@click.option(
    "--baseline",
    type=click.Path(),
    metavar="FILE",
    help="An earlier --output known.jsonl, whose findings do not fail.",
)
@click.option(
    "--cloaking/--no-cloaking",
    help="Also ask for some pages as a search engine's bot and as a visitor from a search result.",
)
@listing_options_with(CI_FORMATS, _ENDINGS)
@crawl_options(without=("start_url", "folder", "check"))
def command(
    targets: Sequence[str],
    config: Config,
    base_url: str | None,
    ignore: Sequence[str],
    ignore_file: str | None,
    fail_on: Sequence[str],
    accept: Sequence[str],
    baseline: str | None,
    cloaking: bool,
    output: Output,
    settings: dict[str, str],
    **options: Any,
) -> int:
    """Find broken links and missing #fragments, and exit 1 if there are any.

    Given only --db, it finishes that crawl and judges it.

    \b
    Examples:
      sitespider check https://example.com
      sitespider check build/html --offline --base-url https://docs.example.com/v2/
      sitespider check example.com --ignore 'linkedin\\.com' --format markdown
      sitespider check dist --clean-urls --baseline known.jsonl --format github
    """
    criteria = Criteria(
        fail_on=parse_kinds("--fail-on", fail_on, _FAIL_ON) or {"broken", "fragments"},
        is_ignored=_ignore_matcher(ignore, ignore_file),
        accepted_statuses=parse_statuses("--accept", accept),
        baseline=read_baseline(baseline) if baseline else Baseline(),
    )
    arguments = with_targets(options, targets, base_url, config) | {"check": "all"}
    folder = read_options(arguments).get("folder")
    with ExitStack() as stack:
        catalog = Catalog(settings.get("SITESPIDER_DIR"))
        is_kept = "db" in arguments or not folder_holding(folder, catalog.folder)
        if not is_kept:  # It would be published with the site.
            arguments["db"] = stack.enter_context(TemporaryDirectory(prefix="sitespider-"))
        location, cloaked = _crawl(arguments, settings, cloaking, criteria.is_ignored)
        crawl = stack.enter_context(closing(catalog.open(location)))
        check = LinkCheck(crawl, criteria, cloaked)
        incomplete = why_incomplete(crawl, criteria, is_kept=is_kept)
        _write_findings(check, output, incomplete)
        print_conclusion(
            crawl, check, is_incomplete=bool(incomplete), is_kept=is_kept, show_all=output.show_all
        )
    if incomplete and not check.has_failed:
        raise CrawlError(incomplete)
    if incomplete:
        say(incomplete, "yellow")
    return int(check.has_failed)


def _crawl(
    arguments: dict[str, Any],
    settings: dict[str, str],
    with_cloaking: bool,
    is_ignored: Callable[[str], bool],
) -> tuple[str | None, list[Entry] | None]:
    """Run the crawl, and return its location and any cloaked links."""
    if not with_cloaking:
        prestart_writer()  # It starts while `run_crawl` imports Scrapy.
        outcome = run_crawl(arguments, settings)
        outcome.raise_if_unfinished()
        return outcome.location, None

    outcome, cloaking = run_crawl_with_cloaking(arguments, settings)
    outcome.raise_if_unfinished()
    say(cloaking.account())
    return outcome.location, list(cloaking.entries(is_ignored))


def _write_findings(check: LinkCheck, output: Output, incomplete: str | None) -> None:
    is_read_by_people = output.is_for_people or output.format in CI_FORMATS
    listing = check.listing(collapse=is_read_by_people and not output.show_all)
    if output.format in CI_FORMATS:
        entries = islice(listing.entries, output.limit)
        with output.opened() as file:
            file.writelines(CI_FORMATS[output.format](entries, incomplete))
        return
    if output.is_for_people and not output.is_terminal:
        listing = replace(listing, entries=map(_as_table_row, listing.entries))
    replace(output, show_all=True).write(listing, _format_entry)


def _as_table_row(entry: Entry) -> Entry:
    return entry | {"detail": detail_of(entry), "text": entry["label"]}


def _format_entry(entry: Entry) -> Iterator[str]:
    """Format a problem as a compiler does, on one line, so that an editor can open the place."""
    where = click.style(printable(entry["where"]), bold=True)
    yield f"{where}: {coloured(entry['problem'], 'problem', entry)}: {message_of(entry)}"


def _ignore_matcher(ignore: Sequence[str], file: str | None) -> Callable[[str], bool]:
    """Return a function that tells whether a URL matches `--ignore` or `--ignore-file`."""
    patterns = {pattern: "--ignore" for pattern in ignore if pattern}
    for number, line in enumerate(read_text_file(file).splitlines() if file else (), start=1):
        if (line := line.strip()) and not line.startswith("#"):
            patterns[line] = f"Line {number} of '{file}'"
    compiled = []
    for pattern, place in patterns.items():
        try:
            compiled.append(values.pattern(pattern))
        except ValueError as error:
            raise UsageError(f"{place} needs {error}, not '{pattern}'.") from None
    return UserRegexes(compiled, "--ignore or --ignore-file", "check again").search
