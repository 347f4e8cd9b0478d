"""Scoring runs of models that record their decisions."""

from sqlalchemy import BigInteger, ForeignKey, Index, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from whytree.store.base import Base
from whytree.store.datasets import Dataset
from whytree.store.decisions import Recorded


class Run(Recorded, Base):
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


def runs_using(session: Session, dataset_id: str) -> list[str]:
    """The ids of the runs that keep a dataset."""
    return list(session.scalars(select(Run.id).where(Run.dataset_id == dataset_id).order_by(Run.id)))
