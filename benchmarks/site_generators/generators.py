"""Building the site with each generator. Their settings are in projects/."""

import json
import posixpath
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.site_generators import content
from benchmarks.site_generators.content import ORIGIN, Page
from benchmarks.site_generators.programs import offline, project, run

_PROJECTS = Path(__file__).with_name("projects")
_RELATIVE_PAGE = re.compile(r"(?<=\]\()[\w./-]+\.md")
_RELATIVE_IMAGE = re.compile(r"(?<=\]\()[./]*(?=img/)")
_TOCTREE = """
```{toctree}
:glob:
:hidden:

*/index
*
```
"""


def _source(front_matter: dict[str, object], text: str) -> str:
    """A Markdown file. The values in its front matter are JSON, which is valid YAML."""
    lines = [f"{key}: {json.dumps(value)}\n" for key, value in front_matter.items() if value]
    return f"---\n{''.join(lines)}---\n\n{text}" if lines else text


def _titled(page: Page) -> str:
    return f"# {page.title}\n\n{page.body}"


def _og_image(page: Page) -> dict[str, str] | None:
    return {"property": "og:image", "content": page.preview} if page.preview else None


def _plain(page: Page, base: str) -> dict[str, str]:
    return {page.path: _source({"image": page.preview}, _titled(page))}


def _sphinx(page: Page, base: str) -> dict[str, str]:
    myst = page.preview and {"html_meta": {"property=og:image": page.preview}}
    text = _titled(page)
    if page.path.endswith("index.md"):
        text += _TOCTREE
    return {page.path: _source({"myst": myst}, text)}


def _hugo(page: Page, base: str) -> dict[str, str]:
    front_matter = {
        "title": page.title,
        "images": page.preview and [page.preview],
        "aliases": page.path == "guide/configuration.md" and ["/guide/settings/"],
    }
    # A section's page is _index.md, and an image's path is not resolved against the source file.
    body = _RELATIVE_IMAGE.sub(base, page.body.replace("index.md", "_index.md"))
    return {page.path.replace("index.md", "_index.md"): _source(front_matter, body)}


def _vitepress(page: Page, base: str) -> dict[str, str]:
    head = page.preview and [["meta", _og_image(page)]]
    files = {page.path: _source({"head": head}, _titled(page))}
    if page.path == "guide/configuration.md":
        # VitePress has no redirects, so its users write a page that refreshes.
        refresh = {"http-equiv": "refresh", "content": f"0; url={base}guide/configuration"}
        text = "This page has [moved](configuration.md).\n"
        files["guide/settings.md"] = _source({"head": [["meta", refresh]]}, text)
    return files


def _starlight(page: Page, base: str) -> dict[str, str]:
    def url(link: re.Match[str]) -> str:
        path = posixpath.normpath(posixpath.join(posixpath.dirname(page.path), link[0]))
        return base + path.removesuffix("index.md").replace(".md", "/")

    head = page.preview and [{"tag": "meta", "attrs": _og_image(page)}]
    # Starlight does not turn a link to a source file into a URL.
    body = _RELATIVE_PAGE.sub(url, page.body)
    return {page.path: _source({"title": page.title, "head": head}, body)}


@dataclass(frozen=True)
class Generator:
    name: str
    # It runs in a shell that has $SITE_URL, and writes to out/.
    command: str
    # The source files for a page, given the site's base path.
    sources: Callable[[Page, str], dict[str, str]]
    # Where in the project the pages and the static files go.
    pages: str
    static: str
    # What follows a page's name in its URL.
    ending: str
    # Whether the host must serve /rates from rates.html.
    clean_urls: bool = False


GENERATORS = (
    Generator("mkdocs", "mkdocs build --site-dir out", _plain, "docs", "docs", "/"),
    Generator(
        "sphinx", "sphinx-build -c . -d doctrees docs out", _sphinx, "docs", "static", ".html"
    ),
    Generator(
        "hugo", 'hugo --baseURL "$SITE_URL" --destination out', _hugo, "content", "static", "/"
    ),
    Generator(
        "vitepress",
        "npx vitepress build --outDir out",
        _vitepress,
        "docs",
        "docs/public",
        "",
        clean_urls=True,
    ),
    Generator("docusaurus", "npx docusaurus build --out-dir out", _plain, "docs", "static", ""),
    Generator(
        "starlight", "npx astro build --outDir out", _starlight, "src/content/docs", "public", "/"
    ),
)


@dataclass(frozen=True)
class Build:
    generator: Generator
    # The path at which the site is served.
    base: str
    folder: Path

    @property
    def url(self) -> str:
        return ORIGIN + self.base


def built(work: Path, generator: Generator, base: str) -> Build:
    """Build the site, unless the work folder has it."""
    build = Build(generator, base, work / f"{generator.name}-{'root' if base == '/' else 'base'}")
    if not build.folder.exists():
        folder = project(work, generator.name)
        print("Building", build.folder.name, file=sys.stderr)
        _write_sources(build, folder)
        run(offline(["sh", "-c", generator.command]), folder, SITE_URL=build.url)
        (folder / "out").rename(build.folder)
    return build


def _write_sources(build: Build, folder: Path) -> None:
    generator = build.generator
    for name in (generator.pages, generator.static, "doctrees", "out"):
        shutil.rmtree(folder / name, ignore_errors=True)
    shutil.copytree(_PROJECTS / generator.name, folder, dirs_exist_ok=True)
    files = content.images()
    for page in content.pages(build.url, generator.ending):
        files |= {path: text.encode() for path, text in generator.sources(page, build.base).items()}
    _write(folder / generator.pages, files)
    _write(folder / generator.static, content.static_files())


def _write(folder: Path, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
