"""Markup that hides a link, and markup that only seems to."""

import pytest

from sitespider.reports.suspicious.signals import HINT, MODERATE, STRONG, WEAK
from tests.reports.suspicious.test_signals import LINK, URL, weight_of

OFF_SCREEN = 'style="position:absolute;left:-9999px"'
SHEET = "<link rel=stylesheet href=/s.css>"


@pytest.mark.parametrize(
    ("style", "weight"),
    [
        *((f"font-size:{x}", None) for x in ("2vmin", "2ex", "1pc", "1lh", ".12rem", ".5vw")),
        *((f"font-size:{x}", STRONG) for x in ("0", "0em", "1pt", ".01rem", "1%")),
        ("font:1px Arial", STRONG),
        ("font:0/0 a", STRONG),
        ("font:italic 700 1px/2 a", STRONG),
        ("font:700 14px/0 a", None),
        ("font-size:0;font:large a", None),
        ("font:0/0 a;background:url(seal.png)", HINT),
        ("margin:0 0 0 -9999px", STRONG),
        ("margin:-9999px auto 0", STRONG),
        ("margin:0 -9999px;padding:0 9999px", None),
        ("margin-left:-9999px;margin:0", None),
        ("position:absolute;inset:-9999px auto auto -9999px", STRONG),
        ("position:absolute;inset:0", None),
        ("position:absolute;top:5200px", None),
        ("position:absolute;bottom:-600px", None),
        ("position:fixed;top:5200px", STRONG),
        ("height:2lh;overflow:hidden", None),
        ("color:white", None),
    ],
)
def test_lengths_and_shorthands(style, weight):
    assert weight_of(f'<div style="{style}">{LINK}</div>') == weight


@pytest.mark.parametrize(
    ("css", "weight"),
    [
        ("", STRONG),
        (".f{background:none}", STRONG),
        (".f{background:#111;background-color:#fff}", STRONG),
        (".f{background-color:#fff;background:#111}", None),
        (":root{background:#111}", None),
        (".f{background:rgb(20 20 20)}", HINT),
        (".f{background:oklch(.2 .02 250)}", HINT),
        (".f{background:rgb(from white 0 0 calc(b))}", HINT),
        (".f{background:url(a.jpg);background-color:#fff}", HINT),
        (".f{position:absolute}", HINT),
        ("[data-theme=dark]{background:#111}", HINT),
        ("*{background:#111}", HINT),
        ("html{color-scheme:dark}", HINT),
        ("@layer base{.f{background:#111}}", HINT),
        ("@supports (top:0){.f{background:#111}}", HINT),
        ("body{.f{background:#111}}", HINT),
        ("@import 'theme.css';", HINT),
        ("</style><meta name=color-scheme content=dark><style>", HINT),
        ("</style><script src=/tailwind.js></script><style>", HINT),
    ],
)
def test_a_white_link_is_hidden_only_if_its_background_is_known(css, weight):
    assert (
        weight_of(f"<style>{css}</style><style>a{{color:#fff}}</style><p class=f>{LINK}") == weight
    )


@pytest.mark.parametrize(
    ("markup", "weight"),
    [
        (f'{SHEET}<ul style="font-size:0"><li>{LINK}', HINT),
        (f'{SHEET}<p class=row style="font-size:0">{LINK}', HINT),
        (f'{SHEET}<p style="font-size:0">{LINK}', MODERATE),
        (f'{SHEET}<p class=row style="font-size:1px">{LINK}', STRONG),
        (f'<style>a{{color:inherit}}</style><p style="color:#fff">{LINK}', STRONG),
        (f"<style>:not(.a, .b, .c){{display:none}}</style><p class=b>{LINK}", None),
        (f'<article class="post tag-mobile category-social"><div {OFF_SCREEN}>{LINK}', STRONG),
        (f'<div class="site has-main-navigation"><div {OFF_SCREEN}>{LINK}', STRONG),
        (f"<li class=has-dropdown><div {OFF_SCREEN}>{LINK}", HINT),
        (f"<div class=category-menu><div {OFF_SCREEN}>{LINK}", HINT),
        (f"<div lang=en><div><div hidden>{LINK}", MODERATE),
        (f"<div lang=en {OFF_SCREEN}>{LINK}", STRONG),
        (f"<div lang=cy hidden>{LINK}", HINT),
        (f"<a rel=me {OFF_SCREEN} href={URL}>text</a>", STRONG),
        (f"<a rel=me hidden href={URL}>text</a>", None),
        (f"<iframe width=0 height=0 srcdoc='{LINK}'></iframe>", STRONG),
        (f"<iframe srcdoc='{LINK}'></iframe>", None),
        (f"<div><template shadowrootmode=open><div {OFF_SCREEN}>{LINK}</div></template>", STRONG),
        (f"<div><template shadowrootmode=open><style>a{{color:#fff}}</style>{LINK}", HINT),
        (f"<base href={URL}><div {OFF_SCREEN}><a href=x>text</a>", STRONG),
        ("<a href=https://demo:demo@out.example/>text</a>", MODERATE),
        ("<a href=https://demo:demo@203.0.113.9/>text</a>", WEAK),
    ],
)
def test_hiding_by_the_surrounding_markup(markup, weight):
    assert weight_of(markup) == weight


def test_a_link_in_a_drawing_is_judged():
    assert weight_of(f'<svg {OFF_SCREEN}><a xlink:href="{URL}">text</a></svg>') == STRONG


def test_pages_that_share_a_sheet_share_only_the_styles_of_like_elements():
    sheet = "<style>.x p a { display: none }</style>"
    bodies = ["<div class='x one'><p>", "<div class='y'><p>", "<div class='x'>", "<div class=x><p>"]
    weights = [weight_of(sheet + body + LINK) for body in bodies]
    assert weights == [MODERATE, None, None, MODERATE]
