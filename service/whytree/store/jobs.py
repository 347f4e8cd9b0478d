"""Jobs. These rows are the truth; the queue only carries their ids."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, CheckConstraint, Double, ForeignKey, Text, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from whytree.store.base import Base, UtcTime, new_id, utc_now
from whytree.store.datasets import Dataset

ACTIVE_STATES = ("queued", "running")
STATES = (*ACTIVE_STATES, "succeeded", "failed", "cancelled")


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (CheckConstraint(f"state IN {STATES}", name="state"),)

    id: Mapped[str] = mapped_column(Text, primary_key=True, default=new_id)
    kind: Mapped[str] = mapped_column(Text)
    state: Mapped[str] = mapped_column(Text, default="queued", index=True)
    idempotency_key: Mapped[str | None] = mapped_column(Text, unique=True)
    request_digest: Mapped[str | None] = mapped_column(Text)
    caller: Mapped[str | None] = mapped_column(Text)
    progress: Mapped[float] = mapped_column(Double, default=0.0)
    # Every claim raises `attempt`, and a worker's writes count only while its attempt is the current one.
    attempt: Mapped[int] = mapped_column(default=0)
    n_crashes: Mapped[int] = mapped_column(default=0)
    lease_ends_at: Mapped[datetime | None] = mapped_column(UtcTime)
    added_version: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(UtcTime, default=utc_now)
    started_at: Mapped[datetime | None] = mapped_column(UtcTime)
    finished_at: Mapped[datetime | None] = mapped_column(UtcTime)
    payload: Mapped[dict[str, Any]] = mapped_column(JSON)
    result: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    error: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))


class JobDataset(Base):
    """A dataset that a job reads."""

    __tablename__ = "job_datasets"

    job_id: Mapped[str] = mapped_column(ForeignKey(Job.id, ondelete="CASCADE"), primary_key=True)
    dataset_id: Mapped[str] = mapped_column(
        ForeignKey(Dataset.id, ondelete="CASCADE"), primary_key=True, index=True
    )


def active_jobs_using(session: Session, dataset_id: str) -> list[str]:
    """The ids of the queued and running jobs that read a dataset."""
    reading = select(Job.id).join(JobDataset).where(JobDataset.dataset_id == dataset_id)
    return list(session.scalars(reading.where(Job.state.in_(ACTIVE_STATES)).order_by(Job.id)))
