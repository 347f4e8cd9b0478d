"""Scoring a version against labelled rows, and the evaluations that are kept."""

from typing import Any

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from whytree.engine.kinds.table import views_of
from whytree.engine.measure.groups import group_figures
from whytree.engine.measure.metrics import Scored, measure, rule_figures
from whytree.engine.model.arrays import Ints, Positions
from whytree.engine.model.columns import Label
from whytree.engine.model.sample import Sample
from whytree.jobs.work import Commit, Payload, Progress
from whytree.operations.analysis.actions import Volumes, by_action, by_rule, check_columns, decided
from whytree.operations.analysis.groups import check_groups, members_by
from whytree.operations.core.context import Service
from whytree.operations.core.jobs import Prepare
from whytree.operations.core.withholding import for_caller
from whytree.operations.datasets.model_columns import check_typing
from whytree.operations.datasets.storing import find_dataset
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.registry.documents import read_version
from whytree.operations.registry.lookup import find_version, find_version_id, pinned_version
from whytree.operations.training.overlap import was_tuned_on
from whytree.operations.training.samples import Labelled
from whytree.operations.training.scores import TUNED_ON_THIS_DATA, thin_sample_notices
from whytree.operations.training.version_rows import find_scorable, overlap, rows_to_score
from whytree.store.base import new_id, utc_now
from whytree.store.datasets import Dataset
from whytree.store.paging import Page, page_of
from whytree.store.versions import Evaluation


def prepare(*, model: str, version: str, dataset: str, by: str | None = None) -> Prepare:
    def add(session: Session) -> tuple[Payload, list[str]]:
        pinned = find_version(session, model, version)
        scored = find_scorable(session, read_version(pinned), dataset, field="dataset")
        if by is not None:
            check_groups(scored, by)
        payload = {"version_id": pinned.id, "dataset": scored.id, "by": by}
        return payload, list(filter(None, [scored.id, pinned.dataset_id]))

    return add


def run(service: Service, payload: Payload, progress: Progress) -> Commit:
    with service.database.read() as session:
        loaded = LoadedVersion.load(session, payload["version_id"])
        dataset = find_dataset(session, payload["dataset"])
        check_columns(loaded, dataset)
        scored = rows_to_score(session, loaded, dataset, noun="Rows")
        progress(0.3)
        warnings = [*scored.warnings, *overlap(session, loaded, dataset, scored.rows)]
        if was_tuned_on(session, loaded.document["tuned_on"], dataset):
            warnings.append(TUNED_ON_THIS_DATA)
        warnings += thin_sample_notices(scored.sample, "rows")
        by = payload.get("by")
        groups = [] if by is None else members_by(session, dataset, by, scored.rows)
    progress(0.6)
    answered, places = Scored.by(loaded.model, scored.sample), _places(service, loaded, dataset, scored)
    findings = {
        "model": loaded.model_name,
        "version": loaded.number,
        "dataset": dataset.id,
        "metrics": measure(loaded.model, answered),
        "rules": rule_figures(book, scored.sample) if (book := views_of(loaded.model).rules) else [],
        **_of_policy(loaded, places, scored.sample),
        **({"by": by, "groups": _of_groups(loaded, places, answered, groups)} if groups else {}),
        "warnings": warnings,
    }

    def commit(session: Session) -> dict[str, Any]:
        version = pinned_version(session, payload["version_id"])
        document = {"id": new_id(), **findings, "created_at": utc_now().isoformat().replace("+00:00", "Z")}
        session.add(Evaluation(id=document["id"], version_id=version.id, document=document))
        return document

    return commit


def _places(service: Service, version: LoadedVersion, dataset: Dataset, scored: Labelled) -> Ints:
    """What the policy decides for each row. Without one they mean nothing."""
    if version.policy is None:
        return np.zeros(len(scored.rows), dtype=np.int32)
    check_typing(dataset, version.inputs.needed)
    return np.concatenate([answers.places for _, answers in decided(service, version, dataset)])[scored.rows]


def _of_policy(version: LoadedVersion, places: Ints, sample: Sample) -> dict[str, Any]:
    if (policy := version.policy) is None:
        return {}
    volumes = Volumes.of(version.model, places, len(policy.outcomes), sample.targets, sample.weights)
    return {"actions": by_action(policy, volumes), "policy_rules": by_rule(policy, volumes)}


def _of_groups(
    version: LoadedVersion, places: Ints, answered: Scored, groups: list[tuple[Label | None, Positions]]
) -> list[dict[str, Any]]:
    figures = group_figures(version.model, answered, [rows for _, rows in groups])
    return [
        {"value": value, **own, **_of_policy(version, places[rows], answered.sample.take(rows))}
        for (value, rows), own in zip(groups, figures, strict=True)
    ]


def list_evaluations(
    service: Service, name: str, ref: str, *, limit: int, cursor: str | None
) -> Page[dict[str, Any]]:
    """Newest first."""
    with service.database.read() as session:
        version_id = find_version_id(session, name, ref)
        own = select(Evaluation).where(Evaluation.version_id == version_id)
        page = page_of(session, own, Evaluation.id, limit=limit, cursor=cursor, descending=True)
        return Page([for_caller(evaluation.document) for evaluation in page.items], page.next)
