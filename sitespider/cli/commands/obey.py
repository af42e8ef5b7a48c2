"""`sitespider obey`: a hidden command that runs a crawl for another sitespider process.

The dashboard and `--workers` start it, and send the options on its standard input.
"""

import click

from sitespider.cli.flags import given
from sitespider.runner.detached import Orders


@click.command("obey", hidden=True)
def command() -> None:
    """Run the orders on standard input."""
    orders = Orders.received()
    from sitespider.cli import crew, running

    if orders.is_worker:
        crew.work(orders)
    else:
        running.run_crawl(given(orders.arguments), orders.settings).raise_if_unfinished()
