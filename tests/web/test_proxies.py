"""Proxies from the environment, whose failures are never a link's."""

import pytest
import trustme

from sitespider.errors import UsageError
from sitespider.integration.environment import check_environment, proxies
from tests.support.relays import ConnectProxy, SocksProxy
from tests.support.server import ScriptedResponse, page


def test_a_proxy_from_the_environment_with_its_login_and_exceptions(shell, serve):
    direct = serve({"*": page()}, host="127.0.0.2")
    proxy = serve({"http://127.0.0.1:1/": page(direct.url)})
    shell.env |= {"http_proxy": f"http://u:p@{proxy.host}", "no_proxy": "127.0.0.2"}
    assert len(shell.crawl("http://127.0.0.1:1/", "--check", "external").paths()) == 2
    assert {asked.headers["proxy-authorization"] for asked in proxy.log} == {"Basic dTpw"}
    assert "proxy-authorization" not in direct.requests_for("/")[0].headers


@pytest.mark.parametrize(("kind", "scheme"), [(ConnectProxy, ""), (SocksProxy, "socks5h://")])
def test_all_proxy_gets_its_login_and_tunnels_https(shell, serve, kind, scheme):
    site = serve({"/": page("/gone")}, certificate=trustme.CA().issue_cert("127.0.0.1"))
    with kind(site) as proxy:
        shell.env["ALL_PROXY"] = f"{scheme}me:p%40ss@{proxy.host}"
        rows = shell.crawl(site, "--insecure")
    assert (rows.paths(), rows.paths("broken")) == ({"/"}, {"/gone"})
    assert set(proxy.logins) == {"me:p@ss"}


@pytest.mark.parametrize("status", [None, 403, 407], ids=["dead", "403", "407"])
def test_a_failing_proxy_breaks_no_link_and_passes_no_check(shell, serve, dead_origin, status):
    refusing = serve({"*": ScriptedResponse(status=status)})
    outside = dead_origin.replace("http:", "https:") + "/"
    shell.write("out/index.html", page(outside))
    shell.env["https_proxy"] = refusing.origin if status else dead_origin
    done = shell.sitespider("check", "out", "-s", "RETRY_ENABLED=0", status=3)
    assert "network and proxy" in done.err
    assert shell.rows().outcome(outside)[1:] == ("unverified", "proxy")


@pytest.fixture
def environment(monkeypatch, shell):
    monkeypatch.setattr("os.environ", shell.env)
    return shell.env


def test_a_schemes_own_proxy_comes_before_all_proxy(environment):
    environment |= {"ALL_PROXY": "socks5://a:1080", "HTTPS_PROXY": "b:3128"}
    assert proxies() == {"http": "socks5://a:1080", "https": "http://b:3128"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HTTPS_PROXY", "ftp://me:secret@proxy"),
        ("ALL_PROXY", "me:secret@proxy:port"),
        ("SSL_CERT_FILE", "/no/such.pem"),
        ("SSL_CERT_DIR", "/no/such"),
    ],
)
def test_a_variable_that_would_fail_every_request_is_refused(environment, name, value):
    environment[name] = value
    with pytest.raises(UsageError, match=name) as caught:
        check_environment()
    assert "secret" not in str(caught.value)
