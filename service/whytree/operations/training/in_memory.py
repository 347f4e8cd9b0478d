"""Training on a table that is not stored, by the very steps of the job."""

from dataclasses import replace
from typing import Any

from sqlalchemy.orm import Session

from whytree.engine.kinds import stored
from whytree.engine.progress import no_progress
from whytree.operations.datasets.storing import dataset_of
from whytree.operations.registry.versions import facts_of, version_fields
from whytree.operations.training.plan import Request, plan_training
from whytree.operations.training.training import fit, split_rows
from whytree.tables.table import Table


def train_table(table: Table, request: Request) -> tuple[dict[str, Any], bytes]:
    """A version's document and its stored model. The request must have a `task`, and name no dataset."""
    # Only a request that does otherwise makes the plan use its session.
    plan = plan_training(Session(), request, dataset_of(table), None)
    rows = split_rows(table.frame, replace(plan, task_reason="The estimator has this task."))[0]
    trained, provenance = fit(rows, no_progress)
    provenance |= {"pruning": trained.pruning(), "tuned_on": []}
    fields = version_fields(facts_of(trained.model, rows.training.sample), provenance, None)
    return {"model": plan.model, "version": 1, **fields}, stored.dumps(trained.model)
