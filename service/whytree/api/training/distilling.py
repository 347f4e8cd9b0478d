"""The route that distils."""

from typing import Any

from marshmallow import validate

from whytree.api.common.routing import Blueprint
from whytree.api.common.schemas import Integer, Name, Schema, Text, VersionRef, about
from whytree.api.core.jobs import starts_job
from whytree.engine.learn.compact.searcher import MOST_LEAVES
from whytree.operations.core.jobs import Prepare
from whytree.operations.registry.lookup import LATEST
from whytree.operations.training import distilling

blueprint = Blueprint("Distilling", "Distilling makes one small tree that imitates an ensemble.")


class DistillSchema(Schema):
    model = Name(required=True)
    version = VersionRef("The ensemble to imitate.", load_default=LATEST)
    into = Name(required=True, metadata=about("The model that gets the tree, and is created if need be."))
    max_leaves = Integer(
        load_default=None,
        validate=validate.Range(1, MOST_LEAVES),
        metadata=about("The most leaves. If null, cross-validation chooses."),
    )
    validation = Name(
        allow_none=True,
        metadata=about("A stored dataset to compare on; by default the ensemble's own. With none, folds."),
    )
    description = Text(allow_none=True)


@blueprint.post("/distill", role="train")
@blueprint.arguments(DistillSchema)
@starts_job(blueprint, "distill")
def distill(asked: dict[str, Any]) -> Prepare:
    """Distil an ensemble into one tree

    The job's `result` is the new version, with its `fidelity`, and both models' scores under `distillation`.
    """
    return distilling.prepare(asked)
