"""The process that takes jobs from the queue, one at a time, and runs each in a child that it can kill."""

import mmap
import os
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import partial

import structlog
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from whytree.jobs import attempt, states
from whytree.jobs.memory import MemoryGuard, volunteer_for_oom_kill
from whytree.jobs.processes import Child, StopRequest
from whytree.jobs.queue import QUEUE_ERRORS, JobQueue
from whytree.jobs.states import Claim
from whytree.jobs.work import Work
from whytree.problems import Invalid, Problem
from whytree.settings import Settings
from whytree.store.backend.database import Database

WATCH_SECONDS = 0.25
SWEEP_SECONDS = 1.0
_PROGRESS_SECONDS = 0.5  # storing progress is a write to disk

# The change of state that a worker owes a job once its process is gone.
Ending = Callable[[Session, Claim], None]

log = structlog.get_logger()


class Worker:
    def __init__(
        self, settings: Settings, database: Database, queue: JobQueue, kinds: Mapping[str, Work]
    ) -> None:
        self._settings = settings
        self._database = database
        self._queue = queue
        self._kinds = kinds
        self._lease = timedelta(seconds=settings.job_lease_seconds)
        self._trusts_leases_from = 0.0
        self._overdue: set[Claim] = set()

    def run(self) -> None:
        """Work until told to stop. A job that is running then goes back in line."""
        stop = StopRequest()
        next_sweep = 0.0
        while not stop:
            try:
                if time.monotonic() >= next_sweep:
                    self.sweep()
                    next_sweep = time.monotonic() + SWEEP_SECONDS
                if (job_id := self._queue.receive()) is not None:
                    self._take(job_id, stop)
            except OperationalError as error:
                self._pause_for_outage(error.orig)
            except QUEUE_ERRORS as error:
                self._pause_for_outage(error)

    def sweep(self) -> None:
        """Take back the jobs of dead workers, and send a message for each queued job that lacks one."""
        self._take_back()
        with self._database.read() as session:
            queued = states.queued_ids(session)
        waiting = self._queue.waiting()
        for job_id in queued:
            if job_id not in waiting:
                self._queue.send(job_id)

    def _take_back(self) -> None:
        """Requeues jobs whose lease is expired in two sweeps running: on SQLite, a write delays renewals."""
        before, self._overdue = self._overdue, set()
        with self._database.read() as session:
            any_expired = bool(states.expired_claims(session))
        if any_expired and time.monotonic() >= self._trusts_leases_from:
            with self._database.write() as session:
                self._overdue = states.expired_claims(session)
                for claim in self._overdue & before:
                    self._crash(session, claim, reason="its worker stopped answering")

    def _pause_for_outage(self, error: BaseException | None) -> None:
        log.error("database unavailable", reason=str(error))
        time.sleep(SWEEP_SECONDS)
        # No worker could renew its lease during the outage, so give them time to do so.
        self._trusts_leases_from = time.monotonic() + self._lease.total_seconds()

    def _take(self, job_id: str, stop: StopRequest) -> None:
        with self._database.write(in_turn=False) as session:
            claim = states.claim(session, job_id, self._lease)
        if claim is None:
            return
        # Memory that parent and child share, so reporting progress never waits for the database.
        progress = memoryview(mmap.mmap(-1, 8)).cast("d")

        def report(share: float) -> None:
            if share > progress[0]:
                progress[0] = min(share, 1.0)

        def perform() -> None:
            os.nice(self._settings.job_niceness)
            volunteer_for_oom_kill()
            attempt.perform(self._database, self._kinds, claim, report)

        self._database.disconnect()
        child = Child(perform, when_orphaned=signal.SIGKILL)
        try:
            with MemoryGuard(child.pid, self._settings.job_memory_mb) as guard:
                ending = self._watch(child, guard, claim, progress, stop)
        finally:
            child.kill()
        if ending is not None:
            self._store(ending, claim, stop)
            self._queue.send(job_id)

    def _watch(
        self, child: Child, guard: MemoryGuard, claim: Claim, progress: "memoryview[float]", stop: StopRequest
    ) -> Ending | None:
        """Keep the lease and the progress fresh until the child ends or is no longer wanted."""
        stored_progress = 0.0
        started_at = renewed_at = time.monotonic()
        while not child.has_ended(within=WATCH_SECONDS) and not stop:
            if (problem := self._timeout(time.monotonic() - started_at)) is not None:
                return partial(states.fail, problem=problem)
            # The work goes on through an outage. It can store nothing unless the claim still holds.
            with suppress(OperationalError):
                with self._database.read() as session:
                    if not states.is_held(session, claim):
                        return None
                age, has_moved = time.monotonic() - renewed_at, progress[0] - stored_progress >= 0.01
                if age > self._lease.total_seconds() / 5 or (has_moved and age > _PROGRESS_SECONDS):
                    share = progress[0]
                    with self._database.write(in_turn=False) as session:
                        states.renew(session, claim, self._lease, share)
                    stored_progress, renewed_at = share, time.monotonic()
        if stop or child.exit_code == attempt.LOST_DATABASE:
            return states.release
        if child.exit_code == -signal.SIGKILL and (problem := guard.reason_for_kill()) is not None:
            return partial(states.fail, problem=problem)
        if child.exit_code == attempt.CANNOT_STORE:
            return partial(self._crash, reason="its outcome could not be stored", scarce="disk space")
        return partial(self._crash, reason=f"its process {child.failure}") if child.failure else None

    def _timeout(self, seconds: float) -> Problem | None:
        if 0 < (most := self._settings.job_timeout_seconds) < seconds:
            detail = (
                f"The job ran for more than {most} s. Ask for less, or raise WHYTREE_JOB_TIMEOUT_SECONDS."
            )
            return Invalid("job_timed_out", detail)
        return None

    def _crash(self, session: Session, claim: Claim, *, reason: str, scarce: str = "memory") -> None:
        log.warning("job crashed", job=claim.job_id, reason=reason)
        explanation = f"{reason}. Check that there is enough {scarce} for it, then send it again."
        states.record_crash(session, claim, explanation, most_crashes=self._settings.job_attempts)

    def _store(self, ending: Ending, claim: Claim, stop: StopRequest) -> None:
        """Keeps trying through an outage. A worker that must stop leaves the job to its lease."""
        while True:
            try:
                with self._database.write(in_turn=False) as session:
                    return ending(session, claim)
            except OperationalError as error:
                if stop:
                    raise
                self._pause_for_outage(error.orig)
