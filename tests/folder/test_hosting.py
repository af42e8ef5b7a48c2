"""A folder's answers, which are those of a static host."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitespider.folder.rules import RedirectRules
from sitespider.folder.site import FolderSite
from sitespider.folder.sites import FolderSites
from sitespider.options import DEFAULTS

ORIGIN = "https://docs.example"
FILES = ("index.html", "rates.html", "guide/index.html", "app/index.html", "kept.html")
RULES = """\ufeff# Moved\r
/old   /rates.html
/blog/:year/:slug  /posts/:slug?year=:year  302
/news/*  /blog/:splat
/shop id=:id  /item/:id  307
/kept.html  /rates.html
/forced/index.html  /rates.html  301!
/secret/*  /404.html  404
/lost/*  /404.html
/app/*  /app/index.html  200
/alias  /rates.html  200
/local  /rates.html  302  Country=de
https://docs.example/whole  https://other.example/
not a rule
"""


@pytest.fixture(scope="module")
def root(module_shell):
    for name in (*FILES, "forced/index.html"):
        module_shell.write(f"out/{name}", "")
    module_shell.write("out/404.html", f"<link rel=canonical href={ORIGIN}/404/>")
    module_shell.write("private.html", "")
    return module_shell.write("out/_redirects", RULES).parent


@pytest.mark.parametrize(
    ("path", "status", "location"),
    [
        ("/rates.html", 200, None),
        ("/rates", 404, None),
        ("/Rates.html", 404, None),
        ("/guide", 301, f"{ORIGIN}/guide/index.html"),
        ("/404/", 301, f"{ORIGIN}/404.html"),
        ("/old/", 301, "/rates.html"),
        ("/blog/2020/a%20b", 302, "/posts/a%20b?year=2020"),
        ("/blog/2020", 404, None),
        ("/news/a/b", 301, "/blog/a/b"),
        ("/news", 301, "/blog/"),
        ("/shop?id=7", 307, "/item/7"),
        ("/shop", 404, None),
        ("/kept.html", 200, None),
        ("/forced/index.html", 301, "/rates.html"),
        ("/secret/a", 404, None),
        ("/lost/a", 404, None),
        ("/status/404", 404, None),
        ("/app/any", 302, f"{ORIGIN}/app/index.html#"),
        ("/app/lost.png", 404, None),
        ("/alias", 301, f"{ORIGIN}/rates.html"),
        ("/local", 404, None),
        ("/whole", 301, "https://other.example/"),
    ],
)
def test_answers(root, path, status, location):
    answer = FolderSite(root, f"{ORIGIN}/").answer(ORIGIN + path)
    assert (answer.status, answer.location) == (status, location)


def test_clean_urls(root):
    site = FolderSite(root, f"{ORIGIN}/v2/", clean_urls=True)
    assert site.file_at(f"{ORIGIN}/v2/rates?a") == root / "rates.html"
    assert site.file_at(f"{ORIGIN}/v2/rates/") is None
    assert site.file_at(f"{ORIGIN}/rates") is None


@given(st.lists(st.sampled_from(["..", "%2e%2e", "/", "%2F", "\\", "%00", "private", "guide"])))
def test_no_url_names_a_file_outside_the_folder(root, parts):
    file = FolderSite(root, f"{ORIGIN}/", clean_urls=True).file_at(f"{ORIGIN}/{''.join(parts)}")
    assert file is None or file.resolve().is_relative_to(root)


@given(st.from_regex(r"[a-z%:/]{0,8}", fullmatch=True).map(lambda s: s.replace("%", "%25")))
def test_a_splat_carries_the_rest_of_the_path(rest):
    match = RedirectRules("/a/* /b/:splat", ORIGIN).match(f"{ORIGIN}/a/{rest}", has_file=False)
    assert match.target.replace("%3A", ":") == f"/b/{rest}"


@pytest.mark.parametrize(
    "markup",
    ["<img src=/a.png>", f'<img srcset="{ORIGIN}/a.png 2x">', "<style>a{b:url(../../a.png)}"],
)
def test_a_single_files_root_is_where_its_links_are_found(shell, markup):
    shell.write("out/a.png", "")
    file = shell.write("out/a/b/page.html", markup)
    [site] = FolderSites(DEFAULTS.updated({"folder": str(file)}), f"{ORIGIN}/")
    assert (site.root, site.pages()) == (shell.folder / "out", [file])
