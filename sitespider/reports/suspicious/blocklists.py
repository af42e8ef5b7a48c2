"""Reads the user's `--blocklist` files and `--trust` domains."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from sitespider.errors import UsageError
from sitespider.parse.urllist import read_text_file
from sitespider.policy.scope import Domains
from sitespider.policy.urls import absolute, host_and_port, origin_of

_DEFANGED = {"[.]": ".", "(.)": ".", "[:]": ":", "hxxp": "http"}
_HOSTS_LINE = re.compile(
    r"(?:0\.0\.0\.0|127\.0\.0\.1|255\.255\.255\.255|0|[\da-f]*::\d?)[\s,;]+(?=\S)"
)
_PLAIN_HOST = re.compile(r"(?:[a-z0-9_-]+\.)+[a-z]{2,}")
_PLAIN_LINE = re.compile(rf"(?:0\.0\.0\.0 |127\.0\.0\.1\s)?({_PLAIN_HOST.pattern})")
_ADDRESS = re.compile(
    r"https?://\S+|(?:(?:[\w-]+\.)+(?:[^\W\d_]{2,}|xn--[\w-]+)\.?|\d+(?:\.\d+){3})(?::\d+)?(?:/\S*)?",
    re.IGNORECASE,
)
# A host in the syntax of an ad blocker, Google's disavow file, dnsmasq or a bulleted list.
_HOST_RULE = re.compile(
    r"\|\|([^\s^$*]+)\^?(?:\$\S*)?|domain: *(\S+)|(?:address|server|local)=/([^/]+)/\S*|[-*] +(\S+)"
)
_COMMENT = re.compile(r"^\W?(?:#|!|;|//|@@).*|\s#.*|.*#[@?$]?#.*")
_HEADING = re.compile(r"url|domain|host(name)?|indicator", re.IGNORECASE)
_BOUNDARY = re.compile(r"[/?&,;|]|$")


class Blocklist:
    """A file of hosts and URLs. A host matches its subdomains, and a URL all URLs under it."""

    def __init__(self, path: str) -> None:
        text = read_text_file(path)
        self.name = Path(path).name
        self.digest = hashlib.sha256(f"{self.name} {text}".encode(errors="replace")).hexdigest()
        self._entries = set(_entries_in(text))
        if not self._entries:
            raise UsageError(
                f"'{path}' holds no hosts or URLs: --blocklist takes a hosts file, or a list with "
                "one domain or URL on each line."
            )

    def entry_for(self, url: str) -> str | None:
        """Return the entry that matches a URL, if any."""
        host, rest = _host_and_rest(url)
        labels = host.split(".")
        hosts = [".".join(labels[n:]) for n in range(len(labels))] + [f"www.{host}"]
        with_port = _host_with_port(url)
        prefixes = [with_port + rest[: found.start()] for found in _BOUNDARY.finditer(rest)]
        return next((each for each in (*hosts, *prefixes) if each in self._entries), None)


def trusted_domains(given: Sequence[str]) -> Domains:
    """Parse the values of `--trust`, each of which may list several domains."""
    names = re.findall(r"[^\s,]+", " ".join(given))
    for name in names:
        try:
            Domains([name])
        except UsageError:
            raise UsageError(f"--trust needs a domain such as example.com, not '{name}'.") from None
    return Domains(names)


def _entries_in(text: str) -> Iterator[str]:
    """Yield each host or URL in a file, in the form that `entry_for` looks up."""
    column = None
    for line in map(str.strip, text.splitlines()):
        if plain := _PLAIN_LINE.fullmatch(line):  # The fast path, for huge lists.
            yield plain[1]
            continue
        if column is None and _HEADING.search(line):
            headings = (n for n, cell in enumerate(_cells(line)) if _HEADING.fullmatch(cell))
            column = next(headings, None)
        for name in filter(_ADDRESS.fullmatch, _names_in(line, column)):
            if _PLAIN_HOST.fullmatch(name):
                yield name
            elif url := absolute(name if "://" in name else f"http://{name}"):
                yield _host_with_port(url) + _host_and_rest(url)[1].rstrip("/")


def _names_in(line: str, column: int | None) -> list[str]:
    """Return a line's candidate hosts or URLs. `column` is a table's URL column, if known."""
    if "#" in line or not line[:1].isalnum():
        line = _COMMENT.sub("", line, count=1)
    for defanged, real in _DEFANGED.items():
        line = line.replace(defanged, real)
    if found := _HOSTS_LINE.match(line):
        return re.split(r"[\s,;]+", line[found.end() :])
    if found := _HOST_RULE.fullmatch(line):
        return list(filter(None, found.groups()))
    words = re.findall(r"[^\s,;]+", line)
    if column is None and all(map(_PLAIN_HOST.fullmatch, words)):
        return words
    # Take one cell of a table, since other columns often hold the reporter's address.
    cells = [cell.lstrip("*.").partition(" ")[0] for cell in _cells(line)]
    names = filter(_ADDRESS.fullmatch, cells[column or 0 :][:1] + cells)
    return [name for name in names if name not in ("0.0.0.0", "127.0.0.1")][:1]


def _cells(line: str) -> list[str]:
    return [cell.strip(" \"'#\xa0") for cell in re.split(r"[,;\t|]", line)]


def _host_and_rest(url: str) -> tuple[str, str]:
    return host_and_port(url)[0], url[len(origin_of(url)) :]


def _host_with_port(url: str) -> str:
    host, port = host_and_port(url)
    return host.removeprefix("www.") + ("" if port in (80, 443) else f":{port}")
