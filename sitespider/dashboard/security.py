"""Protects the dashboard from other sites (CSRF, DNS rebinding) and, with a token, other users.

Any page in the user's browser can send requests to loopback, and can make its own domain name
resolve there.
"""

import hmac
import re
from collections.abc import Iterable
from urllib.parse import quote, urlencode

from flask import Flask, abort, redirect, request
from werkzeug import Response

from sitespider.policy.addresses import address_scope, is_loopback_host

_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[a-z0-9._-]+)(:[0-9]{1,5})?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no-referrer, browsers would send our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def host_name(host: str) -> str | None:
    """Return a Host header without its port, or None if it is malformed."""
    found = _HOST.fullmatch(host.lower())
    return found[1].removesuffix(".") if found else None


class AccessControl:
    """Checks each request's Host, Origin and token, and adds security headers to each response.

    Loopback names are always allowed. `names` are the other host names to allow.
    """

    def __init__(self, names: Iterable[str] = (), token: str | None = None, port: int = 0) -> None:
        self._names = set(map(host_name, names))
        self._token = token
        # Cookies are shared by all ports of a host.
        self._cookie = f"sitespider-{port}"

    def protect(self, app: Flask) -> None:
        app.before_request(self._check_host)
        app.before_request(self._check_origin)
        app.before_request(self._check_token)
        app.after_request(self._add_headers)

    def _check_host(self) -> None:
        name = host_name(request.headers.get("Host", ""))
        # An IP address is safe, because DNS rebinding needs a name.
        is_address = bool(name and self._names and address_scope(name))
        if not (name and (is_loopback_host(name) or is_address or name in self._names)):
            abort(403, "The dashboard does not answer to that name: start it with --allow-host.")

    def _check_origin(self) -> None:
        origin, host = request.headers.get("Origin"), request.headers["Host"]
        is_foreign = origin not in (None, f"http://{host}", f"https://{host}")
        is_reading = request.method in ("GET", "HEAD")
        if request.headers.get("Sec-Fetch-Site") not in (None, "same-origin", "none"):
            is_link = is_reading and request.headers.get("Sec-Fetch-Dest") == "document"
            is_foreign = is_foreign or not is_link
        if is_foreign:
            abort(403, "Another site sent this request: use the dashboard's own pages.")
        # Browsers send Origin with every POST, and send JSON to another site only after a
        # CORS preflight.
        if not (is_reading or origin or request.is_json):
            abort(
                403, "A POST needs the dashboard's own Origin, or Content-Type: application/json."
            )

    def _check_token(self) -> Response | None:
        if self._token is None or request.endpoint == "static":
            return None
        if request.method == "GET" and self._is_token(request.args.get("token")):
            # Redirect to the URL without the token, so that the token is not bookmarked or shared.
            rest = urlencode([pair for pair in request.args.items() if pair[0] != "token"])
            path = "/" + quote(request.path.lstrip("/"))
            response = redirect(f"{path}?{rest}" if rest else path, 303)
            response.set_cookie(self._cookie, self._token, httponly=True, samesite="Lax")
            return response
        bearer = request.authorization.token if request.authorization else None
        if not (self._is_token(bearer) or self._is_token(request.cookies.get(self._cookie))):
            abort(401, "This dashboard needs its token: see what 'sitespider serve' printed.")
        return None

    def _is_token(self, given: str | None) -> bool:
        return bool(given and self._token) and hmac.compare_digest(
            str(given).encode(), str(self._token).encode()
        )

    def _add_headers(self, response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-cache, private")
        if response.status_code == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response
