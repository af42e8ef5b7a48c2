"""`sitespider diff`: lists what changed between two crawls."""

from collections.abc import Sequence
from contextlib import closing

import click

from sitespider.cli.flags import db_option, opened_crawl
from sitespider.cli.output import Output, listing_options
from sitespider.cli.params import complete_from, parse_kinds
from sitespider.cli.terminal import say
from sitespider.errors import UsageError
from sitespider.reports.diff import compare
from sitespider.reports.status.summary import summarise
from sitespider.store.catalog import Catalog
from sitespider.store.crawl import Crawl
from sitespider.text import timestamp


@click.command("diff", short_help="List what changed since an earlier crawl.")
@click.argument("old", required=False, type=click.Path())
@db_option
@click.option(
    "--only",
    metavar="KINDS",
    multiple=True,
    shell_complete=complete_from(compare.KINDS),
    help=f"Any of {', '.join(compare.KINDS)}. Exit 1 if there are some.",
)
@listing_options
def command(old: str | None, db: str | None, only: Sequence[str], output: Output) -> int:
    """List what changed since the crawl OLD, or else the last finished one of the same site.

    \b
    Examples:
      sitespider diff
      sitespider diff --only newly-broken,new-domain
      sitespider diff before.db --db after.db --output changes.csv
    """
    kinds = parse_kinds("--only", only, compare.KINDS)
    with opened_crawl(db) as crawl, closing(_open_old_crawl(crawl, old)) as previous:
        for caveat in compare.caveats(crawl, previous):
            say(caveat, "yellow")
        with crawl.db.snapshot(), previous.db.snapshot():
            listing = compare.diff(crawl, previous, kinds or compare.KINDS)
            found = output.for_crawl(crawl).write(listing)
    return int(bool(kinds and found))


def _open_old_crawl(crawl: Crawl, named: str | None) -> Crawl:
    previous = Catalog().open(named) if named else Catalog().previous(crawl)
    if previous is None:
        raise UsageError(
            f"There is no earlier finished crawl of {summarise(crawl).site}: "
            "crawl it again later, or name one with 'sitespider diff OLD'."
        )
    if previous.db.location == crawl.db.location:
        previous.close()
        raise UsageError(
            f"Both crawls are '{crawl.db.name}': give the older one as OLD, the newer with --db."
        )
    began = timestamp(previous.info().started_at)
    say(f"Changes since the crawl of {began}, {previous.db.name}")
    return previous
