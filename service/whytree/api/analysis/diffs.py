"""The route that compares two versions."""

from collections.abc import Callable
from functools import partial
from typing import Any

from flask import Response, request
from marshmallow import fields, validate

from whytree.api.common.access import admit
from whytree.api.common.bodies import json_response
from whytree.api.common.routing import READERS, Blueprint, current_service
from whytree.api.common.schemas import MAX_PAGE, Name, Schema, VersionRef, WarningSchema, about
from whytree.api.registry.model_schemas import (
    ConditionSchema,
    RuleSchema,
    ScaleSchema,
    ThresholdSchema,
    label,
    nullable,
)
from whytree.api.registry.policy_schemas import PolicySchema, volumes
from whytree.operations.analysis import diffs

blueprint = Blueprint("Diffs", "What changed from one version to another.")


class DiffQuery(Schema):
    old = VersionRef("The version to compare from.", data_key="from", required=True)
    new = VersionRef("The version to compare to.", data_key="to", required=True)
    dataset = Name(load_default=None, metadata=about("A stored dataset whose rows both versions answer."))
    limit = fields.Integer(
        load_default=100, validate=validate.Range(1, MAX_PAGE), metadata=about("The most regions to list.")
    )


def _pair(name: str, side: Callable[..., fields.Field[Any]]) -> fields.Nested:
    return fields.Nested(
        Schema.from_dict({"from": side(required=True), "to": side(required=True)}, name=name)
    )


class RuleChangesSchema(Schema):
    """The fields after `unchanged` are for two scorecards. `changed` has the rules whose points differ."""

    added = fields.List(fields.Nested(RuleSchema), required=True)
    removed = fields.List(fields.Nested(RuleSchema), required=True)
    unchanged = fields.Integer(required=True, metadata=about("How many rules both versions have."))
    changed = fields.List(_pair("PointsChange", partial(fields.Nested, RuleSchema)))
    base = _pair("BaseChange", fields.Float)
    scale = _pair("ScaleChange", partial(fields.Nested, ScaleSchema, allow_none=True))
    threshold = _pair("ThresholdChange", partial(fields.Nested, ThresholdSchema, allow_none=True))


class AnswerChangeSchema(Schema):
    old = label(data_key="from", required=True)
    new = label(data_key="to", required=True)
    rows = fields.Integer(metadata=about("How many of the dataset's rows."))


class RegionSchema(AnswerChangeSchema):
    conditions = fields.List(fields.Nested(ConditionSchema), required=True)
    from_rule = fields.String(required=True)
    to_rule = fields.String(required=True)


class RowChangesSchema(Schema):
    total = fields.Integer(required=True)
    changed = fields.Integer(required=True)
    blended = fields.Integer(metadata=about("Changed rows that take several paths, and lie in no region."))
    labelled = fields.Integer(metadata=about("Rows with a value for the target."))
    better = fields.Integer(metadata=about("Rows that become right, or in regression come closer."))
    worse = fields.Integer(metadata=about("Rows that become wrong, or in regression move away."))
    changes = fields.List(fields.Nested(AnswerChangeSchema), metadata=about("Not in regression."))
    raised = fields.Integer(metadata=about("In regression, rows whose answer rises."))
    lowered = fields.Integer(metadata=about("In regression, rows whose answer falls."))
    mean_change = fields.Float(metadata=about("In regression, over all rows."))
    mean_absolute_change = fields.Float(metadata=about("In regression, over all rows."))


class MovedRowSchema(Schema):
    row = fields.Integer(required=True, metadata=about("Its place in the dataset, from 0."))
    old = fields.String(data_key="from", required=True)
    new = fields.String(data_key="to", required=True)


class ActionChangesSchema(Schema):
    """Where either version has a policy. One with none acts on its predicted class."""

    old = volumes("By action.", data_key="from", required=True)
    new = volumes("By action.", data_key="to", required=True)
    changed = fields.Integer(required=True, metadata=about("Rows that get another action."))
    changes = fields.List(fields.Nested(AnswerChangeSchema), required=True)
    moved = fields.List(fields.Nested(MovedRowSchema), required=True, metadata=about("The first `limit`."))


class DiffSchema(Schema):
    model = fields.String(required=True)
    old = fields.Integer(data_key="from", required=True)
    new = fields.Integer(data_key="to", required=True)
    rules = fields.Nested(RuleChangesSchema, required=True, allow_none=True)
    regions = fields.List(fields.Nested(RegionSchema), required=True, allow_none=True)
    n_regions = nullable(fields.Integer, "All the regions, listed or not.")
    sets = fields.Dict(
        values=fields.List(label("A category.")),
        metadata=about("By id, the categories of each long `set` that the regions name."),
    )
    truncated = fields.Boolean(required=True, metadata=about("Whether `limit` cut a list short."))
    rows = fields.Nested(RowChangesSchema)
    policy = _pair("PolicyChange", partial(fields.Nested, PolicySchema, allow_none=True))
    actions = fields.Nested(ActionChangesSchema)
    warnings = fields.List(fields.Nested(WarningSchema), required=True)


@blueprint.get("/models/<name>/diff", role=READERS)
@blueprint.arguments(DiffQuery, location="query")
@blueprint.response(200, DiffSchema)
def get_diff(query: dict[str, Any], name: str) -> Response:
    """Compare two versions

    Rules and regions are for trees with ordinary tests and constant leaves. Two scorecards are compared
    rule by rule. Any two versions can be compared on the rows of a `dataset`, which needs the
    role `train`.
    """
    return json_response(diff_for_caller(name, **query))


def diff_for_caller(name: str, **query: Any) -> dict[str, Any]:
    if query["dataset"] is not None:
        admit(current_service(), request.environ, ("train",))
    return diffs.diff(current_service(), name, **query)
