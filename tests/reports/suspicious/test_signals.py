"""The signals and their scoring, tested without a crawl."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitespider.parse.document import Document
from sitespider.policy.typos import is_one_edit_apart
from sitespider.policy.urls import absolute
from sitespider.reports.suspicious.blocklists import Blocklist
from sitespider.reports.suspicious.deception import text_signals
from sitespider.reports.suspicious.domains import owner_of
from sitespider.reports.suspicious.lookalikes import Lookalikes
from sitespider.reports.suspicious.placement import read_placements
from sitespider.reports.suspicious.signals import (
    CRITICAL,
    HINT,
    MODERATE,
    STRONG,
    WEAK,
    Signal,
    level_of,
    score_of,
)
from sitespider.reports.suspicious.spam_terms import find_spam

URL = "https://out.example/"
LINK = f'<a href="{URL}">text</a>'
CATEGORIES = st.sampled_from(["hidden", "stray", "text", "host", "words", "company", "change"])


def signals(weights):
    return st.lists(st.builds(Signal, CATEGORIES, st.sampled_from(weights), st.just("")))


def weight_of(source):
    document = Document("https://site.example/", source.encode(), "text/html; charset=utf-8")
    placements = read_placements(document, lambda url: True, lambda link: False)
    return max((signal.weight for each in placements.values() for signal in each), default=None)


@given(signals([HINT, WEAK]), signals([MODERATE]))
def test_weak_signals_never_make_a_high_finding(weak, moderate):
    assert level_of(score_of(weak + moderate[:1])) != "high"


@given(signals(range(CRITICAL + 1)), signals(range(CRITICAL + 1)))
def test_another_signal_never_lowers_the_score(some, more):
    assert score_of(some + more) >= score_of(some)


@given(st.text("abc", max_size=5), st.text("abc", max_size=5))
def test_one_edit_apart_agrees_with_brute_force(one, other):
    splits = [(one[:n], one[n:]) for n in range(len(one) + 1)]
    edits = {a + x + b[cut:] for a, b in splits for x in ("", *"abc") for cut in (0, 1)}
    edits |= {a + b[1::-1] + b[2:] for a, b in splits}
    assert is_one_edit_apart(one, other) == (other in edits - {one})


@pytest.mark.parametrize(
    ("host", "weight"),
    [
        ("аррӏе.com", CRITICAL),
        ("hіllgarden.org", CRITICAL),
        ("rosеs.example", STRONG),
        ("сосо.com", MODERATE),
        ("paypa1.com", STRONG),
        ("hillgardem.org", MODERATE),
        ("hill-garden.org", WEAK),
        ("hillgärden.org", WEAK),
        ("hillgarden.de", 0),
        ("google.co.uk", 0),
        ("пример.рф", 0),
        ("ελλάδα.gr", 0),
        ("apply.com", 0),
    ],
)
def test_look_alike_hosts(host, weight):
    owner = owner_of(absolute(f"https://{host}/"))
    assert score_of(Lookalikes(["hillgarden.org"]).signals(owner, False)) == weight


@pytest.mark.parametrize(
    ("text", "url", "weight"),
    [
        ("paypal.com", "https://out.example/paypal.com/login", STRONG),
        ("Log in at https://mybank.co.uk/", "https://out.example/", MODERATE),
        ("mybank.de", "https://out.example/", MODERATE),
        ("mybank.de", "https://mybank.com/", WEAK),
        ("WWW.MYBANK.DE", "https://login.mybank.de/", 0),
        ("paypal.com", "https://out.example/?to=https%3A%2F%2Fwww.paypal.com", WEAK),
        ("Please log in to your account at https://www.paypal.com/in now", URL, STRONG),
        ("What we think of the new fees at paypal.com", URL, 0),
        ("PAYPAL.COM", URL, STRONG),
        ("Level.INFO", URL, 0),
        ("bakery.example", "https://203.0.113.9/", WEAK),
        ("paypal.com", "https://203.0.113.9/", STRONG),
        ("java.net", "https://out.example/api/java/net/", 0),
        ("ASP.NET and Node.js", "https://out.example/", 0),
        ("ann@mybank.com", "https://out.example/", 0),
    ],
)
def test_text_that_shows_another_address(text, url, weight):
    assert score_of(text_signals(text, url, owner_of(url), owner_of(URL))) == weight


@pytest.mark.parametrize(
    ("css", "attributes", "weight"),
    [
        (".x{display:none}", "", MODERATE),
        (".x{display:none} .x{display:block}", "", None),
        ("#y{display:none} .x{display:block}", "", MODERATE),
        (".x{display:none}", 'style="display:block"', None),
        (".x{display:none!important}", 'style="display:block"', MODERATE),
        ("aside .x{display:none}", "", None),
        ("body > div.x{DISPLAY:/* */NONE}", "", MODERATE),
        (".x::before{display:none}", "", None),
        (".x{display:none} .x.open{display:block}", "", HINT),
        (".x{display:none} @media (min-width:600px){.x{display:block}}", "", HINT),
        ("div:hover{opacity:.8}", 'style="opacity:0"', MODERATE),
        ("body{display:none}", "", None),
        ("", 'style="left:-9999px"', None),
        ("", 'style="height:0"', None),
        (".x{background:black} .x a{color:rgb(0,0,0)}", "", STRONG),
        (".x{visibility:hidden} a{visibility:visible}", "", None),
        (".x{font-size:0} .x>*{font-size:1em}", "", None),
        (".x{display:none}</style><style>.x{display:block}", "", None),
        ("", 'style="transform:translate(0, -80em)"', STRONG),
        ("", 'style="transform:translateX(-100%)"', None),
        ("", 'style="filter:opacity(0)"', MODERATE),
        ("", 'style="filter:opacity(0.8)"', None),
        ("", 'style="clip-path:circle(0)"', MODERATE),
        ("a{cursor:text;text-decoration:none}", "", MODERATE),
        ("a{text-decoration:none}", "", None),
    ],
)
def test_the_cascade(css, attributes, weight):
    assert (
        weight_of(f'<style>{css}</style><div id="y" class="x" {attributes}>{LINK}</div>') == weight
    )


@pytest.mark.parametrize(
    ("script", "weight"),
    [
        ("""document.write('<sty'+'le>.x{margin-left:-900px}<\\/style>');""", STRONG),
        ("""<!--\ndocument.writeln("<p>", "<b style='display:none'>")\n//-->""", MODERATE),
        ("""if (old) document.write('<style>.x{display:none}</style>')""", None),
        ("""document.querySelector('.x').style.display = 'n' + "one";""", MODERATE),
        ("""document.getElementById('y').style.display = ''""", None),
        ("""$('#y').hide()""", MODERATE),
        ("""jQuery(".x").css("font-size", "0")""", STRONG),
        ("""$('#y').hide(); $('h1').click(() => $('#y').show())""", None),
    ],
)
def test_what_a_plain_script_hides(script, weight):
    assert weight_of(f'<script>{script}</script><div id="y" class="x">{LINK}</div>') == weight


