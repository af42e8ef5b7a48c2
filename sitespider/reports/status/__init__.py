"""A crawl as a whole: its progress, summary, findings, charts and structure."""
