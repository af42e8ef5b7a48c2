"""TLS, HTTP/2, IPv6 and proxies."""

import subprocess
from datetime import UTC, datetime

import pytest
import trustme

from tests.support.programs import require
from tests.support.server import free_port, page
from tests.support.shell import wait_for


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


def test_only_a_sound_certificate_is_accepted(shell, serve, authority):
    past = {
        "not_before": datetime(2020, 1, 1, tzinfo=UTC),
        "not_after": datetime(2021, 1, 1, tzinfo=UTC),
    }
    certificates = {
        "sound": authority.issue_cert("127.0.0.2"),
        "expired": authority.issue_cert("127.0.0.2", **past),
        "wrong-host": authority.issue_cert("other.test"),
        "self-made": trustme.CA().issue_cert("127.0.0.2"),
    }
    others = {name: serve({"/": page()}, "127.0.0.2", each) for name, each in certificates.items()}
    site = serve({"/": page(*(each.url for each in others.values()))})
    shell.env["SSL_CERT_FILE"] = str(shell.write("roots.pem", authority.cert_pem.bytes()))
    rows = shell.crawl(site, "--check", "external")
    reasons = {name: rows[each.url]["reason"] for name, each in others.items()}
    assert reasons == {"sound": None, "expired": "tls", "wrong-host": "tls", "self-made": "tls"}


def test_ca_file_and_insecure_apply_to_the_site_alone(shell, serve, authority):
    other = serve({"/": page()}, "127.0.0.2", authority.issue_cert("127.0.0.2"))
    site = serve({"/": page(other.url)}, certificate=authority.issue_cert("127.0.0.1"))
    assert "ca_file" in shell.sitespider("crawl", site.url, status=3).err
    shell.write("ca.pem", authority.cert_pem.bytes())
    for flags in (["--ca-file", "ca.pem"], ["--insecure"]):
        rows = shell.crawl(site, "--check", "external", *flags)
        assert (rows["/"]["result"], rows[other.url]["reason"]) == ("ok", "tls")
    shell.crawl(site, "--check", "external", "--ca-file", "ca.pem", "--exclude", other.host)
    (shell.folder / "ca.pem").unlink()
    assert "ca_file" in shell.sitespider("resume", "--exclude", "", status=2).err
    shell.write("ca.pem", "not a certificate")
    assert "PEM" in shell.sitespider("crawl", site.url, "--ca-file", "ca.pem", status=2).err


NGINX = """
daemon off; master_process off; pid {0}/pid; events {{}}
http {{
    access_log off; default_type text/html; client_body_temp_path {0}; proxy_temp_path {0};
    fastcgi_temp_path {0}; uwsgi_temp_path {0}; scgi_temp_path {0};
    server {{
        listen 127.0.0.1:{1} ssl http2;
        ssl_certificate {0}/site.pem; ssl_certificate_key {0}/site.pem;
        location = / {{ return 200 '<title>$server_protocol</title><a href=/a>a</a>'; }}
        location = /a {{ return 301 /b; }}
        location / {{ return 404; }}
    }}
}}"""


def test_http2(shell, authority):
    port = free_port()
    shell.write(
        "site.pem", authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.bytes()
    )
    config = shell.write("nginx.conf", NGINX.format(shell.folder, port))
    command = [require("nginx", "/usr/sbin"), "-e", shell.folder / "errors", "-c", config]
    with subprocess.Popen(command) as nginx:
        try:
            wait_for((shell.folder / "pid").exists)
            rows = shell.crawl(f"https://127.0.0.1:{port}", "--insecure")
        finally:
            nginx.terminate()
    assert (rows["/"]["title"], rows["/a"]["status"], rows["/b"]["status"]) == (
        "HTTP/2.0",
        301,
        404,
    )


def test_ipv6(shell, serve):
    try:
        site = serve({"/": page("/a"), "/a": page()}, host="::1")
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    assert shell.crawl(site.host).paths() == {"/", "/a"}


def test_a_proxy_from_the_environment_with_its_login_and_exceptions(shell, serve):
    direct = serve({"*": page()}, host="127.0.0.2")
    proxy = serve({"http://127.0.0.1:1/": page(direct.url)})
    shell.env |= {"http_proxy": f"http://u:p@{proxy.host}", "no_proxy": "127.0.0.2"}
    assert len(shell.crawl("http://127.0.0.1:1/", "--check", "external").paths()) == 2
    assert {asked.headers["proxy-authorization"] for asked in proxy.log} == {"Basic dTpw"}
    assert "proxy-authorization" not in direct.requests_for("/")[0].headers
