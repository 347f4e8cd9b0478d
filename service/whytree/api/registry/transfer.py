"""The routes that take a version elsewhere as a file, and bring one in."""

from typing import Any

from flask import Response
from marshmallow import ValidationError, fields, validate, validates_schema

from whytree.api.common.bodies import json_body, json_response
from whytree.api.common.idempotency import sent_idempotency, takes_key
from whytree.api.common.routing import READERS, Blueprint, also_answers, current_service
from whytree.api.common.schemas import Name, Schema, about, load
from whytree.api.registry.import_schemas import ExportedVersionSchema
from whytree.api.registry.version_schemas import VersionSchema
from whytree.engine.export.formats import FORMATS
from whytree.engine.export.sql_dialects import DIALECTS
from whytree.engine.kinds.stored import FORMAT, FORMAT_VERSION
from whytree.operations.registry import exporting
from whytree.operations.registry.catalog import Catalog
from whytree.operations.registry.importing import import_version
from whytree.problems import Invalid

exports = Blueprint("Exports", "A version as a file that gives the same answers elsewhere.")


class ExportQuery(Schema):
    format = fields.String(load_default="json", validate=validate.OneOf(list(FORMATS)))
    approximate = fields.Boolean(
        metadata=about("Send a row that the tree would split between branches down the heaviest one.")
    )
    dialect = fields.String(
        validate=validate.OneOf(list(DIALECTS)), metadata=about("For `sql`. By default `sqlite`.")
    )
    table = fields.String(
        validate=validate.Length(min=1, max=200),
        metadata=about("For `sql`: the name of the table to read, unquoted. By default `data`."),
    )

    @validates_schema
    def _check_format(self, query: dict[str, Any], **_: Any) -> None:
        for name in ("dialect", "table"):
            if name in query and query["format"] != "sql":
                raise ValidationError("Goes only with format=sql. Ask for that, or leave it out.", name)


@exports.get("/models/<name>/versions/<ref>/export", role=READERS)
@exports.doc(**also_answers(*(each.media_type for name, each in FORMATS.items() if name != "json")))
@exports.arguments(ExportQuery, location="query")
@exports.response(200, ExportedVersionSchema)
def export_version(query: dict[str, Any], name: str, ref: str) -> Response:
    """Download a version in another format"""
    version, format = current_service().part(Catalog).get(name, ref), query.pop("format")
    content = exporting.export_version(current_service(), version, format, **query)
    response = Response(content, mimetype=FORMATS[format].media_type)
    filename = f"{version.model_name}-{version.number}.{FORMATS[format].suffix}"
    response.headers.set("Content-Disposition", "attachment", filename=filename)
    return response


imports = Blueprint("Imports", "A version from another service.")


class _ModelName(Schema):
    name = Name()


@imports.post("/models/<name>/import", role="train")
@takes_key(imports)
@imports.doc(
    requestBody={"required": True, "content": {"application/json": {"schema": ExportedVersionSchema}}}
)
@imports.response(201, VersionSchema)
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
