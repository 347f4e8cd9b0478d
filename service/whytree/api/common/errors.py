"""Every error, turned into a problem response."""

from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

import structlog
from flask import Flask, Response, current_app, has_request_context, request
from sqlalchemy.exc import OperationalError
from werkzeug.exceptions import HTTPException, MethodNotAllowed, RequestEntityTooLarge
from werkzeug.exceptions import NotFound as NoRoute

from whytree import logs
from whytree.api.common.bodies import json_response
from whytree.api.common.routing import current_service
from whytree.operations.core.readiness import is_disk_full, note_full_disk
from whytree.problems import NotFound, Problem, TooLarge, Unauthorized, Unavailable, nearest

PROBLEM_TYPE = "application/problem+json"

log = structlog.get_logger()


def handle_errors(app: Flask) -> None:
    app.register_error_handler(Problem, refusal)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(OperationalError, _database_error)
    app.register_error_handler(OSError, _system_error)
    app.register_error_handler(Exception, _fault)
    app.before_request(_refuse_nul_in_path)


def answer_outside_route(
    app: Flask, error: Exception, environ: WSGIEnvironment, start_response: StartResponse
) -> Iterable[bytes]:
    """Answers an error that was met outside Flask's dispatch, as a route's would be."""
    with app.request_context(environ):
        return app.make_response(app.handle_user_exception(error))(environ, start_response)


def problem_response(document: dict[str, Any]) -> Response:
    logs.notes().update(code=document["code"])
    if has_request_context() and f"{request.path}/".startswith("/v2/"):
        document = document | {"error": document["detail"]}  # where the Open Inference Protocol looks
    return json_response(document, document["status"], PROBLEM_TYPE)


def status_response(status: int, reason: str, detail: str) -> Response:
    """The problem for a fault in HTTP itself, whose code is its reason phrase."""
    problem = Problem(reason.lower().replace(" ", "_"), detail)
    problem.status = status
    return refusal(problem)


def refusal(problem: Problem) -> Response:
    response = problem_response(problem.document())
    if problem.status == Unauthorized.status:
        response.headers["WWW-Authenticate"] = "Bearer"
    if problem.retry_after is not None:
        response.headers["Retry-After"] = str(problem.retry_after)
    return response


def _refuse_nul_in_path() -> None:
    # No name holds a NUL, and PostgreSQL refuses a query that has one.
    if "\0" in request.path:
        raise NoRoute


def _http_error(error: HTTPException) -> Response:
    if isinstance(error, NoRoute):
        match = nearest(request.path, (rule.rule for rule in current_app.url_map.iter_rules()), likeness=0.7)
        hint = f"Did you mean '{match}'?" if match else "GET /docs lists the routes."
        return refusal(NotFound("route_not_found", f"There is nothing at '{request.path}'. {hint}"))
    if isinstance(error, RequestEntityTooLarge):
        limit = (request.max_content_length or 0) // 2**20
        setting = "BODY" if limit == current_service().settings.max_body_mb else "JSON"
        detail = f"The body is larger than {limit} MiB. Send less, or raise WHYTREE_MAX_{setting}_MB."
        return refusal(TooLarge("body_too_large", detail))
    detail, headers = error.description or error.name, {}
    if isinstance(error, MethodNotAllowed):
        headers["Allow"] = ", ".join(sorted(error.valid_methods or ()))
        detail = f"'{request.path}' does not take {request.method}. Use one of {headers['Allow']}."
    response = status_response(error.code or 500, error.name, detail)
    response.headers.update(headers)
    return response


def _database_error(error: OperationalError) -> Response:
    log.error("database unavailable", reason=str(error.orig))
    if is_disk_full(error):
        return refusal(note_full_disk(current_service()))
    detail = "The database cannot be used just now. Try again shortly; the service's log has the reason."
    return refusal(Unavailable("database_unavailable", detail, retry_after=5))


def _system_error(error: OSError) -> Response:
    return refusal(note_full_disk(current_service())) if is_disk_full(error) else _fault(error)


def _fault(error: Exception) -> Response:
    log.error("request failed", method=request.method, route=str(request.url_rule), exc_info=error)
    return refusal(Problem("internal_error", "The request met a fault in Whytree. The service's log has it."))
