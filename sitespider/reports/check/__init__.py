"""The link check behind `sitespider check`: finds problems, and locates each by page and line.

problems      what the crawl's rows and fragments show
unpublished   links that work only where the site is built
suggestions   the fix for one link
hints         a flag that would clear many
baseline      the findings of an earlier check
link_check    the verdict, and each finding's places
coverage      what was not seen
formats       for CI systems
"""
