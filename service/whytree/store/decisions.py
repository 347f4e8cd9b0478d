"""Recorded predictions."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index, Text
from sqlalchemy.orm import Mapped, mapped_column

from whytree.store.base import Base, UtcTime
from whytree.store.versions import Version


class Decision(Base):
    __tablename__ = "decisions"
    __table_args__ = (Index(None, "model_name", "id"),)

    id: Mapped[str] = mapped_column(Text, primary_key=True)
    model_name: Mapped[str] = mapped_column(Text)
    version_number: Mapped[int]
    # Keeps the version for a replay, until the decision is erased.
    version_id: Mapped[int | None] = mapped_column(ForeignKey(Version.id, ondelete="RESTRICT"), index=True)
    reference: Mapped[str | None] = mapped_column(Text, index=True)
    caller: Mapped[str | None] = mapped_column(Text)
    created_at: Mapped[datetime] = mapped_column(UtcTime, index=True)
    erased_at: Mapped[datetime | None] = mapped_column(UtcTime)
    erased_by: Mapped[str | None] = mapped_column(Text)
    # JSON text, which each request writes for itself before it joins a group commit.
    question: Mapped[str | None] = mapped_column(Text)
    answer: Mapped[str] = mapped_column(Text)
