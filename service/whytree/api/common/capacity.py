"""Keeps some of a web worker's threads for small predictions, whatever else is going on.

Other requests can hold a thread for long: they wait for a job, or send or fetch a large table slowly. Those
that wait give way once half of the threads are held, and past three quarters new ones are turned away.
"""

import socket
import threading
from collections.abc import Iterable
from contextlib import suppress
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wsgi import ClosingIterator

from whytree.api.common.errors import refusal
from whytree.problems import TooMany

STALL_SECONDS = 60
_IS_HELD = "whytree.is_held"
_SMALL_BODY_DIGITS = 4  # up to 9,999 bytes, which arrive with the headers or right behind them
_PROBES = ("/health", "/ready", "/v2/health/live", "/v2/health/ready")


def is_prediction(path: str) -> bool:
    return path == "/predict" or (path.startswith("/v2/") and path.endswith("/infer"))


class Gate:
    def __init__(self, app: WSGIApplication, n_threads: int) -> None:
        self._app = app
        self._n_threads = n_threads
        self._n_held = 0
        self._room = threading.Condition()

    def is_crowded(self) -> bool:
        return self._n_held > max(self._n_threads // 2, 1)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        is_small = is_prediction(path) and 0 < len(environ.get("CONTENT_LENGTH", "")) <= _SMALL_BODY_DIGITS
        try:
            if not is_small and path not in _PROBES:
                self.hold(environ)
        except TooMany as busy:
            if (client := environ.get("gunicorn.socket")) is not None and environ["REQUEST_METHOD"] == "POST":
                with suppress(OSError):  # gunicorn would keep this thread to read the rest of the body
                    client.shutdown(socket.SHUT_RD)
            return refusal(busy)(environ, start_response)
        try:
            pieces = self._app(environ, start_response)
        except BaseException:
            if _IS_HELD in environ:
                self._leave()
            raise
        return ClosingIterator(pieces, self._leave) if _IS_HELD in environ else pieces

    def hold(self, environ: WSGIEnvironment) -> None:
        """Counts the request among the long ones until it ends. A small one too may prove to be long."""
        if _IS_HELD in environ:
            return
        if not self._enter():
            detail = (
                "The service is busy with other long requests. Try again shortly, or raise WHYTREE_THREADS."
            )
            raise TooMany("service_busy", detail, retry_after=1)
        environ[_IS_HELD] = True
        if (client := environ.get("gunicorn.socket")) is not None:
            client.settimeout(STALL_SECONDS)  # gunicorn would wait for a stalled client for ever

    def _enter(self) -> bool:
        # A short wait, so that a burst of requests that are quickly served is not turned away.
        with self._room:
            has_room = self._room.wait_for(lambda: self._n_held < max(self._n_threads * 3 // 4, 1), timeout=1)
            self._n_held += has_room
            return has_room

    def _leave(self) -> None:
        with self._room:
            self._n_held -= 1
            self._room.notify()
