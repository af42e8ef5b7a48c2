"""Signs of script-built pages, which the crawl, the renderer and the reports share."""

from sitespider.parse.document import Document

# Added to the `rel` of a link that is in the rendered page but not in the server's HTML.
SCRIPT_INSERTED = "script-inserted"
# The most characters of text on a page that counts as empty: enough for a spinner's label, or for
# a header and a footer with no content between them.
MAX_EMPTY_PAGE_TEXT = 100

# Where frameworks put what they render.
_EMPTY_MOUNT_POINT = ":is(#app, #root, #__next, #__nuxt, #___gatsby, app-root, main):not(:has(*))"
_HEADINGS = "h2, h3"
_ANCHORED_HEADINGS = (
    ":is(h2, h3):is([id], :has([id], [name])), [id] > :is(h2, h3):first-child,"
    " :is(a[name], [id]:empty) + :is(h2, h3)"
)


def needs_scripts(document: Document) -> bool:
    """Whether a visitor may get anchors that the HTML lacks. This changes the tree."""
    if not document.select("script"):
        return False
    if any(not node.text().strip() for node in document.select(_EMPTY_MOUNT_POINT)):
        return True
    if document.select(_HEADINGS):
        return not document.select(_ANCHORED_HEADINGS)
    return len(document.text()) <= MAX_EMPTY_PAGE_TEXT
