"""Storing only once what a request brings, however often it is sent under one Idempotency-Key.

The request's receipt commits together with what it stored. So a request that failed leaves no receipt, and
of two that are sent at once, the database lets only one commit.
"""

import hashlib
import hmac
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import orjson
from sqlalchemy import insert
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from whytree.problems import Conflict
from whytree.store.history import acting_key
from whytree.store.receipts import Receipt

Outcome = TypeVar("Outcome")


class Idempotency(NamedTuple):
    """Which receipt a request has, and a digest that tells a retry from another request under that key."""

    receipt_id: str
    request_digest: str

    @classmethod
    def of(cls, key: str, asked: object) -> "Idempotency":
        """`asked` is the request as JSON values. The key salts its digest, and is itself not stored."""
        content = hashlib.sha256(orjson.dumps(asked, option=orjson.OPT_SORT_KEYS)).hexdigest()
        return cls(
            hashlib.sha256(orjson.dumps([acting_key.get(), key])).hexdigest(),
            hmac.new(key.encode(), content.encode(), "sha256").hexdigest(),
        )

    def receipt(self, outcome: dict[str, Any]) -> dict[str, Any]:
        return {"id": self.receipt_id, "request_digest": self.request_digest, "outcome": outcome}


def once(session: Session, idempotency: Idempotency | None, store: Callable[[], Outcome]) -> Outcome:
    """What `store` returns or, for a retry, what it returned the first time. Call it inside a write.

    The outcome is kept as JSON, so it should be the ids of what was stored, and never content or a secret.
    """
    if idempotency is None:
        return store()
    if (first := first_receipt(session, idempotency)) is not None:
        return cast(Outcome, first.outcome["stored"])
    outcome = store()
    session.flush()
    try:
        session.execute(insert(Receipt), idempotency.receipt({"stored": outcome}))
    except IntegrityError:  # a prediction, which does not wait for other writers, has taken the key meanwhile
        raise _reused() from None
    return outcome


def first_receipt(session: Session, idempotency: Idempotency) -> Receipt | None:
    """The receipt of this request, if it was sent before. Refuses a key that came with another request."""
    receipt = session.get(Receipt, idempotency.receipt_id)
    if receipt is None or receipt.request_digest == idempotency.request_digest:
        return receipt
    raise _reused() if receipt.request_digest else erased()


def erased() -> Conflict:
    detail = (
        "A decision that was made under this Idempotency-Key has been erased. Use a new key for a new one."
    )
    return Conflict("decision_erased", detail)


def _reused() -> Conflict:
    return Conflict(
        "idempotency_key_reused", "This Idempotency-Key came with another request. Use a new key."
    )
