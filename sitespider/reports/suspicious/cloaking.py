"""Telling what a page shows only to a search engine or its visitors from what merely varies."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sitespider.items import Link
from sitespider.parse.document import Document
from sitespider.parse.hrefs import LinkMaker
from sitespider.parse.html import links_with_elements
from sitespider.policy.urls import origin_of, without_tracking
from sitespider.reports.core.listing import Entry
from sitespider.reports.suspicious.domains import owner_of
from sitespider.reports.suspicious.signals import ACTIVE, CLICKED
from sitespider.store.crawl import Crawl
from sitespider.text import counted

PLAIN = "plain"
BOT = "a search engine's bot"
VISITOR = "a visitor from a search result"
DISGUISES = (BOT, VISITOR)
HEADERS = {
    PLAIN: {},
    BOT: {"User-Agent": "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"},
    # Not a phone, since honest sites send those elsewhere too.
    VISITOR: {
        "User-Agent": "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36"
        " (KHTML, like Gecko) Chrome/130.0.0.0 Safari/537.36",
        "Referer": "https://www.google.com/",
    },
}
# An advert that is picked at random will not come up for one disguise alone this often.
ROUNDS = 5
_TURNS = 0, 1, 1, 0, 2

_FIRST_PAGES = 10
_SPREAD_PAGES = 20
_SETS_LOCATION = re.compile(
    r"""\blocation(?:\.href)?\s*(?:=|\.(?:replace|assign)\s*\()\s*["']((?:https?:)?//[^"'\s]+)"""
)


class Shown(NamedTuple):
    line: int | None
    kind: str
    text: str = ""


# By URL, all that one reply led to.
Sight = dict[str, Shown]


def sample_of(crawl: Crawl) -> list[str]:
    """The pages nearest the start, and others from all through the site."""
    source = "url_rows WHERE internal = 1 AND result = 'ok' AND content_type LIKE '%html%'"
    pages = crawl.db.value(f"SELECT count(*) FROM {source}")
    step = max(1, -((_FIRST_PAGES - pages) // _SPREAD_PAGES))
    rows = crawl.db.rows(
        f"SELECT url FROM (SELECT url, row_number() OVER (ORDER BY id) AS n FROM {source}) AS r"
        f" WHERE n <= {_FIRST_PAGES} OR (n - {_FIRST_PAGES}) / {step} * {step} = n - {_FIRST_PAGES}"
        " ORDER BY n"
    )
    return [url for (url,) in rows]


def sight_of(url: str, body: bytes, content_type: str) -> Sight:
    document = Document(url, body, content_type, numbered=True)
    sight: Sight = {}
    for link, _, node in links_with_elements(document):
        if link.valid and _is_telling(link, url):
            sight.setdefault(link.url, Shown(document.line_of(node) or None, link.kind, link.text))
    make = LinkMaker(url)
    for script in document.select("script"):
        for href in _SETS_LOCATION.findall(script.text()):
            if (sent := make((href, "refresh", "", ""))) and sent.valid:
                sight[sent.url] = Shown(document.line_of(script), "refresh")
    return sight


def _is_telling(link: Link, page: str) -> bool:
    """Honest sites choose their own scripts, and whether to count a visit, by who is asking."""
    owner = owner_of(link.url)
    if link.kind in CLICKED or link.kind == "refresh":
        return True
    return link.kind in ACTIVE and not owner.is_well_known and owner.domain != owner_of(page).domain


@dataclass
class Trial:
    """The replies for one page, by who was asking. None stands for one that did not come."""

    sights: defaultdict[str, list[Sight | None]] = field(default_factory=lambda: defaultdict(list))

    def seen_by(self, who: str) -> list[Sight]:
        return [sight for sight in self.sights[who] if sight is not None]

    def extras(self, who: str) -> list[Sight]:
        """From each reply to this disguise, what no plain request was shown."""
        if not (plain := self.seen_by(PLAIN)):
            return []
        usual = set().union(*plain)
        return [{u: s for u, s in sight.items() if u not in usual} for sight in self.seen_by(who)]

    def next_round(self) -> list[str]:
        """Who should ask next, in an order that changes so as not to keep step with a rotation."""
        done = len(self.sights[PLAIN])
        asking = [who for who in DISGUISES if not done or any(self.extras(who))]
        if not asking or done >= ROUNDS:
            return []
        turn = _TURNS[done] % (len(asking) + 1)
        return [PLAIN, *asking][turn:] + [PLAIN, *asking][:turn]

    def cloaked(self, who: str) -> Sight:
        extras, plain = self.extras(who), self.seen_by(PLAIN)
        origins = [set(map(origin_of, sight)) for sight in plain]
        is_steady = all(each == origins[0] for each in origins)
        is_repeated = is_steady or len(extras) > ROUNDS // 2
        # Spam may rotate too, but then the plain page stays as it is.
        strangers = [{*map(origin_of, sight)}.difference(*origins) for sight in extras]
        always_strange = is_steady and all(strangers)
        never_redirects = not any(x.kind == "redirect" for sight in plain for x in sight.values())
        return {
            url: shown
            for sight, strange in zip(extras, strangers, strict=True)
            for url, shown in sight.items()
            if (is_repeated and all(url in each for each in extras))
            or (always_strange and origin_of(url) in strange)
            # Many a hack redirects each visitor only once, so that the owner cannot repeat it.
            or (shown.kind == "redirect" and never_redirects and origin_of(url) in strange)
        }


class Cloaking:
    """The trials of all the sampled pages."""

    def __init__(self) -> None:
        self.trials: dict[str, Trial] = {}

    def note(self, page: str, who: str, sight: Sight | None) -> None:
        cleaned = sight and {without_tracking(url): shown for url, shown in sight.items()}
        self.trials[page].sights[who].append(cleaned)

    def entries(self, is_ignored: Callable[[str], bool]) -> Iterator[Entry]:
        """Rows with the columns of a link check, for each URL and each page that showed it."""
        found: defaultdict[tuple[str, str], dict[str, Shown]] = defaultdict(dict)
        for page, trial in self.trials.items():
            for who in DISGUISES:
                for url, shown in trial.cloaked(who).items():
                    found[page, url][who] = shown
        pages = Counter(url for _, url in found)
        for (page, url), by_whom in found.items():
            (line, kind, text), *_ = by_whom.values()
            what = "a redirect" if kind in ("redirect", "refresh") else "shown"
            yield {
                "page": page, "file": None, "line": line,
                "where": f"{page} line {line}" if line else page,
                "problem": "cloaked" + " (ignored)" * is_ignored(url), "url": url, "link": url,
                "status": None, "detail": f"{what} only for {' and '.join(by_whom)}", "text": text,
                "pages": pages[url], "fails": not is_ignored(url),
            }  # fmt: skip

    def account(self) -> str:
        """How much was compared, since a site that turns a disguise away has not been cleared."""
        asked = counted(len(self.trials), "page")
        gaps = [
            f" {counted(missed, 'page')} gave no answer to compare for {who}."
            for who in DISGUISES
            if (missed := sum(not trial.extras(who) for trial in self.trials.values()))
        ]
        return f"Asked for {asked} again as {BOT} and as {VISITOR}.{''.join(gaps)}"
