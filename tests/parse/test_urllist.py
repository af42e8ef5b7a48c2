"""Reading a list of URLs from a file."""

import pytest

from sitespider.errors import UsageError
from sitespider.parse.urllist import read_url_list

A, B = "https://a.example/x?ids=1,2", "https://b.example/y"


def listed(tmp_path, content):
    (path := tmp_path / "list").write_bytes(content if type(content) is bytes else content.encode())
    return read_url_list(str(path))


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}",
        f"\ufeff\r\n  {A}  \r\n\r\n# {A}\r\n#{A}\r\n{B}\r\n",
        f"{A}\r{B}\r",
        f"{A} {B}",
        f"- {A}\n- {B}",
        "Address\na.example/x?ids=1,2\n//b.example/y",
        f"export.csv\n{A}\n{B}",
        f'URL,Visits\n"{A}",5\n{B},7\nTotal,12',
        f"sep=;\nPages of 2024;;\n;;\nName;URL\nÉté;{A}\nb;{B}".encode("cp1252"),
        f"URL\tNote\n{A}\tone, two\n{B}\t".encode("utf-16"),
        f"New URL;Old URL\n{B}/1;{A}\n{B}/2;{B}",
        f"| url | n |\n| --- | --- |\n| {A} | 1 |\n| {B} | 2 |",
    ],
)
def test_a_list_reads_the_same_however_it_is_saved(tmp_path, content):
    assert listed(tmp_path, content) == [A, B]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("URL\n\n", "holds no URLs"),
        (f"{B}\n/about", "Row 2 .* '/about'"),
        (f"{B}\n\nhtps://b.example/", "Row 3 .* 'htps://b.example/'"),
        (b"PK\x03\x04", "save it as CSV"),
    ],
)
def test_no_row_of_a_list_is_dropped_in_silence(tmp_path, content, words):
    with pytest.raises(UsageError, match=words):
        listed(tmp_path, content)
