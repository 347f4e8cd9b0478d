"""What happened to a model. Rows are only ever added, and are kept by name so that they outlive it."""

from contextvars import ContextVar
from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, Session, mapped_column

from whytree.store.backend.database import database_time
from whytree.store.base import Base, RowId

# The name of the key on whose behalf this request or job runs; None while the service is open.
acting_key: ContextVar[str | None] = ContextVar("acting_key", default=None)

EVENTS = (
    "version_added",
    "version_deleted",
    "alias_moved",
    "alias_deleted",
    "record_decisions_changed",
    "model_deleted",
)


class Event(Base):
    __tablename__ = "history"
    __table_args__ = (Index(None, "model_name", "id"),)

    id: Mapped[int] = mapped_column(RowId, primary_key=True)
    model_name: Mapped[str]
    event: Mapped[str]
    at: Mapped[datetime]
    caller: Mapped[str | None]
    version: Mapped[int | None]
    alias: Mapped[str | None]
    previous: Mapped[int | None]
    record_decisions: Mapped[bool | None]
    reason: Mapped[str | None]


def note(session: Session, model_name: str, event: str, **facts: object) -> None:
    """Call it in the transaction that makes the change."""
    at = database_time(session)
    session.add(Event(model_name=model_name, event=event, at=at, caller=acting_key.get(), **facts))
