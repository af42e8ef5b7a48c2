"""What is found on pages that scripts build, in one crawl in real Chromium."""

import pytest

from tests.render.pages import LEAF, adding_from, data, script, scripted
from tests.support.server import ScriptedResponse, moved, page

WORKER = "const source = new Worker('/worker.js'); source.onmessage = event => add(event.data)"
# Each adds a link to /found/NAME.
LINK_ADDERS = {
    "fetch": adding_from("/api/fetch"),
    "slow-fetch": adding_from("/api/slow-fetch"),
    "moved-fetch": adding_from("/api/old"),
    "xhr": "const x = new XMLHttpRequest; x.onload = () => add(JSON.parse(x.response));"
    "x.open('GET', '/api/xhr'); x.send()",
    "timer": "setTimeout(add, 3000, '/found/timer')",
    "frames": "let n = 20; (function draw() {"
    " --n ? requestAnimationFrame(draw) : add('/found/frames') })()",
    "idle": "requestIdleCallback(() => add('/found/idle'))",
    "import": "import('/module.js').then(module => add(module.path))",
    "in-view": "const end = document.body.appendChild(document.createElement('p'));"
    "end.style.marginTop = '2000px'; new IntersectionObserver(([seen]) => {"
    f"if (seen.isIntersecting) {adding_from('/api/in-view')} }}).observe(end)",
    "measured": "new ResizeObserver(([{contentRect}]) => contentRect.width > 1000"
    " && add('/found/measured')).observe(document.body)",
    "shadow": "add('/found/shadow', document.body.appendChild(document.createElement('div'))"
    ".attachShadow({mode: 'closed'}))",
    "worker": WORKER,
    "storage": "indexedDB.open('a').onsuccess = () => add('/found/storage')",
    "dialogs": "alert(1); confirm(2); prompt(3); print(); onbeforeunload = () => 'Stay';"
    "add('/found/dialogs')",
    "many-modules": "import('/many.js').then(() => setTimeout(add, 2000, '/found/many-modules'))",
    "many-tasks": "let n = 2000; const {port1, port2} = new MessageChannel; port2.postMessage(0);"
    "port1.onmessage = () => --n ? port2.postMessage(0) : add('/found/many-tasks')",
    "clock-watching": "const began = Date.now(); while (new Date - began < 50);"
    "add('/found/clock-watching')",
    "polling": "setInterval(fetch, 20, '/api/poll'); add('/found/polling')",
    "restless": "setInterval(() => document.body.append(document.createElement('p')), 10);"
    "add('/found/restless')",
    "tampering": "add('/found/tampering'); Object.defineProperty(Element.prototype, 'outerHTML',"
    " {get() { throw 1 }}); Array.prototype.forEach = JSON.stringify = null",
    "failing": "add('/found/failing'); missing()",
    "graphql": adding_from(
        "/api/graphql", "{method: 'POST', body: JSON.stringify({query: '{ links }'})}"
    ),
}
# By path: the script, and its redirect's target.
REDIRECTS = {
    "/assign": ("location.href = '/to/assign'", "/to/assign"),
    "/late": ("setTimeout(() => location.replace('/to/late#part'), 2000)", "/to/late"),
    "/router": ("history.replaceState(null, '', '/to/router')", "/to/router"),
    "/full": ("add('/'); setTimeout(() => location = '/to/full', 100)", "/to/full"),
    "/insistent": ("add('/'); setInterval(() => location = '/to/again', 300)", "/to/again"),
    "/click": ("add('/to/click'); document.links[0].click()", "/to/click"),
}
# Each is a page with links of its own, which later navigates to /to/NAME.
LATE_NAVIGATIONS = {
    "thanks": "setTimeout(() => location = '/to/thanks', 4000)",
    "article": "history.replaceState(0, '', '?a');"
    "setTimeout(() => history.replaceState(0, '', '/to/article'), 1000)",
}
NON_REDIRECTS = {
    "/tidy/": "history.replaceState(null, '', '/tidy'); add('sibling')",
    "/query": "history.replaceState(null, '', '?at=' + Math.random()); add('/')",
    "/hash": "location.hash = '#/home'; add('/')",
    "/reload": "add('/'); setTimeout(() => location.reload(), 100)",
    "/blank": "location = 'about:blank'",
    "/closing": "close(); history.back(); location = 'mailto:a@b.invalid'",
    "/download": "add('/'); setTimeout(() => location = '/file.zip', 100)",
}
MODULE_NUMBERS = range(120)
GREETING = "<script>document.title = 'Привет'</script>"
ROUTER = """
const routes = {'/app/': ['/app/a', '/app/b'], '/app/a': ['/app/a/deep']};
document.title = 'Route ' + location.pathname;
(routes[location.pathname] ?? []).forEach(path => add(path));
onclick = event => { event.preventDefault(); history.pushState(null, '', event.target.href) };
"""


def cookie_gate(asked):
    if "seen=1" in asked.headers.get("cookie", ""):
        return page(title="Let in")
    return scripted("document.cookie = 'seen=1'; location.reload()")


