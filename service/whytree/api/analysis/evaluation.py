"""The routes that score a version against labelled rows."""

from typing import Any

from flask import Response
from marshmallow import fields

from whytree.api.common.bodies import json_response
from whytree.api.common.routing import READERS, Blueprint, current_service
from whytree.api.common.schemas import (
    Name,
    PageQuery,
    Schema,
    Text,
    Time,
    VersionRef,
    WarningSchema,
    about,
    page_schema,
)
from whytree.api.core.jobs import starts_job
from whytree.api.registry.metric_schemas import MetricsSchema
from whytree.api.registry.model_schemas import OfVersionSchema, interval, nullable
from whytree.api.registry.policy_schemas import volumes
from whytree.operations.analysis import evaluation
from whytree.operations.core.jobs import Prepare
from whytree.operations.registry.lookup import LATEST

blueprint = Blueprint("Evaluation", "How a version does on labelled rows.")


class EvaluateSchema(Schema):
    model = Name(required=True)
    version = VersionRef("The version to evaluate.", load_default=LATEST)
    dataset = Name(required=True, metadata=about("It needs the target and the columns that the model tests."))
    by = Text(metadata=about("A column whose groups to compare. It need be no feature."))


class RuleFiguresSchema(Schema):
    id = fields.String(required=True)
    support = fields.Float(required=True, metadata=about("The dataset's rows that it decides, by weight."))
    confidence = nullable(fields.Float, "The share of those rows that have the predicted class.")
    rate = fields.Float(allow_none=True, metadata=about("For two classes, the event's share of those rows."))
    rmse = fields.Float(allow_none=True, metadata=about("In regression, the error on those rows."))
    mean = fields.Float(allow_none=True, metadata=about("In its place on a card, their mean target."))


class GroupSchema(Schema):
    value = fields.Raw(required=True, allow_none=True, metadata=about("Null for the rows that lack one."))
    rows = fields.Integer(required=True)
    flagged = nullable(fields.Float, "For two classes, the share predicted to be the event.")
    ratio = nullable(fields.Float, "The group's share of the other answer, over the highest group's.")
    rate = nullable(fields.Float, "For two classes, the share that had the event.")
    predicted = fields.Float(metadata=about("In regression, the mean prediction."))
    mean = fields.Float(metadata=about("In regression, the mean target."))
    intervals = fields.Dict(
        values=interval(), required=True, metadata=about("Of `flagged`, `ratio` and `rate`.")
    )
    metrics = fields.Nested(MetricsSchema, required=True)
    actions = volumes("Under a policy.")
    policy_rules = volumes("The rows that each of its rules decides.")


class EvaluationSchema(OfVersionSchema):
    id = fields.String(required=True)
    dataset = fields.String(required=True)
    metrics = fields.Nested(MetricsSchema, required=True)
    rules = fields.List(fields.Nested(RuleFiguresSchema), required=True)
    actions = volumes("Under a policy.")
    policy_rules = volumes("The rows that each of its rules decides.")
    by = fields.String()
    groups = fields.List(fields.Nested(GroupSchema), metadata=about("Left out for the role `predict`."))
    warnings = fields.List(fields.Nested(WarningSchema), required=True)
    created_at = Time(required=True)


@blueprint.post("/evaluate", role="train")
@blueprint.arguments(EvaluateSchema)
@starts_job(blueprint, "evaluate")
def evaluate(asked: dict[str, Any]) -> Prepare:
    """Evaluate a version on a stored dataset

    The job's `result` is the evaluation, which is kept with the version.
    """
    return evaluation.prepare(**asked)


@blueprint.get("/models/<name>/versions/<ref>/evaluations", role=READERS)
@blueprint.arguments(PageQuery, location="query")
@blueprint.response(200, page_schema(EvaluationSchema))
def list_evaluations(query: dict[str, Any], name: str, ref: str) -> Response:
    """List a version's evaluations, newest first"""
    return json_response(evaluation.list_evaluations(current_service(), name, ref, **query))
