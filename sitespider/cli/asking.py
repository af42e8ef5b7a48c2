"""The commands that ask a stored crawl a question."""

from contextlib import closing

import click

from sitespider.cli.crawling import print_summary
from sitespider.cli.flags import db_option, opened_crawl
from sitespider.cli.output import Output, listing_options
from sitespider.cli.typed import TakesAnyText, completing, text_as_typed
from sitespider.errors import UsageError
from sitespider.reports.core.listing import Listing
from sitespider.reports.core.report import View
from sitespider.reports.lookup.where import where_in_source, where_linked
from sitespider.reports.registry import REPORTS, report_named
from sitespider.reports.status.summary import CRAWL_COLUMNS, list_crawls, summarise
from sitespider.reports.suspicious import suspicious_report
from sitespider.store.catalog import Catalog


@click.command("list")
@click.option("--db", metavar="FILE", help="List the crawls that are stored beside this one.")
@listing_options
def list_(db: str | None, output: Output) -> None:
    """List the stored crawls, the newest first.

    \b
    Example:
      sitespider list --format csv
    """
    catalog = Catalog.around(db)
    entries = (summary.entry() for summary in list_crawls(catalog))
    main_columns = ("db", "site", "state", "fetched", "broken", "pending")
    if_empty = f"There is no crawl in '{catalog.folder}': begin one with 'sitespider crawl URL'."
    output.write(Listing(CRAWL_COLUMNS, entries, main_columns, if_empty))


@click.command()
@db_option
@listing_options
def status(db: str | None, output: Output) -> None:
    """Show how far a crawl has got.

    \b
    Example:
      watch sitespider status
    """
    with closing(Catalog().open(db)) as crawl:
        if output.format == "table" and output.path is None:
            print_summary(crawl)
        else:
            output.write(Listing(CRAWL_COLUMNS, [summarise(crawl).entry()]))


@click.command(
    epilog="\b\nReports:\n" + "\n".join(f"  {r.name:11} {r.about}" for r in REPORTS.values())
)
@click.argument("name", required=False, metavar="NAME", shell_complete=completing(REPORTS))
@db_option
@click.option(
    "--filter",
    "containing",
    metavar="TEXT",
    type=text_as_typed,
    default="",
    help="Only rows with this.",
)
@click.option("--sort", metavar="[-]COLUMN", default="", help="With a minus, the largest first.")
@click.option(
    "--blocklist",
    type=click.Path(),
    metavar="FILE",
    multiple=True,
    help="For suspicious: a hosts file, or a list of bad domains or URLs.",
)
@click.option(
    "--trust", metavar="DOMAIN", multiple=True, help="For suspicious: never report this domain."
)
@listing_options
def report(
    name: str | None,
    db: str | None,
    containing: str,
    sort: str,
    blocklist: tuple[str, ...],
    trust: tuple[str, ...],
    output: Output,
) -> None:
    """Print one of the reports on a crawl.

    \b
    Examples:
      sitespider report broken
      sitespider report internal --sort -size --limit 10
      sitespider report links --output links.csv
    """
    if name is None:
        raise UsageError(f"Which report? Choose from {', '.join(REPORTS)}.")
    chosen = report_named(name)
    if chosen.name == "suspicious":
        chosen = suspicious_report(blocklist, trust)
    elif blocklist or trust:
        raise UsageError(f"--blocklist and --trust are for 'report suspicious', not '{name}'.")
    with opened_crawl(db) as crawl:
        chosen.prepare(crawl)
        with crawl.db.snapshot():
            view = View(containing, sort, 0, output.rows_to_read, output.max_cell_values)
            output.about(crawl).write(chosen.listing(crawl, view))


@click.command(cls=TakesAnyText, short_help="List the pages that carry a link.")
@click.argument("text", type=text_as_typed)
@click.option("--source", is_flag=True, help="Look in the pages' source, not in their links.")
@db_option
@listing_options
def where(text: str, source: bool, db: str | None, output: Output) -> None:
    """List every page that links to a URL containing TEXT, with the line.

    \b
    Examples:
      sitespider where casino
      sitespider where --source 'UA-12345'
    """
    with opened_crawl(db) as crawl:
        output.about(crawl).write((where_in_source if source else where_linked)(crawl, text))
