"""The routes that score a stored dataset and serve the result."""

from typing import Any

from flask import Response, request, send_file
from marshmallow import fields, validate

from whytree.api.common.routing import Blueprint, also_answers, current_service
from whytree.api.common.schemas import Name, Schema, Text, about
from whytree.api.core.jobs import starts_job
from whytree.api.serving.prediction_schemas import AnswerOptionsSchema
from whytree.operations.core.jobs import Prepare
from whytree.operations.serving import scoring

blueprint = Blueprint("Scoring", "The answers for every row of a stored dataset.")

_CSV = "text/csv"
_PARQUET = "application/vnd.apache.parquet"


class ScoreSchema(AnswerOptionsSchema):
    dataset = Name(required=True, metadata=about("The id or name of the dataset to answer for."))
    reference = Text(allow_none=True, metadata=about("A column to find the recorded decisions by."))


class ScoresQuery(Schema):
    format = fields.String(
        validate=validate.OneOf(["csv", "parquet"]), metadata=about("By default as `Accept` asks, or CSV.")
    )


@blueprint.post("/score", role="train")
@blueprint.arguments(ScoreSchema)
@starts_job(blueprint, "score")
def score(asked: dict[str, Any]) -> Prepare:
    """Score a stored dataset

    The job's `result` has a `url` that serves the answers until they or the dataset are deleted. A model
    with `record_decisions` records the run.
    """
    return scoring.prepare(current_service(), **asked)


@blueprint.get("/scores/<score_id>", role="train")
@blueprint.doc(**also_answers(_CSV, _PARQUET))
@blueprint.arguments(ScoresQuery, location="query")
@blueprint.response(200)
def get_scores(query: dict[str, Any], score_id: str) -> Response:
    """Download the answers, with the columns of POST /predict's CSV"""
    service = current_service()
    found = scoring.get_score(service, score_id)
    accepted = "parquet" if request.accept_mimetypes.best_match([_CSV, _PARQUET]) == _PARQUET else "csv"
    if query.get("format", accepted) == "csv":
        return Response(scoring.as_csv(service, found), mimetype=_CSV)
    return send_file(scoring.as_parquet(service, found), _PARQUET, download_name=f"{found.id}.parquet")


@blueprint.delete("/scores/<score_id>", role="admin")
@blueprint.response(204)
def delete_scores(score_id: str) -> None:
    """Delete the answers

    A recorded run keeps its own record of them.
    """
    scoring.delete_score(current_service(), score_id)
