"""Models, and the aliases that point at their versions."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from whytree.operations.core.context import Service
from whytree.operations.core.idempotency import Idempotency, once
from whytree.operations.registry.documents import read_version
from whytree.operations.registry.live import check_successor, keep_live, latest_version, live_version
from whytree.operations.registry.lookup import (
    DEFAULT_ALIAS,
    LATEST,
    aliases_of,
    find_baseline,
    find_model,
    find_version,
)
from whytree.operations.registry.versions import refuse_if_decided
from whytree.problems import Conflict, Invalid, NotFound, listing, suggestion
from whytree.store.backend.database import database_time
from whytree.store.history import note
from whytree.store.models import Model
from whytree.store.paging import Page, page_of
from whytree.store.versions import Alias, Version


def list_models(service: Service, *, limit: int, cursor: str | None) -> Page[dict[str, Any]]:
    with service.database.read() as session:
        page = page_of(session, select(Model), Model.name, limit=limit, cursor=cursor)
        return Page([_document(session, model) for model in page.items], page.next)


def get_model(service: Service, name: str) -> dict[str, Any]:
    with service.database.read() as session:
        return _document(session, find_model(session, name))


def change_model(service: Service, name: str, *, reason: str | None = None, **changes: Any) -> dict[str, Any]:
    with service.database.write() as session:
        model = find_model(session, name)
        was_on = model.record_decisions
        for attribute, value in changes.items():
            setattr(model, attribute, value)
        if "monitor" in changes:
            model.monitor_due_at = _first_monitoring(session, model)
        if changes.get("record_decisions"):
            keep_live(session, model)
        if (is_on := model.record_decisions) != was_on:
            note(session, name, "record_decisions_changed", record_decisions=is_on, reason=reason)
        document = _document(session, model)
    service.settle()
    return document


def _first_monitoring(session: Session, model: Model) -> datetime | None:
    """When it is due. A schedule that could only fail is refused."""
    if model.monitor is None:
        return None
    if not model.record_decisions:
        detail = f"A schedule monitors recorded decisions, and '{model.name}' records none. Switch that on."
        raise Conflict("not_recording", detail, field="monitor")
    find_baseline(session, find_version(session, model.name, None), model.monitor.get("baseline"))
    return database_time(session)


def delete_model(service: Service, name: str) -> None:
    with service.database.erasing() as session:
        model = find_model(session, name)
        if aliases := aliases_of(session, model):
            detail = f"Model '{name}' still has the aliases {listing(list(aliases))}. Delete those first."
            raise Conflict("model_in_use", detail)
        own = Version.model_id == model.id
        refuse_if_decided(session, own, f"Model '{name}'", "model_in_use")
        for number in session.scalars(select(Version.number).where(own).order_by(Version.number)).all():
            note(session, name, "version_deleted", version=number)
        note(session, name, "model_deleted")
        session.delete(model)
    service.settle()


def get_alias(service: Service, name: str, alias: str) -> dict[str, Any]:
    with service.database.read() as session:
        version = _pointed_at(session, find_model(session, name), alias)
    return {"model": name, "alias": alias, "version": version}


def move_alias(
    service: Service,
    name: str,
    alias: str,
    *,
    version: str,
    reason: str | None = None,
    force: bool = False,
    idempotency: Idempotency | None = None,
    **guard: int | None,
) -> dict[str, Any]:
    """With `expected`, only if the alias points at that version now; None there means that it is not set.

    `force` lets `production` move to a version with another target, task or classes.
    """

    def move(session: Session) -> dict[str, Any]:
        model = find_model(session, name)
        target = find_version(session, name, version)
        if (previous := (aliases := aliases_of(session, model)).get(alias)) is None:
            _check_new_alias(alias, aliases)
        if guard.get("expected", previous) != previous:
            state = "is not set" if previous is None else f"points at version {previous}"
            detail = f"Alias '{alias}' {state}, which is not what 'expected' says. Look again, then retry."
            raise Conflict("alias_moved", detail, field="expected")
        if alias == DEFAULT_ALIAS and not force:
            cure = "Serve it under another model name. If every caller is ready for the change, send 'force'."
            live = live_version(session, model)
            check_successor(live, read_version(target), f"version {target.number}", cure, field="version")
        session.merge(Alias(model_id=model.id, name=alias, version_id=target.id))
        note(
            session, name, "alias_moved", alias=alias, version=target.number, previous=previous, reason=reason
        )
        return {"model": name, "alias": alias, "version": target.number, "previous": previous}

    with service.database.write() as session:
        moved: dict[str, Any] = once(session, idempotency, lambda: move(session))
    service.settle()
    return moved


def _check_new_alias(alias: str, aliases: Iterable[str]) -> None:
    """`Production` would look live, and serve nobody. The true one may always be set."""
    twins = [each for each in (DEFAULT_ALIAS, LATEST, *aliases) if each.lower() == alias.lower()]
    if twins and alias != DEFAULT_ALIAS:
        detail = (
            f"'{alias}' differs from '{twins[0]}' only in case. Use that name, or a clearly different one."
        )
        raise Invalid("invalid_alias", detail, field="alias")


def delete_alias(service: Service, name: str, alias: str) -> None:
    with service.database.write() as session:
        model = find_model(session, name)
        previous = _pointed_at(session, model, alias)
        if alias == DEFAULT_ALIAS:
            _check_unpinning(session, model)
        note(session, name, "alias_deleted", alias=alias, previous=previous)
        session.delete(session.get_one(Alias, (model.id, alias)))
    service.settle()


def _check_unpinning(session: Session, model: Model) -> None:
    """Without `production`, the latest version goes live."""
    live, latest = live_version(session, model), latest_version(session, model)
    if latest is None or latest is live:
        return
    successor = f"version {latest.number}"
    check_successor(live, read_version(latest), successor, f"Delete {successor} first.")
    if model.record_decisions:
        detail = (
            f"Model '{model.name}' records its decisions, and without '{DEFAULT_ALIAS}' {successor} would "
            "make them. Move the alias instead, or turn 'record_decisions' off first."
        )
        raise Conflict("alias_in_use", detail)


def _pointed_at(session: Session, model: Model, alias: str) -> int:
    aliases = aliases_of(session, model)
    if alias not in aliases:
        raise NotFound(
            "alias_not_found", f"Model '{model.name}' has no alias '{alias}'. {suggestion(alias, aliases)}"
        )
    return aliases[alias]


def _document(session: Session, model: Model) -> dict[str, Any]:
    return {
        "name": model.name,
        "description": model.description,
        "latest": session.scalar(select(func.max(Version.number)).where(Version.model_id == model.id)),
        "aliases": aliases_of(session, model),
        "record_decisions": model.record_decisions,
        "monitor": model.monitor,
        "created_at": model.created_at,
    }
