"""Names the flag with which a folder's findings would clear, or its unchecked links be checked."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from sitespider.folder.sites import FolderSites, has_default_origin, without_default_origin
from sitespider.policy.admission import Policy
from sitespider.policy.urls import origin_of, path_of
from sitespider.reports.check.problems import Problem
from sitespider.store.crawl import Crawl
from sitespider.text import counted

_MAX_BASE_SEGMENTS = 4
_SAMPLE_SIZE = 200


def folder_hints(problems: Sequence[Problem], crawl: Crawl, policy: Policy) -> Iterator[str]:
    base, options = policy.site.start, policy.options
    if not options.folder:
        return
    folders = FolderSites(options.updated({"clean_urls": True}), base)
    missing = [each.failing_url or each.url for each in problems if each.status == 404]
    if missing:
        for root in (folder.root for folder in folders if folder.only):
            yield f"The site's root was taken to be {root}: if it is not, check the whole folder."
    links = counted(sum(each.kind == "broken" for each in problems), "broken link")
    clean = sum(policy.site.contains(url) and bool(folders.file_at(url)) for url in missing)
    if clean and not options.clean_urls:
        yield (
            f"If the host serves /name from name.html, add --clean-urls: that clears {clean:,} of "
            f"the {links}."
        )
    other_base, cleared = _likeliest_base(missing, folders, base)
    if cleared > 1 or cleared == len(missing) > 0:
        yield (
            f"If the folder is served at {other_base}, add --base-url {shlex.quote(other_base)}: "
            f"that clears {cleared:,} of the {links}."
        )
    elif has_default_origin(base):
        # Sitemaps and canonical links name the address at which the site is published.
        own = crawl.db.rows(
            "SELECT url FROM url_rows WHERE reason = 'external' AND (in_sitemap = 1 OR url IN"
            f" (SELECT canonical FROM url_rows WHERE canonical IS NOT NULL)) LIMIT {_SAMPLE_SIZE}"
        )
        other_base, found = _likeliest_base([url for (url,) in own], folders, base)
        if found:
            yield f"To check the links to the site's own address, add --base-url {other_base}"


def _likeliest_base(urls: Iterable[str], folders: FolderSites, base: str) -> tuple[str, int]:
    """Return the other base URL under which most of these URLs name a file, and how many do."""
    votes = Counter[str]()
    for url in urls:
        segments = path_of(url).split("/")[1:]
        for count in range(min(len(segments), _MAX_BASE_SEGMENTS + 1)):
            candidate = "/".join([origin_of(url), *segments[:count], ""])
            rest = "/".join(segments[count:])
            # The home page would be found under any base.
            if candidate != base and rest and folders.file_at(base + rest):
                votes[without_default_origin(candidate)] += 1
    return next(iter(votes.most_common(1)), ("", 0))
