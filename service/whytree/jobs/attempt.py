"""One attempt at a job: the whole life of the process that a worker forks for it."""

import errno
import gc
import os
import sys
import time
from collections.abc import Mapping

import structlog
from sqlalchemy.exc import OperationalError

from whytree.jobs import states
from whytree.jobs.states import Claim
from whytree.jobs.work import Progress, Work
from whytree.problems import Problem
from whytree.store.backend.database import Database
from whytree.store.history import acting_key
from whytree.store.jobs import Job

# Exit statuses, for endings that the process cannot store itself.
LOST_DATABASE = os.EX_TEMPFAIL
CANNOT_STORE = os.EX_IOERR

log = structlog.get_logger()


def perform(database: Database, kinds: Mapping[str, Work], claim: Claim, progress: Progress) -> None:
    gc.set_threshold(100_000)  # a job makes many objects that last, and few cycles
    try:
        if (problem := _work(database, kinds, claim, progress)) is not None:
            with database.write(in_turn=False) as session:
                states.fail(session, claim, problem)
    except OperationalError as error:
        log.error("job interrupted by the database", job=claim.job_id, reason=str(error.orig))
        sys.exit(LOST_DATABASE if database.lost_connection(error) else CANNOT_STORE)


def _work(database: Database, kinds: Mapping[str, Work], claim: Claim, progress: Progress) -> Problem | None:
    try:
        with database.read() as session:
            job = session.get_one(Job, claim.job_id)
        acting_key.set(job.caller)
        work = kinds[job.kind]
        commit = work.run(job.payload, progress)
        while database.is_away():  # finished work outlasts an outage
            time.sleep(0.2)
        with database.write() as session:
            if not states.succeed(session, claim, commit(session), added_version=work.adds_version):
                session.rollback()
    except Problem as refusal:
        return refusal
    except OperationalError:
        raise
    except MemoryError:
        return Problem("out_of_memory", "The job ran out of memory. Use fewer rows or columns.")
    except Exception as error:
        log.exception("job failed", job=claim.job_id)
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            sys.exit(CANNOT_STORE)
        detail = f"The job met a fault in Whytree. The service's log has it under job {claim.job_id}."
        return Problem("internal_error", detail)
    return None
