"""Routes for whatever watches over the service."""

from marshmallow import fields

from whytree.api.common.routing import Blueprint, current_service
from whytree.api.common.schemas import Schema
from whytree.operations.core.readiness import check_ready

blueprint = Blueprint("Health", "Whether the service is up, and whether it can work.")


class StatusSchema(Schema):
    status = fields.String(required=True)


@blueprint.get("/health", role="anyone")
@blueprint.response(200, StatusSchema)
def health() -> dict[str, str]:
    """Check that the service is alive"""
    return {"status": "alive"}


@blueprint.get("/ready", role="anyone")
@blueprint.response(200, StatusSchema)
def ready() -> dict[str, str]:
    """Check the database, its schema and disk, and the job queue

    The answer is 503, naming the part, if one of them cannot be used.
    """
    check_ready(current_service())
    return {"status": "ready"}
