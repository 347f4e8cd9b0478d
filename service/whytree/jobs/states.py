"""Every change of a job's state.

    queued -> running -> succeeded | failed      a crash or a shutdown leads back to queued
    queued | running -> cancelled

Each change is one conditional UPDATE, so of two that race exactly one takes effect.
"""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import structlog
from sqlalchemy import ColumnElement, and_, select, update
from sqlalchemy.orm import Session

from whytree.problems import Problem
from whytree.store.backend.database import database_time
from whytree.store.jobs import ACTIVE_STATES, Job

log = structlog.get_logger()


@dataclass(frozen=True)
class Claim:
    """One worker's right to run a job."""

    job_id: str
    attempt: int

    @property
    def holds(self) -> ColumnElement[bool]:
        return and_(Job.id == self.job_id, Job.attempt == self.attempt, Job.state == "running")


def claim(session: Session, job_id: str, lease: timedelta) -> Claim | None:
    now = database_time(session)
    attempt = session.scalar(
        update(Job)
        .where(Job.id == job_id, Job.state == "queued")
        .values(state="running", attempt=Job.attempt + 1, started_at=now, lease_ends_at=now + lease)
        .returning(Job.attempt)
    )
    return None if attempt is None else Claim(job_id, attempt)


def is_held(session: Session, claim: Claim) -> bool:
    return session.scalar(select(Job.id).where(claim.holds)) is not None


def renew(session: Session, claim: Claim, lease: timedelta, progress: float) -> None:
    _change(session, claim.holds, lease_ends_at=database_time(session) + lease, progress=progress)


def succeed(session: Session, claim: Claim, result: dict[str, Any], *, added_version: bool) -> bool:
    """False where the claim was lost, and the transaction must then be rolled back."""
    return _finish(
        session, claim.holds, "succeeded", result=result, progress=1.0, added_version=added_version
    )


def fail(session: Session, claim: Claim, problem: Problem) -> None:
    if _finish(session, claim.holds, "failed", error=problem.document()):
        log.info("job ended with an error", job=claim.job_id, code=problem.code)


def cancel(session: Session, job_id: str) -> None:
    _finish(session, and_(Job.id == job_id, Job.state.in_(ACTIVE_STATES)), "cancelled")


def release(session: Session, claim: Claim) -> None:
    """Put a job back in line, through no fault of its own."""
    _change(session, claim.holds, state="queued", progress=0.0, started_at=None, lease_ends_at=None)


def record_crash(session: Session, claim: Claim, reason: str, *, most_crashes: int) -> None:
    """Put a job back in line, or fail it if it has now crashed `most_crashes` times."""
    n_crashes = session.scalar(
        update(Job).where(claim.holds).values(n_crashes=Job.n_crashes + 1).returning(Job.n_crashes)
    )
    if n_crashes is None or n_crashes < most_crashes:
        release(session, claim)
        return
    detail = f"The job was given up after attempt {n_crashes} (WHYTREE_JOB_ATTEMPTS): {reason}"
    fail(session, claim, Problem("job_crashed", detail))


def expired_claims(session: Session) -> set[Claim]:
    expired = select(Job.id, Job.attempt).where(
        Job.state == "running", Job.lease_ends_at < database_time(session)
    )
    return {Claim(job_id, attempt) for job_id, attempt in session.execute(expired)}


def queued_ids(session: Session) -> list[str]:
    return list(session.scalars(select(Job.id).where(Job.state == "queued").order_by(Job.id)))


def _finish(session: Session, where: ColumnElement[bool], state: str, **values: object) -> bool:
    now = database_time(session)
    return _change(session, where, state=state, finished_at=now, lease_ends_at=None, **values)


def _change(session: Session, where: ColumnElement[bool], **values: object) -> bool:
    return session.scalar(update(Job).where(where).values(**values).returning(Job.id)) is not None
