"""How many jobs there are."""

from sqlalchemy import func, select

from whytree.operations.core.context import Service
from whytree.store.jobs import STATES, Job


def count_jobs(service: Service) -> dict[tuple[str, str], int]:
    """By kind and state. A kind that has any job has every state, so that a first failure is a rise."""
    with service.database.read() as session:
        rows = session.execute(select(Job.kind, Job.state, func.count()).group_by(Job.kind, Job.state))
        counts = {(kind, state): count for kind, state, count in rows}
    return {(kind, state): counts.get((kind, state), 0) for kind, _ in counts for state in STATES}
