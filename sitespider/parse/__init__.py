"""Parsers for HTML, CSS, sitemaps, cookie files and URL lists. None uses the network."""
