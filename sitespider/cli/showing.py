"""`show`."""

import sys
from collections.abc import Iterator
from itertools import chain, islice

import click

from sitespider.cli.flags import db_option, opened_crawl
from sitespider.cli.output import Output, destination, listing_options
from sitespider.cli.terminal import say
from sitespider.cli.typed import text_as_typed
from sitespider.reports.core.formats import cell_text, json_line
from sitespider.reports.core.listing import Listing
from sitespider.reports.lookup import show as showing
from sitespider.reports.queries.stored_pages import source_text
from sitespider.text import counted, printable

_LINKS_ON_A_SCREEN = 20


@click.command()
@click.argument("url", type=text_as_typed)
@click.option("--body", is_flag=True, help="Print the stored bytes, and nothing else.")
@db_option
@listing_options
def show(url: str, body: bool, db: str | None, output: Output) -> None:
    """Show one URL's row, and its links in and out.

    \b
    Examples:
      sitespider show /menu.html
      sitespider show https://example.com/menu.html --body --output menu.html
    """
    with opened_crawl(db) as crawl:
        shown = showing.look_up_url(crawl, url)
        if body:
            _write_body(shown, output)
        elif output.format == "csv":
            output.write(Listing(showing.LINK_COLUMNS, chain(shown.links_in(), shown.links_out())))
        else:
            lay_out = _as_one_object if output.format == "jsonl" else _described
            with output.opened() as file:
                file.writelines(lay_out(shown, output.about(crawl)))


def _write_body(shown: showing.UrlDetails, output: Output) -> None:
    headers, body = shown.body()
    if shown.fields["reason"] == "truncated":
        say(f"This body may not be whole: {shown.fields['detail'] or 'it was cut'}.", "yellow")
    if output.path is None and sys.stdout.isatty():  # The exact bytes could drive the terminal.
        lines = source_text(shown.fields["url"], headers, body).expandtabs().split("\n")
        click.echo("\n".join(map(printable, lines)))
        return
    with destination(output.path) as file:
        file.write(body)


def _as_one_object(shown: showing.UrlDetails, output: Output) -> Iterator[str]:
    """In pieces, since a home page has a link from every other."""
    links = {"links_in": shown.links_in(), "links_out": shown.links_out()}
    return json_line(shown.fields | {name: islice(v, output.limit) for name, v in links.items()})


def _described(shown: showing.UrlDetails, output: Output) -> Iterator[str]:
    fields = [{"field": k, "value": cell_text(v)} for k, v in shown.fields.items() if v is not None]
    yield from output.lines(Listing(("field", "value"), fields))
    most = output.limit or (output.most_rows and _LINKS_ON_A_SCREEN)
    for heading, links in (
        (f"Links in, from {counted(shown.count_pages_in(), 'other page')}", shown.links_in()),
        ("Links out", shown.links_out()),
    ):
        if first := list(islice(links, most or 1)):
            yield f"\n{heading}\n\n"
            entries = first if most else chain(first, links)
            yield from output.lines(Listing(showing.LINK_COLUMNS[1:], entries))
            if not output.limit and next(links, None):
                yield "There are more: add --all.\n"
