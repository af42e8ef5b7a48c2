"""The state of a crawl as a whole: its progress, summary and overview."""
