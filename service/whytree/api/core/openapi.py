"""The OpenAPI file as it is published."""

from collections.abc import Iterator
from typing import Any

import orjson
from flask import Flask


def openapi_document(app: Flask) -> dict[str, Any]:
    """The shapes of answers are left open, so that a field can be added without breaking a caller."""
    text = app.json.dumps(app.extensions["openapi"].to_dict())
    # Python 3.13 renamed this status, and the file must not depend on the interpreter.
    document: dict[str, Any] = orjson.loads(text.replace("UNPROCESSABLE_CONTENT", "UNPROCESSABLE_ENTITY"))
    shapes = document["components"]["schemas"]
    waiting = [each["responses"] for each in _objects(document["paths"]) if "operationId" in each]
    waiting.append(document["components"]["responses"])
    while waiting:
        for schema in _objects(waiting.pop()):
            if schema.get("additionalProperties") is False:
                del schema["additionalProperties"]
            if (name := schema.get("$ref", "").removeprefix("#/components/schemas/")) in shapes:
                waiting.append(shapes[name])
    return document


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _objects(inner)
