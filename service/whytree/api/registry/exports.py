"""The route that hands out a version as a file."""

from typing import Any

from flask import Response
from marshmallow import ValidationError, fields, validate, validates_schema

from whytree.api.common.routing import Blueprint, also_answers, current_service
from whytree.api.common.schemas import Schema, about
from whytree.api.registry.import_schemas import ExportedVersionSchema
from whytree.engine.export.formats import FORMATS
from whytree.engine.export.sql_dialects import DIALECTS
from whytree.operations.registry import exporting
from whytree.operations.registry.catalog import Catalog

blueprint = Blueprint("Exports", "A version as a file that gives the same answers elsewhere.")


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


@blueprint.get("/models/<name>/versions/<ref>/export", role="predict")
@blueprint.doc(**also_answers(*(each.media_type for name, each in FORMATS.items() if name != "json")))
@blueprint.arguments(ExportQuery, location="query")
@blueprint.response(200, ExportedVersionSchema)
def export_version(query: dict[str, Any], name: str, ref: str) -> Response:
    """Download a version in another format"""
    version, format = current_service().part(Catalog).get(name, ref), query.pop("format")
    content = exporting.export_version(version, format, **query)
    response = Response(content, mimetype=FORMATS[format].media_type)
    filename = f"{version.model_name}-{version.number}.{FORMATS[format].suffix}"
    response.headers.set("Content-Disposition", "attachment", filename=filename)
    return response
