"""Versions of a model. A stored version never changes."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, LargeBinary, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from whytree.store.base import Base, RowId, UtcTime, utc_now
from whytree.store.datasets import Dataset
from whytree.store.models import Model


class Version(Base):
    __tablename__ = "versions"
    # Caches are keyed by id, so SQLite must not hand out a deleted row's id again.
    __table_args__ = (UniqueConstraint("model_id", "number"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(RowId, primary_key=True)
    model_id: Mapped[int] = mapped_column(ForeignKey(Model.id, ondelete="CASCADE"))
    number: Mapped[int]
    parent_number: Mapped[int | None]
    dataset_id: Mapped[str | None] = mapped_column(ForeignKey(Dataset.id, ondelete="RESTRICT"), index=True)
    validation_id: Mapped[str | None] = mapped_column(ForeignKey(Dataset.id, ondelete="RESTRICT"), index=True)
    created_at: Mapped[datetime] = mapped_column(UtcTime, default=utc_now)
    # JSON rather than JSONB, which would reorder the keys.
    document: Mapped[dict[str, Any]] = mapped_column(JSON)
    content: Mapped[bytes] = mapped_column(LargeBinary, deferred=True)
