"""Finding, replaying, erasing and expiring recorded decisions."""

import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import islice
from typing import Any

import orjson
from sqlalchemy import delete, false, select, update
from sqlalchemy.orm import Session

from whytree.engine.model.rules import Document
from whytree.operations.core.background import repeat
from whytree.operations.core.context import Service
from whytree.operations.registry.catalog import Catalog
from whytree.operations.serving import run_decisions
from whytree.operations.serving.recording import answer_again, json_text
from whytree.operations.serving.replaying import COMPARED, differing_parts
from whytree.operations.serving.run_decisions import RunRow
from whytree.operations.serving.runs import marker_of, records_of
from whytree.problems import Conflict, NotFound
from whytree.store.base import utc_now
from whytree.store.decisions import Decision, id_of_row, request_of
from whytree.store.history import acting_key
from whytree.store.paging import OF_BYTE, Page, filled, in_batches, read_cursor, write_cursor
from whytree.store.receipts import Receipt
from whytree.store.runs import Run

_KEPT = ("prediction", "probabilities", "score", "action")
_EXPIRY_SECONDS = 60
_N_EXPIRED_AT_ONCE = 2000


def get_decision(service: Service, decision_id: str) -> Document:
    with service.database.read() as session:
        if isinstance(found := _find(session, decision_id), Decision):
            return _document(found)
        return _of_run(service, session, found)


def list_decisions(
    service: Service,
    *,
    limit: int,
    cursor: str | None,
    reference: str | None = None,
    run: str | None = None,
    **filters: Any,
) -> Page[Document]:
    """Newest first, the rows of runs among the others. `filters` are those of `records_of`."""
    before = None if cursor is None else read_cursor(cursor, str)
    query, runs = records_of(Decision, **filters), records_of(Run, **filters)
    if before is not None:
        query = query.where(Decision.id < before)
    if reference is not None:
        query = query.where(Decision.reference == reference)
    if run is not None:
        query, runs = query.where(false()), runs.where(Run.id == run)
    with service.database.read() as session:
        ids = query.with_only_columns(Decision.id).order_by(Decision.id.desc()).limit(limit + 1)
        found: list[str | RunRow] = [
            *session.scalars(ids),
            *run_decisions.matching_rows(session, runs, reference=reference, before=before, most=limit + 1),
        ]
        found.sort(key=_id_of, reverse=True)
        items = filled(_documents(service, session, found[:limit]), limit)
        following = write_cursor(_id_of(found[len(items) - 1])) if len(items) < len(found) else None
        return Page([each for each in items if each is not None], following)


def _id_of(found: str | RunRow) -> str:
    return found if isinstance(found, str) else found.id


def _of_run(service: Service, session: Session, found: RunRow) -> Document:
    if (document := next(run_decisions.documents(service, session, [found]))[0]) is None:
        raise _not_decided(found)
    return document


def _not_decided(found: RunRow) -> NotFound:
    detail = f"Row {found.row} of run '{found.run.id}' had an error for an answer, so it is no decision."
    return NotFound("decision_not_found", detail)


def replay(service: Service, decision_id: str) -> Document:
    with service.database.read() as session:
        found = _find(session, decision_id)
        record = found.run if isinstance(found, RunRow) else found
        if record.erased_at is not None:
            raise Conflict(
                "decision_erased", f"Decision '{decision_id}' was erased, so it cannot be replayed."
            )
        version = service.part(Catalog).within(session, record.model_name, str(record.version_number))
        if isinstance(found, RunRow):
            recorded, replayed, answer = run_decisions.decide_again(service, session, found)
            if recorded["prediction"] is None:
                raise _not_decided(found)
    if isinstance(found, Decision):
        recorded = orjson.loads(found.answer)
        replayed = answer = answer_again(version, orjson.loads(found.question or "{}"))
    differences = differing_parts(recorded, replayed, version.long_sets)
    return {
        "id": decision_id,
        "model": version.model_name,
        "version": version.number,
        "fingerprint": version.fingerprint,
        "same": not differences,
        "differences": differences,
        **_only(answer, COMPARED),
    }


