"""What a policy would do to a dataset's rows, before it is stored."""

from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import show_number
from whytree.engine.model.policy import Policy
from whytree.engine.model.rules import Document, show_weight
from whytree.operations.analysis.actions import (
    Volumes,
    bind_targets,
    by_action,
    by_rule,
    check_columns,
    decided,
    lacking_columns,
)
from whytree.operations.analysis.diff_effort import Budget
from whytree.operations.core.context import Service
from whytree.operations.datasets.model_columns import check_typing
from whytree.operations.datasets.storing import find_dataset
from whytree.operations.registry.catalog import Catalog, LoadedVersion
from whytree.operations.training.plan import Request
from whytree.operations.training.policy_setting import settle
from whytree.operations.training.version_rows import find_scorable
from whytree.problems import Notice, listing, notice
from whytree.store.datasets import Dataset
from whytree.tables.binding.encoding import as_floats
from whytree.tables.binding.stored_rows import StoredRows
from whytree.tables.parsing import column_of, type_of

_MOST_STEPS = 400


def preview(service: Service, request: Request) -> dict[str, Any]:
    parent = service.part(Catalog).get(request["model"], request["version"])
    with service.database.read() as session:
        fields, warnings = settle(session, parent, request, reads_rows=True)
        version = parent.under(fields)
        if dataset := _dataset(session, version, request.get("dataset"), warnings):
            check_typing(dataset, version.inputs.needed)
            Budget(session, [version], dataset, service.settings.max_work_seconds, 0, task="Deciding")
    counted = dict.fromkeys(("dataset", "actions", "rules", "bands", "distribution"))
    if dataset is not None and version.policy is not None:
        counted = {"dataset": dataset.id, **_counted(service, version, version.policy, dataset, warnings)}
    return {"model": version.model_name, "version": version.number, **fields, **counted, "warnings": warnings}


def _dataset(
    session: Session, version: LoadedVersion, ref: str | None, warnings: list[Notice]
) -> Dataset | None:
    """By default the first of the version's own that has the policy's columns."""
    document = version.document
    if ref is not None:
        check_columns(
            version, dataset := find_scorable(session, document, ref, field="dataset", labelled=False)
        )
        return dataset
    cause = "This version came without its rows"
    for own in filter(None, [document["validation"], document["dataset"]]):
        if not (lacking := lacking_columns(version, dataset := find_dataset(session, own))):
            if own == document["dataset"]:
                message = (
                    "These figures come from the training rows, and flatter the policy. Count on "
                    "another dataset."
                )
                warnings.append(notice("no_held_out_score", message))
            return dataset
        cause = f"This version's own rows lack {listing(lacking)}"
    warnings.append(notice("not_counted", f"{cause}. To count the actions, name a 'dataset'."))
    return None


def _counted(
    service: Service, version: LoadedVersion, policy: Policy, dataset: Dataset, warnings: list[Notice]
) -> Document:
    parts = []
    for stored, answers in decided(service, version, dataset):
        labels, measured = bind_targets(version, stored), policy.measures(answers.outputs, answers.scores)
        warnings.extend([each for each in labels.read_warnings if each not in warnings])
        parts.append((answers.places, measured.copy(), labels.values[0], _weights(version, stored)))
    places, measures, targets, weights = map(np.concatenate, zip(*parts, strict=True))
    volumes, distribution = Volumes.of(version.model, places, len(policy.outcomes), targets, weights), None
    bands = [
        {"name": action, **volumes.figures(version.model, [place])}
        for place, action in enumerate(policy.band_actions, start=len(policy.rules))
    ]
    if policy.bands:
        by_band = places >= len(policy.rules)
        starts = _starts(measures[by_band])
        groups = np.searchsorted(starts, measures[by_band], side="right").astype(np.int32) - 1
        steps = Volumes.of(version.model, groups, len(starts), targets[by_band], weights[by_band])
        distribution = [
            {
                "from": show_number(start),
                "rows": show_weight(rows),
                "labelled": show_weight(labelled),
                "events": show_weight(events),
            }
            for start, rows, labelled, events in np.column_stack([starts, *steps]).tolist()
        ]
    return {
        "actions": by_action(policy, volumes),
        "rules": by_rule(policy, volumes),
        "bands": bands,
        "distribution": distribution,
    }


def _starts(measures: Floats) -> Floats:
    """Each distinct measure, or if there are many, round ones that part the rows about evenly."""
    if len(distinct := np.unique(measures)) <= _MOST_STEPS:
        return distinct
    rounded = np.array(
        [float(f"{each:.3g}") for each in np.quantile(measures, np.linspace(0, 1, _MOST_STEPS))]
    )
    return np.union1d(distinct[:1], rounded[rounded > distinct[0]])


def _weights(version: LoadedVersion, stored: StoredRows) -> Floats:
    name = version.document["weight"]
    if (
        name is None
        or name not in stored.frame.columns
        or type_of(cells := column_of(stored.frame, name)) != "numeric"
    ):
        return np.ones(stored.frame.height)
    weights: Floats = np.nan_to_num(as_floats(cells)).clip(min=0)
    return weights
