"""The stored name that a mistyped one was meant to be."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from whytree.problems import nearest
from whytree.store.datasets import Dataset
from whytree.store.models import Model

_MOST_NAMES_COMPARED = 1000


def did_you_mean(session: Session, table: type[Model | Dataset], name: str) -> str | None:
    newest = select(table.name).where(table.name.is_not(None)).order_by(table.id.desc())
    match = nearest(name, session.scalars(newest.limit(_MOST_NAMES_COMPARED)))
    return match and f"Did you mean '{match}'?"
