"""`sitespider check`: crawls a site or a folder, and fails if it has broken links."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import click

from sitespider.cli.flags import crawl_options, given
from sitespider.cli.output import Output, listing_options
from sitespider.cli.params import complete_from, parse_kinds
from sitespider.cli.summary import db_flag
from sitespider.cli.table import coloured
from sitespider.cli.terminal import say
from sitespider.errors import CrawlError, UsageError
from sitespider.options import read_options, values
from sitespider.parse.urllist import read_text_file
from sitespider.policy.regexes import UserRegexes
from sitespider.reports.check.coverage import Coverage, measure_coverage
from sitespider.reports.check.link_check import LinkCheck
from sitespider.reports.check.problems import KINDS
from sitespider.reports.core.listing import Entry
from sitespider.reports.registry import REPORTS
from sitespider.store.catalog import Catalog
from sitespider.store.crawl import Crawl
from sitespider.text import counted, printable

_FAIL_ON = (*KINDS, "none")
_NOT_REQUESTED = ("robots", "depth", "trap", "action", "excluded", "external", "private-address")


@click.command("check", short_help="Find broken links and missing #fragments, for CI.")
@click.argument("target", metavar="[URL|FOLDER]", required=False, type=click.Path())
@click.option("--offline", is_flag=True, help="Leave other sites alone.")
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
    "--cloaking",
    is_flag=True,
    help="Also ask for some pages as a search engine's bot and as a visitor from a search result.",
)
@listing_options
@crawl_options(without=("start_url", "folder", "check"))
def command(
    target: str | None,
    offline: bool,
    base_url: str | None,
    ignore: Sequence[str],
    ignore_file: str | None,
    fail_on: Sequence[str],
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
    """
    kinds = parse_kinds("--fail-on", fail_on, _FAIL_ON) or {"broken", "fragments"}
    is_ignored = _ignore_matcher(ignore, ignore_file)
    arguments = (
        given(options)
        | _start_options(target, base_url)
        | {"check": "assets" if offline else "all"}
    )
    if not (target or options["urls"] or options["db"]):
        raise UsageError("There is nothing to check: give a URL or a folder.")
    read_options(arguments)
    if offline:
        settings["SITESPIDER_OFFLINE"] = "1"
    location, cloaked = _crawl(arguments, settings, cloaking, is_ignored)
    with closing(Catalog().open(location)) as crawl:
        result = LinkCheck(crawl, kinds, is_ignored, cloaked)
        listing = result.listing(collapse=output.is_for_people and not output.show_all)
        replace(output, show_all=True).write(listing, _format_entry)
        _print_conclusion(crawl, result, measure_coverage(crawl, is_ignored))
    return int(result.has_failed)


def _crawl(
    arguments: dict[str, Any],
    settings: dict[str, str],
    with_cloaking: bool,
    is_ignored: Callable[[str], bool],
) -> tuple[str | None, list[Entry]]:
    """Run the crawl, and return its location and any cloaked links."""
    # The imports are late because they import Scrapy, which is slow.
    if not with_cloaking:
        from sitespider.cli.running import run_crawl

        outcome = run_crawl(arguments, settings)
        outcome.raise_if_unfinished()
        return outcome.location, []
    from sitespider.cli.cloaking import run_crawl_with_cloaking

    outcome, cloaking = run_crawl_with_cloaking(arguments, settings)
    outcome.raise_if_unfinished()
    say(cloaking.account())
    return outcome.location, list(cloaking.entries(is_ignored))


def _format_entry(entry: Entry) -> list[str]:
    """Format a problem as a compiler does, on one line, so that an editor can open the place."""
    where, link, detail = (printable(entry[name]) for name in ("where", "link", "detail"))
    problem = coloured(entry["problem"], "problem", entry)
    return [f"{click.style(where, bold=True)}: {problem}: {link} ({detail})"]


def _start_options(target: str | None, base_url: str | None) -> dict[str, str | None]:
    """Return the crawl options for a target, which is a folder or a URL."""
    # Unlike pathlib, os.path does not raise for a name that is too long.
    if target and os.path.isdir(target):  # noqa: PTH112
        return given({"folder": target, "start_url": base_url})
    if base_url:
        raise UsageError(f"--base-url is for a folder, and '{target or ''}' is not one.")
    if target and os.path.isfile(target):  # noqa: PTH113
        raise UsageError(f"'{target}' is a file: give its folder, or use --urls if it lists URLs.")
    # A host has a dot or a port. Anything else was meant as a folder, and must not be looked up.
    if target and not re.match(r"\s*(\w+://|localhost\b|\[|[^/\\.]+[.:]\w)", target):
        raise UsageError(f"There is no folder '{target}': build the site first, or give a URL.")
    return given({"start_url": target})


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


def _print_conclusion(crawl: Crawl, result: LinkCheck, coverage: Coverage) -> None:
    """Print the totals. Raise if the check would pass only because it was incomplete."""
    counts, findings = crawl.counts(), result.counts()
    found = [REPORTS[kind].describe_count(findings[kind]) for kind in KINDS if findings[kind]]
    if findings["cloaked"]:
        found.append(counted(findings["cloaked"], "cloaked link"))
    if findings["ignored"]:
        found.append(f"{findings['ignored']:,} ignored")
    not_checked = [
        f"{n:,} {reason}" for reason in _NOT_REQUESTED if (n := counts.of("skipped", reason=reason))
    ]
    truncated = counts.of("ok", reason="truncated")
    is_complete = not (not_checked or truncated or counts.pending)
    all_clear = "nothing is wrong" + ("" if is_complete else " with those")
    say(
        f"Checked {counted(counts.fetched, 'URL')}: {', '.join(found) or all_clear}.",
        "red" if result.has_failed or coverage.is_mostly_closed else "green",
    )
    if not_checked:
        say(f"Not checked: {', '.join(not_checked)}. See 'sitespider report skipped'.", "yellow")
    if truncated:
        say(f"Only the beginning of {counted(truncated, 'page')} was read.", "yellow")
    message = None
    if counts.pending:
        message = (
            f"The check is incomplete, with {counted(counts.pending, 'URL')} pending: raise its "
            f"limits, or finish it with 'sitespider check --max-pages none"
            f"{db_flag(crawl) or ' --db ' + crawl.db.name}'."
        )
    elif coverage.is_mostly_closed:
        message = (
            f"Most of the site was not seen, with only {counted(coverage.read, 'page')} read: see "
            "'sitespider report unverified' and 'report skipped', then log in, lift the rule that "
            "skipped the rest, or --exclude it."
        )
    if message and not result.has_failed:
        raise CrawlError(message)
    if message:
        say(message, "yellow")
