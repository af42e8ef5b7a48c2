"""The site's pages and files, and the faults in them."""

import random
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from string import Template
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser

ORIGIN = "https://docs.example.com"
# Each fault, and text that is in its URL and in no other.
MARKERS = {
    "missing page": "fault-missing-page",
    "wrong letter case": "API-Keys",
    "missing fragment on another page": "fault-other-fragment",
    "missing fragment on the same page": "fault-own-fragment",
    "missing fragment after a redirect": "fault-redirected-fragment",
    "missing image": "fault-image",
    "missing lazy-loaded image": "fault-lazy-image",
    "missing SVG sprite": "fault-sprite",
    "missing social preview": "fault-preview",
    "mistyped scheme": "fault-scheme",
    "file URL": "fault-file-url",
    "link to localhost": "fault-localhost",
    "link without the base path": "fault-no-base",
}

_PAGES = Path(__file__).with_name("pages")
_PREVIEWS = {"index.md": "media/harbour.png", "reference/rates.md": "media/fault-preview.png"}
_LINKING = 'a, img, use, meta[property="og:image"]'
_URL_ATTRIBUTES = ("href", "src", "data-src", "content")
_ICONS = """<svg xmlns="http://www.w3.org/2000/svg">
<symbol id="wave" viewBox="0 0 16 16"><path d="M0 8q4-8 8 0t8 0"/></symbol>
</svg>
"""


@dataclass(frozen=True)
class Page:
    # Relative to the folder of pages, such as guide/install.md.
    path: str
    title: str
    # Markdown, without the title.
    body: str
    # The URL for og:image.
    preview: str | None


def pages(site: str, ending: str) -> Iterator[Page]:
    """The pages of the site at this URL. Links to source files are left to the generator."""
    values = {"site": site, "base": urlsplit(site).path, "ending": ending}
    for file in sorted(_PAGES.rglob("*.md")):
        path = file.relative_to(_PAGES).as_posix()
        heading, _, body = Template(file.read_text("utf-8")).substitute(values).partition("\n\n")
        preview = site + _PREVIEWS[path] if path in _PREVIEWS else None
        yield Page(path, heading.removeprefix("# "), body, preview)


def images() -> dict[str, bytes]:
    """The files that Markdown images name, which a generator may rename or convert."""
    return {name: _png(name) for name in ("img/curve.png", "img/levels.png")}


def static_files() -> dict[str, bytes]:
    """The files that a generator copies as they are."""
    return {
        "media/harbour.png": _png("harbour"),
        "media/icons.svg": _ICONS.encode(),
        "media/stations.csv": b"station,country\nDover,GB\nBrest,FR\n",
        "media/fault-no-base.csv": b"station,M2,S2\nDover,2.2,0.7\nBrest,2.0,0.8\n",
    }


def _png(seed: str) -> bytes:
    """Grey noise. It does not compress, so no generator puts it in a data: URL."""
    side, noise = 128, random.Random(seed)
    chunks = (
        b"IHDR" + struct.pack(">IIB4x", side, side, 8),
        b"IDAT" + zlib.compress(b"".join(b"\0" + noise.randbytes(side) for _ in range(side))),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def planted(folder: Path, base: str) -> dict[str, str]:
    """The faults that are in a build's HTML, each with the file and the attribute that has it."""
    found = {}
    for file, tag, attribute, url in _links(folder):
        fault = fault_in(url)
        # That link is right on a site at the root, and Docusaurus adds the base path to it.
        if fault and not (fault == "link without the base path" and url.startswith(base)):
            found[fault] = f'{file.relative_to(folder)} <{tag} {attribute}="{url}">'
    return found


def _links(folder: Path) -> Iterator[tuple[Path, str, str, str]]:
    for file in sorted(folder.rglob("*.html")):
        for node in LexborHTMLParser(file.read_bytes()).css(_LINKING):
            for attribute in _URL_ATTRIBUTES:
                if url := node.attributes.get(attribute):
                    yield file, node.tag, attribute, url


def fault_in(url: str) -> str | None:
    return next((fault for fault, marker in MARKERS.items() if marker in url), None)
