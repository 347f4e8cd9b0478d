"""Adding, reading and deleting versions."""

import threading
from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, insert, literal, select
from sqlalchemy.orm import Session

from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.capabilities import capabilities, engine_digest
from whytree.engine.constraints import Constraints
from whytree.engine.kinds import stored
from whytree.engine.kinds.table import importances, views_of
from whytree.engine.measure.drivers import drivers
from whytree.engine.model import models
from whytree.engine.model.sample import Sample
from whytree.engine.parameters import Params
from whytree.engine.train import LearnerConfig
from whytree.jobs.work import Commit
from whytree.operations.core.context import Service
from whytree.operations.core.withholding import for_caller
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.registry.documents import DEFAULTS, headline, read_version
from whytree.operations.registry.live import (
    check_addition,
    check_successor,
    keep_live,
    latest_version,
    live_version,
)
from whytree.operations.registry.lookup import aliases_of, find_model, find_version, pinned_version
from whytree.operations.registry.policies import policy_of
from whytree.operations.registry.rules import rule_rows
from whytree.problems import Conflict, listing
from whytree.store.base import utc_now
from whytree.store.decisions import Decision
from whytree.store.history import note
from whytree.store.models import Model, next_version_number
from whytree.store.paging import Page, filled, page_of, write_cursor
from whytree.store.runs import Run
from whytree.store.versions import Rule, Version
from whytree.workload import US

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

# By a version's id and time, for versions whose stored capabilities are those of another release.
_capabilities: dict[tuple[int, object], dict[str, list[str]]] = {}
_finding = threading.Lock()
_MOST_CAPABILITIES = 4096
_OF_LOADING_A_NODE = 0.5 * US


def new_version(
    name: str,
    model: models.Model,
    provenance: dict[str, Any],
    *,
    parent: int | None = None,
    training: Sample | None = None,
    validation: Sample | None = None,
    reason: str | None = None,
) -> Commit:
    """Prepares a version and its rules, and returns the brief write that stores them.

    `provenance` is the part of the version's document that the model itself cannot tell: how it was made,
    from which `dataset` and `validation` set, and how it scored. `reason` goes into the history, in place of
    its description.
    """
    content, rules = stored.dumps(model), rule_rows(model, validation)
    facts = facts_of(model, training)

    def commit(session: Session) -> dict[str, Any]:
        document = version_fields(facts, provenance, parent)
        version, answer = _add(session, name, document, model, content, reason)
        if rules:
            session.connection().execute(insert(Rule).values(version_id=version.id), rules)
        return answer

    return commit


def facts_of(model: models.Model, training: Sample | None) -> dict[str, Any]:
    """The part of a version's document that the model tells."""
    used = model.used_features()
    facts = {
        "kind": model.kind,
        "task": model.task,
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
        "importances": (shares := importances(model)),
        "drivers": drivers(model, shares, training.values if training else None),
    }
    if ensemble := views_of(model).ensemble:
        facts["tree_weights"] = ensemble.tree_weights.tolist()
    return facts


def version_fields(facts: dict[str, Any], provenance: dict[str, Any], parent: int | None) -> dict[str, Any]:
    document = {"parent": parent, "headline": headline(provenance | facts), **facts}
    document |= {key: value for key, value in provenance.items() if key not in document}
    return document | {key: provenance.get(key) for key in ("pruning", "fidelity", "distillation")}


def twin_version(parent: LoadedVersion, fields: dict[str, Any], reason: str) -> Commit:
    """Adds a child with the very same model, rules and scores, and other `fields` beside them."""

    def commit(session: Session) -> dict[str, Any]:
        row = pinned_version(session, parent.id)
        document = row.document | {"parent": parent.number, "pruning": None, "editing": None, **fields}
        version, answer = _add(session, parent.model_name, document, parent.model, row.content, reason)
        kept = [each for each in Rule.__table__.columns if each.name != "version_id"]
        own = select(literal(version.id), *kept).where(Rule.version_id == parent.id)
        session.execute(insert(Rule).from_select(["version_id", *(each.name for each in kept)], own))
        return answer

    return commit


