"""Reading what users supply: URL lists, cookie files, folders, locations and patterns."""

import pytest

from sitespider.errors import UsageError
from sitespider.job.seeds import read_seeds
from sitespider.options import read_options
from sitespider.parse.cookies import read_cookies
from sitespider.parse.urllist import read_url_list
from sitespider.store.postgres_url import PostgresUrl

A, B, C = (f"https://a.example/{name}" for name in "abc")


def saved(folder, content):
    (path := folder / "file").write_text(content)
    return str(path)


@pytest.mark.parametrize(
    "content",
    [
        f"Old URL,New URL\na.example/a,{C}\na.example/b,{C}",
        f"URL to redirect,Redirect\n{A},{C}\n{B},{C}",
        f"Redirect to,Redirect from\n{C},{A}\n{C},{B}",
        f"Host,Path,URL\na.example,/a,{A}\na.example,/b,{B}",
        f"Site,{C}\n\nid,name,URL\n1,x,{A}\n2,y,{B}",
        f'url,note\n{A},"x\n# y"\n# {C},z\n{B},z',
    ],
)
def test_the_column_of_old_addresses_is_read(tmp_path, content):
    assert read_url_list(saved(tmp_path, content)) == [A, B]


def test_a_comma_in_a_plain_list_is_part_of_its_url(tmp_path):
    urls = [f"{A}/Paris,_Texas", f"{A}/Rome,_Georgia"]
    assert read_url_list(saved(tmp_path, "\n".join(urls))) == urls


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (f"Old,New\n/a,{A}\n/b,{B}", "Row 2 .* '/a'"),
        (f"/a,{A}\n/b,{B}", "Row 1 .* '/a'"),
        (f'URL,Title\n{A},x\n{B},"open\n{C},x', "Row 3 .* quote"),
        (f"{A}\nhttps//a.example/x", "Row 2"),
    ],
)
def test_a_list_that_would_be_misread_is_refused(tmp_path, content, words):
    with pytest.raises(UsageError, match=words):
        read_url_list(saved(tmp_path, content))


def test_cookies_lose_a_port_and_must_not_all_have_expired(tmp_path):
    live, dead = "a.example:8000 FALSE / FALSE 0 a 1", "a.example FALSE / FALSE 1000 b 2"
    assert read_cookies(saved(tmp_path, f"{live}\n{dead}")) == [
        "a.example\tFALSE\t/\tFALSE\t0\ta\t1"
    ]
    with pytest.raises(UsageError, match="no live cookies"):
        read_cookies(saved(tmp_path, dead))


def test_a_folder_is_read_through_its_symbolic_links_and_each_file_once(tmp_path):
    for path in ("site/v2/a.html", "elsewhere/b.html"):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).touch()
    links = {"latest": "v2", "more": "../elsewhere", "up": "..", "dangling.html": "nothing"}
    for name, target in links.items():
        (tmp_path / "site" / name).symlink_to(target)
    seeds = read_seeds({"folder": str(tmp_path / "site"), "start_url": "a.example"})
    assert seeds.urls == ["https://a.example/more/b.html", "https://a.example/v2/a.html"]


@pytest.mark.parametrize("db", ["host=h password=secret", "postgresql:/me:secret@h/db"])
def test_a_mistyped_server_is_not_taken_for_a_file(db):
    with pytest.raises(UsageError, match="postgresql://") as refusal:
        PostgresUrl.read(db)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("pattern", ["(", "a{99999999999}", "(" * 5000 + ")" * 5000])
def test_any_bad_pattern_is_a_usage_error(pattern):
    with pytest.raises(UsageError, match="needs a regular expression"):
        read_options({"exclude": pattern})
