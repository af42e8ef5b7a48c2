"""A crawl of the example site, which the docs' output comes from."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.shell import ROOT


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def example(module_shell):
    """A shell that has crawled the example site from `origin` into `db`."""
    folder = shutil.copytree(ROOT / "examples", module_shell.folder / "examples") / "site"
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        module_shell.origin = f"http://127.0.0.1:{server.server_port}"
        module_shell.db = "example.db"
        # One at a time, so that rows come in a steady order.
        module_shell.sitespider("crawl", module_shell.origin, "--db=example.db", "--concurrency=1")
        yield module_shell
        server.shutdown()
