"""Maps between files and URLs when a local folder is crawled as a site."""

import os
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from sitespider.policy.urls import path_of

# A reserved name, which cannot be a real site.
DEFAULT_BASE = "http://folder.localhost/"
PAGE_EXTENSIONS = (".html", ".htm", ".xhtml")

# Characters that a browser does not percent-encode in a path.
_UNESCAPED = "/!$&'()*+,;=:@[]|"


def url_for(folder: Path, base: str, file: Path) -> str:
    return base + quote(os.fsencode(file.relative_to(folder).as_posix()), _UNESCAPED)


def file_for(folder: Path, base: str, url: str) -> Path | None:
    """Return the path for a URL, which need not exist, or None if it is outside the folder."""
    path, root = path_of(url), path_of(base)
    if not f"{path}/".startswith(root):
        return None
    parts = [os.fsdecode(unquote_to_bytes(part)) for part in path[len(root) :].split("/")]
    # An escaped separator could otherwise reach outside the folder.
    if any(part == ".." or {"/", os.sep, "\0"} & set(part) for part in parts):
        return None
    return folder.joinpath(*parts)
