"""Reading a model's history."""

from datetime import datetime
from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from whytree.operations.core.context import Service
from whytree.operations.registry.lookup import find_model
from whytree.problems import NotFound
from whytree.store.history import Event
from whytree.store.models import Model
from whytree.store.paging import Page, page_of


def list_history(service: Service, name: str, *, limit: int, cursor: str | None) -> Page[Event]:
    """Oldest first."""
    with service.database.read() as session:
        return page_of(session, _events(session, name), Event.id, limit=limit, cursor=cursor)


def deleted_models(service: Service) -> list[str]:
    """The names that have only a history left."""
    deleted = select(Event.model_name).where(Event.event == "model_deleted").except_(select(Model.name))
    with service.database.read() as session:
        return sorted(session.scalars(deleted))


def alias_at(service: Service, name: str, alias: str, at: datetime) -> dict[str, Any]:
    with service.database.read() as session:
        moves = _events(session, name).where(Event.alias == alias, Event.at <= at)
        last = session.scalar(moves.order_by(Event.id.desc()).limit(1))
    if last is None or last.version is None:
        detail = (
            f"Model '{name}' had no alias '{alias}' at {at.isoformat()}. "
            f"GET /models/{name}/history lists every move."
        )
        raise NotFound("alias_not_found", detail)
    return {"model": name, "alias": alias, "version": last.version, "since": last.at}


def _events(session: Session, name: str) -> Select[Event]:
    events = select(Event).where(Event.model_name == name)
    if session.scalar(events.limit(1)) is None:
        find_model(session, name)  # refuses a name that was never used
    return events
