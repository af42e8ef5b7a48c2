"""The sites that are crawled: any folder, Debian's manuals, WordPress, and generated ones."""

import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import wordpress
from benchmarks.blog import blog_page, chain_page, path_of
from benchmarks.magazine import magazine_page
from benchmarks.measure import CACHE

# By name: the package, and where it puts its pages.
DEBIAN = {
    "jdk": ("openjdk-17-doc", "/usr/share/doc/openjdk-17-jre-headless/api"),
    "python": ("python3.11-doc", "/usr/share/doc/python3.11/html"),
    "postgresql": ("postgresql-doc-15", "/usr/share/doc/postgresql-doc-15/html"),
    "linux": ("linux-doc-6.1", "/usr/share/doc/linux-doc-6.1/html"),
}
# By name: what makes a page, and the usual number of pages.
_GENERATED = {
    "blog": (blog_page, 10_000),
    "chain": (chain_page, 1000),
    "magazine": (magazine_page, 1500),
}


def root_of(name: str) -> Path:
    """The folder for a name above, `NAME-N` for N generated pages, `wordpress`, or a path."""
    shape, _, size = name.partition("-")
    if name in DEBIAN:
        package, path = DEBIAN[name]
        if not Path(path).is_dir():
            sys.exit(f"The site '{name}' needs Debian's package {package}.")
        return Path(path)
    if name == "wordpress":
        return _cached(name, wordpress.save_pages)
    if shape in _GENERATED and (size.isdecimal() or not size):
        page, usual_size = _GENERATED[shape]
        return _cached(name, lambda root: _generate(root, int(size or usual_size), page))
    if not Path(name, "index.html").is_file():
        sys.exit(f"There is no site '{name}': name a known one, or a folder with an index.html.")
    return Path(name).absolute()


def _cached(name: str, write: Callable[[Path], None]) -> Path:
    root = CACHE / "sites" / name
    if not (root / "whole").exists():
        write(root)
        (root / "whole").touch()
    return root


def _generate(root: Path, size: int, page: Callable[[int, int], str]) -> None:
    for number in range(size):
        path = root / (path_of(number).lstrip("/") or "index.html")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page(number, size), "utf-8")
