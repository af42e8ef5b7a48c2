"""One folder as a site: maps between its files and URLs, and answers a URL as its host would."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from sitespider.folder.rules import Match, RedirectRules
from sitespider.policy import urls
from sitespider.policy.verdicts import REDIRECTS

PAGE_EXTENSIONS = (".html", ".htm", ".xhtml")
ERROR_PAGE = "404.html"
# The notes of the redirects that do more than map a URL to its file.
BY_A_RULE = "by a rule in _redirects"
BY_A_CATCH_ALL = "a rule in _redirects answers any such URL"

_INDEXES = ("index.html", "index.htm")
# Characters that a browser does not percent-encode in a path.
_UNESCAPED = "/!$&'()*+,;=:@[]|"
_UNPUBLISHED_FOLDER = re.compile(r"node_modules|\.(?!well-known$).*")
_MAX_CACHED_FOLDERS = 4096


class Answer(NamedTuple):
    """A file to serve, a redirect, or only an error status."""

    status: int
    file: Path | None = None
    location: str | None = None
    note: str | None = None


class FolderSite:
    """The folder `root`, served at `base`. With `only`, no other page's links are read."""

    def __init__(
        self, root: Path, base: str, *, clean_urls: bool = False, only: Collection[Path] = ()
    ) -> None:
        self.root = root
        self.base = base
        self.only = frozenset(only)
        self._clean_urls = clean_urls
        self._entries = lru_cache(_MAX_CACHED_FOLDERS)(_entries_of)

    def url_for(self, file: Path) -> str:
        path = quote(os.fsencode(file.relative_to(self.root).as_posix()), _UNESCAPED)
        return urls.absolute(self.base + path) or self.base

    def file_at(self, url: str) -> Path | None:
        """Return the file for a URL. Letter case counts, even where the file system ignores it."""
        if (parts := self._parts_of(url)) is None:
            return None
        *folders, name = parts
        folder = self.root
        for part in filter(None, folders):
            if not self._entries(folder).get(part):
                return None
            folder /= part
        entries = self._entries(folder)
        for candidate in (name, f"{name}.html") if self._clean_urls and name else (name,):
            if entries.get(candidate) is False:
                return folder / candidate
        if name and not entries.get(name):
            return None
        entries = self._entries(folder / name)
        return next((folder / name / n for n in _INDEXES if entries.get(n) is False), None)

    def answer(self, url: str) -> Answer:
        file = self.file_at(url)
        if match := self._rules.match(url, has_file=file is not None):
            return self._answer_by_rule(url, match)
        file = file or self._error_page_named(url)
        return self._answer_with(url, file) if file else Answer(404)

    def files(self) -> Iterator[Path]:
        """Yield the published files. A linked folder is entered, unless it would repeat or loop."""
        walked = [self.root.resolve()]

        def should_enter(path: Path) -> bool:
            if _UNPUBLISHED_FOLDER.fullmatch(path.name):
                return False
            if not path.is_symlink():
                return True
            real = path.resolve()
            if any(real.is_relative_to(each) or each.is_relative_to(real) for each in walked):
                return False
            walked.append(real)
            return True

        for parent, folders, names in os.walk(self.root, followlinks=True):
            folders[:] = [name for name in sorted(folders) if should_enter(Path(parent, name))]
            yield from (Path(parent, name) for name in names)

    def pages(self) -> list[Path]:
        """Return the HTML files whose links are read."""
        return [each for each in self.only or self.files() if is_page(each) and each.exists()]

    def sitemaps(self) -> list[Path]:
        return [] if self.only else sorted(self.root.glob("*sitemap*.xml"))

    def _parts_of(self, url: str) -> list[str] | None:
        """Return the decoded segments of the path under the base, or None if it is not under it."""
        path, base_path = urls.path_of(url), urls.path_of(self.base)
        if not f"{path}/".startswith(base_path):
            return None
        return [os.fsdecode(unquote_to_bytes(part)) for part in path[len(base_path) :].split("/")]

    @cached_property
    def _rules(self) -> RedirectRules:
        file = self.root / "_redirects"
        text = file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
        return RedirectRules(text, urls.origin_of(self.base))

    def _answer_with(self, url: str, file: Path) -> Answer:
        """Serve the file. Its other URLs redirect to its own, so that it is read once."""
        own_url = self.url_for(file)
        if own_url == url or self._rules.match(own_url, has_file=True):
            return Answer(200, file)
        return Answer(301, location=own_url)

    def _answer_by_rule(self, url: str, match: Match) -> Answer:
        target = None
        with suppress(urls.InvalidUrlError):
            target = urls.resolve(self.base, match.target)
        is_own = target and urls.origin_of(target.url) == urls.origin_of(self.base)
        file = self.file_at(target.url) if target and is_own else None
        if file and file.name == ERROR_PAGE:
            return Answer(max(match.status, 404))
        if match.status in REDIRECTS:
            return Answer(match.status, location=match.target, note=BY_A_RULE)
        if match.status != 200 or target is None:
            return Answer(max(match.status, 400))
        if not is_own:  # The host is its proxy.
            return Answer(302, location=target.url)
        # A page in an image's place is as broken as no answer.
        if file is None or (is_page(file) and urls.looks_like_asset(url)):
            return Answer(404)
        if match.is_catch_all and self.url_for(file) != url:
            # The empty fragment replaces the link's own, which only a script could judge.
            return Answer(302, location=f"{self.url_for(file)}#", note=BY_A_CATCH_ALL)
        return self._answer_with(url, file)

    def _error_page_named(self, url: str) -> Path | None:
        """Return the error page for a URL such as `/de/404/`, by which that page names itself."""
        path = urls.path_of(url)
        if not path.rstrip("/").removesuffix(".html").endswith("/404"):
            return None
        file = self.file_at(self.base + ERROR_PAGE)
        return file if file and path.encode() in file.read_bytes() else None


def is_page(file: Path) -> bool:
    return file.name.lower().endswith(PAGE_EXTENSIONS)


def _entries_of(folder: Path) -> dict[str, bool]:
    """Return the names of a folder's files and folders, and whether each is a folder."""
    found = {}
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):  # As for a symbolic link to itself.
                if entry.is_dir() or entry.is_file():
                    found[entry.name] = entry.is_dir()
    return found
