"""Downloader middlewares. One that replaces a stock middleware has its name."""
