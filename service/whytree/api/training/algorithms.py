"""The route that says what can be trained."""

from typing import Any

from marshmallow import fields

from whytree.api.common.routing import READERS, Blueprint
from whytree.api.common.schemas import PageQuery, Schema, about
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.prune.methods import METHODS
from whytree.store.paging import read_cursor, write_cursor

blueprint = Blueprint("Algorithms", "What `algorithm`, `method` and `params` may be.")


class ParameterSchema(Schema):
    name = fields.String(required=True)
    type = fields.String(required=True)
    default = fields.Raw(required=True, allow_none=True)
    range = fields.String(required=True)
    choices = fields.List(fields.String())
    meaning = fields.String(required=True)


class OfferSchema(Schema):
    name = fields.String(required=True)
    summary = fields.String(required=True)
    tasks = fields.List(fields.String(), required=True)
    needs_two_classes = fields.Boolean(metadata=about("Whether it refuses any other number of classes."))
    params = fields.List(fields.Nested(ParameterSchema), required=True, metadata=about("For the first task."))
    regression_params = fields.List(
        fields.Nested(ParameterSchema), metadata=about("Where it does both tasks.")
    )


class AlgorithmsSchema(Schema):
    items = fields.List(fields.Nested(OfferSchema), required=True)
    next = fields.String(required=True, allow_none=True)
    pruning = fields.List(
        fields.Nested(OfferSchema),
        required=True,
        metadata=about("The methods, whose `params` join the others."),
    )


@blueprint.get("/algorithms", role=READERS)
@blueprint.arguments(PageQuery, location="query")
@blueprint.response(200, AlgorithmsSchema)
def list_algorithms(query: dict[str, Any]) -> dict[str, Any]:
    """List the algorithms and pruning methods, with each parameter's default, range and meaning"""
    algorithms = [
        {
            "name": each.name,
            "summary": each.summary,
            "tasks": each.tasks,
            "needs_two_classes": each.needs_two_classes,
            **dict(zip(("params", "regression_params"), map(each.parameters_for, each.tasks), strict=False)),
        }
        for each in ALGORITHMS.values()
    ]
    pruning = [
        {"name": each.name, "summary": each.summary, "tasks": each.tasks, "params": each.parameters}
        for each in METHODS.values()
    ]
    start = read_cursor(query["cursor"], int) if query["cursor"] is not None else 0
    end = start + query["limit"]
    following = write_cursor(end) if end < len(algorithms) else None
    return {"items": algorithms[start:end], "next": following, "pruning": pruning}
