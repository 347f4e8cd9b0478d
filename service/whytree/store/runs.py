"""What scoring a dataset stores: its answers, and the record of the run."""

from datetime import datetime

from sqlalchemy import JSON, BigInteger, ForeignKey, Index, select, true
from sqlalchemy.orm import Mapped, Session, mapped_column

from whytree.store.base import Base, new_id, utc_now
from whytree.store.datasets import Dataset
from whytree.store.decisions import Recorded


class Run(Recorded, Base):
    """A scoring run of a model that records its decisions."""

    __tablename__ = "runs"
    __table_args__ = (Index(None, "model_name", "id"),)

    fingerprint: Mapped[str]
    dataset: Mapped[str]
    # Keeps the rows for a replay, until the run is erased.
    dataset_id: Mapped[str | None] = mapped_column(ForeignKey(Dataset.id, ondelete="RESTRICT"), index=True)
    reference_column: Mapped[str | None]
    n_rows: Mapped[int] = mapped_column(BigInteger)
    n_chunks: Mapped[int]


class RunChunk(Base):
    """What was answered for rows that were read together. Flush the run before adding its chunks."""

    __tablename__ = "run_chunks"

    run_id: Mapped[str] = mapped_column(ForeignKey(Run.id, ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    first_row: Mapped[int] = mapped_column(BigInteger)
    n_rows: Mapped[int] = mapped_column(BigInteger)
    # One bucket of the whole run's index of references. An erasure takes it and the `details` away.
    bucket: Mapped[bytes | None] = mapped_column(deferred=True)
    # Parquet: the predictions and probabilities, and the references, rules and warnings.
    answers: Mapped[bytes]
    details: Mapped[bytes | None]


class Score(Base):
    """The answers for a whole dataset."""

    __tablename__ = "scores"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    # Scores are about the dataset's rows, so they go with it, and with the run that recorded them.
    dataset_id: Mapped[str | None] = mapped_column(ForeignKey(Dataset.id, ondelete="CASCADE"), index=True)
    run_id: Mapped[str | None] = mapped_column(ForeignKey(Run.id, ondelete="CASCADE"), index=True)
    columns: Mapped[list[str]] = mapped_column(JSON)
    # Whether the chunks begin with a copy of the dataset's columns, as those of the first release do.
    has_inputs: Mapped[bool] = mapped_column(default=False, server_default=true())
    n_chunks: Mapped[int]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class ScoreChunk(Base):
    """Some rows of answers, as Parquet. Flush the score before adding its chunks."""

    __tablename__ = "score_chunks"

    score_id: Mapped[str] = mapped_column(ForeignKey(Score.id, ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


def runs_using(session: Session, dataset_id: str) -> list[str]:
    """The ids of the runs that keep a dataset."""
    return list(session.scalars(select(Run.id).where(Run.dataset_id == dataset_id).order_by(Run.id)))
