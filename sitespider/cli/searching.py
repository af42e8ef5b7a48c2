"""`search`."""

import shutil
from collections.abc import Iterator
from dataclasses import replace

import click

from sitespider.cli.flags import db_option, opened_crawl
from sitespider.cli.output import Output, listing_options
from sitespider.cli.table import wrapped
from sitespider.cli.typed import TakesAnyText, text_as_typed
from sitespider.reports.core.formats import cell_text
from sitespider.reports.core.listing import Entry
from sitespider.reports.lookup import search as searching
from sitespider.reports.lookup.search_query import SearchQuery

_BEST_MATCHES = 20
_WIDEST = 100


@click.command(cls=TakesAnyText)
@click.argument("words", nargs=-1, required=True, type=text_as_typed)
@db_option
@listing_options
def search(words: tuple[str, ...], db: str | None, output: Output) -> None:
    """Search the pages' text, and list the 20 best matches.

    A page must have every word. Quotes make a phrase, -word leaves pages out, and word* goes on.

    \b
    Examples:
      sitespider search opening hours
      sitespider search '"opening hours" -winter' --all
    """
    # The shell has taken the quotes off a phrase that stands among other words.
    typed = " ".join(f'"{w}"' if " " in w and '"' not in w and len(words) > 1 else w for w in words)
    query = SearchQuery.parse(typed)
    output = replace(output, usual_rows=_BEST_MATCHES)
    with opened_crawl(db) as crawl:
        listing = searching.search(crawl, typed, output.rows_to_read)
        output.write(listing, lambda entry: _result(entry, query))


def _result(entry: Entry, query: SearchQuery) -> Iterator[str]:
    width = min(shutil.get_terminal_size().columns, _WIDEST)
    if entry["title"]:
        yield from (click.style(x, bold=True) for x in wrapped(cell_text(entry["title"]), width))
    yield click.style(cell_text(entry["url"]), fg="cyan")
    for line in wrapped(cell_text(entry["snippet"]), width):
        for start, end in reversed(list(query.spans(line))):
            line = line[:start] + click.style(line[start:end], fg="yellow") + line[end:]
        yield line
    yield ""
