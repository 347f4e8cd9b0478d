"""The JSON bodies of requests and answers."""

from typing import Any

import orjson
from flask import Response, current_app, request
from flask.json.provider import JSONProvider

from whytree.problems import Malformed
from whytree.settings import Settings
from whytree.strict_json import parse_json

_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z | orjson.OPT_NON_STR_KEYS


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


def most_json_bytes(settings: Settings) -> int:
    """Parsed JSON takes many times its size in memory, so it has a lower limit than a file."""
    return min(settings.max_json_mb, settings.max_body_mb) * 2**20


def json_body() -> dict[str, Any]:
    """The request's body as a JSON object, whatever its content type."""
    return json_object(body_bytes())


def body_bytes() -> bytes:
    """The request's body in memory, up to the limit for JSON."""
    request.max_content_length = most_json_bytes(current_app.extensions["whytree"].settings)
    return request.get_data()


def json_object(raw: bytes) -> dict[str, Any]:
    if not raw:
        raise Malformed("malformed_json", "The request has no body. Send a JSON object.")
    body = parse_json(raw)
    if not isinstance(body, dict):
        raise Malformed("malformed_json", 'The body must be a JSON object, such as {"name": "value"}.')
    return body
