"""Prints a crawl's summary, and the commands to run next."""

import shlex
import sys

import click

from sitespider.cli.terminal import unless_closed
from sitespider.reports.status.summary import summarise_in_detail
from sitespider.store.catalog import Catalog
from sitespider.store.crawl import Crawl
from sitespider.text import printable


def print_summary(crawl: Crawl) -> None:
    summary = summarise_in_detail(crawl)
    flag = db_flag(crawl)
    steps = {
        f"sitespider {step}{'' if step.startswith('crawl') else flag}": purpose
        for step, purpose in summary.next_steps()
    }
    width = max(map(len, steps))
    advice = [f"  {command:{width}}  # {purpose}" for command, purpose in steps.items()]
    with unless_closed(sys.stdout):
        click.echo("\n".join(map(printable, [*summary.lines(), "", "Next:", *advice])))


def db_flag(crawl: Crawl) -> str:
    """Return the ` --db NAME` that a command needs for this crawl, or '' for the newest crawl."""
    return "" if Catalog().is_newest(crawl) else f" --db {shlex.quote(crawl.db.name)}"
