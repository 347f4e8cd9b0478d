"""Takes the commonest request, JSON to /predict, past Flask's dispatch, which costs more than the answer.

It makes the same checks and the same call as the route, and leaves errors to the application's handlers.
"""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask

from whytree.api.common.access import admit
from whytree.api.common.bodies import WholeBody, json_object, most_json_bytes
from whytree.api.common.errors import answer_outside_route
from whytree.api.core.telemetry import ROUTE
from whytree.api.serving.prediction import answer_json, blueprint, may_want_table
from whytree.operations.core.context import Service


class Shortcut:
    def __init__(self, app: Flask, service: Service) -> None:
        self._app = app
        self._dispatch = app.wsgi_app
        self._service = service
        self._roles = blueprint.routes["predict"].roles
        self._most_bytes = most_json_bytes(service.settings)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if not self._is_plain(environ):
            return self._dispatch(environ, start_response)
        environ[ROUTE] = "/predict"
        try:
            admit(self._service, environ, self._roles)
            asked = json_object(_read(environ), self._service.settings)
            pieces = answer_json(self._service, asked, environ.get("HTTP_IDEMPOTENCY_KEY"))
        except Exception as error:
            return answer_outside_route(self._app, error, environ, start_response)
        headers = [("Content-Type", "application/json")]
        if isinstance(pieces, list):
            headers.append(("Content-Length", str(len(pieces[0]))))
        start_response("200 OK", headers)
        return pieces

    def _is_plain(self, environ: WSGIEnvironment) -> bool:
        length = environ.get("CONTENT_LENGTH", "")
        return (
            environ["PATH_INFO"] == "/predict"
            and environ["REQUEST_METHOD"] == "POST"
            and not environ.get("QUERY_STRING")
            and "multipart" not in environ.get("CONTENT_TYPE", "").lower()
            and not may_want_table(environ.get("HTTP_ACCEPT", ""))
            and "arrow" not in environ.get("CONTENT_TYPE", "")
            and "HTTP_TRANSFER_ENCODING" not in environ
            and length.isdecimal()
            and int(length) <= self._most_bytes
        )


def _read(environ: WSGIEnvironment) -> bytes:
    length = int(environ["CONTENT_LENGTH"])
    return WholeBody(environ["wsgi.input"], length).read(length)
