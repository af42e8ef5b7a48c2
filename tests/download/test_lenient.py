"""Finding the end of a head that libcurl has refused."""

from itertools import chain, repeat

import pytest

from sitespider.download.lenient import split_head

HEAD = b"\r\n\r\nHTTP/1.1 200 OK\r\nA: b"


@pytest.mark.parametrize("blank_line", [b"\r\n\r\n", b"\n\n", b"\n\r\n", b"\r\n\n"])
def test_the_head_ends_at_the_same_place_however_it_is_divided(blank_line):
    data = HEAD + blank_line + b"body\n\n"
    for cut in range(1, len(data)):
        chunks = iter([data[:cut], data[cut:]])
        head, rest = split_head(chunks)
        assert (head, rest + b"".join(chunks)) == (HEAD, b"body\n\n")


def test_an_endless_status_line_is_given_up_even_in_small_chunks():
    assert split_head(chain([b"HTTP/1.1 200 "], repeat(b"AAAA"))) == (b"", b"")
