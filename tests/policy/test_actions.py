"""Which links are taken for actions, and which tokens are kept out of exports."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitespider.options import DEFAULTS
from sitespider.parse.document import Document
from sitespider.parse.html import read_page
from sitespider.policy import tokens, verbs
from sitespider.policy.admission import Policy, Role
from sitespider.policy.scope import Site
from sitespider.policy.urls import absolute
from tests.support.writer import batch_of, claims_in, new_crawl

SITE = "https://a.example"

ALWAYS = [
    "/ShoppingCart/Add/5", "/add_cart_item.php?id=4", "/cart.php?action=additem&id=4", "/cart/44:1",
    "/wishlist/index/add/product/4/", "/index.php?hash=1a2b3c4d&mark=forums",
    "/p?_wpnonce=0a1b2c", "/w?action=rollback&token=9f%2B%5C", "/d?sectok=ab12",
    "/x?csrfmiddlewaretoken=q", "/course?sesskey=Zx81", "/checkout/form_key/Ab12Cd34/",
    "/i.php?0123456789abcdef0123456789abcdef=1", "/shop/?add-to-cart=5", "/cart/add?id=5",
    "/basket/add/7", "/i.php?route=checkout/cart/add&id=1", "/?controller=cart&add=1&id=3",
    "/AddToCart.aspx?sku=1", "/p.php?action=buy_now&id=1",
]  # fmt: skip
WITH_A_SESSION = [
    "/plans/5/cancel-subscription", "/cancel_booking.php", "/invoices/mark_paid/5",
    "/projects/archive/5", "/deleteproduct.php", "/delete_product_image_file.php",
    "/posts/5/delete", "/comment/delete/5/abc/x", "/deletePost.do", "/deleteuser.php",
    "/m.php?do=remove&id=5", "/i.php?action=markpatrolled", "/i.php?action=formedit",
    "/i.php?title=Special:UserLogout", "/p?delete=4", "/repo/_edit/main/docs/a.md",
    "/posts/5/archive", "/topic/7/lock", "/mark_all_read", "/post-new.php",
    "/beitrag/5/l%C3%B6schen", "/article/3/supprimer", "/%E5%88%A0%E9%99%A4/5", "/wp-admin/",
    "/blog/admin/users", "/i.php?do=admin", "/user/settings/keys", "/commit/1?style=split",
    "/delete/report.pdf", "/x?op=start",
]  # fmt: skip
NEVER = [
    "/plastic-bag-update", "/compare/climate-change",
    "/detail.php?id_annonce=5", "/docs/csrf/overview", "/coins?token=ERC20", "/buy-now",
    "/wiki/Mark_Twain", "/new_arrivals.php", "/delivery.php",
    "/", "/blog/how-to-delete-a-post", "/blog/remove-rust-from-old-tools", "/star-wars",
    "/archive/2020", "/editorial", "/docs/install", "/author/admin/", "/mark/repo/issues/1",
    "/users/1/change/", "/i.php?action=history", "/i.php?id=start", "/coins?token=bitcoin",
    "/list?pageToken=CgwI9", "/cart", "/settings", "/issues?state=closed",
    "/blog/how-to-add-to-cart-with-ajax", "/approved-vendors", "/files/delete.pdf",
]  # fmt: skip


def policy(start="/", has_session=True, **options):
    options = DEFAULTS.updated({"check": "all"} | options)
    return Policy(options, Site(SITE + start), has_session=has_session)


def is_action(path, **how):
    return policy(**how).why_skipped(SITE + path, Role.PAGE, 1) == "action"


def test_urls():
    everything = [*ALWAYS, *WITH_A_SESSION, *NEVER]
    assert [path for path in everything if is_action(path, has_session=False)] == ALWAYS
    assert [path for path in everything if is_action(path)] == [*ALWAYS, *WITH_A_SESSION]


def test_what_the_start_url_has_is_no_evidence():
    assert not is_action("/admin/users/", start="/admin/")
    assert is_action("/admin/users/5/delete/", start="/admin/")
    assert not is_action("/b?token=a1b2c3", start="/a?token=a1b2c3")
    assert is_action("/b?token=d4e5f6", start="/a?token=a1b2c3")


def test_follow_makes_exceptions():
    assert not is_action("/posts/5/edit", follow=["/edit$"])
    assert is_action("/posts/5/delete", follow=["/edit$"])


def test_another_site_gets_no_session_so_only_tokens_and_carts_count_there():
    assert policy().why_skipped("https://b.example/5/edit", Role.PAGE, 1) is None
    assert policy().why_skipped("https://b.example/?add-to-cart=1", Role.PAGE, 1) == "action"


def test_an_embedded_file_is_loaded_wherever_it_is():
    assert policy().why_skipped(f"{SITE}/admin/edit/a.css?token=a1b2", Role.ASSET, 1) is None
    assert policy().why_skipped(f"{SITE}/i.php?action=edit", Role.ASSET, 1) == "action"


COMMANDS = [
    "Yes, delete my account",
    "Delete", "Move to Trash", "Remove this member", "Delete all selected blog posts",
    "Mark as read", "Watch", "Quick Edit", "Beitrag löschen", "Diesen Beitrag jetzt löschen",
    "Supprimer le commentaire", "Eliminar", "Mover a la papelera", "Usuń", "Verwijderen",
    "Удалить", "删除", "删除此文章", "移至回收站", "編輯",
]  # fmt: skip
TITLES = [
    "How to delete a post", "How to delete", "Delete a post in WordPress", "Star Wars", "Archive",
    "Editorial", "Remove rust from old tools", "New to gardening", "Mark Twain", "History",
    "如何删除文章", "删除文章的方法",
]  # fmt: skip


def test_commands_and_titles():
    assert [text for text in (*COMMANDS, *TITLES) if verbs.command_in(text)] == COMMANDS


@pytest.mark.parametrize(
    ("markup", "anonymous", "logged_in"),
    [
        ('<a href=/x data-method="delete" data-confirm="?">Delete</a>', *[Role.UNSAFE_LINK] * 2),
        ('<a href=/x data-turbo-method="post">Go</a>', Role.UNSAFE_LINK, Role.UNSAFE_LINK),
        ('<a href=/x hx-delete="/x">Go</a>', Role.UNSAFE_LINK, Role.UNSAFE_LINK),
        ('<a href=/x onclick="f.submit(); return false">Go</a>', *[Role.UNSAFE_LINK] * 2),
        ("<a href=/x onclick=\"return confirm('?')\">Go</a>", Role.ACTION, Role.ACTION),
        ('<a href=/x class="ajax requireConfirm">Go</a>', Role.ACTION, Role.ACTION),
        ('<map><area href=/x data-confirm="?"></map>', Role.ACTION, Role.ACTION),
        ('<iframe srcdoc="<a href=/x data-confirm>Go</a>"></iframe>', Role.ACTION, Role.ACTION),
        ("<a href=/x>Add to basket</a>", Role.UNSAFE_LINK, Role.UNSAFE_LINK),
        ('<a href=/x><i class="fa fa-trash"></i></a>', Role.PAGE, Role.ACTION),
        ('<a href=/x title="Remove">x</a>', Role.PAGE, Role.ACTION),
        ("<a href=/x>Delete</a>", Role.PAGE, Role.ACTION),
        ('<a href=/x data-bs-title="Delete">[x]</a>', Role.PAGE, Role.ACTION),
        ('<a href=/x aria-label="Delete invoice 14">Away</a>', Role.PAGE, Role.ACTION),
        ('<a href=/x><svg><use href="#icon-trash"/></svg></a>', Role.PAGE, Role.ACTION),
        ('<a href=/x><img src="/img/delete.png"></a>', Role.PAGE, Role.ACTION),
        ('<a href=/x><img src="/img/the-edit.jpg"></a>', Role.PAGE, Role.PAGE),
        ("<a href=/x>Sign out of Acme Intranet</a>", Role.PAGE, Role.ACTION),
        ("<a href=/x>Delete “Quarterly sales report”</a>", Role.PAGE, Role.UNSAFE_LINK),
        ("<a href=/x>Mark all notifications as read</a>", Role.PAGE, Role.UNSAFE_LINK),
        ("<a href=/remove-rust-from-tools>Remove rust from tools</a>", Role.PAGE, Role.PAGE),
        ("<a href=/x>Add to cart<span>: Blue mug</span></a>", Role.UNSAFE_LINK, Role.UNSAFE_LINK),
        ('<a href=/x rel="nofollow,noopener">More</a>', Role.PAGE, Role.UNSAFE_LINK),
        ("<a href=/x data-post=17 data-pay-method=card class=confirmed>Go</a>", *[Role.PAGE] * 2),
        ("<a href=/x>Cancel</a>", Role.PAGE, Role.UNSAFE_LINK),
        ("<a href=/x#remove>remove</a>", Role.PAGE, Role.UNSAFE_LINK),
        ("<a href=/x?do=edit rel=nofollow>Source</a>", Role.UNSAFE_LINK, Role.UNSAFE_LINK),
        ("<a href=/x rel=nofollow>More</a>", Role.PAGE, Role.UNSAFE_LINK),
        ('<a href=/x data-method="get" data-id=1>Go</a>', Role.PAGE, Role.PAGE),
        ('<a href=/x class="dropdown-toggle"><svg/></a>', Role.PAGE, Role.PAGE),
        ("<a href=/x><svg/></a><a href=/x data-method=delete><svg/></a>", Role.PAGE, Role.PAGE),
    ],
)
def test_links(markup, anonymous, logged_in):
    page = read_page(Document(f"{SITE}/", markup.encode(), "text/html"))
    [link] = (each for each in page.links() if each.kind != "img")
    cue = next((cue for *_, cue in page.cues), None)
    roles = [policy(has_session=each).role_of(link, cue)[0] for each in (False, True)]
    assert roles == [anonymous, logged_in]


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("/a?x=1&_wpnonce=ab12&y=2", "/a?x=1&_wpnonce=REDACTED&y=2"),
        ('href="/a?x=1&amp;api_key=9f8e7d6c5b">', 'href="/a?x=1&amp;api_key=REDACTED">'),
        ("/in?next=%2Fa%3Ftoken%3Dab12%26b%3D1", "/in?next=%2Fa%3Ftoken%3DREDACTED%26b%3D1"),
        ("/cart/form_key/Ab12Cd34/x", "/cart/form_key/REDACTED/x"),
        (
            "/a?preview_token=a1b2c3#access_token=d4e5f6",
            "/a?preview_token=REDACTED#access_token=REDACTED",
        ),
        ("/a;jsessionid=AB12?accessKey=k", "/a;jsessionid=REDACTED?accessKey=REDACTED"),
        ("/a?key=BUG-1234&ticket=INC001234&pass=stelvio",) * 2,
        ("/a?password=cat", "/a?password=REDACTED"),
        ("/a?key=title&token=bitcoin&id=12345678", "/a?key=title&token=bitcoin&id=12345678"),
    ],
)
def test_redaction(text, redacted):
    assert tokens.redact(text) == redacted


def test_a_claimed_url_found_to_be_an_action_is_withdrawn_but_its_response_is_kept():
    with new_crawl(start_url=SITE) as (crawl, writer):
        [home] = claims_in(writer.commit(batch_of([])))
        first, second = claims_in(writer.commit(batch_of([(home, "<a href=a></a><a href=x></a>")])))
        warning = "<a href=x data-confirm>Go</a><a href=http://[ data-confirm>Add to cart</a>"
        assert writer.commit(batch_of([(first, warning)])).withdrawn == {second.id}
        assert crawl.counts().of("skipped", reason="action") == 1
        writer.commit(batch_of([(second, "")]))
        assert (crawl.counts().of("ok"), crawl.counts().of("skipped")) == (3, 0)


@given(st.text("/?&=;%.:-_ aé删5" + "token", max_size=30))
def test_any_url_gets_a_decision_and_redaction_is_idempotent(tail):
    url = absolute(f"{SITE}/{tail}")
    assert (policy().why_action(url) is None) or policy().why_skipped(url, Role.PAGE, 1)
    assert tokens.redact(tokens.redact(url)) == tokens.redact(url)
    assert not tokens.has_secret(tokens.without_secrets(url))
