"""Answering the site's URLs from a folder, as a plain web server would."""

import mimetypes
from pathlib import Path
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import HtmlResponse, Response

from sitespider.integration import meta
from sitespider.integration.run import frontier_of, run_of
from sitespider.parse.mime import HTML_TYPES
from sitespider.policy.folder import file_for, url_for
from sitespider.policy.urls import absolute

_INDEXES = ("index.html", "index.htm")


class FolderMiddleware:
    """Serves the option `folder`. Other forms of a file's URL redirect, so that it is read once."""

    def __init__(self, crawler: Crawler) -> None:
        policy = frontier_of(crawler).policy
        if policy.options.folder is None:
            raise NotConfigured
        self._folder = Path(policy.options.folder)
        self._site = policy.site
        self._bodies = run_of(crawler).bodies

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> Response | None:
        url = absolute(request.url)
        if url is None or not self._site.contains(url):
            return None
        try:
            if (file := self._file_at(url)) is None:
                return Response(url, 404)
            proper = absolute(url_for(self._folder, self._site.start, file))
            if proper != url:
                return Response(url, 301, {"Location": proper})
            return self._read(request, file)
        except OSError as error:
            return Response(url, 403 if isinstance(error, PermissionError) else 404)

    def _file_at(self, url: str) -> Path | None:
        path = file_for(self._folder, self._site.start, url)
        if path is None:
            return None
        is_folder = url.partition("?")[0].endswith("/") or path.is_dir()
        candidates = [path / name for name in _INDEXES] if is_folder else [path]
        return next(filter(Path.is_file, candidates), None)

    def _read(self, request: Request, file: Path) -> Response:
        kind, packing = mimetypes.guess_type(file.name)
        kind = kind if kind and not packing else "application/octet-stream"
        limit = self._bodies.read_limit(request, 200, kind)
        size = file.stat().st_size
        with file.open("rb") as opened:
            body = opened.read(min(limit, size))
        flags = [meta.STOPPED] if not limit else [meta.TOO_LARGE] if size > limit else []
        headers = {"Content-Type": kind, "Content-Length": size}
        response_class = HtmlResponse if kind in HTML_TYPES else Response
        return response_class(request.url, 200, headers, body, flags)
