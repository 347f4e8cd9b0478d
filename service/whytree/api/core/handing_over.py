"""Both ends of a request that a web worker leaves to a bulk worker.

The body and the answer pass through temporary files, so a slow client holds up no bulk worker.
"""

import gc
import os
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from math import inf
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask
from werkzeug.wsgi import FileWrapper

from whytree import logs
from whytree.api.common.errors import answer_outside_route
from whytree.api.core.jobs import STARTED_JOB, awaited_job
from whytree.jobs.bulk import BulkQueue
from whytree.operations.core.context import Service

PIECE_BYTES = 2**18
_OF_THE_CONNECTION = ("HTTP_TRANSFER_ENCODING", "HTTP_EXPECT")


class _Task(NamedTuple):
    environ: dict[str, str]
    request_id: str | None


@dataclass
class _Outcome:
    """`body` takes the place of the file's content."""

    notes: dict[str, Any]
    status: str = ""
    headers: list[tuple[str, str]] = field(default_factory=list)
    body: bytes | None = None
    started_job: tuple[str, float] | None = None
    disk_was_full_at: float = -inf


def hand_over(
    queue: BulkQueue,
    app: Flask,
    environ: WSGIEnvironment,
    body: Iterable[bytes],
    start_response: StartResponse,
) -> Iterable[bytes]:
    service: Service = app.extensions["whytree"]
    texts = {
        name: text for name, text in environ.items() if type(text) is str and name not in _OF_THE_CONNECTION
    }
    with ExitStack() as files:
        try:
            answer = files.enter_context(TemporaryFile())
            with TemporaryFile() as sent:
                sent.writelines(body)
                task = _Task(texts | {"CONTENT_LENGTH": str(sent.tell())}, logs.request_id.get())
                sent.flush()
                outcome: _Outcome = queue.run(task, sent, answer)
            logs.notes().update(outcome.notes)
            service.disk_was_full_at = max(service.disk_was_full_at, outcome.disk_was_full_at)
            if outcome.started_job:  # waiting for it is no work for a bulk worker
                with app.request_context(environ):
                    return awaited_job(service, *outcome.started_job)(environ, start_response)
        except Exception as error:
            return answer_outside_route(app, error, environ, start_response)
        if outcome.body is not None:
            start_response(outcome.status, outcome.headers)
            return [outcome.body]
        start_response(outcome.status, with_length(outcome.headers, answer.seek(0, os.SEEK_END), environ))
        files.pop_all()
        answer.seek(0)
        return FileWrapper(answer, PIECE_BYTES)


def with_length(
    headers: list[tuple[str, str]], n_bytes: int, environ: WSGIEnvironment
) -> list[tuple[str, str]]:
    is_due = environ["REQUEST_METHOD"] != "HEAD" and n_bytes and "Content-Length" not in dict(headers)
    return [*headers, ("Content-Length", str(n_bytes))] if is_due else headers


def take_over(
    app: Flask, routes: WSGIApplication, task: _Task, body: IO[bytes], answer: IO[bytes]
) -> _Outcome:
    """In a bulk worker's child. `routes` are those of `app` and of the console."""
    service: Service = app.extensions["whytree"]
    service.needs_thread_back = lambda: True
    gc.set_threshold(100_000)  # the process ends with the request
    logs.request_id.set(task.request_id)
    outcome, environ = _Outcome(notes=logs.start_notes()), dict[str, Any](task.environ)
    environ |= {"wsgi.input": body, "wsgi.errors": sys.stderr}

    def start(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
        outcome.status, outcome.headers = status, headers

    body.seek(0)
    try:
        for piece in routes(environ, start):
            while piece:  # the file has no buffer, which on a full disk could not be emptied
                piece = piece[answer.write(piece) :]
    except Exception as error:  # the client has seen nothing of the answer yet
        outcome.body = b"".join(answer_outside_route(app, error, environ, start))
    outcome.started_job, outcome.disk_was_full_at = environ.get(STARTED_JOB), service.disk_was_full_at
    return outcome
