"""What each request with an Idempotency-Key stored, as digests and ids."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from whytree.store.base import Base, utc_now
from whytree.store.decisions import Decision


class Receipt(Base):
    __tablename__ = "receipts"

    # A digest of the caller's name and the key.
    id: Mapped[str] = mapped_column(primary_key=True)
    # Null once a decision of the request is erased, since a digest would confirm a guess at its input.
    request_digest: Mapped[str | None]
    # Always an object, since SQLite turns a bare JSON number into a number, which is then no JSON text.
    outcome: Mapped[dict[str, Any]] = mapped_column(JSON)
    # A prediction's receipt expires with its first decision.
    decision_id: Mapped[str | None] = mapped_column(ForeignKey(Decision.id, ondelete="CASCADE"), index=True)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
