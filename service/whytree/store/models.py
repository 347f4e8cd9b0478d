"""Models: the names under which versions are kept."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, text
from sqlalchemy.orm import Mapped, Session, mapped_column

from whytree.store.base import Base, RowId, utc_now


class Model(Base):
    __tablename__ = "models"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(RowId, primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    description: Mapped[str | None]
    record_decisions: Mapped[bool] = mapped_column(default=False)
    # The schedule of its monitoring, and when that is next to start.
    monitor: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    monitor_due_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class VersionCounter(Base):
    """The last version number given under a name. It outlives the model, so no number is used twice."""

    __tablename__ = "version_counters"

    model_name: Mapped[str] = mapped_column(primary_key=True)
    last_number: Mapped[int]


# SQLite and PostgreSQL spell this alike, but SQLAlchemy builds it only per dialect.
_COUNT_UP = text(
    "INSERT INTO version_counters (model_name, last_number) VALUES (:name, 1) ON CONFLICT (model_name) "
    "DO UPDATE SET last_number = version_counters.last_number + 1 RETURNING last_number"
)


def next_version_number(session: Session, name: str) -> int:
    """Take the next number, which is given back if the transaction fails."""
    number: int = session.execute(_COUNT_UP, {"name": name}).scalar_one()
    return number
