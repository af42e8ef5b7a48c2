"""HTTP/2, with nginx in front of the site."""

import subprocess
from types import SimpleNamespace

import pytest
import trustme

from tests.support.programs import require
from tests.support.relays import Relay
from tests.support.server import ScriptedResponse, free_port, moved, page
from tests.support.shell import wait_for

NGINX = """
daemon off; master_process off; pid {0}/pid; events {{}}
http {{
    access_log off; client_body_temp_path {0}; proxy_temp_path {0};
    fastcgi_temp_path {0}; uwsgi_temp_path {0}; scgi_temp_path {0};
    server {{
        listen 127.0.0.1:{1} ssl http2;
        ssl_certificate {0}/site.pem; ssl_certificate_key {0}/site.pem;
        location / {{
            proxy_pass {2}; proxy_pass_header Upgrade; proxy_set_header Via $server_protocol;
        }}
    }}
}}"""


@pytest.fixture
def backend(serve):
    return serve()


@pytest.fixture
def nginx(shell, backend):
    port, certificate = free_port(), trustme.CA().issue_cert("127.0.0.1")
    shell.write("site.pem", certificate.private_key_and_cert_chain_pem.bytes())
    config = shell.write("nginx.conf", NGINX.format(shell.folder, port, backend.origin))
    command = [require("nginx", "/usr/sbin"), "-e", shell.folder / "errors", "-c", config]
    with subprocess.Popen(command) as process:
        wait_for((shell.folder / "pid").exists)
        yield SimpleNamespace(host=f"127.0.0.1:{port}", port=port)
        process.terminate()


def test_http2_is_used(shell, backend, nginx):
    backend.routes |= {"/": page("/a"), "/a": moved("/b", 301)}
    rows = shell.crawl(f"https://{nginx.host}", "--insecure")
    assert [rows[path]["status"] for path in ("/", "/a", "/b")] == [200, 301, 404]
    assert {asked.headers["via"] for asked in backend.log} == {"HTTP/2.0"}


def test_apaches_upgrade_header_is_met_with_http1(shell, backend, nginx):
    backend.routes["*"] = ScriptedResponse(page("/a"), headers={"Upgrade": "h2,h2c"})
    assert shell.crawl(f"https://{nginx.host}", "--insecure").paths() == {"/", "/a"}
    assert backend.requests_for("/a")[0].headers["via"] == "HTTP/1.1"


def test_a_silently_dropped_connection_is_not_used_again(shell, backend, nginx):
    def dropping(asked):
        if asked.attempt == 1:
            relay.drop_connections()
        return page("/b")

    backend.routes |= {"/": page("/a"), "/a": dropping, "/b": page()}
    with Relay(nginx) as relay:
        rows = shell.crawl(f"https://{relay.host}", "--insecure", "--timeout", 2)
    assert rows.paths() == {"/", "/a", "/b"}
