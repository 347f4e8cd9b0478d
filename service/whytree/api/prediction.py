"""POST /predict. It parses and answers by hand: the usual decorators would cost more than the prediction."""

from typing import Any

from flask import Response, request
from marshmallow import ValidationError, fields, validate, validates_schema
from polars import DataFrame
from werkzeug.datastructures import CombinedMultiDict

from whytree.api.bodies import json_body, json_response
from whytree.api.forms import load_text_fields
from whytree.api.model_schemas import (
    ConditionSchema,
    FormulaSchema,
    OfVersionSchema,
    by_class,
    label,
    nullable,
)
from whytree.api.monitoring import note_predictions
from whytree.api.routing import Blueprint, current_service
from whytree.api.schemas import Boolean, ClassName, Name, Schema, Text, VersionRef, WarningSchema, about, load
from whytree.api.uploads import TABLE_CONTENT, ReadOptionsSchema, is_multipart, read_options, uploaded_file
from whytree.engine.explain.answers import PARTS
from whytree.operations.answer_table import answer_table
from whytree.operations.catalog import LoadedVersion
from whytree.operations.prediction import answers, row_warnings, wish_of
from whytree.operations.recording import recorded_answers
from whytree.problems import TooLarge, suggestion
from whytree.tables.conventions import hints_for
from whytree.tables.frame_binding import bind_frame
from whytree.tables.reading import cells_from_rows, read_cells
from whytree.tables.table import ReadOptions
from whytree.tables.writing import frames_to_csv

blueprint = Blueprint("Prediction", "Each answer comes with the path and the rule that led to it.")


def _check_explain(explain: Any) -> None:
    if isinstance(explain, bool):
        return
    if not isinstance(explain, list) or not all(isinstance(part, str) for part in explain):
        raise ValidationError("Must be true, false or a list of parts.")
    for part in explain:
        if part not in PARTS:
            raise ValidationError(f"There is no part '{part}'. {suggestion(part, PARTS)}")


def _reference(**options: Any) -> Text:
    return Text(allow_none=True, validate=validate.Length(1, 255), **options)


class PredictOptionsSchema(Schema):
    model = Name(required=True)
    version = VersionRef("By default the alias `production`, or else the latest.", load_default=None)
    explain = fields.Raw(
        load_default=True,
        validate=_check_explain,
        metadata=about("False, or a list of parts to add.", type=["boolean", "array"], items={"enum": PARTS}),
    )
    allow_absent = Boolean(load_default=False, metadata=about("Read a feature that was not sent as missing."))
    desired = ClassName(
        metadata=about(
            "The class that `counterfactuals` aim for; by default any other.",
            type=["string", "number", "boolean"],
        )
    )
    fixed = fields.List(fields.String(), metadata=about("Features that `counterfactuals` cannot change."))
    reference = _reference(metadata=about("A label to find the recorded decision by; it goes to every row."))
    references = fields.List(_reference(), metadata=about("Instead of `reference`, one for each row."))


class PredictSchema(PredictOptionsSchema):
    """Give `row` or `rows`. Columns bind by name, others are ignored, and null or "" is missing."""

    row = fields.Raw(metadata={"type": "object"})
    rows = fields.Raw(metadata={"type": "array", "items": {"type": "object"}})

    @validates_schema
    def _check_rows(self, data: dict[str, Any], **_: Any) -> None:
        if ("row" in data) == ("rows" in data):
            raise ValidationError("Give exactly one of 'row' and 'rows'.", "row")
        if type(data.get("row", {})) is not dict:
            raise ValidationError(
                "Must be an object of column names and values; for a list, use 'rows'.", "row"
            )
        if "rows" in data and (type(data["rows"]) is not list or set(map(type, data["rows"])) != {dict}):
            raise ValidationError("Must be a list of one or more objects.", "rows")


class PredictTableQuery(PredictOptionsSchema, ReadOptionsSchema):
    pass


class StepSchema(ConditionSchema):
    observed = label("The row's value, or its sum under `weights`.", required=True, allow_none=True)
    assumed = fields.Boolean(metadata=about("The value is missing, and this branch was taken by its weight."))


class DecidingRuleSchema(Schema):
    id = fields.String(required=True)
    text = fields.String(required=True)
    support = fields.Float(required=True)
    confidence = nullable(fields.Float, "Null in regression, and for a leaf without training rows.")
    formula = fields.Nested(FormulaSchema)


class RouteSchema(Schema):
    path = fields.List(fields.Nested(StepSchema), required=True)
    rule = fields.Nested(DecidingRuleSchema, required=True)


class BranchSchema(RouteSchema):
    weight = fields.Float(required=True)
    prediction = label(required=True)
    probabilities = by_class("The leaf's own.")


class MemberSchema(RouteSchema):
    tree = fields.Integer(required=True)


class CreditSchema(Schema):
    """`base` plus the `values` is `output`: the score of the predicted class, or the predicted value."""

    base = fields.Float(required=True)
    output = fields.Float(required=True)
    scale = fields.String(
        required=True, validate=validate.OneOf(["probability", "value", "log_odds", "score"])
    )
    values = fields.Dict(values=fields.Float(), required=True, metadata=about("By feature."))


class CounterfactualSchema(Schema):
    changes = fields.Dict(required=True, metadata=about("The new value of each feature that changes."))
    prediction = label(required=True)
    rule = fields.Nested(DecidingRuleSchema, required=True)


