"""Constants about script-built pages that the renderer and the reports share."""

# Added to the `rel` of a link that is in the rendered page but not in the server's HTML.
SCRIPT_INSERTED = "script-inserted"
# The most characters of text on a page that counts as empty: enough for a spinner's label, or for
# a header and a footer with no content between them.
MAX_EMPTY_PAGE_TEXT = 100
