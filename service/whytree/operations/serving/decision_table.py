"""A model's recorded decisions as one table, made a page at a time."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import select

from whytree.engine.model.columns import Label, spell
from whytree.engine.model.rules import Document
from whytree.operations.core.context import Service
from whytree.operations.registry.lookup import find_model
from whytree.operations.serving.answer_table import PROBABILITY
from whytree.operations.serving.decisions import list_decisions
from whytree.operations.serving.recording import json_text
from whytree.store.versions import Version
from whytree.tables.writing import rows_to_csv

_OWN = (
    "created_at",
    "version",
    "fingerprint",
    "caller",
    "reference",
    "prediction",
    "score",
    "actual",
    "erased_at",
)
_N_AT_ONCE = 2000


def decisions_as_csv(service: Service, model: str, **filters: Any) -> Iterator[bytes]:
    """Newest first. No transaction is open between pages, since the client may be slow."""
    with service.database.read() as session:
        versions = select(Version.document).where(Version.model_id == find_model(session, model).id)
        classes = sorted(
            {spell(label) for each in session.scalars(versions) for label in each["classes"] or ()}
        )

    def rows() -> Iterator[list[Label | None]]:
        cursor = None
        while True:
            page = list_decisions(service, limit=_N_AT_ONCE, cursor=cursor, model=model, **filters)
            yield from (_row(decision, classes) for decision in page.items)
            if (cursor := page.next) is None:
                return

    header = ["decision_id", *_OWN, "action", "action_rule", "rule", "explanation", "input"]
    return rows_to_csv([*header, *(PROBABILITY + key for key in classes)], rows())


def _row(decision: Document, classes: list[str]) -> list[Label | None]:
    action, probabilities = decision.get("action", {}), decision.get("probabilities", {})
    rule = decision.get("scored_rule") or (decision["explanation"] or {}).get("rule", {})
    own = map(decision.get, _OWN)
    return [
        decision["id"],
        *(each.isoformat().replace("+00:00", "Z") if isinstance(each, datetime) else each for each in own),
        *(action.get("name"), action.get("rule"), rule.get("id"), rule.get("text")),
        None if decision["input"] is None else json_text(decision["input"]),
        *map(probabilities.get, classes),
    ]