class ExplanationSchema(RouteSchema):
    reason = fields.List(
        fields.Nested(StepSchema),
        allow_none=True,
        metadata=about("Conditions that force the class, none of them idle."),
    )
    counterfactuals = fields.List(
        fields.Nested(CounterfactualSchema),
        allow_none=True,
        metadata=about("The fewest and smallest changes first."),
    )
    tree = fields.Integer(metadata=about("In an ensemble, the tree that `path` and `rule` are of, from 0."))
    contributions = fields.Nested(CreditSchema)
    shap = fields.Nested(CreditSchema)
    votes = fields.Dict(values=fields.Integer(), metadata=about("How many trees choose each class."))
    paths = fields.List(fields.Nested(MemberSchema), metadata=about("One for each tree of an ensemble."))
    branches = fields.List(
        fields.Nested(BranchSchema),
        metadata=about("Where a missing value split the row: the leaves whose weighted blend is the answer."),
    )


class AnswerSchema(Schema):
    prediction = label()
    probabilities = by_class("The probability of each class.")
    warnings = fields.List(fields.Nested(WarningSchema))
    explanation = fields.Nested(ExplanationSchema)
    decision_id = fields.String(metadata=about("Where the model has `record_decisions`."))


class PredictionSchema(OfVersionSchema, AnswerSchema):
    """The answer for `row`, or in `predictions` those for `rows` or a table."""

    predictions = fields.List(fields.Nested(AnswerSchema))


_JSON_REQUEST = PredictSchema()


@blueprint.post("/predict", role="predict")
@blueprint.doc(
    parameters=[{"in": "query", "schema": PredictTableQuery(partial=True)}],
    requestBody={
        "required": True,
        "content": {"application/json": {"schema": PredictSchema}, **TABLE_CONTENT},
    },
    responses={
        200: {
            "description": "The answers, in the order of the rows.",
            "content": {
                "application/json": {"schema": PredictionSchema},
                "text/csv": {"schema": {"type": "string"}},
            },
        }
    },
)
def predict() -> Response:
    """Predict, and explain

    Send JSON, or a table as the body or the multipart field `file` with its options in the query or form.
    With `Accept: text/csv` the answer is a table.
    """
    if request.query_string or is_multipart():
        return _predict_table()
    asked = load(_JSON_REQUEST, json_body())
    version, is_stale = current_service().catalog.last_known(asked["model"], asked["version"])
    rows = asked.get("rows") or [asked["row"]]
    _admit(version, len(rows))
    bound = version.binder.bind(rows)
    warnings = row_warnings(
        version, bound, rows.__getitem__, allow_absent=asked["allow_absent"], is_stale=is_stale
    )
    frame = cells_from_rows(rows, ReadOptions()).frame if _wants_csv() else None
    recorded = recorded_answers(current_service(), version, bound, warnings, asked, rows)
    if frame is not None:
        return _csv(answer_table(version, frame, bound, warnings, recorded))
    found = recorded or answers(version, bound, warnings, explain=asked["explain"], wish=wish_of(asked))
    return _json(version, {"predictions": found} if "rows" in asked else found[0])


def _predict_table() -> Response:
    sent = CombinedMultiDict([request.args, request.form]) if is_multipart() else request.args
    asked = load_text_fields(PredictTableQuery(), sent)
    version, is_stale = current_service().catalog.last_known(asked["model"], asked["version"])
    options = read_options(asked)
    with uploaded_file() as path:
        cells = read_cells(path, options)
    _admit(version, cells.frame.height)
    bound = bind_frame(cells.frame, version.model.features, hints_for(cells, options, version.habits))
    of_table = [*cells.warnings, *bound.doubts]
    warnings = row_warnings(
        version, bound, lambda _: cells.frame.columns, allow_absent=asked["allow_absent"], is_stale=is_stale
    )
    recorded = recorded_answers(current_service(), version, bound, warnings, asked, cells)
    if _wants_csv():
        if of_table:  # a table has nowhere else to show what is said of the whole file
            warnings[0] = [*of_table, *warnings.get(0, ())]
        return _csv(answer_table(version, cells.frame, bound, warnings, recorded))
    found = recorded or answers(version, bound, warnings, explain=asked["explain"], wish=wish_of(asked))
    return _json(version, {"predictions": found, "warnings": of_table})


def _admit(version: LoadedVersion, n_rows: int) -> None:
    if n_rows > (most := current_service().settings.max_predict_rows):
        detail = (
            f"There are {n_rows:,} rows, over the limit of {most:,}. Send them in parts, store them and "
            "use POST /score, or raise WHYTREE_MAX_PREDICT_ROWS."
        )
        raise TooLarge("too_many_rows", detail)
    note_predictions(version.model_name, version.number, n_rows)


def _wants_csv() -> bool:
    # The substring spares most requests the parsing of the header.
    return (
        "csv" in request.environ.get("HTTP_ACCEPT", "")
        and request.accept_mimetypes.best_match(["application/json", "text/csv"]) == "text/csv"
    )


def _json(version: LoadedVersion, document: dict[str, Any]) -> Response:
    return json_response({"model": version.model_name, "version": version.number, **document})


def _csv(table: DataFrame) -> Response:
    return Response(frames_to_csv([table]), mimetype="text/csv")
