"""What `crawl` and `resume` share: running the crawl, and then printing its summary."""

from contextlib import closing
from typing import Any

from sitespider.cli.summary import print_summary
from sitespider.options import read_options
from sitespider.store.catalog import Catalog
lazy from sitespider.cli.running import run_crawl
lazy from sitespider.frontier.writer_client import prestart_writer


def crawl_and_summarise(arguments: dict[str, Any], settings: dict[str, str]) -> None:
    """Run a crawl and print its summary. Raise if it failed or was interrupted."""
    read_options(arguments)  # Report a bad option before the slow import of Scrapy.
    prestart_writer()
    outcome = run_crawl(arguments, settings)
    if outcome.location:
        with closing(Catalog().open(outcome.location)) as stored:
            print_summary(stored)
    outcome.raise_if_unfinished()
