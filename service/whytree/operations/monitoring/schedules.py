"""Starting the monitoring that is due."""

from collections.abc import Iterable
from datetime import timedelta

import structlog
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from whytree.jobs.work import Payload
from whytree.operations.core import jobs
from whytree.operations.core.background import repeat
from whytree.operations.core.context import Service
from whytree.operations.monitoring import monitoring
from whytree.problems import Problem, TooMany
from whytree.store.backend.database import database_time
from whytree.store.models import Model

# Long enough for outcomes to have come in.
_WINDOW_DAYS = 90

log = structlog.get_logger()


class _NotDue(Exception):
    """Another web worker was first, or the schedule has changed."""


def keep_monitoring(service: Service) -> None:
    repeat(lambda: start_due(service), every_seconds=30, warning="scheduled monitoring not started yet")


def start_due(service: Service) -> None:
    """A schedule moves on in the transaction that adds its job, so each starts once."""
    with service.database.read() as session:
        due = session.scalars(select(Model).where(Model.monitor_due_at <= database_time(session))).all()
    for model in due:
        try:
            jobs.submit(service, "monitor", _claiming(model))
        except (_NotDue, TooMany):
            continue
        except Problem as problem:
            log.warning("scheduled monitoring refused", model=model.name, code=problem.code)
            with service.database.write() as session:
                _move_on(session, model)


def _claiming(model: Model) -> jobs.Prepare:
    def add(session: Session) -> tuple[Payload, Iterable[str]]:
        if not (model.monitor and _move_on(session, model)):
            raise _NotDue
        window = timedelta(
            days=model.monitor.get("window_days", max(model.monitor["every_days"], _WINDOW_DAYS))
        )
        since = database_time(session) - window
        return monitoring.prepare(model=model.name, since=since, baseline=model.monitor.get("baseline"))(
            session
        )

    return add


def _move_on(session: Session, model: Model) -> bool:
    """To its first time that is still to come, so rounds that were missed are not made up for."""
    assert model.monitor is not None
    assert model.monitor_due_at is not None
    step, due_at = timedelta(days=model.monitor["every_days"]), model.monitor_due_at
    following = due_at + step * ((database_time(session) - due_at) // step + 1)
    unchanged = update(Model).where(Model.id == model.id, Model.monitor_due_at == due_at)
    return session.connection().execute(unchanged.values(monitor_due_at=following)).rowcount > 0
