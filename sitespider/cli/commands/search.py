"""`sitespider search`: searches the text of the stored pages."""

import shutil
from collections.abc import Iterator
from dataclasses import replace

import click

from sitespider.cli.flags import db_option, opened_crawl
from sitespider.cli.output import Output, listing_options
from sitespider.cli.params import FreeTextCommand, free_text
from sitespider.cli.table import wrapped
from sitespider.reports.core.formats import cell_text
from sitespider.reports.core.listing import Entry
from sitespider.reports.lookup.search import search
from sitespider.reports.lookup.search_query import SearchQuery

_BEST_MATCHES = 20
_MAX_WIDTH = 100


@click.command("search", cls=FreeTextCommand)
@click.argument("words", nargs=-1, required=True, type=free_text)
@db_option
@listing_options
def command(words: tuple[str, ...], db: str | None, output: Output) -> None:
    """Search the pages' text, and list the 20 best matches.

    A page must have every word. Quotes make a phrase, -word leaves pages out, and word* goes on.

    \b
    Examples:
      sitespider search opening hours
      sitespider search '"opening hours" -winter' --all
    """
    # Put back the quotes that the shell removed from a phrase among other words.
    query_text = " ".join(
        f'"{w}"' if " " in w and '"' not in w and len(words) > 1 else w for w in words
    )
    query = SearchQuery.parse(query_text)
    output = replace(output, default_limit=_BEST_MATCHES)
    with opened_crawl(db) as crawl:
        listing = search(crawl, query_text, output.rows_to_read)
        output.write(listing, lambda entry: _format_entry(entry, query))


def _format_entry(entry: Entry, query: SearchQuery) -> Iterator[str]:
    width = min(shutil.get_terminal_size().columns, _MAX_WIDTH)
    if entry["title"]:
        yield from (click.style(x, bold=True) for x in wrapped(cell_text(entry["title"]), width))
    yield click.style(cell_text(entry["url"]), fg="cyan")
    for line in wrapped(cell_text(entry["snippet"]), width):
        for start, end in reversed(list(query.spans(line))):
            line = line[:start] + click.style(line[start:end], fg="yellow") + line[end:]
        yield line
    yield ""
