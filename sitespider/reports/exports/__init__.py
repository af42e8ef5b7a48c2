"""Exports of a whole crawl: an HTML report, a sitemap and a WARC file."""
