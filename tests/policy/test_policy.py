"""The pure decisions: start URLs, scope, logout links, addresses, robots.txt and novelty."""

import re
from email.utils import formatdate
from time import time
from urllib.parse import urljoin

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitespider.errors import UsageError
from sitespider.items import Link
from sitespider.options import DEFAULTS, OPTIONS, read_options
from sitespider.policy import logout, urls
from sitespider.policy.addresses import AddressGuard, address_scope
from sitespider.policy.admission import Policy, Role
from sitespider.policy.novelty import Novelty
from sitespider.policy.robots import RobotsRules
from sitespider.policy.scope import Site
from sitespider.policy.verdicts import retry_after

SITE = "https://www.shop.example"


@pytest.mark.parametrize(
    ("typed", "url", "login"),
    [
        (" Shop.Example ", "https://shop.example/", None),
        ("localhost:8000/a#b", "http://localhost:8000/a", None),
        ("[::1]:81", "http://[::1]:81/", None),
        ("münchen.example:443", "https://xn--mnchen-3ya.example/", None),
        ("http://me:p%40ss@a.example", "http://a.example/", "me:p@ss"),
    ],
)
def test_a_start_url_as_typed(typed, url, login):
    assert urls.read_start_url(typed) == (url, login)


@pytest.mark.parametrize(
    ("scope", "url", "inside"),
    [
        ("host", "http://shop.example/", True),
        ("host", "https://www.shop.example./", True),
        ("host", "https://www.shop.example:8443/", False),
        ("host", "https://blog.shop.example/", False),
        ("domain", "https://blog.shop.example/", True),
        ("domain", "https://myshop.example/", False),
        ("path", f"{SITE}/docs", True),
        ("path", f"{SITE}/docs2/", False),
        ("any", "https://else.example/", True),
    ],
)
def test_scope(scope, url, inside):
    assert Site(f"{SITE}/docs/intro", scope=scope).contains(url) is inside


def test_secrets_are_for_the_site_as_named_and_never_sent_in_the_clear():
    site = Site(f"{SITE}/", "https://moved.example/", "any", ["cdn.example:8443"])
    trusted = {SITE, "https://shop.example", "https://a.cdn.example:8443"}
    others = {"http://www.shop.example", "https://moved.example", "https://cdn.example"}
    assert set(filter(site.trusts, trusted | others)) == trusted


@pytest.mark.parametrize(
    ("path", "is_followed"),
    [
        ("/logout", False),
        ("/?action=sign_out", False),
        ("/auth/logout-user", False),
        ("/accountLogout.do", False),
        ("/wp-login.php?action=dologout&n=1", False),
        ("/user/logout/4f9a", False),
        ("/blogout", True),
        ("/wiki/Sign-off_process", True),
        ("/docs/single-logout", True),
        ("/projects/signoff/issues/1", True),
        ("/assets/logout.js", True),
        ("/how-to-log-out-of-x", True),
    ],
)
def test_a_logged_in_crawl_skips_logout_links(path, is_followed):
    policy = Policy(DEFAULTS, Site(f"{SITE}/"), has_session=True)
    assert (policy.why_skipped(SITE + path, Role.PAGE, 1) != "action") is is_followed


def test_a_text_that_is_only_about_logging_out_is_followed():
    logging_out = "Log out", "logout (me@a.example)", "Sign out of GitHub", "Se déconnecter"
    about_it = "How to log out", "Sign-off process", "Logout API reference", "Blogout"
    assert all(map(logout.in_text, logging_out))
    assert not any(map(logout.in_text, about_it))


@pytest.mark.parametrize(
    ("reach", "addresses"),
    [
        ("public", "93.184.215.14 2606:4700::1 ::ffff:8.8.8.8"),
        ("private", "127.0.0.1 10.1.2.3 172.16.0.1 192.168.0.1 100.64.0.1 0.0.0.0 224.0.0.1"),
        ("private", "::1 [::1] fd00::1 ::ffff:10.0.0.1 64:ff9b::7f00:1 2002:a00:1:: a.localhost"),
        ("link-local", "169.254.1.1 fe80::1 fe80::1%eth0 ::ffff:169.254.1.1"),
    ],
)
def test_address_scope(reach, addresses):
    assert set(map(address_scope, addresses.split())) == {reach}


@given(st.ip_addresses())
def test_the_guard_lets_a_public_site_reach_only_public_addresses(address):
    guard = AddressGuard(SITE, (), None)
    guard.record_response(SITE, "93.184.215.14")
    reached = getattr(address, "sixtofour", None) or address
    for origin in (SITE, "https://other.example"):
        assert not guard.allows(origin, str(address)) or reached.is_global


