"""Each request's id, log line and counts. This wraps the WSGI call, which costs less than Flask's hooks."""

import random
import re
import time
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from whytree import logs
from whytree.api.common.access import CALLER
from whytree.api.core.metrics import Metrics
from whytree.settings import Settings

# Where the WSGI environ holds the request's route.
ROUTE = "whytree.route"

_METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"))
_is_usable_id = re.compile(r"[A-Za-z0-9._-]{1,64}").fullmatch


def note_predictions(model: str, version: int, n_rows: int) -> None:
    """Have the current request's log line and counts say what it predicted."""
    logs.notes().update(model=model, version=version, rows=n_rows)


def keep_route(environ: WSGIEnvironment) -> None:
    """Flask forgets it when it is done with the request."""
    if (rule := getattr(environ.get("werkzeug.request"), "url_rule", None)) is not None:
        environ[ROUTE] = rule.rule  # the pattern, never the path or the query: those hold whatever was typed


class Monitor:
    def __init__(self, inner: WSGIApplication, settings: Settings) -> None:
        self.inner = inner
        self.metrics = Metrics()
        self._logs_requests = settings.log_level == "info"

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started = time.perf_counter()
        request_id = environ.get("HTTP_X_REQUEST_ID")
        if not request_id or not _is_usable_id(request_id):
            request_id = random.randbytes(12).hex()  # `random` reseeds itself in a forked process
        entry = logs.start_notes()

        def begin(status_line: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            seconds, status = time.perf_counter() - started, int(status_line[:3])
            keep_route(environ)
            route = environ.get(ROUTE, "(unknown)")
            method = environ["REQUEST_METHOD"] if environ["REQUEST_METHOD"] in _METHODS else "(other)"
            self.metrics.count_request(method, route, status, seconds)
            if "rows" in entry and status == 200:
                self.metrics.count_predictions(entry["model"], entry["version"], entry["rows"])
            if self._logs_requests:
                caller = environ.get(CALLER)
                details = {
                    "method": method,
                    "route": route,
                    "status": status,
                    "ms": int(seconds * 1e6) / 1e3,
                    "caller": caller and caller.name,
                    "address": environ.get("REMOTE_ADDR"),
                }
                logs.write_entry("info", "request", details | entry)
            return start_response(status_line, [*headers, ("X-Request-ID", request_id)], exc_info)

        before = logs.request_id.set(request_id)
        try:
            return self.inner(environ, begin)
        finally:
            logs.request_id.reset(before)
