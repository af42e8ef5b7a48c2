"""The site that both spiders crawl: three pages, and a URL for each thing that a server may do."""

import gzip

from tests.support.server import ScriptedResponse, moved, page, text

LARGE = 11 * 2**20


def _answer(asked):
    """The query only makes URLs distinct."""
    _, kind, *rest = asked.path.partition("?")[0].split("/")
    number = int(rest[0]) if rest and rest[0].isdecimal() else 0
    if kind == "status":
        return ScriptedResponse(page(title=f"Status {number}"), number)
    if kind == "once":
        return text("Busy", number) if asked.attempt == 1 else page(title="Done")
    if kind == "moved":
        return moved(f"/{'/'.join(rest[1:])}", number)
    if kind == "bytes":
        return ScriptedResponse(b"x" * number, type="application/pdf")
    if kind == "set":
        return ScriptedResponse(
            "Set", type="text/plain", headers={"Set-Cookie": f"{rest[0]}=1; Path=/"}
        )
    if kind == "p":
        return page(title=rest[0])
    return text(f"Text of {kind}")


def routes(*links):
    """`links` are further links of the home page."""
    zipped = {"Content-Encoding": "gzip"}
    return {
        "*": _answer,
        "/": page("/p/1", "/p/2", *links, title="Home"),
        "/p/1": page("/p/3", title="One"),
        "/p/2": ScriptedResponse(gzip.compress(page(title="Two").encode()), headers=zipped),
        "/p/3": page(title="Three"),
        "/robots.txt": text("User-agent: *\nDisallow: /private"),
        "/json": ScriptedResponse('{"a": 1}', type="application/json"),
        "/refresh": '<meta http-equiv="refresh" content="0; url=/refreshed">',
        "/cut": ScriptedResponse(wire=b"HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\nabc"),
        "/silent": ScriptedResponse(wait=600),
    }
