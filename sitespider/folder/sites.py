"""The folders and files that the option `folder` names. Each folder is a site of its own."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from sitespider.folder.site import FolderSite
from sitespider.options import Options
from sitespider.policy.urls import origin_of, path_of

# A reserved name, which cannot be a real site. Further folders are at `2.folder.localhost` and on.
DEFAULT_HOST = "folder.localhost"
DEFAULT_ORIGIN = f"http://{DEFAULT_HOST}"

_DEFAULT_ORIGINS = re.compile(rf"\Ahttp://(\d+\.)?{re.escape(DEFAULT_HOST)}(?=/)")
# A URL in an attribute or in CSS, without any origin, if the site's root decides where it leads.
_LINK_THAT_NEEDS_A_ROOT = re.compile(
    r"""(?:=\s*+|url\() ["']? (?:https?://[^/"'\s>]++)? ( (?:/(?!/)|\.\./) [^"'\s>?#)]* )""",
    re.VERBOSE,
)


class FolderSites:
    """The sites of a crawl whose start URL is `base`. There is none unless it is of a folder."""

    def __init__(self, options: Options, base: str) -> None:
        self._by_origin: dict[str, FolderSite] = {}
        paths = list(map(Path, (options.folder or "").splitlines()))
        for number, (root, only) in enumerate(_roots_of(paths, path_of(base)).items(), start=1):
            url = base if number == 1 else f"http://{number}.{DEFAULT_HOST}{path_of(base)}"
            site = FolderSite(root, url, clean_urls=options.clean_urls, only=only)
            self._by_origin[origin_of(url)] = site

    def __iter__(self) -> Iterator[FolderSite]:
        return iter(self._by_origin.values())

    def __len__(self) -> int:
        return len(self._by_origin)

    def site_of(self, url: str) -> FolderSite:
        """Return the site of an internal URL. The first also has its `www.` and http twins."""
        return self._by_origin.get(origin_of(url)) or next(iter(self))

    def file_at(self, url: str) -> Path | None:
        return self.site_of(url).file_at(url) if self else None


def folder_holding(folders: str | None, location: str) -> str | None:
    """Return the folder, of those in the option `folder`, that a database would be in."""
    if "://" in location:
        return None
    path = Path(location).expanduser().resolve()
    return next((each for each in (folders or "").splitlines() if path.is_relative_to(each)), None)


def has_default_origin(url: str) -> bool:
    return bool(_DEFAULT_ORIGINS.match(url))


def without_default_origin(url: str) -> str:
    return _DEFAULT_ORIGINS.sub("", url)


def _roots_of(paths: list[Path], base_path: str) -> dict[Path, list[Path]]:
    """Return each site's root, with the files that were named in it unless all are to be read."""
    roots: dict[Path, list[Path]] = {path: [] for path in paths if not path.is_file()}
    files = [path for path in paths if path.is_file() and roots.keys().isdisjoint(path.parents)]
    guessed = {_root_of(file, base_path) for file in files}
    for file in files:
        outermost = next(parent for parent in reversed(file.parents) if parent in guessed)
        roots.setdefault(outermost, []).append(file)
    return roots


def _root_of(file: Path, base_path: str) -> Path:
    """Return the nearest folder under which most of the page's `/…` and `../…` links are found."""
    links = set(map(unquote, _LINK_THAT_NEEDS_A_ROOT.findall(file.read_text(errors="replace"))))

    def count_found(root: Path) -> int:
        found = 0
        for link in links:
            start = root if link.startswith("/") else file.parent
            path = os.path.normpath(start / link.removeprefix(base_path).lstrip("/"))
            # Unlike pathlib, os.path does not raise for a name that is too long.
            exists = any(os.path.isfile(path + end) for end in ("", ".html", "/index.html"))  # noqa: PTH113
            found += exists and Path(path).is_relative_to(root)
        return found

    return max(file.parents[:-1] or file.parents, key=count_found)
