"""Listing and erasing recorded scoring runs."""

from datetime import datetime
from typing import Any, TypeVar

from sqlalchemy import Select, delete, select, update
from sqlalchemy.orm import Session

from whytree.engine.model.rules import Document
from whytree.operations.core.context import Service
from whytree.problems import NotFound
from whytree.store.base import utc_now
from whytree.store.decisions import Decision
from whytree.store.history import acting_key
from whytree.store.outcomes import Outcome, of_rows
from whytree.store.paging import Page, page_of
from whytree.store.runs import Run, RunChunk, Score

_Record = TypeVar("_Record", Decision, Run)


def get_run(service: Service, run_id: str) -> Document:
    with service.database.read() as session:
        return _document(_find(session, run_id))


def list_runs(service: Service, *, limit: int, cursor: str | None, **filters: Any) -> Page[Document]:
    """Newest first. `filters` are those of `records_of`."""
    query = records_of(Run, **filters)
    with service.database.read() as session:
        page = page_of(session, query, Run.id, limit=limit, cursor=cursor, descending=True)
        return Page([_document(run) for run in page.items], page.next)


def records_of(
    table: type[_Record],
    model: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    version: int | None = None,
) -> Select[_Record]:
    query = select(table)
    if model is not None:
        query = query.where(table.model_name == model)
    if version is not None:
        query = query.where(table.version_number == version)
    if since is not None:
        query = query.where(table.created_at >= since)
    if until is not None:
        query = query.where(table.created_at <= until)
    return query


def erase_run(service: Service, run_id: str) -> None:
    with service.database.erasing() as session:
        run = _find(session, run_id)
        if run.erased_at is None:
            run.erased_at, run.erased_by = utc_now(), acting_key.get()
            run.version_id = run.dataset_id = None
            session.execute(
                update(RunChunk).where(RunChunk.run_id == run.id).values(bucket=None, details=None)
            )
            session.execute(delete(Outcome).where(of_rows(run.id, range(run.n_rows))))
            session.execute(delete(Score).where(Score.run_id == run.id))


def _find(session: Session, run_id: str) -> Run:
    if (run := session.get(Run, run_id)) is None:
        raise NotFound(
            "run_not_found", f"There is no run '{run_id}', or it has expired. GET /runs lists them."
        )
    return run


def marker_of(record: Decision | Run) -> Document:
    """The fields that decisions and runs share, and that an erasure leaves."""
    return {
        "id": record.id,
        "model": record.model_name,
        "version": record.version_number,
        "fingerprint": record.fingerprint,
        "caller": record.caller,
        "created_at": record.created_at,
        "erased_at": record.erased_at,
        "erased_by": record.erased_by,
    }


def _document(run: Run) -> Document:
    return marker_of(run) | {"dataset": run.dataset, "rows": run.n_rows, "reference": run.reference_column}
