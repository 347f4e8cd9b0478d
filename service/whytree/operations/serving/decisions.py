"""Finding, replaying, erasing and expiring recorded decisions."""

import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import islice
from typing import Any

import orjson
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from whytree.engine.model.rules import Document
from whytree.operations.core.background import repeat
from whytree.operations.core.context import Service
from whytree.operations.registry.catalog import Catalog
from whytree.operations.serving import run_decisions
from whytree.operations.serving.decision_search import Passed, Search, passing
from whytree.operations.serving.recording import answer_again, json_text
from whytree.operations.serving.replaying import COMPARED, differing_parts
from whytree.operations.serving.run_decisions import RunRow
from whytree.operations.serving.runs import marker_of
from whytree.problems import Conflict, NotFound
from whytree.store.base import utc_now, within
from whytree.store.decisions import Decision, id_of_row, request_of
from whytree.store.history import acting_key
from whytree.store.outcomes import Outcome, of_rows
from whytree.store.paging import OF_BYTE, Page, filled, in_batches, read_cursor, write_cursor
from whytree.store.receipts import Receipt
from whytree.store.runs import Run
from whytree.workload import expect

_KEPT = ("prediction", "probabilities", "score", "action")
_SEARCH_SECONDS = 3
_EXPIRY_SECONDS = 60
_N_EXPIRED_AT_ONCE = 2000


def get_decision(service: Service, decision_id: str) -> Document:
    with service.database.read() as session:
        found = _find(session, decision_id)
        document = _document(found) if isinstance(found, Decision) else _of_run(service, session, found)
        return _with_outcomes(session, [document])[0]


def list_decisions(service: Service, *, limit: int, cursor: str | None, **filters: Any) -> Page[Document]:
    """Newest first, the rows of runs among the others. `filters` are the fields of `Search`."""
    before = None if cursor is None else read_cursor(cursor, str)
    with service.database.read() as session:
        found, given_up_at = _first_matches(
            passing(service, session, Search(**filters), before, limit + 1), limit + 1
        )
        items = filled(_documents(service, session, found[:limit]), limit)
        last = _id_of(found[len(items) - 1]) if len(items) < len(found) else given_up_at
        return Page(_with_outcomes(session, list(filter(None, items))), last and write_cursor(last))


def _first_matches(search: Iterator[Passed], most: int) -> tuple[list[str | RunRow], str | None]:
    """And the id at which the search had been enough work for a page, if it came to that."""
    found, seconds, announced = list[str | RunRow](), 0.0, 0.0
    for passed in search:
        found += [passed.match] if passed.match else []
        if len(found) == most:
            break
        if (seconds := seconds + passed.seconds) > _SEARCH_SECONDS:
            return found, passed.id
        if seconds > 2 * announced:
            expect(announced := seconds)
    return found, None


def _with_outcomes(session: Session, documents: list[Document]) -> list[Document]:
    ids = [each["id"] for each in documents]
    known = dict(
        session.execute(select(Outcome.decision_id, Outcome.actual).where(Outcome.decision_id.in_(ids))).all()
    )
    return [each | {"actual": orjson.loads(known.get(each["id"], "null"))} for each in documents]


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
            session.execute(delete(Outcome).where(Outcome.decision_id == found.id))
            of_request = within(Receipt.decision_id, id_of_row(request_of(found.id), 0), found.id)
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
    expired_run = select(Run).where(Run.created_at < oldest_kept).limit(1)
    with service.database.erasing() as session:
        ids, run = session.scalars(expired).all(), session.scalar(expired_run)
        session.connection().execute(delete(Outcome).where(Outcome.decision_id.in_(ids)))
        session.connection().execute(delete(Decision).where(Decision.id.in_(ids)))
        if run is not None:
            session.connection().execute(delete(Outcome).where(of_rows(run.id, range(run.n_rows))))
            session.delete(run)
    return len(ids) < _N_EXPIRED_AT_ONCE and run is None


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
