"""The process that takes jobs from the queue, one at a time, and runs each in a child that it can kill."""

import mmap
import signal
import time
from collections.abc import Mapping
from datetime import timedelta

import structlog
from sqlalchemy.exc import OperationalError

from whytree.jobs import states
from whytree.jobs.processes import Child, StopRequest
from whytree.jobs.queue import JobQueue
from whytree.jobs.states import Claim
from whytree.jobs.work import Progress, Work
from whytree.problems import Problem
from whytree.settings import Settings
from whytree.store.database import Database
from whytree.store.jobs import Job

WATCH_SECONDS = 0.1
SWEEP_SECONDS = 1.0

log = structlog.get_logger()


class Worker:
    def __init__(
        self, settings: Settings, database: Database, queue: JobQueue, kinds: Mapping[str, Work]
    ) -> None:
        self._database = database
        self._queue = queue
        self._kinds = kinds
        self._lease = timedelta(seconds=settings.job_lease_seconds)
        self._most_crashes = settings.job_attempts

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
                log.error("database unavailable", reason=str(error.orig))
                time.sleep(SWEEP_SECONDS)

    def sweep(self) -> None:
        """Take back the jobs of dead workers, and send a message for each queued job that lacks one."""
        with self._database.read() as session:
            any_expired = bool(states.expired_claims(session))
        if any_expired:
            with self._database.write() as session:
                for claim in states.expired_claims(session):
                    reason = "its worker stopped answering"
                    states.record_crash(session, claim, reason, most_crashes=self._most_crashes)
        with self._database.read() as session:
            queued = states.queued_ids(session)
        waiting = self._queue.waiting()
        for job_id in queued:
            if job_id not in waiting:
                self._queue.send(job_id)

    def _take(self, job_id: str, stop: StopRequest) -> None:
        with self._database.write() as session:
            claim = states.claim(session, job_id, self._lease)
        if claim is None:
            return
        # Memory that parent and child share, so reporting progress never waits for the database.
        progress = memoryview(mmap.mmap(-1, 8)).cast("d")

        def report(share: float) -> None:
            if share > progress[0]:
                progress[0] = min(share, 1.0)

        self._database.disconnect()
        child = Child(lambda: self._perform(claim, report), when_orphaned=signal.SIGKILL)
        try:
            self._watch(child, claim, progress, stop)
        finally:
            failure = child.failure
            child.kill()
        if failure is None and not stop:
            return
        with self._database.write() as session:
            if stop:
                states.release(session, claim)
            else:
                log.warning("job crashed", job=job_id, reason=failure)
                reason = f"its process {failure}"
                states.record_crash(session, claim, reason, most_crashes=self._most_crashes)
        self._queue.send(job_id)

    def _watch(self, child: Child, claim: Claim, progress: "memoryview[float]", stop: StopRequest) -> None:
        """Keep the lease and the progress fresh until the child ends or is no longer wanted."""
        stored_progress, renewed_at = 0.0, time.monotonic()
        while not child.has_ended(within=WATCH_SECONDS) and not stop:
            with self._database.read() as session:
                if not states.is_held(session, claim):
                    return
            is_due = time.monotonic() - renewed_at > self._lease.total_seconds() / 5
            if is_due or progress[0] - stored_progress >= 0.01:
                stored_progress, renewed_at = progress[0], time.monotonic()
                with self._database.write() as session:
                    states.renew(session, claim, self._lease, stored_progress)

    def _perform(self, claim: Claim, progress: Progress) -> None:
        """The child's whole life."""
        try:
            with self._database.read() as session:
                job = session.get_one(Job, claim.job_id)
            work = self._kinds[job.kind]
            commit = work.run(job.payload, progress)
            with self._database.write() as session:
                if not states.succeed(session, claim, commit(session), added_version=work.adds_version):
                    session.rollback()
            return
        except Problem as refusal:
            problem = refusal
        except OperationalError:
            raise  # not the job's fault: as a crash, it is tried again
        except MemoryError:
            problem = Problem("out_of_memory", "The job ran out of memory. Use fewer rows or columns.")
        except Exception:
            log.exception("job failed", job=claim.job_id)
            detail = f"The job met a fault in Whytree. The service's log has it under job {claim.job_id}."
            problem = Problem("internal_error", detail)
        with self._database.write() as session:
            states.fail(session, claim, problem)
