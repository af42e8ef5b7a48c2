"""`sitespider serve`: runs the dashboard."""

import os
from contextlib import closing

import click

from sitespider.cli.flags import db_option
from sitespider.cli.terminal import say
from sitespider.store.catalog import Catalog
lazy from sitespider.dashboard.crawls import CrawlManager
lazy from sitespider.dashboard.server import Server


@click.command("serve")
@db_option
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Where to listen. Any address but loopback needs a token.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8377,
    metavar="N",
    help="0 picks a free one.  [default: 8377]",
)
@click.option(
    "--allow-host",
    "names",
    metavar="NAME",
    multiple=True,
    help="A name by which other machines reach the dashboard.",
)
def command(db: str | None, host: str, port: int, names: tuple[str, ...]) -> None:
    """Start, watch and browse crawls in a web browser.

    Crawls are processes of their own, and go on when the dashboard stops. If other machines can
    reach it, it asks for a token: the one in SITESPIDER_TOKEN, or else a new one that it prints.

    \b
    Examples:
      sitespider serve
      sitespider serve --host 0.0.0.0 --allow-host crawler.example.com
    """
    named = None
    if db:
        with closing(Catalog().open(db)) as crawl:
            named = crawl.db.location
    server = Server(
        CrawlManager(Catalog.containing(named), named),
        host,
        port,
        names,
        os.environ.get("SITESPIDER_TOKEN"),
    )
    click.echo(server.address)
    say("The dashboard is at that address. Ctrl-C stops it, and leaves crawls running.")
    server.run()
