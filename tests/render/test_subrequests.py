"""The browser's subrequests obey the crawl's rules."""

import select
import socket

import pytest

from tests.render.pages import LEAF, adding_from, data, script, scripted
from tests.support.server import moved, page, text
from tests.support.timing import respects_delay

pytestmark = pytest.mark.usefixtures("chromium")

CORS_HEADERS = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "*"}
SHARING = [f"/sharing/{n}" for n in range(6)]
UNWANTED = """
<img src=/no/image.png onerror="this.src = '/no/fallback.png'"><link rel=icon href=/no/icon>
<video src=/no/video autoplay></video><audio src=/no/audio preload=auto></audio>
<link rel=prefetch href=/no/prefetch><link rel=preload as=font href=/no/preload crossorigin>
<link rel=manifest href=/no/manifest><object data=/no/object></object>
<style>@font-face { font-family: a; src: url(/no/font) }
body { font-family: a; background: url(/no/background) }</style>
<script type=speculationrules>{"prefetch": [{"urls": ["/no/guess"]}],
"prerender": [{"urls": ["/no/prerender"]}]}</script>
<form action=/no/get></form><form action=/no/post method=post></form><iframe src=/framed></iframe>
"""
UNSAFE_REQUESTS = """
for (const form of document.forms) { form.submit(); form.requestSubmit() }
for (const method of ['POST', 'PUT', 'DELETE']) fetch('/no/' + method, {method, body: 'a=1'});
fetch('/no/mutation', {method: 'POST', body: JSON.stringify({query: 'mutation { drop }'})});
navigator.sendBeacon('/no/beacon'); new EventSource('/no/events'); open('/no/popup');
navigator.serviceWorker?.register('/no/service-worker.js');
fetch('/no/robots'); fetch('/no/excluded'); fetch('/logout'); fetch('/api/to-forbidden');
add('/after-unsafe');
"""
# Each of these bypasses the browser's request interception.
RAW_CONNECTIONS = """
new WebSocket('ws://127.0.0.1:{port}/');
new WebTransport('https://127.0.0.1:{port}/').ready.catch(() => 0);
new Worker(URL.createObjectURL(new Blob(["new WebSocket('ws://localhost:{port}/')"])));
const call = `const urls = ['stun:127.0.0.1:{port}', 'turn:127.0.0.1:{port}?transport=tcp'];
const peer = new RTCPeerConnection({{iceServers: [{{urls, username: 'a', credential: 'b'}}]}});
peer.createDataChannel('a'); peer.setLocalDescription()`;
const frame = more =>
    document.body.appendChild(Object.assign(document.createElement('iframe'), more));
const html = `<script>${{call}}<\\/script>`;
frame({{sandbox: 'allow-scripts', srcdoc: html}});
frame({{src: 'data:text/html,' + encodeURIComponent(html)}});
for (const each of [window, frame().contentWindow]) try {{ each.eval(call) }} catch {{}}
fetch('/api/slow').then(() => add('/after-raw-connections'));
"""


@pytest.fixture(scope="module")
def listeners():
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(tcp.getsockname())
        yield tcp, udp


@pytest.fixture(scope="module")
def other(module_serve):
    return module_serve(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /no/"),
            "/library.js": script("const library = '/by-library'"),
            "/api": data("/by-outside-api", headers=CORS_HEADERS),
        },
        host="127.0.0.2",
    )


@pytest.fixture(scope="module")
def site(module_serve, other, listeners):
    port = listeners[0].getsockname()[1]
    shared = f"<script src=/app.js></script><script src={other / 'library.js'}></script>"
    pages = {
        **dict.fromkeys(SHARING, scripted(f"{adding_from('/api/menu')} add(library)", shared)),
        "/unsafe": scripted(UNSAFE_REQUESTS, UNWANTED),
        "/raw-connections": scripted(
            RAW_CONNECTIONS.format(port=port), f"<link rel=preconnect href=http://127.0.0.1:{port}>"
        ),
        "/outward": scripted(
            adding_from(other / "api", "{headers: {'X-Key': 'public'}}")
            + f"fetch('{other / 'no/robots'}'); fetch('/api/outward')"
        ),
        "/account": scripted("import('/code/logout').then(module => add(module.path))"),
        "/private": scripted(adding_from("/api/private"), headers={"Set-Cookie": "session=s3"}),
    }
    return module_serve(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /no/robots"),
            "/": page(*pages),
            "/app.js": script("", headers={"Cache-Control": "no-store"}),
            "/api/menu": data("/by-menu", headers={"Cache-Control": "max-age=600"}),
            "/by-menu": scripted(adding_from("/api/menu")),
            "/code/logout": script("export const path = '/by-its-code'"),
            "/api/private": data("/by-login"),
            "/api/slow": data("", wait=0.5),
            "/api/outward": moved(other / "landing"),
            "/api/to-forbidden": moved("/no/robots/hop"),
            "*": LEAF,
        }
        | pages
    )


@pytest.fixture(scope="module")
def done(module_shell, site):
    secrets = "--auth", "me:s1", "--header", "X-Token: s2"
    return module_shell.sitespider("crawl", site.url, "--render", "--exclude", "excluded", *secrets)


