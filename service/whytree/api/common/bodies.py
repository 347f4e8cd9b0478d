"""The bodies of requests and answers: read whole, and parsed or written as JSON."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from wsgiref.types import WSGIEnvironment

import orjson
from flask import Request, Response, current_app, request
from flask.json.provider import JSONProvider
from gunicorn.http.errors import ParseException
from werkzeug.exceptions import RequestEntityTooLarge

from whytree.problems import Malformed
from whytree.settings import Settings
from whytree.strict_json import parse_json
from whytree.workload import US, admit

_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z | orjson.OPT_NON_STR_KEYS
LONG_LIST = orjson.Fragment(b"\0")  # JSON escapes that byte everywhere else
_LEAST_BYTES_COUNTED = 2**20


class OrjsonProvider(JSONProvider):
    def dumps(self, obj: Any, **kwargs: Any) -> str:
        return orjson.dumps(obj, option=_OPTIONS).decode()

    def loads(self, s: str | bytes, **kwargs: Any) -> Any:
        return parse_json(s.encode() if isinstance(s, str) else s)

    def response(self, *args: Any, **kwargs: Any) -> Response:
        return json_response(self._prepare_response_obj(args, kwargs))


def json_response(document: object, status: int = 200, content_type: str = "application/json") -> Response:
    return Response(json_bytes(document), status, content_type=content_type)


def json_bytes(document: object) -> bytes:
    """`document` may hold NumPy values, datetimes, dataclasses and `orjson.Fragment`s. NaN becomes null."""
    return orjson.dumps(document, option=_OPTIONS | orjson.OPT_APPEND_NEWLINE)


def json_pieces(document: object, blocks: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """`json_bytes` in pieces. The items of `blocks`, none of them empty, take the place of `LONG_LIST`."""
    head, tail = json_bytes(document).split(b"\0")
    yield head + b"["
    for place, block in enumerate(blocks):
        yield b"," * bool(place) + memoryview(orjson.dumps(block, option=_OPTIONS))[1:-1]
    yield b"]" + tail


def most_json_bytes(settings: Settings) -> int:
    """Parsed JSON takes many times its size in memory, so it has a lower limit than a file."""
    return min(settings.max_json_mb, settings.max_body_mb) * 2**20


def json_body() -> dict[str, Any]:
    """The request's body as a JSON object, whatever its content type."""
    return json_object(body_bytes(), current_app.extensions["whytree"].settings)


def body_bytes() -> bytes:
    """The request's body in memory, up to the limit for JSON."""
    request.max_content_length = most_json_bytes(current_app.extensions["whytree"].settings)
    return request.get_data()


def json_object(raw: bytes, settings: Settings) -> dict[str, Any]:
    if len(raw) > _LEAST_BYTES_COUNTED:  # three bytes make an object, which takes a hundred once parsed
        seconds = (raw.count(b"{") + raw.count(b"[")) * US
        admit(seconds, settings.max_work_seconds, "Reading this JSON", "Send the rows as a file")
    if not raw:
        raise Malformed("malformed_json", "The request has no body. Send a JSON object.")
    body = parse_json(raw)
    if not isinstance(body, dict):
        raise Malformed("malformed_json", 'The body must be a JSON object, such as {"name": "value"}.')
    return body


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
    """Takes its body whole or not at all, since half a table would still be read as a table."""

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
