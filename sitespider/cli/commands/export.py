"""`sitespider export`: writes a sitemap, a WARC file or an HTML report."""

import sys
from itertools import chain
from pathlib import Path

import click

from sitespider.cli.destination import destination, output_option
from sitespider.cli.flags import db_option, opened_crawl
from sitespider.cli.params import complete_from
from sitespider.cli.terminal import say
from sitespider.errors import UsageError, suggest
from sitespider.folder.sites import has_default_origin
from sitespider.reports.exports import sitemap
from sitespider.reports.queries.stored_pages import require_bodies
from sitespider.store.crawl import Crawl
from sitespider.text import counted
lazy from sitespider.reports.exports.html import html_report
lazy from sitespider.reports.exports.warc import write_warc


def _export_sitemap(crawl: Crawl, output: str | None) -> None:
    if has_default_origin(crawl.info().start_url):
        raise UsageError("A sitemap needs the site's address: check the folder with --base-url.")
    files = sitemap.sitemap_files(crawl)
    main_file, second = next(files, None), next(files, None)
    if main_file is None:
        raise UsageError(
            "A sitemap needs a page, and none can be indexed: see 'sitespider report titles'."
        )
    if second is not None:
        if output is None:
            raise UsageError(
                f"The sitemap has over {sitemap.MAX_URLS:,} URLs and needs several files: "
                "name its index with --output."
            )
        names = []
        for number, text in enumerate(chain([main_file, second], files), start=1):
            part = Path(output).with_stem(f"{Path(output).stem}-{number}")
            _write(str(part), text)
            names.append(part.name)
        main_file = sitemap.sitemap_index(crawl, names)
        say(f"Wrote {counted(len(names), 'sitemap')} and their index: put all at the site's root.")
    _write(output, main_file)


def _export_warc(crawl: Crawl, output: str | None) -> None:
    require_bodies(crawl)
    if output is None and sys.stdout.isatty():
        raise UsageError("A WARC file is not for a terminal: add --output site.warc.gz.")
    name = Path(output or "crawl.warc").name
    with crawl.db.snapshot(), destination(output) as file:
        responses = write_warc(crawl, file, name=name, gzip=name.endswith(".gz"))
        say(f"Wrote {counted(responses, 'response')}.")


def _export_html(crawl: Crawl, output: str | None) -> None:
    if output is None and sys.stdout.isatty():
        raise UsageError("The report is for a browser: add --output report.html.")
    _write(output, html_report(crawl))


def _write(output: str | None, text: str) -> None:
    with destination(output) as file:
        file.write(text.encode())


_EXPORTERS = {"sitemap": _export_sitemap, "warc": _export_warc, "html": _export_html}


@click.command("export", short_help="Write a sitemap, a WARC file or an HTML report.")
@click.argument("kind", shell_complete=complete_from(_EXPORTERS))
@db_option
@output_option
def command(kind: str, db: str | None, output: str | None) -> None:
    """Export a crawl as a sitemap, a warc archive, or an html report to send to someone.

    \b
    Examples:
      sitespider export sitemap --output sitemap.xml
      sitespider export warc --output site.warc.gz
      sitespider export html --output report.html
    """
    if kind.lower() not in _EXPORTERS:
        raise UsageError(f"There is no export '{kind}': {suggest(kind, _EXPORTERS)}")
    with opened_crawl(db) as crawl:
        _EXPORTERS[kind.lower()](crawl, output)