@pytest.mark.parametrize("text", ["V.I.A.G.R.A", "get c i a l i s", "v1agra"])
def test_a_spam_word_in_disguise(text):
    assert [term.topic for term in find_spam(text).terms] == ["pills"]


PIECES = r"""<div>|</div>|<p style="|">|<style>|</style>|</html>|<html>|<!--|{|}|(|)|;|:|,|.|#
|@media|@|a| |-9999px|1e999|9999999999999999|color:|background:|rgb(|clip:|font-size:
|display:none|\\
|position:absolute;left:|<iframe src=//x.example width=1>|</iframe>|<frameset>|<svg>|<noscript>
|<a href=//é@[>|<a href="http://u:p@xn--/">|<a href="http://a@../">|<font color=zzz>
|<form action=//f.example>|<base href=//b.example/>|<a href="http://[::ffff:1.2.3.4]/">"""


@given(st.lists(st.sampled_from([*PIECES.split("|"), LINK]), max_size=40))
def test_any_markup_gets_a_valid_weight(pieces):
    assert weight_of("".join(pieces) + LINK) in (None, HINT, WEAK, MODERATE, STRONG)


def test_very_deep_nesting():
    assert weight_of(f"<style>a{{color:{'(' * 5000}}}</style>{'<div>' * 5000}{LINK}") is None


@pytest.mark.parametrize(
    "content",
    [
        b"bad.example\n",
        b"\xef\xbb\xbfBAD.Example.\r\n\r\n",
        "bad.example\r\n".encode("utf-16"),
        b"127.0.0.1 localhost\n::1 localhost\n0.0.0.0\tother.example bad.example # good.example\n",
        b"[Adblock Plus]\n! good.example\n||bad.example^$third-party\n@@||good.example^\n",
        b"good.example##.advert\n*.bad.example\n",
        b"List from good.example\n\nid;url;source\n1;hxxp://bad[.]example/;good.example\n",
        b'"7","2026-01-02 10:00:00","https://www.bad.example/a/","https://good.example/7"\n',
        b"# source,URL\ngood.example,bad.example\n",
        b"other.example, bad.example\n",
        b"bad.example  seen in May\n",
        b"other.example\ndomain:bad.example\n",
        b"other.example\naddress=/bad.example/0.0.0.0\n",
        b"other.example\n- bad.example\n",
    ],
)
def test_a_blocklist_as_people_save_one(tmp_path, content):
    (tmp_path / "list").write_bytes(content)
    blocklist = Blocklist(str(tmp_path / "list"))
    assert blocklist.entry_for("http://www.bad.example/a/b?c")
    for url in ("http://good.example/7", "http://notbad.example/a/", "http://127.0.0.1/"):
        assert blocklist.entry_for(url) is None


def test_a_listed_url_matches_the_urls_under_it(tmp_path):
    (tmp_path / "list").write_text("https://bücher.example/a\n203.0.113.9\nhttp://127.0.0.2:81/\n")
    listed = Blocklist(str(tmp_path / "list")).entry_for
    host = absolute("http://bücher.example/")
    assert all(
        map(listed, [f"{host}a", f"{host}a?x", "http://203.0.113.9:8/", "http://127.0.0.2:81/a"])
    )
    assert not any(map(listed, [host, f"{host}ab", "http://127.0.0.2:82/"]))
