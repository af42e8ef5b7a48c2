"""The dashboard as a WSGI application."""

from contextlib import suppress
from typing import Any

from flask import Flask, current_app, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, InternalServerError

from sitespider import text
from sitespider.dashboard import charts, filters
from sitespider.dashboard.api import api
from sitespider.dashboard.background import BackgroundJobs
from sitespider.dashboard.crawls import CrawlManager, crawl_manager
from sitespider.dashboard.form import OFFERED
from sitespider.dashboard.pages import pages
from sitespider.dashboard.rates import RateHistory
from sitespider.dashboard.refresh import ReportRefresher
from sitespider.dashboard.security import AccessControl
from sitespider.errors import CrawlError, UsageError
from sitespider.reports.registry import REPORTS
from sitespider.reports.status.summary import RESULTS

_FILTERS = (
    charts.icicle_blocks,
    charts.sparkline,
    filters.breakable,
    filters.format_number,
    filters.highlight,
    filters.label,
    filters.occurrences,
    filters.short_url,
    filters.site_name,
    text.format_duration,
    text.counted,
    text.timestamp,
)


def create_app(crawls: CrawlManager, access_control: AccessControl) -> Flask:
    """Return the Flask application for these crawls."""
    app = Flask(__name__)
    app.extensions |= {
        "crawl_manager": crawls,
        "background_jobs": BackgroundJobs(),
        "rate_history": RateHistory(),
        "report_refresher": ReportRefresher(),
    }
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.jinja_options = {
        "finalize": filters.finalize,
        "extensions": ["jinja2.ext.do"],
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    app.jinja_env.filters |= {each.__name__: each for each in _FILTERS}
    app.jinja_env.tests["web"] = filters.is_web
    app.jinja_env.globals |= {"REPORTS": REPORTS, "RESULTS": RESULTS, "OFFERED": OFFERED}
    app.jinja_env.globals["current_url"] = filters.current_url
    access_control.protect(app)
    app.register_blueprint(pages)
    app.register_blueprint(api)
    app.url_defaults(_default_to_current_crawl)
    app.register_error_handler(HTTPException, _error_response)
    app.register_error_handler(CrawlError, _error_response)
    return app


def _default_to_current_crawl(endpoint: str, values: dict[str, Any]) -> None:
    """Let `url_for` leave out `key`, which is then that of the current request."""
    key = (request.view_args or {}).get("key")
    if key and "key" not in values and current_app.url_map.is_endpoint_expecting(endpoint, "key"):
        values["key"] = key


def _error_response(error: Exception) -> ResponseReturnValue:
    if isinstance(error, InternalServerError):
        status, message = 500, "The dashboard failed: see the terminal in which it runs."
    elif isinstance(error, HTTPException):
        status, message = error.code or 500, str(error.description)
    else:
        status, message = 400 if isinstance(error, UsageError) else 500, str(error)
    if request.path.startswith("/api/"):
        return {"error": message}, status
    crawl_status = None
    # A client that was denied access must not learn even that a crawl exists.
    if status not in (401, 403) and (key := (request.view_args or {}).get("key")):
        with suppress(HTTPException, CrawlError), crawl_manager().open(key) as crawl:
            crawl_status = crawl_manager().status(key, crawl)
    return render_template("error.html", status=status, message=message, crawl=crawl_status), status
