"""The Idempotency-Key header, which every route that stores something takes."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from flask import g, request
from marshmallow import EXCLUDE, validate

from whytree.api.common.routing import Blueprint, View
from whytree.api.common.schemas import Schema, Text, about, load
from whytree.api.common.uploads import is_multipart
from whytree.operations.core.idempotency import Idempotency
from whytree.strict_json import parse_json

HEADER = "Idempotency-Key"


class KeyHeaders(Schema):
    idempotency_key = Text(
        data_key=HEADER,
        validate=validate.Length(1, 255),
        metadata=about("A retry with the same key gets the first answer, and stores nothing more."),
    )


# For a route that lists its `parameters` by hand. Others have `takes_key`.
KEY_PARAMETER = {"in": "header", "schema": KeyHeaders}
_KEY_HEADERS = KeyHeaders()


def takes_key(routes: Blueprint) -> Callable[[View], View]:
    """Documents the header. The view hands `sent_idempotency()` to its operation."""

    def decorate(view: View) -> View:
        @routes.arguments(KeyHeaders, location="headers", unknown=EXCLUDE, as_kwargs=True)
        @wraps(view)
        def call(*args: Any, **kwargs: Any) -> Any:
            kwargs.pop("idempotency_key", None)
            return view(*args, **kwargs)

        return cast(View, call)

    return decorate


def sent_idempotency() -> Idempotency | None:
    """Call it once the view has read the body. The order of the request's fields plays no part."""
    if (key := request.headers.get(HEADER)) is None:
        return None
    return idempotency_of(
        key,
        request.path,
        g.get("upload_sha256") or parse_json(request.get_data() or b"{}"),
        query={name: values for name, values in request.args.lists() if name != "wait"},
        form=dict(request.form.lists()) if is_multipart() else None,
    )


def idempotency_of(
    key: str, path: str, body: object, *, query: object = None, form: object = None
) -> Idempotency:
    """It needs no request context."""
    load(_KEY_HEADERS, {HEADER: key})
    return Idempotency.of(key, {"path": path, "query": query or {}, "form": form, "body": body})
