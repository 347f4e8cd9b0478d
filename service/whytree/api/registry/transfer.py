"""The routes that take a version elsewhere as a file, and bring one in."""

from typing import Any

from flask import Response, request
from marshmallow import ValidationError, fields, validate, validates_schema
from werkzeug.datastructures import CombinedMultiDict

from whytree.api.common.bodies import json_object, json_response, most_json_bytes
from whytree.api.common.forms import load_text_fields
from whytree.api.common.idempotency import KEY_PARAMETER, sent_idempotency
from whytree.api.common.routing import READERS, Blueprint, also_answers, current_service
from whytree.api.common.schemas import ClassName, Integer, Name, Number, Schema, Text, about, load
from whytree.api.common.uploads import FILE_SCHEMA, is_multipart, no_file, uploaded_file
from whytree.api.registry.import_schemas import ExportedVersionSchema
from whytree.api.registry.version_schemas import VersionSchema
from whytree.engine.export.dialects.table import DIALECTS
from whytree.engine.export.formats import FORMATS
from whytree.engine.importers.makers import MAKERS, maker_of
from whytree.engine.kinds.stored import FORMAT, FORMAT_VERSION
from whytree.operations.registry import exporting
from whytree.operations.registry.catalog import Catalog
from whytree.operations.registry.foreign_models import DEFAULT_TARGET, import_foreign
from whytree.operations.registry.importing import import_version
from whytree.problems import Invalid, Malformed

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

    probabilities = fields.Boolean(
        metadata=about("For `sql`: add a column for each class. By default, only for an ensemble.")
    )

    @validates_schema
    def _check_format(self, query: dict[str, Any], **_: Any) -> None:
        for name in ("dialect", "table", "probabilities"):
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


imports = Blueprint("Imports", "A version from another service, or a model from another library.")

_OURS = "json"
_FIRST_BYTES = 100
_LABEL = {"type": ["string", "number", "boolean"]}


class _ModelName(Schema):
    name = Name()


class ImportQuery(Schema):
    """All but `format` name what another library's file does not. Lists and objects may be JSON text."""

    format = fields.String(
        validate=validate.OneOf([_OURS, *MAKERS]), metadata=about("By default, told from the content.")
    )
    target = Text(metadata=about(f"The name of what is predicted. By default `{DEFAULT_TARGET}`."))
    classes = fields.List(
        ClassName(metadata=_LABEL), metadata=about("In the model's own order. By default 0, 1 and so on.")
    )
    positive_class = ClassName(metadata=about("Of two classes, the event."))
    features = fields.List(Text(), metadata=about("Names for all the features, in place of the file's."))
    categories = fields.Dict(
        keys=Text(),
        values=fields.List(ClassName(metadata=_LABEL), validate=validate.Length(min=1)),
        metadata=about("`{feature: [categories, in the order of their codes]}`, in place of the file's."),
    )
    missing = Number(metadata=about("The number that stood for a gap in training, if NaN did not."))
    rounds = Integer(
        validate=validate.Range(1), metadata=about("The rounds to keep. By default, up to the best one.")
    )
    description = Text()


class ImportFormSchema(ImportQuery):
    file = fields.Raw(required=True, metadata=FILE_SCHEMA)


@imports.post("/models/<name>/import", role="train")
@imports.doc(
    parameters=[{"in": "query", "schema": ImportQuery}, KEY_PARAMETER],
    requestBody={
        "required": True,
        "content": {
            "application/json": {"schema": ExportedVersionSchema},
            "application/octet-stream": {"schema": FILE_SCHEMA},
            "multipart/form-data": {"schema": ImportFormSchema},
        },
    },
)
@imports.response(201, VersionSchema)
def import_file(name: str) -> Response:
    """Add a version from a file

    That is what `export?format=json` gave, LightGBM's text model, or XGBoost's JSON or UBJSON. Send it as the
    body or as the multipart field `file`. The first import creates the model.
    """
    load(_ModelName(), {"name": name})
    service = current_service()
    request.max_content_length = most_json_bytes(service.settings)
    if is_multipart() and "file" in request.form:
        raise no_file()
    sent = CombinedMultiDict([request.args, request.form]) if is_multipart() else request.args
    options = load_text_fields(ImportQuery(), sent)
    with uploaded_file() as path:
        content = path.read_bytes()
    if (format := _format_of(content, options.pop("format", None))) == _OURS:
        file = _export_in(json_object(content, service.settings), options)
        version = import_version(service, name, file, sent_idempotency())
    else:
        version = import_foreign(service, name, format, content, options, sent_idempotency())
    response = json_response(version, 201)
    response.headers["Location"] = f"/models/{name}/versions/{version['version']}"
    return response


def _format_of(content: bytes, asked: str | None) -> str:
    found = maker_of(content)
    if asked and found and found != asked:
        detail = f"The file is a model of {MAKERS[found].title}. Set 'format' to '{found}', or leave it out."
        raise Invalid("unknown_format", detail, field="format")
    if not (asked or found or b"{" in content[:_FIRST_BYTES]):
        detail = "The file is neither JSON nor a model that LightGBM or XGBoost saved. Send one of those."
        raise Malformed("malformed_json", detail)
    return asked or found or _OURS


def _export_in(file: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    # Before the schema, which would list every field of another format as a fault.
    for field, expected in (("format", FORMAT), ("format_version", FORMAT_VERSION)):
        if file.get(field) != expected:
            detail = (
                f"This service reads the format '{FORMAT}', number {FORMAT_VERSION}, and the file's "
                f"'{field}' differs. Send a file from export?format=json, or one that LightGBM or XGBoost "
                "saved, or upgrade this service."
            )
            raise Invalid("unknown_format", detail, field=field)
    for name in options:
        detail = f"An export holds all its names and settings. Leave out '{name}'."
        raise Invalid("invalid_request", detail, field=name)
    loaded: dict[str, Any] = load(ExportedVersionSchema(), file)
    return loaded
