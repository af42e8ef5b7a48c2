"""`sitespider report`: prints one of the reports."""

import click

from sitespider.cli.flags import db_option, opened_crawl
from sitespider.cli.output import Output, listing_options
from sitespider.cli.params import complete_from, free_text
from sitespider.errors import UsageError
from sitespider.reports.core.report import View
from sitespider.reports.registry import REPORTS, report_named
from sitespider.reports.suspicious import suspicious_report


@click.command(
    "report",
    epilog="\b\nReports:\n" + "\n".join(f"  {r.name:11} {r.about}" for r in REPORTS.values()),
)
@click.argument("name", required=False, metavar="NAME", shell_complete=complete_from(REPORTS))
@db_option
@click.option(
    "--filter",
    "containing",
    metavar="TEXT",
    type=free_text,
    default="",
    help="Only rows with this.",
)
@click.option("--sort", metavar="[-]COLUMN", default="", help="With a minus, the largest first.")
@click.option(
    "--blocklist",
    type=click.Path(),
    metavar="FILE",
    multiple=True,
    help="For suspicious: a hosts file, or a list of bad domains or URLs.",
)
@click.option(
    "--trust", metavar="DOMAIN", multiple=True, help="For suspicious: never report this domain."
)
@listing_options
def command(
    name: str | None,
    db: str | None,
    containing: str,
    sort: str,
    blocklist: tuple[str, ...],
    trust: tuple[str, ...],
    output: Output,
) -> None:
    """Print one of the reports on a crawl.

    \b
    Examples:
      sitespider report broken
      sitespider report internal --sort -size --limit 10
      sitespider report links --output links.csv
    """
    if name is None:
        raise UsageError(f"Which report? Choose from {', '.join(REPORTS)}.")
    chosen = report_named(name)
    if chosen.name == "suspicious":
        chosen = suspicious_report(blocklist, trust)
    elif blocklist or trust:
        raise UsageError(f"--blocklist and --trust are for 'report suspicious', not '{name}'.")
    with opened_crawl(db) as crawl:
        chosen.prepare(crawl)
        with crawl.db.snapshot():
            view = View(
                containing, sort, limit=output.rows_to_read, max_cell_values=output.max_cell_values
            )
            output.for_crawl(crawl).write(chosen.listing(crawl, view))