@pytest.fixture(scope="module")
def site(chromium, module_serve):
    pages = {f"/by/{name}": scripted(code) for name, code in LINK_ADDERS.items()}
    pages |= {path: scripted(code) for path, (code, _) in REDIRECTS.items()}
    pages |= {path: scripted(code) for path, code in NON_REDIRECTS.items()}
    pages |= {
        f"/{x}": scripted(code, f"<a href=/on/{x}>On</a>") for x, code in LATE_NAVIGATIONS.items()
    }
    pages |= {
        "/app/": scripted(ROUTER),
        "/mixed": scripted("add('/new'); add('/old#part')", "<a href=/old rel=next>old</a>"),
        "/words": scripted(
            "document.body.append('quok' + 'ka'); add('/')", headers={"ETag": '"1"'}
        ),
        "/legacy": ScriptedResponse(
            f"<meta charset=koi8-r><a href=/?я></a>{GREETING}".encode("koi8-r"),
            type="text/html",
        ),
        "/undeclared": ScriptedResponse(GREETING, type=None),
        "/fallback": scripted("", "<noscript><a href=/to/fallback>Plain</a></noscript>"),
        "/refresh": scripted("", "<meta http-equiv=refresh content='0; url=/to/refresh'>"),
        "/gone": scripted("add('/never')", status=404),
        "/moved": moved("/mixed", 301),
        "/gate": cookie_gate,
    }
    return module_serve(
        pages
        | {f"/api/{name}": data(f"/found/{name}") for name in LINK_ADDERS}
        | dict.fromkeys(("/app/a", "/app/b", "/app/a/deep"), scripted(ROUTER))
        | {
            "/": page(*pages),
            "/api/slow-fetch": data("/found/slow-fetch", wait=1),
            "/api/worker": data("/found/worker", wait=3),
            "/api/old": moved("/api/moved-fetch"),
            "/module.js": script("export const path = '/found/import'"),
            "/worker.js": script(
                adding_from("/api/worker").replace("add,", "to => postMessage(to),")
            ),
            "/many.js": script("".join(f"import '/part.js?{n}';" for n in MODULE_NUMBERS)),
            **{f"/part.js?{n}": script("") for n in MODULE_NUMBERS},
            "*": LEAF,
        }
    )


@pytest.fixture(scope="module")
def rows(module_shell, site):
    return module_shell.crawl(site, "--render")


@pytest.mark.parametrize("name", LINK_ADDERS)
def test_a_link_is_found_however_a_script_adds_it(rows, site, name):
    assert rows.outcome(f"/by/{name}") == (200, "ok", None)
    assert rows[f"/found/{name}"]["found_on"] == site / f"/by/{name}"


def test_each_route_of_a_history_router_is_a_page(rows):
    for depth, path in (1, "/app/"), (2, "/app/a"), (2, "/app/b"), (3, "/app/a/deep"):
        assert (rows[path]["title"], rows[path]["depth"]) == (f"Route {path}", depth)


@pytest.mark.parametrize("path", REDIRECTS)
def test_a_redirect_by_script_is_recorded_as_one(rows, site, path):
    target = REDIRECTS[path][1]
    assert rows.outcome(path) == (200, "redirect", None)
    assert rows[path]["redirect_to"] == site / target
    assert (rows[target]["result"], rows[target]["depth"], site.hits[target]) == ("ok", 1, 1)


@pytest.mark.parametrize("name", LATE_NAVIGATIONS)
def test_a_page_that_navigates_late_keeps_its_links(rows, site, module_shell, name):
    assert rows.outcome(f"/{name}") == (200, "ok", None)
    links = module_shell.query(f"SELECT target, kind FROM links WHERE source = '{site / name}'")
    assert set(links) == {(site / f"on/{name}", "a"), (site / f"to/{name}", "refresh")}


@pytest.mark.parametrize("path", [*NON_REDIRECTS, "/refresh"])
def test_a_page_that_stays_is_no_redirect(rows, site, path):
    assert rows.outcome(path) == (200, "ok", None)


def test_links_lead_where_they_do_in_the_browser(rows):
    assert {"/sibling", "/to/refresh", "/to/fallback"} <= rows.paths()


def test_status_and_redirects_are_the_servers(rows, site):
    assert rows.outcome("/gone") == (404, "broken", "http-error")
    assert "/never" not in rows
    assert (rows["/moved"]["status"], rows["/moved"]["redirect_to"]) == (301, site / "/mixed")
    assert site.hits["/mixed"] == 1


def test_only_a_link_that_the_html_lacks_is_marked(rows, site, module_shell):
    links = module_shell.query(f"SELECT target, rel FROM links WHERE source = '{site / 'mixed'}'")
    old, new = site / "old", site / "new"
    assert set(links) == {(old, "next"), (old, None), (new, "script-inserted")}


def test_search_sees_the_rendered_page(rows, site, module_shell):
    assert [hit["url"] for hit in module_shell.listing("search", "quokka")] == [site / "words"]


def test_validators_of_the_unrendered_html_are_dropped(rows, module_shell):
    assert not [
        head for (head,) in module_shell.query("SELECT headers FROM bodies") if "Etag" in head
    ]


def test_a_legacy_encoding_is_read(rows):
    assert rows["/legacy"]["title"] == rows["/undeclared"]["title"] == "Привет"
    assert "/?%D1" in rows


def test_a_reload_with_a_new_cookie_is_followed(rows):
    assert rows["/gate"]["title"] == "Let in"


def test_polling_is_cut_short(rows, site):
    assert site.hits["/api/poll"] < 30
