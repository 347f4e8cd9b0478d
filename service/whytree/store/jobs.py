"""Jobs. These rows are the truth; the queue only carries their ids."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, CheckConstraint, ForeignKey, Index, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from whytree.store.base import Base, new_id, utc_now
from whytree.store.datasets import Dataset

ACTIVE_STATES = ("queued", "running")
STATES = (*ACTIVE_STATES, "succeeded", "failed", "cancelled")


class Job(Base):
    __tablename__ = "jobs"
    # With `kind` in the index, jobs are counted without reading their rows.
    __table_args__ = (CheckConstraint(f"state IN {STATES}", name="state"), Index(None, "state", "kind"))

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    kind: Mapped[str]
    state: Mapped[str] = mapped_column(default="queued")
    caller: Mapped[str | None]
    progress: Mapped[float] = mapped_column(default=0.0)
    # Every claim raises `attempt`, and a worker's writes count only while its attempt is the current one.
    attempt: Mapped[int] = mapped_column(default=0)
    n_crashes: Mapped[int] = mapped_column(default=0)
    lease_ends_at: Mapped[datetime | None]
    added_version: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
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
