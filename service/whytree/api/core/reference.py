"""The API's description: the OpenAPI file, and a page drawn from it."""

import re
from collections.abc import Iterator
from typing import Any

import orjson
from flask import Flask, Response, current_app, render_template, request
from markupsafe import Markup, escape

from whytree.api.common.bodies import json_response
from whytree.api.common.routing import Blueprint

blueprint = Blueprint("Reference", "This description, for people and for programs.")

_METHODS = ("get", "post", "put", "patch", "delete")
_LIMITS = {
    "default": "Default",
    "enum": "One of",
    "minimum": "At least",
    "exclusiveMinimum": "Above",
    "maximum": "At most",
    "exclusiveMaximum": "Below",
    "maxLength": "Longest",
    "pattern": "Pattern",
}


@blueprint.get("/openapi.json", role="anyone")
@blueprint.alt_response(200, schema={"type": "object"}, description="An OpenAPI 3.1 document.")
def openapi() -> Response:
    """Fetch the OpenAPI file"""
    servers = {"servers": [{"url": request.script_root}]} if request.script_root else {}
    return json_response(openapi_document(current_app) | servers)


@blueprint.get("/docs", role="anyone")
@blueprint.alt_response(200, schema={"type": "string"}, content_type="text/html", description="The page.")
def docs() -> Response:
    """Read the API reference"""
    spec = openapi_document(current_app)
    sections = [(tag, _operations(spec, tag["name"])) for tag in spec["tags"]]
    page = render_template(
        "reference.html", spec=spec, sections=sections, prose=_prose, type_of=_type_of, limits=_limits
    )
    return Response(
        page, headers={"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}
    )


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


def _operations(spec: dict[str, Any], tag: str) -> list[dict[str, Any]]:
    return [
        {
            **operation,
            "method": method.upper(),
            "path": path,
            "anchor": re.sub(r"\W+", "-", f"{method}{path}").strip("-"),
            "parameters": [*item.get("parameters", ()), *operation.get("parameters", ())],
            "responses": sorted(
                (str(status), spec["components"]["responses"][_name(answer)] if "$ref" in answer else answer)
                for status, answer in operation["responses"].items()
            ),
        }
        for path, item in spec["paths"].items()
        for method, operation in item.items()
        if method in _METHODS and tag in operation["tags"]
    ]


def _name(reference: dict[str, Any]) -> str:
    return str(reference["$ref"]).rpartition("/")[2]


def _prose(text: str) -> Markup:
    """Descriptions are plain text, but for `code`."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _type_of(schema: dict[str, Any]) -> Markup:
    if "$ref" in schema:
        return Markup('<a href="#shape-{0}">{0}</a>').format(_name(schema))
    if choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return Markup(" and " if "allOf" in schema else " or ").join(map(_type_of, choices))
    kind = schema.get("type", "any value")
    if isinstance(kind, list):
        return Markup(" or ").join(_type_of({**schema, "type": each}) for each in kind)
    if kind == "array":
        return Markup("list of {}").format(_type_of(schema.get("items", {})))
    if kind == "object" and isinstance(values := schema.get("additionalProperties"), dict) and values:
        return Markup("object of {}").format(_type_of(values))
    return escape({"binary": "file", "date-time": "time"}.get(schema.get("format", ""), kind))


def _limits(schema: dict[str, Any]) -> list[tuple[str, list[str]]]:
    """Each stated default or bound, as its label and its values."""
    return [
        (label, [_spelt(value) for value in (schema[key] if key == "enum" else [schema[key]])])
        for key, label in _LIMITS.items()
        if schema.get(key) is not None
    ]


def _spelt(value: object) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()
