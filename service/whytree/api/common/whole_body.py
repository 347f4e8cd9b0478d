"""A request's body is taken whole or not at all: half a table is still a table."""

from typing import Any
from wsgiref.types import WSGIEnvironment

from flask import Request
from gunicorn.http.errors import ParseException
from werkzeug.exceptions import RequestEntityTooLarge

from whytree.problems import Malformed


class WholeBody:
    """A body's stream that fails where the body breaks off. gunicorn's just ends, and Werkzeug trusts it."""

    def __init__(self, stream: Any, length: int | None) -> None:
        self._stream = stream
        self._length = length  # None for a chunked body
        self._n_read = 0

    def read(self, size: int) -> bytes:
        try:
            data: bytes = self._stream.read(size)  # gunicorn gives fewer bytes only at the end
        except (OSError, ParseException):
            raise _incomplete("stalled, or broke off before its end") from None
        self._n_read += len(data)
        if len(data) < size and self._length is not None and self._n_read < self._length:
            raise _incomplete(f"ended after {self._n_read} of the {self._length} bytes in Content-Length")
        return data


class WholeRequest(Request):
    def __init__(self, environ: WSGIEnvironment) -> None:
        super().__init__(environ)
        environ["wsgi.input"] = WholeBody(environ["wsgi.input"], self.content_length)

    def get_data(self, *args: Any, **kwargs: Any) -> Any:
        # Werkzeug cuts a chunked body off at the limit without a word.
        data = super().get_data(*args, **kwargs)
        if self.content_length is None and len(data) == self.max_content_length:
            raise RequestEntityTooLarge
        return data


def _incomplete(what: str) -> Malformed:
    return Malformed("incomplete_body", f"The body {what}, so nothing was done. Send the request again.")
