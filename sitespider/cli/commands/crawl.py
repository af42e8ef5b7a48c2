"""`sitespider crawl`: starts a crawl."""

from typing import Any

import click

from sitespider.cli.config import Config, configurable
from sitespider.cli.crawling import crawl_and_summarise
from sitespider.cli.flags import crawl_options, given
from sitespider.errors import UsageError


@click.command("crawl")
@click.argument("url", required=False)
@configurable
@crawl_options(without=("start_url", "folder", "clean_urls"))
def command(url: str | None, config: Config, settings: dict[str, str], **options: Any) -> None:
    """Crawl a site into a database.

    Ctrl-C pauses, and nothing is lost even if the process is killed: 'sitespider resume' goes on.

    \b
    Examples:
      sitespider crawl example.com
      sitespider crawl https://example.com/docs/ --scope path --max-pages 5000
      sitespider crawl --urls old-addresses.csv
    """
    options, typed = given(options), [url] if url and url.strip() else []
    if typed and config.gave("urls"):
        del options["urls"]
    if "urls" not in options or typed:
        options |= given({"start_url": url if typed else config.values.get("start_url")})
    if not ("start_url" in options or "urls" in options):
        raise UsageError("There is nothing to crawl: give a URL, or a list with --urls FILE.")
    config.guard_secrets(options, typed)
    crawl_and_summarise(options, settings)
