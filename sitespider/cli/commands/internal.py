"""`sitespider internal`: a hidden command that runs a crawl for another sitespider process.

The dashboard and `--workers` start it, and send the options on its standard input.
"""

import click

from sitespider.cli.flags import given
from sitespider.cli.terminal import say
from sitespider.runner.detached import RunSpec
lazy from sitespider.cli.running import run_crawl
lazy from sitespider.runner.workers import run_worker


@click.command("internal", hidden=True)
def command() -> None:
    """Run the crawl that standard input describes."""
    spec = RunSpec.from_stdin()

    if not spec.is_worker:
        run_crawl(given(spec.arguments), spec.settings).raise_if_unfinished()
    elif failure := run_worker(spec):
        say(f"A worker has stopped. {failure}", "yellow")
