"""Untidy replies: if a browser gets the page, so do we. One crawl visits them all."""

import gzip
import itertools
import time
import zlib
from compression import zstd

import brotli
import pytest

from tests.support.server import CLOSE_CONNECTION, ScriptedResponse, page

BODY = b"<title>Here</title>" + b"<p>words" * 100
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nConnection: close\r\n"
SIZE = b"Content-Length: %d\r\n" % len(BODY)
CHUNK = b"%x\r\n%s\r\n" % (len(BODY), BODY)
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


def coded(name, body):
    return ScriptedResponse(body, headers={"Content-Encoding": name})


def drip(asked):
    def slowly():
        yield BODY
        for _ in range(100):
            time.sleep(0.2)
            yield b" "

    return ScriptedResponse(slowly())


WHOLE = {
    "bare-line-feeds": ScriptedResponse(wire=b"HTTP/1.1 200\nContent-Type: text/html\n\n" + BODY),
    "http-1.0": ScriptedResponse(wire=b"HTTP/1.0 200 OK\r\n\r\n" + BODY),
    "early-hints": ScriptedResponse(
        wire=b"HTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n" + OK + b"\r\n" + BODY
    ),
    "folded-header": ScriptedResponse(wire=OK + b"X-Long: a\r\n\tb\r\n\r\n" + BODY),
    "latin-header": ScriptedResponse(wire=OK + b"X-Name: caf\xe9\r\nBad Name: 1\r\n\r\n" + BODY),
    "header-without-colon": ScriptedResponse(wire=OK + b"oops\r\n\r\n" + BODY),
    "long-header": ScriptedResponse(BODY, headers={"Content-Security-Policy": "a" * 90_000}),
    "length-twice": ScriptedResponse(wire=OK + SIZE + SIZE + b"\r\n" + BODY),
    "length-not-a-number": ScriptedResponse(wire=OK + b"Content-Length: none\r\n\r\n" + BODY),
    "length-and-chunks": ScriptedResponse(
        wire=OK + b"Content-Length: 3\r\n" + CHUNKED[len(OK) :] + CHUNK + b"0\r\n\r\n"
    ),
    "chunk-trailers": ScriptedResponse(wire=CHUNKED + CHUNK + b"0\r\nX-Sum: 1\r\n\r\n"),
    "identity-transfer": ScriptedResponse(wire=OK + b"Transfer-Encoding: identity\r\n\r\n" + BODY),
    "unknown-transfer": ScriptedResponse(wire=OK + b"Transfer-Encoding: binary\r\n\r\n" + BODY),
    "lower-case-status": ScriptedResponse(
        wire=b"http/1.1 200 ok\r\nContent-Type: text/html\r\n\r\n" + BODY
    ),
    "blank-line-first": ScriptedResponse(wire=b"\r\n" + OK + b"\r\n" + BODY),
    "bytes-after-the-end": ScriptedResponse(wire=OK + SIZE + b"\r\n" + BODY + b"junk"),
    "gzip": coded("GZIP", gzip.compress(BODY)),
    "gzip-then-junk": coded("gzip", gzip.compress(BODY) + b"\r\njunk"),
    "gzip-twice": coded("gzip, gzip", gzip.compress(gzip.compress(BODY))),
    "deflate": coded("deflate", zlib.compress(BODY)),
    "raw-deflate": coded("deflate", zlib.compress(BODY, wbits=-15)),
    "brotli": coded("br", brotli.compress(BODY)),
    "zstd-frames": coded("zstd", zstd.compress(BODY[:50]) + zstd.compress(BODY[50:])),
    "not-a-coding": coded("utf-8", BODY),
    "dropped-once": lambda asked: (
        CLOSE_CONNECTION if asked.attempt == 1 else ScriptedResponse(BODY)
    ),
    "cut-short-once": lambda a: (
        ScriptedResponse(wire=OK + SIZE + b"\r\n<ti") if a.attempt == 1 else ScriptedResponse(BODY)
    ),
    "no-body-twice": lambda a: (
        ScriptedResponse(wire=OK + SIZE + b"\r\n") if a.attempt < 3 else ScriptedResponse(BODY)
    ),
    "longer-header": ScriptedResponse(BODY, headers={"Content-Security-Policy": "x" * 120_000}),
    "busy-twice": lambda asked: (
        ScriptedResponse(status=502) if asked.attempt < 3 else ScriptedResponse(BODY)
    ),
}
TRUNCATED = {
    "cut-short": ScriptedResponse(wire=OK + b"Content-Length: 99999\r\n\r\n" + BODY),
    "no-last-chunk": ScriptedResponse(wire=CHUNKED + CHUNK),
    "endless": lambda asked: ScriptedResponse(
        itertools.chain([BODY], itertools.repeat(b" " * 65536))
    ),
    "bomb": coded("gzip", gzip.compress(BODY + b" " * 30_000_000, 1)),
    "zstd-bomb": coded("zstd", zstd.compress(BODY + b" " * 30_000_000)),
    "drip": drip,
}
FAILED = {
    "dropped": (CLOSE_CONNECTION, (None, "broken", "protocol")),
    "garbage": (ScriptedResponse(wire=b"\x00\x01 not HTTP"), (None, "broken", "protocol")),
    "half-a-head": (ScriptedResponse(wire=OK), (None, "broken", "protocol")),
    "false-gzip": (coded("gzip", BODY), (None, "broken", "protocol")),
    "silent": (ScriptedResponse(wait=60), (None, "broken", "timeout")),
    "gone": (ScriptedResponse(page("/from-an-error-page"), 410), (410, "broken", "http-error")),
    "members": (ScriptedResponse(status=401), (401, "unverified", "blocked")),
    "challenge": (
        ScriptedResponse(status=503, headers={"CF-Mitigated": "challenge"}),
        (503, "unverified", "blocked"),
    ),
}


