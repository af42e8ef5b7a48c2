from scrapy import Request
from scrapy.http import Response

from sitespider.integration import responses
from sitespider.store.queue import Claim


def test_a_style_sheet_whose_links_are_cut_is_truncated():
    url = f"https://a.example/{'b' * 15_000}/style.css"
    css = "".join(f"a{{background:url({n})}}" for n in range(6000)).encode()
    response = Response(url, 200, {"Content-Type": "text/css"}, css, request=Request(url))
    result = responses.from_response(Claim(1, url, "row", internal=True), response)
    responses.read_body(result, response)
    assert result.row.reason == "truncated"
    assert result.note == f"only the first {len(result.page.hrefs)} links are read"
