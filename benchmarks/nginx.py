"""nginx on loopback, serving one folder and logging what is asked of it."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import trustme

# Saved pages link to their own site by whole URLs, so they must be served where they were saved.
PORT = int(os.environ.get("BENCHMARK_PORT") or 8140)

_CONFIG = """
daemon off; master_process off; pid {folder}/pid; error_log {folder}/errors;
events {{ worker_connections 4096; }}
http {{
    types {{ text/html html; text/css css; text/xml xml; text/plain txt; }}
    default_type application/octet-stream;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    log_format brief '$msec $status $bytes_sent $uri $sent_http_content_type';
    access_log {folder}/access brief buffer=256k flush=100ms;
    sendfile on; keepalive_requests 100000000;
    server {{ listen 127.0.0.1:{port} {ssl}; root {root}; {extra} }}
}}
"""
_HTTPS = "ssl_certificate {0}/site.pem; ssl_certificate_key {0}/site.pem; gzip on;"


@dataclass(frozen=True)
class Served:
    url: str
    folder: Path

    @property
    def ca_file(self) -> Path | None:
        return self.folder / "ca.pem" if self.url.startswith("https") else None

    def take_log(self) -> list[list[str]]:
        """Time, status, bytes, path and type of each request since the last call."""
        time.sleep(0.3)
        log = self.folder / "access"
        lines = log.read_text(errors="replace").splitlines()
        log.write_text("")
        return [[*line.split(" ", 3)[:3], *line.split(" ", 3)[3].rsplit(" ", 1)] for line in lines]

    def take_pages(self) -> set[str]:
        log = self.take_log()
        return {path for _, status, _, path, kind in log if (status, kind) == ("200", "text/html")}


@contextmanager
def serving(root: Path, *, https: bool = False, directives: str = "") -> Iterator[Served]:
    """With `https`, replies are gzipped too, as on most real sites."""
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), PORT
        if https:
            authority = trustme.CA()
            authority.cert_pem.write_to_path(folder / "ca.pem")
            certificate = authority.issue_cert("127.0.0.1")
            certificate.private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
        ssl, extra = ("ssl", _HTTPS.format(folder)) if https else ("", "")
        config = _CONFIG.format(
            folder=folder, port=port, root=root, ssl=ssl, extra=extra + directives
        )
        (folder / "nginx.conf").write_text(config)
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        command = [program, "-e", folder / "errors", "-c", folder / "nginx.conf"]
        with subprocess.Popen(command) as server:
            try:
                while not (folder / "pid").exists() and server.poll() is None:
                    time.sleep(0.02)
                if server.poll() is not None:
                    sys.exit(f"nginx cannot start: is port {port} in use? Set BENCHMARK_PORT.")
                yield Served(f"http{'s' * https}://127.0.0.1:{port}/", folder)
            finally:
                server.terminate()
