"""Peak memory on sites of awkward shapes. Most give a million URLs, none of which is fetched.

python -m benchmarks.shapes [NAME...]
"""

import gzip
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks import nginx
from benchmarks.blog import paragraphs
from benchmarks.measure import SITESPIDER, measure, print_header, print_row

_URLS = 1_000_000
_ORIGIN = f"http://127.0.0.1:{nginx.PORT}"


def _write_pages(root: Path, pages: Iterable[str]) -> None:
    links = []
    for number, page in enumerate(pages):
        (root / f"p{number}.html").write_text(f"<title>Page {number}</title>{page}")
        links.append(f"<a href=p{number}.html>page {number}</a>")
    (root / "index.html").write_text("\n".join(links))


def _listings(pages: int, link: str = "/files/{n}/photo-{k}.jpg") -> Callable[[Path], None]:
    line = f'<a href="{link}">photo {{k}}</a>\n'
    return lambda root: _write_pages(
        root,
        ("".join(line.format(n=n, k=k) for k in range(_URLS // pages)) for n in range(pages)),
    )


def _sitemaps(root: Path) -> None:
    _write_pages(root, [])
    names = [f"map{n}.xml.gz" for n in range(20)]
    for name in names:
        urls = (f"<url><loc>{_ORIGIN}/{name}/{k}.pdf</loc></url>" for k in range(_URLS // 20))
        (root / name).write_bytes(gzip.compress(f"<urlset>{''.join(urls)}</urlset>".encode()))
    (root / "robots.txt").write_text("".join(f"Sitemap: {_ORIGIN}/{name}\n" for name in names))


def _large_pages(root: Path) -> None:
    text = "".join(paragraphs())[:9_000_000]
    _write_pages(root, [text] * 100)


SHAPES = {
    "1000-pages-of-1000-links": _listings(1000),
    "200-pages-of-5000-links": _listings(200),
    "5-pages-of-200000-links": _listings(5),
    "a-million-other-hosts": _listings(1000, "https://site-{n}-{k}.example/"),
    "20-full-sitemaps": _sitemaps,
    "100-pages-of-9-MB": _large_pages,
}

if __name__ == "__main__":
    print_header("shape, with 64 connections", "wall s", "peak MB", "disk MB")
    for name in sys.argv[1:] or SHAPES:
        with tempfile.TemporaryDirectory() as site, tempfile.TemporaryDirectory() as folder:
            SHAPES[name](Path(site))
            with nginx.serving(Path(site)) as served:
                command = [SITESPIDER, "crawl", served.url, "--db", "c.db", "--concurrency", 64]
                cost = measure(command, Path(folder), memory_every=0.05)
            disk = Path(folder, "c.db").stat().st_size / 1e6
        print_row(name, f"{cost.wall:.0f}", f"{cost.memory:.0f}", f"{disk:.0f}")
