"""The route that takes in a version exported by another service."""

from flask import Response

from whytree.api.common.bodies import json_body, json_response
from whytree.api.common.idempotency import sent_idempotency, takes_key
from whytree.api.common.routing import Blueprint, current_service
from whytree.api.common.schemas import Name, Schema, load
from whytree.api.registry.import_schemas import ExportedVersionSchema
from whytree.api.registry.version_schemas import VersionSchema
from whytree.engine.kinds.stored import FORMAT, FORMAT_VERSION
from whytree.operations.registry.importing import import_version
from whytree.problems import Invalid

blueprint = Blueprint("Imports", "A version from another service.")


class _ModelName(Schema):
    name = Name()


@blueprint.post("/models/<name>/import", role="train")
@takes_key(blueprint)
@blueprint.doc(
    requestBody={"required": True, "content": {"application/json": {"schema": ExportedVersionSchema}}}
)
@blueprint.response(201, VersionSchema)
def import_file(name: str) -> Response:
    """Add a version from the file that `export?format=json` gave

    The first import creates the model.
    """
    load(_ModelName(), {"name": name})
    file = json_body()
    # Before the schema, which would list every field of another format as a fault.
    for field, expected in (("format", FORMAT), ("format_version", FORMAT_VERSION)):
        if file.get(field) != expected:
            detail = (
                f"This service reads the format '{FORMAT}', number {FORMAT_VERSION}, and the file's "
                f"'{field}' differs. Send a file from export?format=json, or upgrade this service."
            )
            raise Invalid("unknown_format", detail, field=field)
    version = import_version(current_service(), name, load(ExportedVersionSchema(), file), sent_idempotency())
    response = json_response(version, 201)
    response.headers["Location"] = f"/models/{name}/versions/{version['version']}"
    return response
