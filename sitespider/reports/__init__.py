"""Everything that reads a stored crawl: reports, search, diff, link check, status and exports.

Each is defined once, for the command line and the dashboard alike.
"""
