"""Runs the dashboard on a socket, and requires a token if other machines can reach it."""

import logging
import secrets
import socket
from collections.abc import Sequence
from urllib.parse import quote

from waitress.server import create_server

from sitespider.dashboard.app import create_app
from sitespider.dashboard.crawls import CrawlManager
from sitespider.dashboard.security import AccessControl, host_name
from sitespider.errors import CrawlError, UsageError
from sitespider.limits import MiB
from sitespider.policy.addresses import is_loopback_host

_THREADS = 16
_SHORTEST_TOKEN = 16


class Server:
    """The listening server. `address` is the URL to open, with the token if that was generated."""

    def __init__(
        self, crawls: CrawlManager, host: str, port: int, names: Sequence[str], token: str | None
    ) -> None:
        if token and len(token) < _SHORTEST_TOKEN:
            raise UsageError(
                f"SITESPIDER_TOKEN is too easy to guess: give it {_SHORTEST_TOKEN} characters or "
                "more, or unset it to have one made."
            )
        if wrong := [name for name in names if not host_name(name)]:
            raise UsageError(f"--allow-host needs a name such as example.com, not '{wrong[0]}'.")
        listener = _listen(host.strip("[]"), port)
        bound, port = listener.getsockname()[:2]
        is_shared = bool(names) or not is_loopback_host(bound)
        new_token = secrets.token_urlsafe(24) if is_shared and not token else None
        access_control = AccessControl(
            [host, socket.gethostname(), *names] if is_shared else [], token or new_token, port
        )
        shown_host = socket.gethostname() if bound in ("0.0.0.0", "::") else bound
        path = f"crawls/{quote(crawls.initial_key, safe='')}/" if crawls.initial_key else ""
        if ":" in shown_host:
            shown_host = f"[{shown_host}]"
        query = f"?token={new_token}" if new_token else ""
        self.address = f"http://{shown_host}:{port}/{path}{query}"
        # Waitress warns whenever a request is queued, which is normal.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._server = create_server(
            create_app(crawls, access_control),
            sockets=[listener],
            threads=_THREADS,
            ident="sitespider",
            max_request_body_size=MiB,
        )

    def run(self) -> None:
        self._server.run()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise CrawlError(
            f"Cannot listen on '{host}', port {port}: {cause}. Pass another --port or --host."
        ) from None
