"""Routes for whatever watches over the service."""

import sqlite3

from marshmallow import fields

from whytree.api.routing import Blueprint, current_service
from whytree.api.schemas import Schema
from whytree.problems import Unavailable
from whytree.store.migrate import is_migrated

blueprint = Blueprint("Health", "Whether the service is up, and whether it can work.")


class StatusSchema(Schema):
    status = fields.String(required=True)


@blueprint.get("/health")
@blueprint.response(200, StatusSchema)
def health() -> dict[str, str]:
    """Check that the service is alive"""
    return {"status": "alive"}


@blueprint.get("/ready")
@blueprint.response(200, StatusSchema)
def ready() -> dict[str, str]:
    """Check the database, its schema and the job queue

    The answer is 503, naming the part, if one of them cannot be used.
    """
    service = current_service()
    if not is_migrated(service.database):
        detail = "The database's schema is not this release's. Restart `whytree serve` to migrate it."
        raise Unavailable("schema_mismatch", detail)
    try:
        service.queue.waiting()
    except sqlite3.Error as error:
        raise Unavailable("queue_unavailable", f"The job queue cannot be read: {error}.") from error
    return {"status": "ready"}
