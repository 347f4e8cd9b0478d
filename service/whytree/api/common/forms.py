"""Reads the fields of a JSON request from a form or a query string, where everything is text."""

from typing import Any

import marshmallow
from marshmallow import fields
from werkzeug.datastructures import MultiDict

from whytree.api.common.schemas import load, repeated_field
from whytree.strict_json import parse_json


def load_text_fields(schema: marshmallow.Schema, sent: MultiDict[str, str]) -> Any:
    """Numbers, booleans, lists and objects come as JSON text. A list of text may also be a repeated field."""
    data: dict[str, Any] = {}
    for name, texts in sent.lists():
        field = schema.fields.get(name)
        if field is not None and _are_items(field, texts):
            data[name] = texts
        elif len(set(texts)) > 1:
            raise repeated_field(name)
        elif field is None or isinstance(field, fields.String):
            data[name] = texts[0]
        else:
            data[name] = _value(name, texts[0])
    return load(schema, data)


def _are_items(field: fields.Field[Any], texts: list[str]) -> bool:
    """Whether each text is one item of a list. `explain` takes a list or a boolean."""
    if len(texts) == 1 and texts[0].lstrip().startswith("["):
        return False
    if field.metadata.get("type") == ["boolean", "array"]:
        return not any(text.strip().lower() in ("true", "false") for text in texts)
    return isinstance(field, fields.List)


def _value(name: str, text: str) -> Any:
    text = text.strip()
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    # A bare word is left for the field to take or refuse, in its own words.
    return text if text[:1].isalpha() or not text else parse_json(text.encode(), f"'{name}'")
