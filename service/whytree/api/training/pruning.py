"""The route that prunes."""

from typing import Any

from marshmallow import fields

from whytree.api.common.routing import Blueprint
from whytree.api.common.schemas import Name, Schema, Text, VersionRef, about, known
from whytree.api.core.jobs import starts_job
from whytree.engine.prune.methods import METHODS
from whytree.operations.core.jobs import Prepare
from whytree.operations.registry.lookup import LATEST
from whytree.operations.training import pruning

blueprint = Blueprint("Pruning", "Pruning adds a smaller child of a version, and leaves that one as it is.")


class PruneSchema(Schema):
    model = Name(required=True)
    version = VersionRef("The version to prune.", load_default=LATEST)
    method = fields.String(
        validate=known("method", METHODS),
        metadata=about(
            "By default `log_loss`, or in regression `cost_complexity`.",
            enum=list(METHODS),
        ),
    )
    validation = Name(
        allow_none=True, metadata=about("A stored dataset; by default the version's own, and null for none.")
    )
    params = fields.Dict(load_default=dict, metadata=about("The method's own."))
    description = Text(allow_none=True)


@blueprint.post("/prune", role="train")
@blueprint.arguments(PruneSchema)
@starts_job(blueprint, "prune")
def prune(asked: dict[str, Any]) -> Prepare:
    """Prune a version

    The job's `result` is the child version, whose `pruning` says what was gained.
    """
    return pruning.prepare(asked)
