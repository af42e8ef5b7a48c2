"""The reports that list a crawl's URLs and links."""
