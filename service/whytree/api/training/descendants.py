"""The routes that make a smaller version from another: pruning and distilling."""

from typing import Any

from marshmallow import fields, validate

from whytree.api.common.routing import Blueprint, current_service
from whytree.api.common.schemas import Integer, Name, Schema, Text, VersionRef, about, known
from whytree.api.core.jobs import starts_job
from whytree.engine.algorithms import DEFAULT_ALGORITHM
from whytree.engine.distill import STUDENTS
from whytree.engine.learn.compact.searcher import MOST_LEAVES
from whytree.engine.prune.methods import METHODS
from whytree.operations.core.jobs import Prepare
from whytree.operations.registry.lookup import LATEST
from whytree.operations.training import distilling, pruning

pruning_routes = Blueprint(
    "Pruning", "Pruning adds a smaller child of a version, and leaves that one as it is."
)


class PruneSchema(Schema):
    model = Name(required=True)
    version = VersionRef("The version to prune.", load_default=LATEST)
    method = fields.String(
        validate=known("method", METHODS),
        metadata=about(
            "By default `log_loss`, in regression `cost_complexity`, and for a card `reduced_error`.",
            enum=list(METHODS),
        ),
    )
    validation = Name(
        allow_none=True, metadata=about("A stored dataset; by default the version's own, and null for none.")
    )
    params = fields.Dict(load_default=dict, metadata=about("The method's own."))
    description = Text(allow_none=True)


@pruning_routes.post("/prune", role="train")
@pruning_routes.arguments(PruneSchema)
@starts_job(pruning_routes, "prune")
def prune(asked: dict[str, Any]) -> Prepare:
    """Prune a version

    The job's `result` is the child version, whose `pruning` says what was gained.
    """
    return pruning.prepare(current_service(), asked)


distilling_routes = Blueprint(
    "Distilling", "Distilling makes one small tree or card that imitates an ensemble."
)


class DistillSchema(Schema):
    model = Name(required=True)
    version = VersionRef("The ensemble to imitate.", load_default=LATEST)
    into = Name(required=True, metadata=about("The model that gets the result, and is created if need be."))
    dataset = Name(
        metadata=about("The rows to learn from. By default the ensemble's own, which an imported one lacks.")
    )
    algorithm = fields.String(
        load_default=DEFAULT_ALGORITHM,
        validate=known("algorithm", STUDENTS),
        metadata=about("`auto` gives a tree.", enum=list(STUDENTS)),
    )
    params = fields.Dict(load_default=dict, metadata=about("The algorithm's own, such as `max_rules`."))
    max_leaves = Integer(
        load_default=None,
        validate=validate.Range(1, MOST_LEAVES),
        metadata=about("The most leaves of a tree. If null, cross-validation chooses."),
    )
    validation = Name(
        allow_none=True,
        metadata=about("A stored dataset to compare on; by default the ensemble's own. With none, folds."),
    )
    description = Text(allow_none=True)


@distilling_routes.post("/distill", role="train")
@distilling_routes.arguments(DistillSchema)
@starts_job(distilling_routes, "distill")
def distill(asked: dict[str, Any]) -> Prepare:
    """Distil an ensemble into one tree or card

    The job's `result` is the new version, with its `fidelity`, and both models' scores under `distillation`.
    """
    return distilling.prepare(current_service(), asked)
