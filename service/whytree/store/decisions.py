"""Recorded predictions."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from whytree.store.base import Base
from whytree.store.versions import Version


class Decision(Base):
    __tablename__ = "decisions"
    __table_args__ = (Index(None, "model_name", "id"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    model_name: Mapped[str]
    version_number: Mapped[int]
    # Keeps the version for a replay, until the decision is erased.
    version_id: Mapped[int | None] = mapped_column(ForeignKey(Version.id, ondelete="RESTRICT"), index=True)
    reference: Mapped[str | None] = mapped_column(index=True)
    caller: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(index=True)
    erased_at: Mapped[datetime | None]
    erased_by: Mapped[str | None]
    # JSON text, which each request writes for itself before it joins a group commit.
    question: Mapped[str | None]
    answer: Mapped[str]
