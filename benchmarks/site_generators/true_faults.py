"""Faults that a generator adds. To report one is neither a find nor a false alarm."""

from benchmarks.site_generators.generators import Build

# Seen in Chromium. The stubs of MkDocs, Sphinx and Docusaurus keep the fragment, with a script.
_DROPPED = "the redirect stub only refreshes, so a browser drops the fragment"
# By generator, and URL relative to the site's.
_REASONS = {
    ("hugo", "guide/settings/#time-zones"): _DROPPED,
    ("vitepress", "guide/settings#time-zones"): _DROPPED,
    ("starlight", "guide/settings/#time-zones"): _DROPPED,
    ("starlight", "404/"): "404.html gives this as its canonical URL, and there is no such page",
}


def true_fault(build: Build, url: str) -> str | None:
    """Why a link to this URL really fails, if it does."""
    return _REASONS.get((build.generator.name, url.removeprefix(build.url)))
