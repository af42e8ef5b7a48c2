"""`crawl`, `resume`, and the hidden command by which one process has another do either."""

import shlex
from contextlib import closing
from typing import Any

import click

from sitespider.cli.flags import crawl_options, db_option, given
from sitespider.errors import UsageError
from sitespider.options import read_options
from sitespider.reports.status.summary import summarise_in_detail
from sitespider.runner.detached import Orders
from sitespider.store.catalog import Catalog
from sitespider.store.crawl import Crawl
from sitespider.text import printable


@click.command()
@click.argument("url", required=False)
@crawl_options(without=("start_url", "folder"))
def crawl(url: str | None, settings: dict[str, str], **options: Any) -> None:
    """Crawl a site into a database.

    Ctrl-C pauses, and nothing is lost even if the process is killed: 'sitespider resume' goes on.

    \b
    Examples:
      sitespider crawl example.com
      sitespider crawl https://example.com/docs/ --scope path --max-pages 5000
      sitespider crawl --urls old-addresses.csv
    """
    if not (url and url.strip()) and not options["urls"]:
        raise UsageError("There is nothing to crawl: give a URL, or a list with --urls FILE.")
    _crawl_and_summarise(given(options | {"start_url": url}), settings)


@click.command()
@db_option
@crawl_options(without=("start_url", "urls", "folder", "db"))
def resume(db: str | None, settings: dict[str, str], **options: Any) -> None:
    """Go on with a crawl, or join one that is running.

    The crawl keeps its options, except secrets. Any that are given here replace them.

    \b
    Examples:
      sitespider resume
      sitespider resume --more 1000
      sitespider resume --db site.db --retry --check all
    """
    if db or "JOBDIR" not in settings:
        with closing(Catalog(settings.get("SITESPIDER_DIR")).open(db)) as stored:
            db = stored.db.location
    _crawl_and_summarise(given(options | {"db": db}), settings)


@click.command(hidden=True)
def obey() -> None:
    """Run the orders on standard input."""
    orders = Orders.received()
    from sitespider.cli import crew, running

    if orders.is_worker:
        crew.work(orders)
    else:
        running.run_crawl(given(orders.arguments), orders.settings).raise_if_unfinished()


def _crawl_and_summarise(arguments: dict[str, Any], settings: dict[str, str]) -> None:
    read_options(arguments)  # A mistake need not wait for Scrapy to be imported.
    from sitespider.frontier import writer_client

    writer_client.start_ahead()
    from sitespider.cli.running import run_crawl

    ending = run_crawl(arguments, settings)
    if ending.location:
        with closing(Catalog().open(ending.location)) as stored:
            print_summary(stored)
    ending.raise_if_unfinished()


def print_summary(stored: Crawl) -> None:
    summary = summarise_in_detail(stored)
    for line in summary.lines():
        click.echo(printable(line))
    click.echo("\nNext:")
    which = db_flag(stored)
    steps = {
        f"sitespider {step}{'' if step.startswith('crawl') else which}": why
        for step, why in summary.next_steps()
    }
    for command, why in steps.items():
        click.echo(printable(f"  {command:{max(map(len, steps))}}  # {why}"))


def db_flag(stored: Crawl) -> str:
    """What a command needs in order to mean this crawl."""
    return "" if Catalog().is_newest(stored) else f" --db {shlex.quote(stored.db.name)}"
