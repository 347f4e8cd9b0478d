"""The routes for recorded decisions and scoring runs."""

from typing import Any

from flask import Response
from marshmallow import ValidationError, fields, validate, validates_schema

from whytree.api.common.bodies import json_response
from whytree.api.common.routing import Blueprint, also_answers, current_service
from whytree.api.common.schemas import (
    Moment,
    Name,
    PageQuery,
    Schema,
    Text,
    Time,
    WarningSchema,
    about,
    page_schema,
)
from whytree.api.registry.model_schemas import OfVersionSchema, by_class, card_score, label, nullable
from whytree.api.registry.policy_schemas import ActionSchema
from whytree.api.serving.prediction_schemas import ExplanationSchema
from whytree.operations.serving import decisions, runs
from whytree.operations.serving.decision_table import decisions_as_csv

blueprint = Blueprint(
    "Decisions", "A model with `record_decisions` commits each prediction before it answers."
)


class RunsQuery(PageQuery):
    model = Name()
    version = fields.Integer(validate=validate.Range(1, 2**31 - 1), metadata=about("A version's number."))
    since = Moment("Only those made at or after this time.")
    until = Moment("Only those made at or before this time.")


class DecisionsQuery(RunsQuery):
    reference = Text()
    run = Text(metadata=about("Only the rows of this scoring run."))
    prediction = Text(metadata=about("Only those with this answer."))
    action = Text(metadata=about("Only those with this action."))
    rule = Text(
        metadata=about("The id of a rule that answered, or the name of a policy's rule that decided.")
    )
    format = fields.String(
        load_default="json",
        validate=validate.OneOf(["json", "csv"]),
        metadata=about("`csv` gives every match at once, and needs `model`."),
    )

    @validates_schema
    def _check_format(self, query: dict[str, Any], **_: Any) -> None:
        if query.get("format") == "csv" and "model" not in query:
            raise ValidationError("A table is of one model's decisions. Name it.", "model")


class RunSchema(OfVersionSchema):
    """A `POST /score` on a model that records. GET /decisions lists its rows."""

    id = fields.String(required=True)
    fingerprint = fields.String(required=True)
    dataset = fields.String(required=True, metadata=about("The id of the dataset that was scored."))
    rows = fields.Integer(required=True)
    reference = nullable(fields.String, "The column whose cells label the rows.")
    caller = nullable(fields.String, "The name of the key; null while the service is open.")
    created_at = Time(required=True)
    erased_at = Time(required=True, allow_none=True)
    erased_by = nullable(fields.String, "The name of the key that erased it.")


class ScoredRuleSchema(Schema):
    """The columns `rule` and `explanation` of the run's scores."""

    id = fields.String(required=True)
    text = fields.String(required=True)


class DecidedSchema(OfVersionSchema):
    id = fields.String(required=True)
    fingerprint = nullable(fields.String, "The version's. Null if it was deleted before decisions had one.")
    prediction = label(required=True)
    probabilities = by_class("The probability of each class.")
    score = card_score()
    action = fields.Nested(ActionSchema)
    explanation = fields.Nested(ExplanationSchema, required=True, allow_none=True)


class DecisionSchema(DecidedSchema):
    """Once it is erased, `input`, `options`, `explanation`, `warnings`, `reference` and `actual` are null."""

    reference = nullable(fields.String, "The label that the request gave.")
    caller = nullable(fields.String, "The name of the key; null while the service is open.")
    created_at = Time(required=True)
    actual = label("Its outcome, once that is known.", allow_none=True)
    input = nullable(fields.Dict, "The row, with any columns that the model ignores.")
    options = nullable(fields.Dict, "The request's other fields and, for a file, `read_as`.")
    run = fields.String(metadata=about("For a row of a scoring run, the run's id."))
    row = fields.Integer(metadata=about("Its place in the run's dataset, from 0."))
    scored_rule = fields.Nested(ScoredRuleSchema)
    warnings = fields.List(fields.Nested(WarningSchema), required=True, allow_none=True)
    erased_at = Time(required=True, allow_none=True)
    erased_by = nullable(fields.String, "The name of the key that erased it.")


class ReplaySchema(DecidedSchema):
    """The answer that the same version gives now."""

    same = fields.Boolean(required=True)
    differences = fields.List(
        fields.String(), required=True, metadata=about("The fields that differ from the record.")
    )


@blueprint.get("/decisions", role="audit")
@blueprint.doc(**also_answers("text/csv"))
@blueprint.arguments(DecisionsQuery, location="query")
@blueprint.response(200, page_schema(DecisionSchema))
def list_decisions(query: dict[str, Any]) -> Response:
    """List decisions, newest first

    A search by `prediction`, `action` or `rule` may give a short or empty page before the last.
    """
    if query.pop("format") == "csv":
        del query["limit"], query["cursor"]
        return Response(decisions_as_csv(current_service(), **query), mimetype="text/csv")
    return json_response(decisions.list_decisions(current_service(), **query))


@blueprint.get("/decisions/<decision_id>", role="audit")
@blueprint.response(200, DecisionSchema)
def get_decision(decision_id: str) -> Response:
    """Look at what was asked, answered and explained"""
    return json_response(decisions.get_decision(current_service(), decision_id))


@blueprint.post("/decisions/<decision_id>/replay", role="audit")
@blueprint.response(200, ReplaySchema)
def replay_decision(decision_id: str) -> Response:
    """Decide again with the same version, and compare

    Nothing is recorded. An erased decision gives 409.
    """
    return json_response(decisions.replay(current_service(), decision_id))


@blueprint.delete("/decisions/<decision_id>", role="admin")
@blueprint.response(204)
def erase_decision(decision_id: str) -> None:
    """Erase a decision's input, explanation, warnings, reference and outcome

    A marker stays, with the version, the answer, the caller and the time. A row of a run gives 409.
    """
    decisions.erase(current_service(), decision_id)


@blueprint.get("/runs", role="audit")
@blueprint.arguments(RunsQuery, location="query")
@blueprint.response(200, page_schema(RunSchema))
def list_runs(query: dict[str, Any]) -> Response:
    """List recorded scoring runs, newest first"""
    return json_response(runs.list_runs(current_service(), **query))


@blueprint.get("/runs/<run_id>", role="audit")
@blueprint.response(200, RunSchema)
def get_run(run_id: str) -> Response:
    """Look at who scored which dataset, with which version"""
    return json_response(runs.get_run(current_service(), run_id))


@blueprint.delete("/runs/<run_id>", role="admin")
@blueprint.response(204)
def erase_run(run_id: str) -> None:
    """Erase every decision of a run, and delete its scores

    Markers stay, as for a decision. The dataset and the version can then be deleted.
    """
    runs.erase_run(current_service(), run_id)
