"""Counting the URLs in each section of a site."""

from collections import Counter
from unittest.mock import Mock

from hypothesis import given
from hypothesis import strategies as st

from sitespider.reports.status.structure import SECTIONS

URLS = st.builds(
    "https://{}/{}".format,
    st.sampled_from(["a.example", "a.example.org"]),
    st.text("a-/?", max_size=7),
)


@given(st.sets(URLS, min_size=1))
def test_a_section_counts_every_url_in_it_or_below_it(urls):
    crawl = Mock(**{"db.rows.return_value": [(url, "ok") for url in sorted(urls)]})
    wanted = Counter({"": len(urls)})
    for url in urls:
        bare = url.partition("?")[0]
        wanted.update(bare[: n + 1] for n in range(len("https://"), len(bare)) if bare[n] == "/")
    found = [(section, count) for _, section, count, _, _ in SECTIONS.needs[0].rows(crawl)]
    assert sorted(found) == sorted((s, n) for s, n in wanted.items() if n > 1 or s.count("/") <= 3)
