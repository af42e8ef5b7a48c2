"""Selecting and opening the crawl that a command refers to."""
