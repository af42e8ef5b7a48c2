"""A link check's findings in the formats that CI systems read.

Each is given the entries and, if the check was incomplete, a message that says why.
"""

from collections.abc import Callable, Iterable, Iterator

from sitespider.reports.check.formats.github import as_github
from sitespider.reports.check.formats.junit import as_junit
from sitespider.reports.check.formats.sarif import as_sarif
from sitespider.reports.core.listing import Entry

CI_FORMATS: dict[str, Callable[[Iterable[Entry], str | None], Iterator[str]]] = {
    "github": as_github,
    "junit": as_junit,
    "sarif": as_sarif,
}
