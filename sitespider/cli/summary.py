"""Prints a crawl's summary, and the commands to run next."""

import shlex

import click

from sitespider.reports.status.summary import summarise_in_detail
from sitespider.store.catalog import Catalog
from sitespider.store.crawl import Crawl
from sitespider.text import printable


def print_summary(crawl: Crawl) -> None:
    summary = summarise_in_detail(crawl)
    for line in summary.lines():
        click.echo(printable(line))
    click.echo("\nNext:")
    flag = db_flag(crawl)
    steps = {
        f"sitespider {step}{'' if step.startswith('crawl') else flag}": purpose
        for step, purpose in summary.next_steps()
    }
    for command, purpose in steps.items():
        click.echo(printable(f"  {command:{max(map(len, steps))}}  # {purpose}"))


def db_flag(crawl: Crawl) -> str:
    """Return the ` --db NAME` that a command needs for this crawl, or '' for the newest crawl."""
    return "" if Catalog().is_newest(crawl) else f" --db {shlex.quote(crawl.db.name)}"
