"""`sitespider where`: lists the pages that have a link."""

import click

from sitespider.cli.flags import db_option, opened_crawl
from sitespider.cli.output import Output, listing_options
from sitespider.cli.params import FreeTextCommand, free_text
from sitespider.reports.lookup.where import where_in_source, where_linked


@click.command("where", cls=FreeTextCommand, short_help="List the pages that carry a link.")
@click.argument("text", type=free_text)
@click.option("--source", is_flag=True, help="Look in the pages' source, not in their links.")
@db_option
@listing_options
def command(text: str, source: bool, db: str | None, output: Output) -> None:
    """List every page that links to a URL containing TEXT, with the line.

    \b
    Examples:
      sitespider where casino
      sitespider where --source 'UA-12345'
    """
    with opened_crawl(db) as crawl:
        listing = where_in_source(crawl, text) if source else where_linked(crawl, text)
        output.for_crawl(crawl).write(listing)
