"""The route that trains."""

from typing import Any

from flask import request
from marshmallow import fields

from whytree.api.common.bodies import json_body
from whytree.api.common.forms import load_text_fields
from whytree.api.common.routing import Blueprint, current_service
from whytree.api.common.schemas import load
from whytree.api.common.uploads import (
    FILE_SCHEMA,
    ReadOptionsSchema,
    is_multipart,
    no_file,
    read_options,
    uploaded_file,
)
from whytree.api.core.jobs import StartQuery, starts_job
from whytree.api.registry.training_schemas import TrainSchema
from whytree.operations.core.jobs import Prepare
from whytree.operations.training import training
from whytree.problems import Invalid
from whytree.tables.reading import cells_from_rows, read_cells

blueprint = Blueprint("Training", "Each training adds a version to a model.")


class TrainQuery(StartQuery, ReadOptionsSchema):
    pass


class TrainFormSchema(TrainSchema):
    """Lists and objects are JSON text."""

    file = fields.Raw(metadata=FILE_SCHEMA)


@blueprint.post("/train", role="train")
@blueprint.doc(
    requestBody={
        "required": True,
        "content": {
            "application/json": {"schema": TrainSchema},
            "multipart/form-data": {"schema": TrainFormSchema},
        },
    }
)
@starts_job(blueprint, "train", query=TrainQuery)
def train(**overrides: Any) -> Prepare:
    """Train a version

    The job's `result` is the new version. A file or rows are stored as a dataset.
    """
    if is_multipart():
        if "file" in request.form:
            raise no_file()
        asked = overrides | load_text_fields(TrainSchema(), request.form)
    else:
        asked = overrides | load(TrainSchema(), json_body())
    if ("dataset" in asked) + ("rows" in asked) + (is_multipart() and bool(request.files)) != 1:
        raise Invalid("invalid_request", "Give exactly one of 'dataset', 'file' and 'rows'.", field="dataset")
    if "dataset" in asked:
        for name in asked.keys() & ReadOptionsSchema().fields:
            detail = f"A stored dataset has been read already. Upload it again with '{name}'."
            raise Invalid("invalid_request", detail, field=name)
        return training.prepare(current_service(), asked, None)
    options = read_options(asked)
    if "rows" in asked:
        return training.prepare(current_service(), asked, (cells_from_rows(asked["rows"], options), options))
    with uploaded_file() as path:
        return training.prepare(current_service(), asked, (read_cells(path, options), options))
