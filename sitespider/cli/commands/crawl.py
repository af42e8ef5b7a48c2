"""`sitespider crawl`: starts a crawl."""

from typing import Any

import click

from sitespider.cli.crawling import crawl_and_summarise
from sitespider.cli.flags import crawl_options, given
from sitespider.errors import UsageError


@click.command("crawl")
@click.argument("url", required=False)
@crawl_options(without=("start_url", "folder"))
def command(url: str | None, settings: dict[str, str], **options: Any) -> None:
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
    crawl_and_summarise(given(options | {"start_url": url}), settings)
