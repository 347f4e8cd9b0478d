"""Recorded predictions."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from whytree.store.base import Base
from whytree.store.versions import Version

_ROW_DIGITS = 8


def id_of_row(request_id: str, row: int) -> str:
    """A decision's id is that of its request or run, and then its row. So ids sort by age, then by row."""
    return f"{request_id}{row:0{_ROW_DIGITS}x}"


def request_of(decision_id: str) -> str:
    return decision_id[:-_ROW_DIGITS]


class Recorded:
    """The columns that a decision and a scoring run share."""

    id: Mapped[str] = mapped_column(primary_key=True)
    model_name: Mapped[str]
    version_number: Mapped[int]
    # Keeps the version for a replay, until the record is erased.
    version_id: Mapped[int | None] = mapped_column(ForeignKey(Version.id, ondelete="RESTRICT"), index=True)
    caller: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(index=True)
    erased_at: Mapped[datetime | None]
    erased_by: Mapped[str | None]


class Decision(Recorded, Base):
    __tablename__ = "decisions"
    __table_args__ = (Index(None, "model_name", "id"),)

    # Null only where the version was deleted before decisions had one.
    fingerprint: Mapped[str | None]
    reference: Mapped[str | None] = mapped_column(index=True)
    # JSON text, which each request writes for itself before it joins a group commit.
    question: Mapped[str | None]
    answer: Mapped[str]
