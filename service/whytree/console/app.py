"""The console's Flask application, which stands beside the API's."""

from collections.abc import Iterable
from urllib.parse import urlencode
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import structlog
from flask import Flask, Response, redirect, request
from sqlalchemy.exc import OperationalError
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response as AnyResponse

from whytree.api.common.bodies import WholeRequest
from whytree.console import (
    cards,
    datasets,
    deciding,
    decisions,
    home,
    jobs,
    keys,
    models,
    monitoring,
    pages,
    sign_in,
    training,
    versions,
)
from whytree.display.templating import equipped
from whytree.operations.core.context import Service
from whytree.problems import Problem, Unauthorized

PAGES = [
    each.pages
    for each in (
        home,
        sign_in,
        datasets,
        training,
        versions,
        cards,
        deciding,
        models,
        decisions,
        monitoring,
        jobs,
        keys,
    )
]

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}

log = structlog.get_logger()


def create_console(service: Service) -> Flask:
    app = Flask("whytree.console", static_url_path="/console/static")
    app.request_class = WholeRequest
    app.extensions["whytree"] = service
    app.config["MAX_CONTENT_LENGTH"] = 4096  # only a key is ever posted here
    equipped(app.jinja_env)
    app.jinja_env.globals |= {"may": pages.may, "call_of": pages.call_of, "root": pages.root}
    app.jinja_env.filters["title_of"] = pages.title_of
    app.jinja_env.policies["json.dumps_kwargs"] = {"sort_keys": False}
    for each in PAGES:
        app.register_blueprint(each)
    app.register_error_handler(Exception, _error_page)
    app.before_request(_await_body)
    app.after_request(_protected)
    return app


def beside(api: WSGIApplication, console: WSGIApplication) -> WSGIApplication:
    def dispatch(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        return (console if path == "/" or path.startswith("/console") else api)(environ, start_response)

    return dispatch


def _await_body() -> None:
    """Nothing is done for a request that breaks off."""
    request.get_data()


def _protected(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _error_page(error: Exception) -> AnyResponse | tuple[str, int]:
    if isinstance(error, Unauthorized) and request.method != "POST":
        return redirect(
            "/console/sign-in?" + urlencode({"next": request.full_path.removesuffix("?")}, safe="/?")
        )
    if isinstance(error, Problem):
        status, detail = error.status, error.detail
    elif isinstance(error, HTTPException):
        status, detail = error.code or 500, error.description or error.name
    elif isinstance(error, OperationalError):
        status, detail = 503, "The database cannot be used just now. Try again shortly."
    else:
        log.error("page failed", route=str(request.url_rule), exc_info=error)
        status, detail = 500, "The page met a fault in Whytree. The service's log has it."
    return pages.render("error.html", status=status, detail=detail), status
