"""Scrapy extensions: core stats, feeds, and the log of progress."""
