"""The findings of an earlier check, which do not fail a later one."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sitespider.errors import UsageError
from sitespider.parse.urllist import read_text_file
from sitespider.reports.check.problems import KINDS

# A link on more pages than this is in a template, and is known on new pages too.
SITE_WIDE = 10

# That of a second folder is kept, since its paths may equal the first's.
_ORIGIN = re.compile(r"https?://(?!\d+\.folder\.localhost/)[^/]*(?=/)")


class Finding(NamedTuple):
    """A problem with a link on a page. The site's own URLs are paths, as its port may change."""

    problem: str
    link: str
    page: str

    @classmethod
    def of(cls, problem: str, url: str, page: str | None) -> Finding:
        origin = found[0] if (found := _ORIGIN.match(page or url)) else ""
        link = url.removeprefix(origin) if url.startswith(f"{origin}/") else url
        return cls(problem.partition(" (")[0], link, (page or "").removeprefix(origin))


class Baseline:
    """Says which findings are known, and remembers which of its own were asked about."""

    def __init__(self, findings: Iterable[Finding] = ()) -> None:
        self._by_link: dict[str, set[Finding]] = defaultdict(set)
        for finding in findings:
            self._by_link[finding.link].add(finding)
        for link, known in self._by_link.items():
            if len(known) > SITE_WIDE:
                self._by_link[link] = {each._replace(page="*") for each in known}
        self._matched: set[Finding] = set()

    def __bool__(self) -> bool:
        return bool(self._by_link)

    def knows(self, finding: Finding) -> bool:
        # A link that was broken is no news if it now cannot be verified.
        is_unverified = finding.problem == KINDS["unverified"]
        matches = {
            known
            for known in self._by_link.get(finding.link, ())
            if known.page in (finding.page, "*")
            and (known.problem == finding.problem or is_unverified)
        }
        self._matched |= matches
        return bool(matches)

    def unmatched(self) -> list[Finding]:
        """Return the findings that `knows` has not met. The page of a site-wide one is `*`."""
        return sorted(set().union(*self._by_link.values()) - self._matched)


def read_baseline(path: str) -> Baseline:
    """Read what `check` has written as JSON Lines or JSON."""
    try:
        entries = list(_entries_in(read_text_file(path)))
        json.dumps(entries, ensure_ascii=False).encode()  # JSON can spell what is not Unicode.
        return Baseline(Finding.of(each["problem"], each["url"], each["page"]) for each in entries)
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        raise UsageError(
            f"'{path}' is not the output of a check: write one with --output known.jsonl."
        ) from None


def _entries_in(text: str) -> Iterator[Any]:
    if text.lstrip().startswith("["):
        yield from json.loads(text)
    else:
        yield from (json.loads(line) for line in text.split("\n") if line.strip())
