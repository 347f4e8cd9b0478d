"""The routes that say what is to be done about a version's answers."""

from typing import Any, get_args

from flask import Response
from marshmallow import ValidationError, fields, validate, validates_schema

from whytree.api.common.bodies import json_response
from whytree.api.common.routing import Blueprint, current_service
from whytree.api.common.schemas import Boolean, Name, Schema, Text, VersionRef, WarningSchema, about
from whytree.api.core.jobs import starts_job
from whytree.api.registry.model_schemas import OfVersionSchema, nullable
from whytree.api.registry.policy_schemas import PolicyColumnSchema, PolicySchema, dictionary, volumes
from whytree.engine.model.columns import ColumnType
from whytree.operations.analysis import policy_preview
from whytree.operations.core.jobs import Prepare
from whytree.operations.registry.lookup import LATEST
from whytree.operations.training import policy_setting

blueprint = Blueprint(
    "Policies", "A policy turns a prediction into an action. Setting one adds a child version."
)


class SetPolicySchema(PolicySchema):
    """`rules` and `bands` together replace the version's policy. With neither, it stays."""

    model = Name(required=True)
    version = VersionRef("The version whose model the child has.", load_default=LATEST)
    columns = fields.Dict(
        keys=Text(),
        values=fields.String(validate=validate.OneOf(get_args(ColumnType))),
        metadata=about("The types of columns that the rules test, and that the training table lacks."),
    )
    remove = Boolean(metadata=about("Give the child no policy."))
    dictionary = dictionary()
    description = Text(allow_none=True)

    @validates_schema
    def _check_parts(self, asked: dict[str, Any], **_: Any) -> None:
        has_policy = "rules" in asked or "bands" in asked
        if asked.get("remove") and has_policy:
            raise ValidationError("Give a policy or 'remove', not both.", "remove")
        if not (has_policy or asked.get("remove") or asked.get("dictionary")):
            raise ValidationError("Give 'bands', 'rules' or a 'dictionary'.", "bands")
        if asked.get("on") and not asked.get("bands"):
            raise ValidationError("Says what 'bands' measure. Give those too.", "on")


class TryPolicySchema(SetPolicySchema):
    dataset = Name(
        metadata=about("The rows to count. By default the validation set, or else the training rows.")
    )


class RiskStepSchema(Schema):
    """The rows that no rule decides, from this measure up to that of the next step."""

    start = fields.Float(data_key="from", required=True)
    rows = fields.Float(required=True)
    labelled = fields.Float(required=True, metadata=about("Those whose target is known."))
    events = fields.Float(required=True, metadata=about("In regression, the sum of their targets."))


class PolicyPreviewSchema(OfVersionSchema):
    policy = fields.Nested(PolicySchema, required=True, allow_none=True)
    policy_columns = fields.List(fields.Nested(PolicyColumnSchema), required=True)
    dictionary = dictionary()
    dataset = nullable(fields.String, "The id of the rows that were counted, if any.")
    actions = volumes("By action.", required=True, allow_none=True)
    rules = volumes("The rows that each policy rule decides.", required=True, allow_none=True)
    bands = volumes("The rows that each band decides.", required=True, allow_none=True)
    distribution = fields.List(fields.Nested(RiskStepSchema), required=True, allow_none=True)
    warnings = fields.List(fields.Nested(WarningSchema), required=True)


@blueprint.post("/policy", role="train")
@blueprint.arguments(SetPolicySchema)
@starts_job(blueprint, "policy")
def set_policy(asked: dict[str, Any]) -> Prepare:
    """Set a policy or a dictionary

    The job's `result` is the child version: the same model, whose answers have an `action`.
    """
    return policy_setting.prepare(current_service(), asked)


@blueprint.post("/policy/preview", role="train")
@blueprint.arguments(TryPolicySchema)
@blueprint.response(200, PolicyPreviewSchema)
def preview_policy(asked: dict[str, Any]) -> Response:
    """Count what a policy would do, and store nothing"""
    return json_response(policy_preview.preview(current_service(), asked))
