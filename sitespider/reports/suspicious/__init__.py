"""The report of outbound links that look planted or hijacked.

`targets` lists the outbound URLs. `scoring` collects the *signals* against each one and adds up
their weights (docs/suspicious.md lists them, as "signs"). `table` stores the findings. The signals
come from:

    placement               a link's markup, with hidden_links, outside_html and `reports.styles`
    deception, lookalikes   its text and its host
    landing                 the page that it leads to, now and in the previous crawl
    topics                  spam terms that do not fit the site
    blocklists              the user's own lists

`prescreen` is a quick subset for a crawl's summary, and `cloaking` serves `check --cloaking`. Every
command imports this module, so the rest is imported only when the report is run.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sitespider.reports.core.derived_tables import DerivedTable
from sitespider.reports.core.report import HtmlSection, Report
from sitespider.reports.suspicious.sources import with_sources
from sitespider.store.crawl import Crawl
lazy from sitespider.reports.suspicious.table import findings_table

_TABLE = "index_suspicious"


@dataclass(frozen=True)
class _Findings(DerivedTable):
    """The table of findings, which imports the scoring code only when it is used."""

    blocklists: Sequence[str]
    trust: Sequence[str]

    def refresh(self, crawl: Crawl) -> None:
        self._table(crawl).refresh(crawl)

    def exists(self, crawl: Crawl) -> bool:
        return self._table(crawl).exists(crawl)

    def _table(self, crawl: Crawl) -> DerivedTable:
        return findings_table(crawl, _TABLE, self.blocklists, self.trust)


def suspicious_report(blocklists: Sequence[str] = (), trust: Sequence[str] = ()) -> Report:
    """Build the report. `blocklists` are files' paths, and `trust` lists exempt domains."""
    return Report(
        name="suspicious",
        title="Suspicious links",
        about="Outbound links that look planted or hijacked, the worst first",
        severity="error",
        warning_unless="r.level = 'high'",
        advice="These look planted or hijacked. Do not visit them: ask whoever runs the site "
        "whether they belong there.",
        tile_caption="Worth a second look",
        html_section=HtmlSection(
            order=30, columns=("level", "url", "text", "lands_on", "reasons", "sources")
        ),
        columns={name: f"r.{name}" for name in ("level", "score", "url", "kind")}
        | {"text": "r.link_text", "lands_on": "r.lands_on", "reasons": "r.reasons"}
        | {"pages": "r.pages", "sources": None}
        | {"_id": "r.row_id", "_kind": "r.link_kind", "_page": "r.page_id"},
        source=f"{_TABLE} r WHERE true",
        order=("-r.score", "-r.pages", "r.url", "r.place"),
        filter_columns=("level", "url", "kind", "text", "lands_on", "reasons"),
        main_columns=("level", "url", "kind", "reasons", "pages", "sources"),
        needs=(_Findings(tuple(blocklists), tuple(trust)),),
        fill_entries=with_sources,
        if_empty="No link looks planted or hijacked.",
    )
