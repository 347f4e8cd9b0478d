"""Starting, listing, waiting for and cancelling jobs."""

import time
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta

import structlog
from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from whytree.jobs import states
from whytree.jobs.queue import QUEUE_ERRORS
from whytree.jobs.work import Payload
from whytree.operations.core.context import Service
from whytree.operations.core.idempotency import Idempotency, once
from whytree.problems import Conflict, NotFound, TooMany
from whytree.store.backend.database import database_time
from whytree.store.history import acting_key
from whytree.store.jobs import ACTIVE_STATES, STATES, Job, JobDataset
from whytree.store.models import Model
from whytree.store.paging import Page, page_of
from whytree.store.versions import Version

# Checks a request and stores what it brings. Returns the job's payload and the ids of the datasets it reads.
Prepare = Callable[[Session], tuple[Payload, Iterable[str]]]

# `finished_at` is written before the commit, which is taken to end within this time.
_LONGEST_COMMIT = timedelta(seconds=10)

log = structlog.get_logger()


def submit(service: Service, kind: str, prepare: Prepare, idempotency: Idempotency | None = None) -> str:
    """Add a job and return its id. `prepare` runs in the same transaction, and not at all for a retry."""
    job = Job(kind=kind, caller=acting_key.get())

    def add() -> str:
        _check_room(session, service.settings.max_queued_jobs)
        job.payload, dataset_ids = prepare(session)
        session.add(job)
        session.flush()
        session.add_all(JobDataset(job_id=job.id, dataset_id=each) for each in set(dataset_ids))
        return job.id

    with service.database.write() as session:
        if (job_id := once(session, idempotency, add)) != job.id:
            return job_id
    try:
        service.queue.send(job.id)
    except (OperationalError, *QUEUE_ERRORS) as error:
        log.warning("job left for the sweep to send", job=job.id, reason=str(error))
    return job.id


def get_job(service: Service, job_id: str, *, wait: float = 0.0) -> Job:
    """The job once it has ended, or as it stands after `wait` seconds."""
    started = time.monotonic()
    while (waited := time.monotonic() - started) < wait and _is_active(service, job_id):
        if service.needs_thread_back():
            break
        # Look often at first, since most jobs are short.
        time.sleep(min(0.005 + waited / 20, 0.25, wait - waited))
    with service.database.read() as session:
        job, now = session.get(Job, job_id), database_time(session)
    if job is None:
        raise NotFound("job_not_found", f"There is no job '{job_id}'. GET /jobs lists them.")
    _settle(service, [job], now)
    return job


def list_jobs(
    service: Service, *, limit: int, cursor: str | None, state: str | None = None, kind: str | None = None
) -> Page[Job]:
    """Newest first."""
    query = select(Job)
    if state is not None:
        query = query.where(Job.state == state)
    if kind is not None:
        query = query.where(Job.kind == kind)
    with service.database.read() as session:
        page = page_of(session, query, Job.id, limit=limit, cursor=cursor, descending=True)
        now = database_time(session)
    _settle(service, page.items, now)
    return page


def subjects_of(service: Service, jobs: Sequence[Job]) -> dict[str, tuple[str, int]]:
    """By job, the model and number of the version that it works on, if there is one and it still exists."""
    pinned = {job.id: job.payload["version_id"] for job in jobs if "version_id" in job.payload}
    versions = (
        select(Version.id, Model.name, Version.number).join(Model).where(Version.id.in_(pinned.values()))
    )
    with service.database.read() as session:
        found = {key: (name, number) for key, name, number in session.execute(versions)}
    return {job: found[version] for job, version in pinned.items() if version in found}


def count_jobs(service: Service) -> dict[tuple[str, str], int]:
    """By kind and state. A kind that has any job has every state, so that a first failure is a rise."""
    with service.database.read() as session:
        rows = session.execute(select(Job.kind, Job.state, func.count()).group_by(Job.kind, Job.state))
        counts = {(kind, state): count for kind, state, count in rows}
    return {(kind, state): counts.get((kind, state), 0) for kind, _ in counts for state in STATES}


def cancel_job(service: Service, job_id: str) -> Job:
    with service.database.write(in_turn=False) as session:
        states.cancel(session, job_id)
    job = get_job(service, job_id)
    if job.state != "cancelled":
        raise Conflict("job_finished", f"Job '{job_id}' has already {job.state}, so it cannot be cancelled.")
    return job


def _check_room(session: Session, most: int) -> None:
    if session.execute(select(func.count()).where(Job.state == "queued")).scalar_one() >= most:
        detail = (
            f"The queue is full: it holds {most} (WHYTREE_MAX_QUEUED_JOBS). "
            "Try again shortly, or start more workers."
        )
        raise TooMany("queue_full", detail, retry_after=5)


def _is_active(service: Service, job_id: str) -> bool:
    with service.database.read() as session:
        return session.scalar(select(Job.state).where(Job.id == job_id)) in ACTIVE_STATES


def _settle(service: Service, jobs: Iterable[Job], now: datetime) -> None:
    """Delays the report of a job that just added a version, until every web worker would serve it."""
    if any(job.added_version and job.finished_at and now - job.finished_at < _LONGEST_COMMIT for job in jobs):
        service.settle()
