"""The answers for a whole dataset."""

from datetime import datetime

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from whytree.store.base import Base, new_id, utc_now
from whytree.store.datasets import Dataset
from whytree.store.runs import Run


class Score(Base):
    __tablename__ = "scores"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    # Scores hold a copy of the rows, so they go with the dataset, and with the run that recorded them.
    dataset_id: Mapped[str | None] = mapped_column(ForeignKey(Dataset.id, ondelete="CASCADE"), index=True)
    run_id: Mapped[str | None] = mapped_column(ForeignKey(Run.id, ondelete="CASCADE"), index=True)
    columns: Mapped[list[str]] = mapped_column(JSON)
    n_chunks: Mapped[int]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class ScoreChunk(Base):
    """Some rows of answers, as Parquet. Flush the score before adding its chunks."""

    __tablename__ = "score_chunks"

    score_id: Mapped[str] = mapped_column(ForeignKey(Score.id, ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]
