"""Strict JSON, in and out."""

import codecs
import json
from collections import Counter
from typing import Any

import orjson
from flask import Response, current_app, request
from flask.json.provider import JSONProvider

from whytree.problems import Malformed
from whytree.settings import Settings

_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z | orjson.OPT_NON_STR_KEYS
# Levels of orjson's nesting limit that are kept for the documents in which a request's values end up.
_SPARE_LEVELS = 32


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


def parse_json(raw: bytes, what: str = "The body") -> Any:
    """Refuses NaN, infinities, broken Unicode, deep nesting and repeated keys."""
    raw = raw.removeprefix(codecs.BOM_UTF8)
    try:
        value = wrapped = orjson.loads(raw)
        if _is_flat_and_whole(value, raw):
            return value
        for _ in range(_SPARE_LEVELS):
            wrapped = [wrapped]
        written = orjson.dumps(wrapped)
    except orjson.JSONDecodeError as error:
        raise Malformed("malformed_json", f"{what} is not valid JSON: {error}.{_cure(error)}") from None
    except orjson.JSONEncodeError:
        raise Malformed("malformed_json", f"{what} is nested too deeply. Send flatter JSON.") from None
    # orjson keeps the last of a repeated key. Each key it dropped took a colon along, so the slow parser
    # is needed only where colons went missing, or where an escaped one could make up for the loss.
    if written.count(b":") != raw.count(b":") or b"\\u003a" in raw or b"\\u003A" in raw:
        json.loads(raw, object_pairs_hook=lambda pairs: _refuse_repeats(pairs, what))
    return value


def _is_flat_and_whole(value: Any, raw: bytes) -> bool:
    """A quick proof, for an object with rows, that nothing lies deep and that no key was dropped.

    Every key takes a colon, so if the keys near the top account for all colons, there were no others.
    """
    if type(value) is not dict or raw.find(b"[") != raw.rfind(b"["):
        return False
    n_keys = len(value)
    for inner in value.values():
        if type(inner) is dict:
            n_keys += len(inner)
        elif type(inner) is list:
            n_keys += sum([len(row) for row in inner if type(row) is dict])
    return n_keys == raw.count(b":")


def _cure(error: orjson.JSONDecodeError) -> str:
    if error.doc[error.pos : error.pos + 4].lstrip("-").lower().startswith(("nan", "inf")):
        return " JSON has no NaN or Infinity; write null for a missing value."
    return ""


def _refuse_repeats(pairs: list[tuple[str, Any]], what: str) -> None:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise Malformed("repeated_key", f"{what} has the key '{key}' twice in one object. Keep one.")
