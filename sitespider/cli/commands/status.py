"""`sitespider status`: shows how far a crawl has got."""

from contextlib import closing

import click

from sitespider.cli.flags import db_option
from sitespider.cli.output import Output, listing_options
from sitespider.cli.summary import print_summary
from sitespider.reports.core.listing import Listing
from sitespider.reports.status.summary import CRAWL_COLUMNS, summarise
from sitespider.store.catalog import Catalog


@click.command("status")
@db_option
@listing_options
def command(db: str | None, output: Output) -> None:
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
