"""How recorded decisions turned out."""

from datetime import datetime

from sqlalchemy import ColumnElement, bindparam, text
from sqlalchemy.orm import Mapped, mapped_column

from whytree.store.base import Base, UtcTime, within
from whytree.store.decisions import id_of_row


class Outcome(Base):
    """It has no foreign key, since the decisions of a run are no rows. What erases those deletes it."""

    __tablename__ = "outcomes"

    decision_id: Mapped[str] = mapped_column(primary_key=True)
    # A class or a number, in JSON.
    actual: Mapped[str]
    caller: Mapped[str | None]
    created_at: Mapped[datetime]


# SQLite and PostgreSQL spell this alike, but SQLAlchemy builds it only per dialect.
PUT_OUTCOME = text(
    "INSERT INTO outcomes (decision_id, actual, caller, created_at) "
    "VALUES (:decision_id, :actual, :caller, :created_at) ON CONFLICT (decision_id) "
    "DO UPDATE SET actual = excluded.actual, caller = excluded.caller, created_at = excluded.created_at"
).bindparams(bindparam("created_at", type_=UtcTime))


def of_rows(run_id: str, rows: range) -> ColumnElement[bool]:
    return within(Outcome.decision_id, id_of_row(run_id, rows.start), id_of_row(run_id, rows.stop - 1))
