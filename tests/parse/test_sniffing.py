"""Bodies on which the libraries that sniff types and encodings fail."""

import pytest

from sitespider.parse.encoding import decode, encoding_of
from sitespider.parse.mime import media_type


@pytest.mark.parametrize("body", [b"\r\n" * 20, b" " * 2000 + b"<html>", b" " * 20 + b"<"], ids=len)
def test_white_space_with_no_declared_type_is_text(body):
    assert media_type("", body) == "text/plain"


def test_a_body_may_end_inside_a_meta_tag():
    body = "<p>é<meta".encode()
    assert (encoding_of(body), decode(body).strip()) == ("utf-8", "<p>é<meta")
