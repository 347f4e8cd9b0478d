"""The route that trains."""

from typing import Any

from flask import request
from marshmallow import ValidationError, fields, validate, validates_schema

from whytree.api.bodies import json_body
from whytree.api.forms import load_text_fields
from whytree.api.jobs import StartQuery, starts_job
from whytree.api.routing import Blueprint, current_service
from whytree.api.schemas import (
    Boolean,
    ClassName,
    Integer,
    Name,
    Number,
    Schema,
    Text,
    VersionRef,
    about,
    known,
    load,
)
from whytree.api.uploads import (
    FILE_SCHEMA,
    ReadOptionsSchema,
    is_multipart,
    no_file,
    read_options,
    uploaded_file,
)
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.prune.methods import TASKS
from whytree.operations import training
from whytree.operations.jobs import Prepare
from whytree.problems import Invalid
from whytree.tables.reading import cells_from_rows, read_cells
from whytree.tables.spelling import tidy

blueprint = Blueprint("Training", "Each training adds a version to a model.")

MOST_FOLDS = 100
_MOST_STAKE = 1e9
_WEIGHT_BY_CLASS = fields.Dict(values=Number(validate=validate.Range(1 / _MOST_STAKE, _MOST_STAKE)))


class _ClassWeights(fields.Raw):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if value != "balanced" and not isinstance(value, dict):
            raise ValidationError('Must be "balanced", or an object of classes and their weights.')
        return value if value == "balanced" else _WEIGHT_BY_CLASS.deserialize(value)


class TrainQuery(StartQuery, ReadOptionsSchema):
    pass


class _Levels(fields.List):  # type: ignore[type-arg]
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        levels = [tidy(str(level)) for level in super()._deserialize(value, attr, data, **kwargs)]
        if len(set(levels)) < max(len(levels), 2):
            raise ValidationError("Must list at least two levels, each once.")
        return levels


class LearningSchema(Schema):
    """What to learn from a table, whichever the learner."""

    task = fields.String(
        validate=validate.OneOf(TASKS),
        metadata=about("By default judged from the target's type, name and values. A toss-up is a 422."),
    )
    features = fields.List(fields.String(), metadata=about("By default all other columns, except ids."))
    ignore = fields.List(fields.String(), metadata=about("Columns to leave out."))
    weight = fields.String(
        allow_none=True, metadata=about("A column that says how many rows each counts as.")
    )
    weight_is_count = Boolean(
        allow_none=True,
        metadata=about("Whether a weight counts identical cases, which folds may part. By default, judged."),
    )
    group = fields.String(
        allow_none=True,
        metadata=about("A column, such as a customer's id, whose rows are held out and drawn together."),
    )
    ordered = fields.Dict(
        values=_Levels(ClassName(metadata={"type": ["string", "number", "boolean"]})),
        allow_none=True,
        metadata=about("`{column: [levels, low to high]}`. Tests cut it only between neighbouring levels."),
    )
    validation = Name(allow_none=True, metadata=about("A stored dataset to score on and prune against."))
    validation_fraction = Number(
        allow_none=True,
        validate=validate.Range(0, 1, min_inclusive=False, max_inclusive=False),
        metadata=about("The share of rows to hold out and store as the validation set."),
    )
    class_weights = _ClassWeights(
        allow_none=True,
        metadata=about(
            "`balanced`, or how much each class counts: `{class: weight}`.", type=["string", "object"]
        ),
    )
    costs = fields.Dict(
        values=fields.Dict(values=Number(validate=validate.Range(0, _MOST_STAKE))),
        allow_none=True,
        metadata=about("`{actual: {predicted: cost}}`. Any other mistake costs 1."),
    )
    monotone = fields.Dict(
        values=Integer(validate=validate.OneOf([1, -1])),
        allow_none=True,
        metadata=about(
            "`{column: 1 or -1}`: the value, or the positive class's probability, never falls or rises."
        ),
    )
    positive_class = ClassName(
        allow_none=True,
        metadata=about(
            "The event. By default 1, yes or true, or else the rarer of two classes.",
            type=["string", "number", "boolean"],
        ),
    )
    cutoff = Number(
        validate=validate.Range(0, 1),
        allow_none=True,
        metadata=about("The positive class is predicted where its probability is at least this."),
    )
    seed = Integer(validate=validate.Range(0), metadata=about("For every random draw; 0 by default."))

    @validates_schema
    def _check_alternatives(self, data: dict[str, Any], **_: Any) -> None:
        if "features" in data and "ignore" in data:
            raise ValidationError("Give 'features' or 'ignore', not both.", "ignore")
        if data.get("validation") is not None and data.get("validation_fraction") is not None:
            raise ValidationError("Give 'validation' or 'validation_fraction', not both.", "validation")


class TrainSchema(LearningSchema, ReadOptionsSchema):
    """Give exactly one of `dataset`, `rows` and `file`. The options for reading go with the last two."""

    model = Name(required=True, metadata=about("The first training creates it."))
    target = fields.String(metadata=about("The column to predict. Required, unless `like` supplies it."))
    like = VersionRef("A version of this model whose target, settings and column types are reused.")
    dataset = Name(metadata=about("The id or name of a stored dataset."))
    rows = fields.Raw(metadata=about("Rows to store and train on.", type="array", items={"type": "object"}))
    algorithm = fields.String(
        validate=known("algorithm", ALGORITHMS),
        metadata=about("By default `auto`.", enum=list(ALGORITHMS)),
    )
    params = fields.Dict(metadata=about("GET /algorithms lists them."))
    folds = Integer(
        allow_none=True,
        validate=validate.Range(2, MOST_FOLDS),
        metadata=about("Also cross-validate with this many folds."),
    )
    description = Text(allow_none=True)

    @validates_schema
    def _check_together(self, data: dict[str, Any], **_: Any) -> None:
        if "target" not in data and "like" not in data:
            raise ValidationError("Name the column to predict.", "target")
        if not isinstance(data.get("rows", []), list):
            raise ValidationError("Must be a list of objects.", "rows")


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
