"""Reports that list a crawl's URLs and links, and the links that do not work."""
