"""Local folders, answered as a static host would answer them.

sites   which folders and files a crawl reads, and the URL of each
site    one folder's answer to a URL
rules   its `_redirects` file
"""