@pytest.fixture(scope="module")
def rows(module_shell, done):
    return module_shell.rows()


def test_nothing_needless_forbidden_or_unsafe_is_requested(rows, site, other):
    assert rows.outcome("/unsafe") == (200, "ok", None)
    assert "/after-unsafe" in rows
    asked = [*site.hits, *other.hits]
    assert [path for path in asked if path.startswith(("/no/", "/logout", "/favicon"))] == []
    assert {each.method for each in site.log} == {"GET"}


def test_a_script_named_like_a_log_out_link_is_loaded(rows):
    assert "/by-its-code" in rows


def test_each_kind_of_refusal_is_logged_once(done):
    assert done.err.count("robots.txt forbids it") == done.err.count("might change") == 1


def test_a_frame_is_fetched_once_as_a_page_of_its_own(rows, site):
    assert (rows["/framed"]["result"], site.hits["/framed"]) == ("ok", 1)


def test_the_browser_reaches_no_network_by_itself(rows, listeners):
    assert "/after-raw-connections" in rows
    assert select.select(listeners, [], [], 0)[0] == []


def test_shared_scripts_are_fetched_once(rows, site, other):
    assert {*SHARING, "/by-library", "/by-menu"} <= rows.paths()
    assert site.hits["/app.js"] == other.hits["/library.js"] == other.hits["/robots.txt"] == 1
    # The first pages may all request it at once. A later page gets it from the cache.
    referers = {asked.headers["referer"] for asked in site.requests_for("/api/menu")}
    assert referers <= {site / path for path in SHARING}


def test_secrets_go_to_the_site_alone(rows, site, other):
    [headers] = [each.headers for each in site.requests_for("/api/private")]
    assert headers["authorization"] == "Basic bWU6czE="
    assert (headers["x-token"], headers["cookie"]) == ("s2", "session=s3")
    assert "sitespider" in headers["user-agent"]
    assert other.hits["/landing"] == 1
    for asked in other.log:
        assert {"authorization", "x-token", "cookie"}.isdisjoint(asked.headers)


def test_a_scripts_own_headers_are_sent(rows, other):
    assert "/by-outside-api" in rows
    assert other.requests_for("/api")[-1].headers["x-key"] == "public"


def busy_site(serve, pages, wait=0.0):
    paths = [f"/p/{n}" for n in range(pages)]
    code = "".join(adding_from(f"/api?{n}") for n in (1, 2, 3))
    routes = dict.fromkeys(paths, scripted(code, wait=wait))
    return serve(routes | {"/": page(*paths), "/robots.txt": text(""), "*": data("/", wait=wait)})


@pytest.mark.parametrize("flags", [["--concurrency", 1], ["--concurrency", 2, "--workers", 2]])
def test_pages_and_subrequests_share_the_connection_limit(shell, serve, flags):
    site = busy_site(serve, 6, wait=0.03)
    rows = shell.crawl(site, "--render", *flags)
    assert [rows.outcome(url) for url in rows] == [(200, "ok", None)] * 7
    assert site.hits["/api?3"] == 6
    assert site.peak_concurrency <= flags[1]


def test_subrequests_obey_the_delay_which_does_not_count_towards_the_timeout(shell, serve):
    site = serve({"/": scripted("for (let n = 0; n < 16; n++) fetch(`/api?${n}`); add('/')")})
    rows = shell.crawl(site, "--render", "--delay", 0.5, "--timeout", 7, "--no-sitemaps")
    assert rows.outcome("/") == (200, "ok", None)
    assert len(site.log) == 18
    assert respects_delay(site, 0.5)


def test_a_public_site_cannot_steer_the_browser_to_a_private_address(shell, serve):
    private = serve({"*": data("/leaked", headers=CORS_HEADERS)}, host="127.0.0.2")
    code = adding_from(private / "api") + adding_from("/hop") + adding_from("/api")
    # Behind this fake proxy, a host name is assumed to be public.
    proxy = serve(
        {
            "http://public.test/": scripted(code, f"<script src={private / 'a.js'}></script>"),
            "http://public.test/hop": moved(private / "hop"),
            "http://public.test/api": data("/fine"),
        }
    )
    shell.env["http_proxy"] = proxy.origin
    rows = shell.crawl("http://public.test/", "--render")
    assert "/fine" in rows
    assert private.log == []
    assert [path for path in proxy.hits if private.host in path] == []


def test_an_offline_check_loads_no_script_from_another_site(shell, serve):
    elsewhere = serve({"*": script("")}, host="127.0.0.2")
    home = serve({"/": f'<script src="{elsewhere / "a.js"}"></script>'})
    shell.sitespider("check", home.url, "--offline", "--render")
    assert not elsewhere.log


def test_a_pattern_that_is_slow_on_a_subrequest_stops_the_run(shell, serve):
    site = serve({"/": scripted(f"fetch('/{'a' * 80}/')")})
    done = shell.sitespider("crawl", site.url, "--render", "--exclude", r"/(a+)+$", status=3)
    assert "in exclude takes too long" in done.err
    assert shell.rows().paths("pending") == {"/"}
