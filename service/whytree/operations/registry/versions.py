"""Adding, reading and deleting versions."""

from typing import Any

from sqlalchemy import ColumnElement, insert, select
from sqlalchemy.orm import Session

from whytree.engine.kinds import stored
from whytree.engine.kinds.table import importances
from whytree.engine.measure.drivers import drivers
from whytree.engine.measure.metrics import leading_metric
from whytree.engine.model import models
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.sample import Sample
from whytree.jobs.work import Commit
from whytree.operations.core.context import Service
from whytree.operations.core.withholding import for_caller
from whytree.operations.registry.live import (
    check_addition,
    check_successor,
    keep_live,
    latest_version,
    live_version,
)
from whytree.operations.registry.lookup import aliases_of, find_model, find_version
from whytree.operations.registry.rules import rule_rows
from whytree.problems import Conflict, listing
from whytree.store.base import utc_now
from whytree.store.decisions import Decision
from whytree.store.history import note
from whytree.store.models import Model, next_version_number
from whytree.store.paging import Page, page_of
from whytree.store.rules import Rule
from whytree.store.runs import Run
from whytree.store.versions import Version

# The fields of a plan that its version repeats.
ECHOED = (
    "task_reason",
    "algorithm",
    "params",
    "dataset",
    "validation",
    "validation_fraction",
    "folds",
    "ignore",
    "weight",
    "weight_is_count",
    "group",
    "seed",
    "description",
    "like",
    "read_as",
)


def new_version(
    name: str,
    model: models.Model,
    provenance: dict[str, Any],
    *,
    parent: int | None = None,
    training: Sample | None = None,
    validation: Sample | None = None,
) -> Commit:
    """Prepares a version and its rules, and returns the brief write that stores them.

    `making` is the part of the version's document that the model itself cannot tell: how it was made, from
    which `dataset` and `validation` set, and how it scored.
    """
    content, rules, used = stored.dumps(model), rule_rows(model, validation), model.used_features()
    facts = {
        "kind": model.kind,
        "task": "regression" if model.is_regression else "classification",
        "target": model.target.name,
        "target_type": model.target.type,
        "classes": None if model.is_regression else list(model.target.categories),
        "positive_class": model.target.categories[model.positive_class]
        if len(model.class_keys) == 2
        else None,
        "features": [
            {"name": feature.name, "type": feature.type, "used": place in used}
            for place, feature in enumerate(model.features)
        ],
        "fingerprint": stored.fingerprint(model),
        "size": model.size(),
        "ordered": {each.name: list(each.categories) for each in model.features if each.is_ordinal} or None,
        "importances": importances(model),
        "drivers": drivers(model, importances(model), training.values if training else None),
    }

    if isinstance(model, EnsembleModel):
        facts["tree_weights"] = model.tree_weights.tolist()

    def commit(session: Session) -> dict[str, Any]:
        check_addition(session, name, facts)
        number, now = next_version_number(session, name), utc_now()
        owner = session.scalar(select(Model).where(Model.name == name)) or Model(name=name)
        session.add(owner)
        session.flush()
        notices = keep_live(session, owner)
        document = {"model": name, "version": number, "parent": parent, "kind": model.kind}
        document |= {"headline": headline(provenance | facts), **facts}
        document |= {key: value for key, value in provenance.items() if key not in document}
        document |= {key: provenance.get(key) for key in ("pruning", "fidelity", "distillation")}
        document.setdefault("validation_left_out", 0)
        document["created_at"] = now.isoformat().replace("+00:00", "Z")
        version = Version(
            model_id=owner.id,
            number=number,
            dataset_id=provenance["dataset"],
            validation_id=provenance["validation"],
            created_at=now,
            document=document,
            content=content,
        )
        session.add(version)
        session.flush()
        if rules:
            session.connection().execute(insert(Rule).values(version_id=version.id), rules)
        note(session, name, "version_added", version=number, reason=provenance.get("description"))
        # What is live may change, so the stored version does not speak of it.
        return document | {"warnings": [*provenance["warnings"], *notices]}

    return commit


def list_versions(service: Service, name: str, *, limit: int, cursor: str | None) -> Page[dict[str, Any]]:
    """Oldest first."""
    with service.database.read() as session:
        own = select(Version).where(Version.model_id == find_model(session, name).id)
        page = page_of(session, own, Version.number, limit=limit, cursor=cursor)
        return Page([for_caller(version.document) for version in page.items], page.next)


def get_version(service: Service, name: str, ref: str | None) -> dict[str, Any]:
    with service.database.read() as session:
        return for_caller(find_version(session, name, ref).document)


def delete_version(service: Service, name: str, ref: str) -> None:
    with service.database.erasing() as session:
        model = find_model(session, name)
        version = find_version(session, name, ref)
        if aliases := [
            alias for alias, number in aliases_of(session, model).items() if number == version.number
        ]:
            detail = (
                f"Version {version.number} of '{name}' is {listing(aliases)}. Move or delete the alias first."
            )
            raise Conflict("version_in_use", detail)
        what = f"Version {version.number} of '{name}'"
        refuse_if_decided(session, Version.id == version.id, what, "version_in_use")
        successor = latest_version(session, model, other_than=version)
        if successor is not None and live_version(session, model) is version:
            cure = f"Delete version {successor.number} first, or point 'production' at the version to serve."
            check_successor(version, successor.document, f"version {successor.number}", cure)
        note(session, name, "version_deleted", version=version.number)
        session.delete(version)
    service.settle()


def refuse_if_decided(session: Session, versions: ColumnElement[bool], what: str, code: str) -> None:
    """Call it before deleting `versions`. Their lock holds off decisions that are on their way in."""
    ids = select(Version.id).where(versions)
    session.execute(ids.with_for_update())
    for noun, table in (("decisions", Decision), ("runs", Run)):
        if example := session.scalar(select(table.id).where(table.version_id.in_(ids)).limit(1)):
            detail = (
                f"{what} made recorded {noun}, such as '{example}', and is kept to replay them. "
                "Erase them first, or let them expire (WHYTREE_DECISION_RETENTION_DAYS)."
            )
            raise Conflict(code, detail)


def headline(version: dict[str, Any]) -> dict[str, Any] | None:
    """From the most trustworthy held-out rows. None where all the version's figures are from training."""
    metric = leading_metric(len(version["classes"] or ()))
    sources = ["validation", "cross_validation", "out_of_bag"]
    is_tuned = any(each["code"] == "tuned_on_this_data" for each in version["warnings"])
    for scored_on in sources[1:] + sources[:1] if is_tuned else sources:
        if (metrics := version["metrics"].get(scored_on)) and metrics[metric] is not None:
            return {
                "metric": metric,
                "value": metrics[metric],
                "interval": metrics.get("intervals", {}).get(metric),
                "scored_on": scored_on,
                "rows": metrics["rows"],
            }
    return None
