"""Starting a crawl: in this process, in a detached one, or as several workers."""
