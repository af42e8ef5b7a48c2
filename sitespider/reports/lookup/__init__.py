"""Finding pages in a crawl: by URL, by link or by words."""