def _add(
    session: Session,
    name: str,
    fields: dict[str, Any],
    model: models.Model,
    content: bytes,
    reason: str | None,
) -> tuple[Version, dict[str, Any]]:
    """The new row, and the version as its job or request answers with it."""
    check_addition(session, name, fields)
    number, now = next_version_number(session, name), utc_now()
    owner = session.scalar(select(Model).where(Model.name == name)) or Model(name=name)
    session.add(owner)
    session.flush()
    notices = keep_live(session, owner)
    identity = {"model": name, "version": number}
    document = {**identity, **fields, **identity, "created_at": now.isoformat().replace("+00:00", "Z")}
    document["capabilities"] = {
        "engine": engine_digest(),
        "offered": _find_capabilities(DEFAULTS | document, model),
    }
    version = Version(
        model_id=owner.id,
        number=number,
        dataset_id=fields["dataset"],
        validation_id=fields["validation"],
        created_at=now,
        document=document,
        content=content,
    )
    session.add(version)
    session.flush()
    note(session, name, "version_added", version=number, reason=reason or fields.get("description"))
    # The warnings about which version is live are not stored, because that may change.
    return version, served_version(session, version) | {"warnings": [*fields["warnings"], *notices]}


def served_version(session: Session, row: Version) -> dict[str, Any]:
    """The version as callers get it: with its `capabilities`, and the warnings that they may read."""
    version = read_version(row)
    if (offered := _known_capabilities(row)) is None:
        with _finding:  # one model in memory at a time, and once for all who ask together
            if (offered := _known_capabilities(row)) is None:
                if len(_capabilities) >= _MOST_CAPABILITIES:
                    _capabilities.clear()
                offered = _find_capabilities(version, LoadedVersion.load(session, row.id).model)
                _capabilities[row.id, row.created_at] = offered
    return for_caller({**version, "capabilities": offered})


def _known_capabilities(row: Version) -> dict[str, list[str]] | None:
    """None where it takes loading the model, which is slow for a large ensemble."""
    kept = row.document.get("capabilities", {})
    is_current = kept.get("engine") == engine_digest()
    return kept["offered"] if is_current else _capabilities.get((row.id, row.created_at))


def _find_capabilities(version: Mapping[str, Any], model: models.Model) -> dict[str, list[str]]:
    return capabilities(
        model,
        learner_config(version),
        has_training=version["dataset"] is not None,
        has_validation=version["validation"] is not None,
        policy=policy_of(version, model),
    )


def learner_config(version: Mapping[str, Any], params: Params | None = None) -> LearnerConfig:
    """The settings that the version was made with, or those with other `params`."""
    params = version["params"] if params is None else params
    return LearnerConfig(
        # Another library's tree is pruned as a CART tree is.
        version["algorithm"] if version["algorithm"] in ALGORITHMS else "cart",
        params,
        version["seed"],
        Constraints.among(version),
        is_edited=bool(version["edits"]),
    )


def list_versions(service: Service, name: str, *, limit: int, cursor: str | None) -> Page[dict[str, Any]]:
    """Oldest first."""
    with service.database.read() as session:
        own = select(Version).where(Version.model_id == find_model(session, name).id)
        page = page_of(session, own, Version.number, limit=limit, cursor=cursor)
        rows = filled(((row, _seconds_to_serve(row)) for row in page.items), limit)
        following = write_cursor(rows[-1].number) if len(rows) < len(page.items) else page.next
        return Page([served_version(session, row) for row in rows], following)


def _seconds_to_serve(row: Version) -> float:
    return 0.0 if _known_capabilities(row) else float(row.document["size"]["nodes"] * _OF_LOADING_A_NODE)


def get_version(service: Service, name: str, ref: str | None) -> dict[str, Any]:
    with service.database.read() as session:
        return served_version(session, find_version(session, name, ref))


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
            check_successor(version, read_version(successor), f"version {successor.number}", cure)
        note(session, name, "version_deleted", version=version.number)
        session.delete(version)
    service.settle()


def refuse_if_decided(session: Session, versions: ColumnElement[bool], what: str, code: str) -> None:
    """Call it before deleting `versions`. It locks them, so no decision can be recorded meanwhile."""
    ids = select(Version.id).where(versions)
    session.execute(ids.with_for_update())
    for noun, table in (("decisions", Decision), ("runs", Run)):
        if example := session.scalar(select(table.id).where(table.version_id.in_(ids)).limit(1)):
            detail = (
                f"{what} made recorded {noun}, such as '{example}', and is kept to replay them. "
                "Erase them first, or let them expire (WHYTREE_DECISION_RETENTION_DAYS)."
            )
            raise Conflict(code, detail)
