"""The routes for keys."""

from typing import Any

from marshmallow import fields, validate

from whytree.api.common.idempotency import sent_idempotency, takes_key
from whytree.api.common.routing import Blueprint, current_service
from whytree.api.common.schemas import Name, PageQuery, Schema, Time, about, page_schema
from whytree.operations.core import keys
from whytree.store.keys import ROLES, Key
from whytree.store.paging import Page

blueprint = Blueprint(
    "Keys",
    "Send a key as `Authorization: Bearer KEY`. The roles are `predict`, `train` and `admin`, and each "
    "includes the one before. `audit` reads decisions and changes nothing. A service that listens on "
    "loopback is open until it gets its first key.",
)


class KeyRequestSchema(Schema):
    name = Name(required=True, metadata=about("Who holds the key. The log shows it with each request."))
    role = fields.String(required=True, validate=validate.OneOf(ROLES))


class KeySchema(KeyRequestSchema):
    created_at = Time(required=True)


class NewKeySchema(KeySchema):
    key = fields.String(required=True, metadata=about("The secret. It is never shown again."))


@blueprint.post("/keys", role="admin")
@takes_key(blueprint)
@blueprint.arguments(KeyRequestSchema)
@blueprint.response(201, NewKeySchema)
def create_key(asked: dict[str, str]) -> tuple[dict[str, Any], dict[str, str]]:
    """Make a key

    The first key closes an open service, so give that one the role `admin`.
    """
    made = keys.create_key(current_service(), asked["name"], asked["role"], sent_idempotency())
    return made, {"Cache-Control": "no-store"}


@blueprint.get("/keys", role="admin")
@blueprint.arguments(PageQuery, location="query")
@blueprint.response(200, page_schema(KeySchema))
def list_keys(query: dict[str, Any]) -> Page[Key]:
    """List keys by name, without their secrets"""
    return keys.list_keys(current_service(), **query)


@blueprint.delete("/keys/<name>", role="admin")
@blueprint.response(204)
def revoke_key(name: str) -> None:
    """Revoke a key

    Once this has answered, every web worker refuses the key and its console sessions. Revoking the last key
    leaves the service closed.
    """
    keys.revoke_key(current_service(), name)
