"""The answers for a whole dataset."""

from datetime import datetime

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from whytree.store.base import Base, new_id, utc_now


class Score(Base):
    __tablename__ = "scores"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    columns: Mapped[list[str]] = mapped_column(JSON)
    n_chunks: Mapped[int]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class ScoreChunk(Base):
    """A run of answers, as Parquet. Flush the score before adding its chunks."""

    __tablename__ = "score_chunks"

    score_id: Mapped[str] = mapped_column(ForeignKey(Score.id, ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]
