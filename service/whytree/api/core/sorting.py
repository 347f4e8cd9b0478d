"""Sorts a web worker's requests by their work, which they announce through `whytree.workload`.

Light ones go ahead. Heavier ones take turns, so that they neither add up in memory nor crowd the light ones
off the interpreter. The heaviest are broken off, and run again in a bulk worker.
"""

import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from io import BytesIO
from math import inf
from tempfile import SpooledTemporaryFile, TemporaryFile
from typing import IO, Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask
from werkzeug.wsgi import ClosingIterator, FileWrapper, get_content_length

from whytree import workload
from whytree.api.common.bodies import WholeBody
from whytree.api.common.capacity import Gate, is_prediction
from whytree.api.core.handing_over import PIECE_BYTES, hand_over, with_length
from whytree.api.core.telemetry import keep_route
from whytree.jobs.bulk import BulkQueue
from whytree.operations.core.context import Service
from whytree.operations.core.readiness import note_full_disk
from whytree.workload import HEAVY_SECONDS

LIGHT_SECONDS = 0.01
N_TURNS = 2
_TURN_PATIENCE_SECONDS = 5
_OF_BODY_BYTE = 100 * workload.NS
_MOST_BODY_BYTES = int(HEAVY_SECONDS / _OF_BODY_BYTE)
# Of a body or an answer, while the client sends or reads. More waits in a temporary file.
_MOST_BYTES_HELD = 2**21


class _TooHeavy(BaseException):
    """No `Exception`, so that it passes the applications' error handlers."""


class Sorter:
    def __init__(self, routes: WSGIApplication, app: Flask, queue: BulkQueue) -> None:
        self._routes, self._app, self._queue = routes, app, queue
        self.service: Service = app.extensions["whytree"]
        self.gate = Gate(self._sort, self.service.settings.threads)
        self.turns, self._streaming = threading.Semaphore(N_TURNS), threading.Semaphore(N_TURNS)

    def _sort(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        with closing(_Request(self, environ)) as request:
            with suppress(_TooHeavy):
                return self._answer(request, environ, start_response)
            request.hear(None)
            return hand_over(self._queue, self._app, environ, request.whole_body(), start_response)

    def _answer(
        self, request: "_Request", environ: WSGIEnvironment, start_response: StartResponse
    ) -> Iterable[bytes]:
        listening = workload.listener.set(request.hear)
        try:
            pieces = self._routes(environ, request.start)
        finally:
            workload.listener.reset(listening)
        headers = request.headers
        length = next((int(value) for name, value in headers if name == "Content-Length"), inf)
        if length > _MOST_BYTES_HELD and request.has_turn:
            with closing(ClosingIterator(pieces)):
                made = list(pieces)
            headers, pieces = with_length(headers, sum(map(len, made)), environ), _set_aside(made)
        elif length > _MOST_BYTES_HELD:
            pieces = ClosingIterator(self._streamed(iter(pieces)), getattr(pieces, "close", None))
        start_response(request.status, headers)
        return pieces

    def _streamed(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        """A download is made a part at a time, as the client takes it."""
        while True:
            with self._streaming:
                part = _set_aside(_next_part(pieces))
            if not part:
                return
            with closing(ClosingIterator(part)):
                yield from part


class _Request:
    """Stands in for the request's body, so as to keep what was read of it for a bulk worker."""

    def __init__(self, sorter: Sorter, environ: WSGIEnvironment) -> None:
        self._sorter, self._environ, self._stream = sorter, environ, environ["wsgi.input"]
        environ["wsgi.input"] = self
        self._start: IO[bytes] | None = None
        self._most_bytes = inf
        self.has_turn = False
        self.status, self.headers = "", list[tuple[str, str]]()

    def start(self, status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
        keep_route(self._environ)
        self.status, self.headers = status, headers

    def read(self, size: int) -> bytes:
        """A route reads only once it has admitted the caller. No turn is held while the client sends."""
        if self._start is None:
            n_bytes = get_content_length(self._environ) or 0
            if n_bytes > _MOST_BODY_BYTES:
                self._start = BytesIO()
            elif 0 < n_bytes <= _MOST_BYTES_HELD:
                self._start = BytesIO(self._stream.read(n_bytes))
            else:
                self._start = SpooledTemporaryFile(_MOST_BYTES_HELD)  # noqa: SIM115 - `close` closes it
                n_bytes = self._keep_start(self._start)
            self.hear(n_bytes * _OF_BODY_BYTE)
        data = self._start.read(size)
        return data if len(data) == size else data + self._stream.read(size - len(data))

    def _keep_start(self, file: IO[bytes]) -> int:
        most, n_bytes = min(self._route_limit(), _MOST_BODY_BYTES), 0
        while n_bytes <= most and (piece := self._stream.read(PIECE_BYTES)):
            try:
                n_bytes += file.write(piece)
                file.flush()
            except OSError as error:  # or it would pass for a body that broke off
                raise note_full_disk(self._sorter.service) from error
        file.seek(0)
        return n_bytes

    def _route_limit(self) -> float:
        return getattr(self._environ.get("werkzeug.request"), "max_content_length", None) or inf

    def whole_body(self) -> Iterator[bytes]:
        """It ends just past the route's limit, for the route to refuse."""
        self._start = self._start or BytesIO()
        self._start.seek(0)
        body, n_read = WholeBody(self, get_content_length(self._environ)), 0
        while n_read <= self._most_bytes and (piece := body.read(PIECE_BYTES)):
            n_read += len(piece)
            yield piece

    def hear(self, seconds: float | None) -> None:
        sorter = self._sorter
        if seconds is None and self.has_turn:
            self.has_turn = False
            sorter.turns.release()
        if seconds is None or seconds <= LIGHT_SECONDS:
            return
        sorter.gate.hold(self._environ)
        # Predictions go on in a database outage, when a bulk worker could not even load the model.
        must_stay = sorter.service.recent.is_cut_off and is_prediction(self._environ["PATH_INFO"])
        if must_stay or seconds <= HEAVY_SECONDS:
            patience = None if must_stay else _TURN_PATIENCE_SECONDS
            self.has_turn = self.has_turn or sorter.turns.acquire(timeout=patience)
            if self.has_turn:
                return
        keep_route(self._environ)
        self._most_bytes = self._route_limit()
        raise _TooHeavy

    def close(self) -> None:
        self.hear(None)
        self._environ["wsgi.input"] = self._stream  # or only the garbage collector would free either
        if self._start is not None:
            self._start.close()


def _next_part(pieces: Iterator[bytes]) -> list[bytes]:
    part, n_bytes = [], 0
    for piece in pieces:
        part.append(piece)
        if (n_bytes := n_bytes + len(piece)) >= PIECE_BYTES:
            break
    return part


def _set_aside(pieces: list[bytes]) -> Iterable[bytes]:
    """Empty only if `pieces` is. On a full disk they stay in memory, since reading must go on."""
    if sum(map(len, pieces)) <= _MOST_BYTES_HELD:
        return [b"".join(pieces)] if pieces else []
    with suppress(OSError), ExitStack() as unless_written:
        file = unless_written.enter_context(TemporaryFile())
        file.writelines(pieces)
        file.seek(0)
        unless_written.pop_all()
        return FileWrapper(file, PIECE_BYTES)
    return pieces
