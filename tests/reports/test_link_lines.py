"""The lines that links are on, found for a whole page or for one kind of link."""

import pytest

from sitespider.reports.queries.link_lines import Place, lines_of_links, lines_of_places
from sitespider.store.policy import load_policy
from tests.reports.in_process import ORIGIN, crawl_of

URL = "https://out.example/x"


@pytest.mark.parametrize(
    ("markup", "kind", "lines"),
    [
        (f'<a href="{URL}">1</a><a href="{URL}#b">2</a>\r\r\n<A\nhref={URL}>3', "a", [1, 3]),
        (
            f'<base href="{URL}">\n<a href=x>1</a>\n<a href="">2</a><a>3</a>\n<a href=y>',
            "a",
            [2, 3],
        ),
        (f'<a href="{URL}">\n<iframe src="{URL}"></iframe>', "iframe", [2]),
        (f'<p>\n<iframe srcdoc="<a href={URL}>1</a>"></iframe>', "a", [2]),
        (f'<svg>\n<a xlink:href="{URL}">1</a></svg>', "a", [2]),
        (
            f"<p>\n<style>/* it's */\na{{b:url({URL})}}\n\nc{{d:url( '{URL}')}}</style>",
            "css",
            [3, 5],
        ),
    ],
    ids=["line endings", "base", "frame", "inner document", "SVG", "style sheet"],
)
def test_both_searches_find_each_line_once(markup, kind, lines):
    with crawl_of({"/": markup}) as crawl:
        whole = lines_of_links(crawl, load_policy(crawl, crawl.info()), 1, f"{ORIGIN}/")
        place = Place(1, kind, URL)
        assert lines_of_places(crawl, [place]) == {place: lines}
    wanted = [link for link in whole if (link.url, link.kind) == (URL, kind)]
    assert sorted({line for link in wanted for line in whole[link]}) == lines
