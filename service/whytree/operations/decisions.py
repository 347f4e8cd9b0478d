"""Finding, replaying, erasing and expiring recorded decisions."""

import threading
import time
from datetime import datetime, timedelta

import orjson
import structlog
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from whytree.operations.context import Service
from whytree.operations.recording import Document, answer_again, json_text
from whytree.problems import Conflict, NotFound
from whytree.store.base import utc_now
from whytree.store.decisions import Decision
from whytree.store.history import acting_key
from whytree.store.paging import Page, page_of
from whytree.store.versions import Version

_KEPT = ("prediction", "probabilities")
_COMPARED = (*_KEPT, "explanation")
_EXPIRY_SECONDS = 60
_N_EXPIRED_AT_ONCE = 2000

log = structlog.get_logger()


def get_decision(service: Service, decision_id: str) -> Document:
    with service.database.read() as session:
        return _document(_find(session, decision_id))


def list_decisions(
    service: Service,
    *,
    limit: int,
    cursor: str | None,
    model: str | None = None,
    reference: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Page[Document]:
    """Newest first."""
    query = select(Decision)
    if model is not None:
        query = query.where(Decision.model_name == model)
    if reference is not None:
        query = query.where(Decision.reference == reference)
    if since is not None:
        query = query.where(Decision.created_at >= since)
    if until is not None:
        query = query.where(Decision.created_at <= until)
    with service.database.read() as session:
        page = page_of(session, query, Decision.id, limit=limit, cursor=cursor, descending=True)
        return Page([_document(decision) for decision in page.items], page.next)


def replay(service: Service, decision_id: str) -> Document:
    with service.database.read() as session:
        decision = _find(session, decision_id)
    if decision.question is None:
        raise Conflict("decision_erased", f"Decision '{decision_id}' was erased, so it cannot be replayed.")
    version = service.catalog.get(decision.model_name, str(decision.version_number))
    recorded, replayed = orjson.loads(decision.answer), answer_again(version, orjson.loads(decision.question))
    differences = [part for part in _COMPARED if recorded.get(part) != replayed.get(part)]
    return {
        "id": decision.id,
        "model": decision.model_name,
        "version": decision.version_number,
        "same": not differences,
        "differences": differences,
        **_only(replayed, _COMPARED),
    }


def erase(service: Service, decision_id: str) -> None:
    with service.database.write() as session:
        decision = _find(session, decision_id)
        if decision.erased_at is None:
            decision.erased_at, decision.erased_by = utc_now(), acting_key.get()
            decision.question = decision.reference = decision.version_id = None
            decision.answer = json_text(_only(orjson.loads(decision.answer), _KEPT))


def refuse_if_decided(session: Session, versions: ColumnElement[bool], what: str, code: str) -> None:
    """Call it before deleting `versions`. Their lock holds off decisions that are on their way in."""
    ids = select(Version.id).where(versions)
    session.execute(ids.with_for_update())
    if example := session.scalar(select(Decision.id).where(Decision.version_id.in_(ids)).limit(1)):
        detail = (
            f"{what} made recorded decisions, such as '{example}', and is kept to replay them. "
            "Erase them first, or let them expire (WHYTREE_DECISION_RETENTION_DAYS)."
        )
        raise Conflict(code, detail)


def keep_expiring(service: Service) -> None:
    if service.settings.decision_retention_days:
        threading.Thread(target=_expire_forever, args=[service], name="expiry", daemon=True).start()


def _expire_forever(service: Service) -> None:
    while True:
        try:
            is_done = _expire_some(service) < _N_EXPIRED_AT_ONCE
        except OperationalError as error:
            log.warning("old decisions not deleted yet", reason=str(error.orig))
            is_done = True
        time.sleep(_EXPIRY_SECONDS if is_done else 0.1)  # the pause lets other writers in


def _expire_some(service: Service) -> int:
    oldest_kept = utc_now() - timedelta(days=service.settings.decision_retention_days)
    expired = select(Decision.id).where(Decision.created_at < oldest_kept).limit(_N_EXPIRED_AT_ONCE)
    with service.database.write() as session:
        return session.connection().execute(delete(Decision).where(Decision.id.in_(expired))).rowcount


def _find(session: Session, decision_id: str) -> Decision:
    if (decision := session.get(Decision, decision_id)) is None:
        detail = f"There is no decision '{decision_id}', or it has expired. GET /decisions lists them."
        raise NotFound("decision_not_found", detail)
    return decision


def _only(answer: Document, parts: tuple[str, ...]) -> Document:
    return {part: answer[part] for part in parts if part in answer}


def _document(decision: Decision) -> Document:
    question, answer = orjson.loads(decision.question or "{}"), orjson.loads(decision.answer)
    return {
        "id": decision.id,
        "model": decision.model_name,
        "version": decision.version_number,
        "reference": decision.reference,
        "caller": decision.caller,
        "created_at": decision.created_at,
        "input": question.get("input"),
        "options": question.get("options"),
        **_only(answer, _KEPT),
        "warnings": answer.get("warnings"),
        "explanation": answer.get("explanation"),
        "erased_at": decision.erased_at,
        "erased_by": decision.erased_by,
    }
