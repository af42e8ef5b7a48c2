"""`sitespider resume`: continues a crawl, or joins a running one."""

from contextlib import closing
from typing import Any

import click

from sitespider.cli.crawling import crawl_and_summarise
from sitespider.cli.flags import crawl_options, db_option, given
from sitespider.store.catalog import Catalog


@click.command("resume")
@db_option
@crawl_options(without=("start_url", "urls", "folder", "clean_urls", "db"))
def command(db: str | None, settings: dict[str, str], **options: Any) -> None:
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
    crawl_and_summarise(given(options | {"db": db}), settings)