def test_link_local_addresses_must_be_named():
    guard = AddressGuard("http://10.0.0.1", (), None)
    guard.record_response("http://10.0.0.1", "10.0.0.1")
    assert guard.allows("http://10.0.0.2", "10.0.0.2")
    assert not guard.allows("http://169.254.1.1", "169.254.1.1")
    assert AddressGuard("http://169.254.1.1", (), None).allows("http://169.254.1.1", "169.254.1.1")


@pytest.mark.parametrize(
    ("rules", "path", "is_allowed"),
    [
        ("User-agent: *\nDisallow: /a\nAllow: /a/b", "/a/b/c", True),
        ("User-agent: *\nDisallow: /a\nAllow: /a", "/a", True),
        ("User-agent: *\nDisallow: /*.php$", "/x.php?q", True),
        ("User-agent: *\nDisallow: /é", "/%C3%A9", False),
        ("User-agent: site\nUser-agent: sitespider-pro\nDisallow: /", "/", True),
        (
            "User-agent: sitespider\nDisallow: /a\n\nUser-agent: SiteSpider\nDisallow: /b",
            "/b",
            False,
        ),
        ("User-agent: *\nDisallow: /\nUser-agent: sitespider\nDisallow:", "/", True),
        ("User-agent: *\nDisallow: /\nAllow: /index.html", "/", False),
        ("User-agent: *\nDisallow: /a?to=https://b", "/a?to=https%3A%2F%2Fb", False),
        ("User-agent: *\nDisallow: /*to=%2fb", "/a?to=/b", False),
        ("User-agent: *\nDisallow: /a/b", "/a%2Fb", True),
        ("User-agent: *\n# Once\u2028Disallow: /", "/", True),
    ],
)
def test_robots_rules(rules, path, is_allowed):
    assert RobotsRules(rules).allows(SITE + path) is is_allowed


@given(
    st.lists(st.tuples(st.booleans(), st.from_regex(r"/[ab/*]{0,4}\$?", fullmatch=True))),
    st.from_regex(r"/[ab/]{0,5}", fullmatch=True),
)
def test_the_longest_robots_rule_decides_and_allow_wins_a_tie(rules, path):
    lines = [f"{'Allow' if allows else 'Disallow'}: {pattern}" for allows, pattern in rules]
    matching = [(len(p), allows) for allows, p in rules if re.match(p.replace("*", ".*"), path)]
    parsed = RobotsRules("\n".join(["User-agent: *", *lines]))
    assert parsed.allows(SITE + path) is max(matching, default=(0, True))[1]


def test_retry_after_as_seconds_or_a_date():
    assert retry_after(" 12 ") == 12
    assert 98 < retry_after(formatdate(time() + 100, usegmt=True)) <= 100
    assert retry_after("soon") is None


def test_options_as_people_type_them():
    typed = {"max_pages": "10,000", "max_time": "1.5 h", "max_size": "2MB", "robots": "No"}
    assert list(read_options(typed).values()) == [10_000, 5400, 2_000_000, False]


@given(st.sampled_from(sorted(OPTIONS)), st.text(max_size=12))
def test_any_value_is_read_or_refused_by_name(name, value):
    try:
        DEFAULTS.updated(read_options({name: value}))
    except UsageError as error:
        assert name in str(error)


@pytest.mark.parametrize(
    ("kind", "url", "is_new_on_each_page"),
    [
        ("img", "/i/{}.jpg?v=3", True),
        ("img", "/image.php?500{}", True),
        ("img", "/thumb?id={}&w=1&h=2&fit=crop&fm=jpg&q=80", True),
        ("iframe", "https://video.example/embed/x{}", True),
        ("a", "/issues/{}.pdf", True),
        ("img", "/logo.png?{}", False),
        ("img", "/count.php?170000000{}", False),
        ("img", "/pixel.gif?page=/p/{}", False),
        ("img", "/captcha.php?id={}f", False),
        ("a", "/print.pdf?month={}", False),
    ],
)
def test_what_makes_a_page_fresh(kind, url, is_new_on_each_page):
    novelty = Novelty()
    links = [Link(urljoin(SITE, url.format(n)), "", kind) for n in range(3)]
    is_fresh = [
        novelty.has_new_title_or_links(f"{SITE}/p/{n}", "Page", [links[n]]) for n in range(3)
    ]
    assert is_fresh[-1] is is_new_on_each_page
