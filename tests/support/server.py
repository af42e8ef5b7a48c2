"""A web server on loopback whose every answer a test can script, down to the bytes."""

import random
import socket
import socketserver
import ssl
import threading
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from http.server import BaseHTTPRequestHandler


@dataclass
class ScriptedResponse:
    """A response. `wire` replaces all its bytes. An iterator as `body` is sent with no length."""

    body: str | bytes | Iterable[bytes] = b""
    status: int = 200
    type: str | None = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)
    wait: float = 0
    wire: bytes | None = None


@dataclass
class ReceivedRequest:
    method: str
    path: str
    headers: dict  # By lower-case name.
    body: bytes
    # 1 the first time that this path is asked for.
    attempt: int
    time: float


CLOSE_CONNECTION = ScriptedResponse(wire=b"")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def page(*links, title="A page", text=""):
    anchors = "\n".join(f'<a href="{escape(link)}">link</a>' for link in links)
    return f"<!doctype html><title>{title}</title>\n<p>{text}</p>\n{anchors}"


def text(body, status=200):
    return ScriptedResponse(body, status, "text/plain")


def moved(location, status=302, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return ScriptedResponse(status=status, headers={"Location": location} | named)


def words(seed, count=30):
    """Text that differs for each seed, as real pages' does."""
    pick = random.Random(str(seed))
    return " ".join("".join(pick.choices("abcdefghijklmnop", k=7)) for _ in range(count))


def tree(size, wait=0.0, fan=3):
    """`size` pages in all, each reached from one other."""
    paths = ["/", *(f"/p/{n}" for n in range(1, size))]
    return {
        path: ScriptedResponse(
            page(*paths[fan * n + 1 : fan * n + fan + 1], text=words(n)), wait=wait
        )
        for n, path in enumerate(paths)
    }


def mesh(size, wait=0.0, seed=0):
    """Pages with many ways in, so that depth depends on finding the shortest, and some faults."""
    pick = random.Random(seed)
    routes = tree(size, wait)
    for number, path in enumerate(list(routes)):
        extra = [f"/p/{pick.randrange(1, size)}#part", f"/old/{number % 9}", f"/gone/{number % 7}"]
        links = "".join(f'<a href="{link}">to {link}</a>' for link in pick.sample(extra, 2))
        routes[path] = ScriptedResponse(routes[path].body + links, wait=wait * 2 * pick.random())
    return routes | {f"/old/{n}": moved(f"/p/{size - 1 - n}", 301) for n in range(9)}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # Crawlers hang up, and are killed.
            super().handle()

    def log_message(self, *args):
        pass

    def respond(self):
        site = self.server.site
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): ", ".join(self.headers.get_all(name)) for name in self.headers}
        # `self.path` has had any leading slashes folded.
        path = self.requestline.split(" ")[1]
        with site.lock:
            site.hits[path] += 1
            asked = ReceivedRequest(
                self.command, path, headers, body, site.hits[path], time.monotonic()
            )
            site.log.append(asked)
            site.active += 1
            site.peak_concurrency = max(site.peak_concurrency, site.active)
        try:
            answer = site.answer(asked)
            site.stopped.wait(answer.wait)
        finally:
            with site.lock:
                site.active -= 1
        self.send(answer)

    def send(self, answer):
        if answer.wire is not None:
            self.close_connection = True
            self.wfile.write(answer.wire)
            return
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        is_complete = isinstance(body, bytes)
        framing = {"Content-Length": len(body)} if is_complete else {"Connection": "close"}
        self.close_connection = not is_complete
        fields = {"Content-Type": answer.type} | framing | answer.headers
        lines = [f"{name}: {value}\r\n" for name, value in fields.items() if value is not None]
        head = f"HTTP/1.1 {answer.status} Status\r\n{''.join(lines)}\r\n".encode("latin-1")
        has_body = self.command != "HEAD" and answer.status not in (204, 304)
        self.wfile.write(head + (body if is_complete and has_body else b""))
        for chunk in () if is_complete else body:
            self.wfile.write(chunk)
            self.server.site.streamed += len(chunk)

    do_CONNECT = do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = respond  # noqa: N815


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not self.site.stopped.is_set():
            super().handle_error(request, client_address)


class Site:
    """`routes` maps a path, or `*`, to HTML, a `ScriptedResponse`, or a function giving either.

    A function gets the `ReceivedRequest`.
    Anything else is 404. The routes can be changed while it runs.
    """

    def __init__(self, routes=None, host="127.0.0.1", certificate=None):
        self.routes = dict(routes or {})
        self.log = []
        self.hits = Counter()
        self.active = self.peak_concurrency = self.streamed = 0
        self.lock = threading.Lock()
        self.stopped = threading.Event()
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._server = type("Server", (_Server,), {"address_family": family})((host, 0), _Handler)
        self._server.site = self
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            self._server.socket = context.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self._server.server_address[1]
        self.host = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"
        self.origin = f"{'https' if certificate else 'http'}://{self.host}"
        self.url = f"{self.origin}/"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __truediv__(self, path):
        return f"{self.origin}/{path.removeprefix('/')}"

    def answer(self, asked):
        route = self.routes.get(asked.path, self.routes.get("*"))
        route = route(asked) if callable(route) else route
        return (
            ScriptedResponse(route) if isinstance(route, str) else route or text("Not found", 404)
        )

    def requests_for(self, path):
        return [each for each in self.log if each.path == path]

    def stop(self):
        self.stopped.set()
        self._server.shutdown()
        self._server.server_close()
