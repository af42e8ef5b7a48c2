"""Answering the site's URLs from a folder, as a static host would."""

import mimetypes
from pathlib import Path
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import HtmlResponse, Response

from sitespider.folder.site import ERROR_PAGE
from sitespider.folder.sites import FolderSites
from sitespider.integration import meta
from sitespider.integration.run import frontier_of, run_of
from sitespider.parse.mime import HTML_TYPES
from sitespider.policy.urls import absolute


class FolderMiddleware:
    """Serves the option `folder`."""

    def __init__(self, crawler: Crawler) -> None:
        policy = frontier_of(crawler).policy
        if policy.options.folder is None:
            raise NotConfigured
        self._folders = FolderSites(policy.options, policy.site.start)
        self._site = policy.site
        self._bodies = run_of(crawler).bodies

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> Response | None:
        url = absolute(request.url)
        if url is None or not self._site.contains(url):
            return None
        folder = self._folders.site_of(url)
        try:
            status, file, location, note = folder.answer(url)
            request.meta[meta.REDIRECT_NOTE] = note
            if file is None:
                return Response(url, status, {"Location": location} if location else None)
            request.meta[meta.ANCHORS_ONLY] = bool(folder.only) and file not in folder.only
            return self._read(request, file)
        except OSError as error:
            return Response(url, 403 if isinstance(error, PermissionError) else 404)

    def _read(self, request: Request, file: Path) -> Response:
        kind, packing = mimetypes.guess_type(file.name)
        kind = kind if kind and not packing else "application/octet-stream"
        limit = self._bodies.read_limit(request, 200, kind)
        size = file.stat().st_size
        with file.open("rb") as opened:
            body = opened.read(min(limit, size))
        flags = [meta.STOPPED] if not limit else [meta.TOO_LARGE] if size > limit else []
        headers = {"Content-Type": kind, "Content-Length": size}
        if file.name == ERROR_PAGE:  # Its links are checked, but no search engine is given it.
            headers["X-Robots-Tag"] = "noindex"
        response_class = HtmlResponse if kind in HTML_TYPES else Response
        return response_class(request.url, 200, headers, body, flags)