@pytest.fixture(scope="module")
def crawled(module_shell, module_serve):
    answers = WHOLE | TRUNCATED | {name: answer for name, (answer, _) in FAILED.items()}
    answers["radio"] = lambda asked: ScriptedResponse(
        itertools.repeat(b"\0" * 65536), type="audio/mpeg"
    )
    answers["empty"] = ScriptedResponse(status=204)
    site = module_serve({f"/{name}": answer for name, answer in answers.items()})
    site.routes["/"] = page(*site.routes)
    # Only those that never end are given a timeout that a busy machine could run into.
    module_shell.crawl(site, "--exclude", "drip|silent", "--max-size", "1MiB")
    module_shell.sitespider("resume", "--exclude", "", "--timeout", 3)
    return site, module_shell.rows()


@pytest.mark.parametrize("name", WHOLE)
def test_read_whole(crawled, name):
    row = crawled[1][f"/{name}"]
    assert (row["result"], row["reason"], row["title"], row["size"]) == (
        "ok",
        None,
        "Here",
        len(BODY),
    )


@pytest.mark.parametrize("name", TRUNCATED)
def test_read_as_far_as_it_goes(crawled, name):
    row = crawled[1][f"/{name}"]
    assert (row["status"], row["result"], row["reason"], row["title"]) == (
        200,
        "ok",
        "truncated",
        "Here",
    )
    assert row["size"] <= 2**20


@pytest.mark.parametrize("name", FAILED)
def test_the_row_says_why_not(crawled, name):
    assert crawled[1].outcome(f"/{name}") == FAILED[name][1]


def test_no_more_is_read_than_is_needed(crawled):
    site, rows = crawled
    assert rows.outcome("/radio") == (200, "ok", None)
    assert rows.outcome("/empty") == (204, "ok", None)
    assert site.streamed < 40_000_000
    assert site.hits["/challenge"] == site.hits["/gone"] == 1
    assert "/from-an-error-page" not in rows
