"""Recognises links that no visitor, browser or search engine follows, and that may refuse a GET."""

import re

from sitespider.items import Link

# The relations of a `link` element that names something to load or to read. Any other, such as
# `pingback`, `EditURI` or `shortlink`, names an endpoint or an alias for a program.
_FOLLOWED_RELATION = re.compile(
    r"""(?<!\S)
        ( \S*icon\S* | \S*image\S* | manifest | (module)?preload | prefetch | prerender | import
        | stylesheet\S* | canonical | alternate | amphtml | feed | sitemap | search
        | next | prev(ious)? | first | last | up | top | start | home | index | contents | toc
        | chapter | (sub)?section | appendix | glossary | archives | help | author | me
        | license | copyright | privacy-policy | terms-of-service )
        (?!\S)""",
    re.VERBOSE,
)
# Cloudflare puts it in place of a `mailto:` link, and its script puts that back.
_EMAIL_PLACEHOLDER = "/cdn-cgi/l/email-protection"


def is_endpoint(link: Link) -> bool:
    if link.kind == "link":
        return not _FOLLOWED_RELATION.search(link.rel)
    return link.url.endswith(_EMAIL_PLACEHOLDER)
