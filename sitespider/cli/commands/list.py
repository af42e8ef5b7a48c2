"""`sitespider list`: lists the stored crawls."""

import click

from sitespider.cli.output import Output, listing_options
from sitespider.reports.core.listing import Listing
from sitespider.reports.status.summary import CRAWL_COLUMNS, list_crawls
from sitespider.store.catalog import Catalog


@click.command("list")
@click.option("--db", metavar="FILE", help="List the crawls that are stored beside this one.")
@listing_options
def command(db: str | None, output: Output) -> None:
    """List the stored crawls, the newest first.

    \b
    Example:
      sitespider list --format csv
    """
    catalog = Catalog.containing(db)
    entries = (summary.entry() for summary in list_crawls(catalog))
    main_columns = ("db", "site", "state", "fetched", "broken", "pending")
    if_empty = f"There is no crawl in '{catalog.folder}': begin one with 'sitespider crawl URL'."
    output.write(Listing(CRAWL_COLUMNS, entries, main_columns, if_empty))
