"""What the templates need in order to word, link and draw things."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote, urlencode

from flask import request, url_for
from markupsafe import Markup, escape

from sitespider.dashboard.shelf import RATES_KEPT, Standing
from sitespider.policy.urls import absolute, origin_of
from sitespider.reports.status.structure import Section
from sitespider.text import printable

_ESCAPED_LETTERS = re.compile(r"(?:%[89A-F][0-9A-F])+", re.IGNORECASE)
_LABELS = {
    "url": "URL", "urls": "URLs", "final_url": "Final URL", "elapsed_ms": "Time (ms)",
    "sources": "Linked from", "size": "Bytes", "content_type": "Type",
}  # fmt: skip


def harmless(value: object) -> object:
    """Jinja escapes all that it prints. This also stops crawled text from reordering a line."""
    if value is None:
        return ""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def label(name: str) -> str:
    return _LABELS.get(name) or re.sub("[-_]", " ", name).capitalize()


def figure(value: float) -> str:
    return f"{value:,.{1 if isinstance(value, float) and value < 10 else 0}f}"


def short(url: str, crawl: Standing) -> str:
    """As an address bar shows it, and without the site's own origin."""
    info = crawl.summary.info
    origin = origin_of(info.site_url or info.start_url)
    if url.startswith(f"{origin}/"):
        url = url.partition("//")[2] if url == f"{origin}/" else url.removeprefix(origin)
    return _ESCAPED_LETTERS.sub(_letters, url)


def _letters(escaped: re.Match[str]) -> str:
    letters = unquote(escaped[0])
    return letters if letters.isprintable() and "\ufffd" not in letters else escaped[0]


def breakable(url: str) -> Markup:
    """So that a long URL wraps between its parts."""
    return Markup("<wbr>").join(re.split(r"(?<=[^/:])(?=[/?&])", printable(url)))


def site_name(crawl: Standing) -> str:
    return re.sub(r"^https?://|(?<=.)/$", "", crawl.summary.site)


def is_web(url: object) -> bool:
    """Whether it is safe as an href. A row can hold any text that a page wrote as one."""
    return isinstance(url, str) and absolute(url) == url


def marked(text: str, spans: Iterable[tuple[int, int]]) -> Markup:
    parts, at = [], 0
    for start, end in spans:
        parts += [_plain(text[at:start]), Markup("<mark>%s</mark>") % _plain(text[start:end])]
        at = end
    return Markup().join([*parts, _plain(text[at:])])


def _plain(text: str) -> Markup:
    return escape(printable(text.replace("\t", "    ")))


def occurrences(text: str, wanted: str) -> Iterator[tuple[int, int]]:
    found = re.finditer(re.escape(wanted.strip()), text, re.IGNORECASE) if wanted.strip() else ()
    return (each.span() for each in found)


def here(endpoint: str | None = None, /, **changes: Any) -> str:
    """This page's address with some parameters changed. An empty one is left out."""
    path = url_for(endpoint or str(request.endpoint), **request.view_args or {})
    query = urlencode({k: v for k, v in (request.args.to_dict() | changes).items() if v})
    return f"{path}?{query}" if query else path


def sparkline(rates: Sequence[float]) -> str:
    """Points in a box of 100 by 30. The first few are spread out, so that there is a line."""
    top, steps = max(rates) or 1, min(max(len(rates), 10), RATES_KEPT) - 1
    return " ".join(f"{100 * n / steps:.1f},{29 - 24 * r / top:.1f}" for n, r in enumerate(rates))


class Block(NamedTuple):
    """A section in the picture. `left` and `width` are percentages."""

    section: Section
    level: int
    left: float
    width: float
    # Which of the top section's parts it belongs to.
    branch: int


def blocks(top: Section) -> list[Block]:
    """An icicle chart: each section lies under its parent, as wide as its share of the URLs."""
    found = [Block(top, 0, 0, 100, -1)]
    for parent in found:
        left = parent.left
        for place, part in enumerate(parent.section.parts):
            width = 100 * part.urls / top.urls
            branch = parent.branch if parent.level else place
            found.append(Block(part, parent.level + 1, left, width, branch))
            left += width
    return found