def erase(service: Service, decision_id: str) -> None:
    with service.database.erasing() as session:
        found = _find(session, decision_id)
        if isinstance(found, RunRow):
            _refuse_unless_erased(found.run)
        elif found.erased_at is None:
            found.erased_at, found.erased_by = utc_now(), acting_key.get()
            found.question = found.reference = found.version_id = None
            found.answer = json_text(_only(orjson.loads(found.answer), _KEPT))
            of_request = Receipt.decision_id.between(id_of_row(request_of(found.id), 0), found.id)
            session.execute(update(Receipt).where(of_request).values(request_digest=None))


def _refuse_unless_erased(run: Run) -> None:
    if run.erased_at is None:
        detail = (
            f"This is a row of dataset '{run.dataset}', which never changes, so it cannot be erased alone. "
            f"DELETE /runs/{run.id} erases the whole run; then delete the dataset."
        )
        raise Conflict("decision_of_run", detail)


def keep_expiring(service: Service) -> None:
    def expire() -> None:
        while not _expire_some(service):
            time.sleep(0.1)  # lets other writers in

    if service.settings.decision_retention_days:
        repeat(expire, every_seconds=_EXPIRY_SECONDS, warning="old decisions not deleted yet")


def _expire_some(service: Service) -> bool:
    """Returns whether that was all."""
    oldest_kept = utc_now() - timedelta(days=service.settings.decision_retention_days)
    expired = select(Decision.id).where(Decision.created_at < oldest_kept).limit(_N_EXPIRED_AT_ONCE)
    expired_run = select(Run.id).where(Run.created_at < oldest_kept).limit(1)
    with service.database.erasing() as session:
        n_decisions = session.connection().execute(delete(Decision).where(Decision.id.in_(expired))).rowcount
        n_runs = session.connection().execute(delete(Run).where(Run.id.in_(expired_run))).rowcount
    return n_decisions < _N_EXPIRED_AT_ONCE and n_runs == 0


def _find(session: Session, decision_id: str) -> Decision | RunRow:
    decision = session.get(Decision, decision_id) or run_decisions.find_row(session, decision_id)
    if decision is None:
        detail = f"There is no decision '{decision_id}', or it has expired. GET /decisions lists them."
        raise NotFound("decision_not_found", detail)
    return decision


def _only(answer: Document, parts: tuple[str, ...]) -> Document:
    return {part: answer[part] for part in parts if part in answer}


def _documents(
    service: Service, session: Session, found: Sequence[str | RunRow]
) -> Iterator[tuple[Document | None, float]]:
    """Of decisions by id and of runs' rows, each with its seconds of work."""
    ids = [each for each in found if isinstance(each, str)]
    remaining = iter(ids)

    def following(n_decisions: int) -> Sequence[Decision]:
        batch = select(Decision).where(Decision.id.in_(list(islice(remaining, n_decisions))))
        return session.scalars(batch.order_by(Decision.id.desc())).all()

    stored = in_batches(following, lambda each: len(each.answer) + len(each.question or ""), most=len(ids))
    of_own = ((_document(decision), n_bytes * OF_BYTE) for decision, n_bytes in stored)
    of_runs = run_decisions.documents(service, session, [each for each in found if isinstance(each, RunRow)])
    return (next(of_runs if isinstance(each, RunRow) else of_own) for each in found)


def _document(decision: Decision) -> Document:
    question, answer = orjson.loads(decision.question or "{}"), orjson.loads(decision.answer)
    return {
        **marker_of(decision),
        "reference": decision.reference,
        "input": question.get("input"),
        "options": question.get("options"),
        **_only(answer, _KEPT),
        "warnings": answer.get("warnings"),
        "explanation": answer.get("explanation"),
    }
