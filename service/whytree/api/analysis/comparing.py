"""The route that compares learners."""

from typing import Any

from marshmallow import fields, validate

from whytree.api.common.routing import Blueprint, current_service
from whytree.api.common.schemas import Integer, Name, Schema, WarningSchema, about, known
from whytree.api.core.jobs import starts_job
from whytree.api.registry.training_schemas import MOST_FOLDS, LearningSchema
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.compare import METRICS
from whytree.operations.analysis import comparing
from whytree.operations.core.jobs import Prepare
from whytree.problems import listing

blueprint = Blueprint("Comparing", "Which learner suits a table, and what a readable model costs.")

_MOST_CANDIDATES = 12


class LearnerSchema(Schema):
    algorithm = fields.String(
        required=True, validate=known("algorithm", ALGORITHMS), metadata={"enum": list(ALGORITHMS)}
    )
    params = fields.Dict(metadata=about("GET /algorithms lists them."))


class CompareSchema(LearningSchema):
    dataset = Name(required=True, metadata=about("The id or name of a stored dataset."))
    target = fields.String(required=True, metadata=about("The column to predict."))
    candidates = fields.List(
        fields.Nested(LearnerSchema),
        validate=validate.Length(1, _MOST_CANDIDATES),
        metadata=about(f"By default {listing(comparing.DEFAULT_CANDIDATES)}."),
    )
    folds = Integer(load_default=5, validate=validate.Range(2, MOST_FOLDS))
    metric = fields.String(
        validate=known("metric", METRICS),
        metadata=about("By default `auc`, or in regression `rmse`.", enum=list(METRICS)),
    )


class DifferenceSchema(Schema):
    """A candidate's score less the best one's, fold by fold: the mean, and its 95% interval."""

    mean = fields.Float(required=True)
    low = fields.Float(required=True)
    high = fields.Float(required=True)


class StandingSchema(Schema):
    index = fields.Integer(required=True, metadata=about("Its place among the request's candidates, from 0."))
    algorithm = fields.String(required=True)
    params = fields.Dict(required=True, metadata=about("Every value in force, defaults included."))
    score = fields.Float(required=True, metadata=about("The mean over the folds."))
    folds = fields.List(fields.Float(allow_none=True), required=True, metadata=about("Each fold's score."))
    size = fields.Dict(
        values=fields.Float(), required=True, metadata=about("As a version's, and the mean over the folds.")
    )
    difference = fields.Nested(DifferenceSchema, required=True)


class ComparisonSchema(Schema):
    metric = fields.String(required=True)
    candidates = fields.List(fields.Nested(StandingSchema), required=True, metadata=about("Best first."))
    dataset = fields.String(required=True)
    target = fields.String(required=True)
    task = fields.String()
    task_reason = fields.String(metadata=about("Why it has that task."))
    rows = fields.Integer(required=True)
    warnings = fields.List(fields.Nested(WarningSchema), required=True)


@blueprint.post("/compare", role="train")
@blueprint.arguments(CompareSchema)
@starts_job(blueprint, "compare")
def compare_learners(asked: dict[str, Any]) -> Prepare:
    """Cross-validate several learners on the same folds

    The job's `result` ranks them. No version is stored.
    """
    return comparing.prepare(current_service(), asked)
