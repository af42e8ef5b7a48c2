"""Scrapy's downloader stats for a plain run, without the cost of its middleware."""

from scrapy.statscollectors import StatsCollector


class TransferStats:
    """Keeps the stats of Scrapy's `DownloaderStats` from what libcurl has counted already."""

    def __init__(self, stats: StatsCollector) -> None:
        self._add = stats.inc_value

    def record_response(self, method: str, status: int, size: int) -> None:
        self._record_request(method)
        self._add("downloader/response_count")
        self._add(f"downloader/response_status_count/{status}")
        self._add("downloader/response_bytes", size)

    def record_error(self, method: str, error: Exception) -> None:
        kind = type(error)
        self._record_request(method)
        self._add("downloader/exception_count")
        self._add(f"downloader/exception_type_count/{kind.__module__}.{kind.__name__}")

    def _record_request(self, method: str) -> None:
        self._add("downloader/request_count")
        self._add(f"downloader/request_method_count/{method}")
