"""`sitespider show`: prints one URL's row and links, or its body."""

import sys
from collections.abc import Iterator
from itertools import chain, islice

import click

from sitespider.cli.destination import destination
from sitespider.cli.flags import db_option, opened_crawl
from sitespider.cli.output import Output, listing_options
from sitespider.cli.params import free_text
from sitespider.cli.terminal import say
from sitespider.reports.core.formats import cell_text, json_line
from sitespider.reports.core.listing import Listing
from sitespider.reports.lookup.show import LINK_COLUMNS, UrlDetails, look_up_url
from sitespider.reports.queries.stored_pages import source_text
from sitespider.text import counted, printable

_TERMINAL_LINKS = 20


@click.command("show")
@click.argument("url", type=free_text)
@click.option("--body", is_flag=True, help="Print the stored bytes, and nothing else.")
@db_option
@listing_options
def command(url: str, body: bool, db: str | None, output: Output) -> None:
    """Show one URL's row, and its links in and out.

    \b
    Examples:
      sitespider show /menu.html
      sitespider show https://example.com/menu.html --body --output menu.html
    """
    with opened_crawl(db) as crawl:
        details = look_up_url(crawl, url)
        if body:
            _write_body(details, output)
        elif output.format == "csv":
            output.write(Listing(LINK_COLUMNS, chain(details.links_in(), details.links_out())))
        else:
            format_lines = _json_lines if output.format.startswith("json") else _table_lines
            with output.opened() as file:
                file.writelines(format_lines(details, output.for_crawl(crawl)))


def _write_body(details: UrlDetails, output: Output) -> None:
    headers, body = details.body()
    if details.fields["reason"] == "truncated":
        say(f"This body may not be whole: {details.fields['detail'] or 'it was cut'}.", "yellow")
    if output.path is None and sys.stdout.isatty():  # Raw bytes could hold escape sequences.
        lines = source_text(details.fields["url"], headers, body).expandtabs().split("\n")
        click.echo("\n".join(map(printable, lines)))
        return
    with destination(output.path) as file:
        file.write(body)


def _json_lines(details: UrlDetails, output: Output) -> Iterator[str]:
    """Yield one JSON object in pieces, since a home page has a link from every other page."""
    links = {"links_in": details.links_in(), "links_out": details.links_out()}
    return json_line(details.fields | {name: islice(v, output.limit) for name, v in links.items()})


def _table_lines(details: UrlDetails, output: Output) -> Iterator[str]:
    fields = [
        {"field": k, "value": cell_text(v)} for k, v in details.fields.items() if v is not None
    ]
    yield from output.lines(Listing(("field", "value"), fields))
    limit = output.limit or (output.max_rows and _TERMINAL_LINKS)
    for heading, links in (
        (f"Links in, from {counted(details.count_pages_in(), 'other page')}", details.links_in()),
        ("Links out", details.links_out()),
    ):
        if first := list(islice(links, limit or 1)):
            yield f"\n{heading}\n\n"
            entries = first if limit else chain(first, links)
            yield from output.lines(Listing(LINK_COLUMNS[1:], entries))
            if not output.limit and next(links, None):
                yield "There are more: add --all.\n"
