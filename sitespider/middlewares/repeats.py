"""Counting the URLs that get one and the same answer, as they do from a barrier of any wording."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from scrapy.http import Response

from sitespider.middlewares.reference import is_html_page, signature_of
from sitespider.parse.barriers import Fingerprint, page_fingerprint

SUSPICIOUS_COUNT = 8
_MAX_REMEMBERED = 10_000


@dataclass(slots=True)
class _Group:
    rows: list[int] = field(default_factory=list)
    fingerprints: set[Fingerprint] = field(default_factory=set)
    check_at: int = SUSPICIOUS_COUNT


class RepeatedAnswers:
    """Groups recent rows by their response's signature, in bounded memory."""

    def __init__(self) -> None:
        # The first row with each fingerprint. Its signature is not worth working out.
        self._fingerprints: dict[Fingerprint, int] = {}
        self._groups: dict[Hashable, _Group] = {}

    def add(self, row_id: int, response: Response) -> tuple[Hashable, int]:
        """Note a row's response. Return its signature, and how many rows have had that."""
        if len(self._fingerprints) + len(self._groups) > _MAX_REMEMBERED:
            self._fingerprints.clear()
            self._groups = dict(list(self._groups.items())[-_MAX_REMEMBERED // 10 :])
        fingerprint = (
            page_fingerprint(response.url, response.body) if is_html_page(response) else None
        )
        if fingerprint and self._fingerprints.setdefault(fingerprint, row_id) == row_id:
            return None, 0
        if (signature := signature_of(response)) is None:
            return None, 0
        group = self._groups.setdefault(signature, _Group())
        group.rows.append(row_id)
        if fingerprint:
            group.fingerprints.add(fingerprint)
        return signature, len(group.rows)

    def take_check(self, signature: Hashable) -> bool:
        """Whether a check is due, as one is each time that the count has doubled."""
        group = self._groups.get(signature)
        if group is None or len(group.rows) < group.check_at:
            return False
        group.check_at = 2 * len(group.rows)
        return True

    def pop_rows(self, signature: Hashable) -> list[int]:
        """Remove and return the rows that had this signature, and those that may have."""
        group = self._groups.pop(signature, _Group())
        alike = {
            each._replace(size_class=each.size_class + step)
            for each in group.fingerprints
            for step in (-1, 0, 1)
        }
        return group.rows + [
            self._fingerprints.pop(each) for each in alike & self._fingerprints.keys()
        ]
