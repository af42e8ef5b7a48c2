"""The dashboard as a WSGI application."""

from contextlib import suppress
from typing import Any

from flask import Flask, current_app, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, InternalServerError

from sitespider import text
from sitespider.dashboard import display
from sitespider.dashboard.api import api
from sitespider.dashboard.form import OFFERED
from sitespider.dashboard.guard import Guard
from sitespider.dashboard.pages import pages
from sitespider.dashboard.patience import Patience
from sitespider.dashboard.shelf import Shelf, shelf
from sitespider.errors import CrawlError, UsageError
from sitespider.reports.registry import REPORTS
from sitespider.reports.status.summary import RESULTS

_FILTERS = (
    display.label, display.breakable,
    display.figure, display.short, display.site_name, display.marked,
    display.occurrences, display.sparkline, display.blocks, text.clock, text.counted,
    text.timestamp,
)  # fmt: skip


def create_app(crawls: Shelf, guard: Guard) -> Flask:
    app = Flask(__name__)
    app.extensions |= {"shelf": crawls, "patience": Patience()}
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.jinja_options = {
        "finalize": display.harmless,
        "extensions": ["jinja2.ext.do"],
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    app.jinja_env.filters |= {each.__name__: each for each in _FILTERS}
    app.jinja_env.tests["web"] = display.is_web
    app.jinja_env.globals |= {"REPORTS": REPORTS, "RESULTS": RESULTS, "OFFERED": OFFERED}
    app.jinja_env.globals["here"] = display.here
    guard.protect(app)
    app.register_blueprint(pages)
    app.register_blueprint(api)
    app.url_defaults(_stay_in_crawl)
    app.register_error_handler(HTTPException, _explain)
    app.register_error_handler(CrawlError, _explain)
    return app


def _stay_in_crawl(endpoint: str, values: dict[str, Any]) -> None:
    key = (request.view_args or {}).get("key")
    if key and "key" not in values and current_app.url_map.is_endpoint_expecting(endpoint, "key"):
        values["key"] = key


def _explain(error: Exception) -> ResponseReturnValue:
    if isinstance(error, InternalServerError):
        status, message = 500, "The dashboard failed: see the terminal in which it runs."
    elif isinstance(error, HTTPException):
        status, message = error.code or 500, str(error.description)
    else:
        status, message = 400 if isinstance(error, UsageError) else 500, str(error)
    if request.path.startswith("/api/"):
        return {"error": message}, status
    standing = None
    # Whoever the guard turned away learns nothing, not even that a crawl exists.
    if status not in (401, 403) and (key := (request.view_args or {}).get("key")):
        with suppress(HTTPException, CrawlError), shelf().open(key) as crawl:
            standing = shelf().standing(key, crawl)
    return render_template("error.html", status=status, message=message, crawl=standing), status
