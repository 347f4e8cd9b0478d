"""The routes that change a tree by hand."""

from typing import Any

from flask import Response
from marshmallow import fields, validate

from whytree.api.common.bodies import json_response
from whytree.api.common.routing import Blueprint, current_service
from whytree.api.common.schemas import Name, Schema, Text, VersionRef, about
from whytree.api.core.jobs import starts_job
from whytree.api.registry.edit_schemas import EditSchema
from whytree.api.registry.model_schemas import (
    ConditionSchema,
    OfVersionSchema,
    OutcomeSchema,
    by_class,
    label,
    nullable,
)
from whytree.operations.core.jobs import Prepare
from whytree.operations.registry.lookup import LATEST
from whytree.operations.training import editing

blueprint = Blueprint("Editing", "An edit adds a child of a tree, counted afresh from the training rows.")

_MOST_EDITS = 200


class EditsSchema(Schema):
    model = Name(required=True)
    version = VersionRef("The tree to edit.", load_default=LATEST)
    edits = fields.List(
        fields.Nested(EditSchema),
        required=True,
        validate=validate.Length(1, _MOST_EDITS),
        metadata=about("Applied in order."),
    )
    description = Text(allow_none=True)


class SplitBranchSchema(OutcomeSchema):
    condition = fields.Nested(ConditionSchema, required=True)
    counts = by_class("Training rows of each class, by weight.")


class CandidateSplitSchema(Schema):
    """`threshold`, `between` or `categories` are as an edit takes them."""

    feature = fields.String(required=True)
    gain = fields.Float(required=True, metadata=about("The drop in impurity from the node to the branches."))
    threshold = label("A value of the feature.")
    between = fields.List(label("A value of the feature."))
    categories = fields.List(label("A category."))
    branches = fields.List(fields.Nested(SplitBranchSchema), required=True)


class NodeSplitsSchema(OfVersionSchema):
    node = fields.Integer(required=True)
    impurity = fields.String(required=True)
    items = fields.List(
        fields.Nested(CandidateSplitSchema), required=True, metadata=about("The highest gain first.")
    )
    next = nullable(fields.String, "Always null: there is one page.")


@blueprint.get("/models/<name>/versions/<ref>/nodes/<int:node>/splits", role="train")
@blueprint.response(200, NodeSplitsSchema)
def list_splits(name: str, ref: str, node: int) -> Response:
    """List the best split on each feature at a node"""
    return json_response(editing.splits_at(current_service(), name, ref, node))


@blueprint.post("/edit", role="train")
@blueprint.arguments(EditsSchema)
@starts_job(blueprint, "edit")
def edit(asked: dict[str, Any]) -> Prepare:
    """Edit a tree

    The job's `result` is the child version, whose `editing` has its score beside its parent's.
    """
    return editing.prepare(current_service(), asked)
