"""Lists in pages. A cursor holds the last key shown, so rows that come or go shift nothing."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import orjson
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

from whytree.problems import Invalid

Item = TypeVar("Item")
Key = TypeVar("Key", int, str)


@dataclass(frozen=True)
class Page(Generic[Item]):
    items: list[Item]
    next: str | None


def page_of(
    session: Session,
    query: Select[Item],
    key: InstrumentedAttribute[Any],
    *,
    limit: int,
    cursor: str | None,
    descending: bool = False,
) -> Page[Item]:
    """One page of the rows of `query`, ordered by `key`: a text or integer column, unique among them."""
    if cursor is not None:
        last = read_cursor(cursor, int) if key.type.python_type is int else read_cursor(cursor, str)
        query = query.where(key < last if descending else key > last)
    rows = list(session.scalars(query.order_by(key.desc() if descending else key).limit(limit + 1)))
    following = write_cursor(getattr(rows[limit - 1], key.key)) if len(rows) > limit else None
    return Page(rows[:limit], following)


def write_cursor(key: int | str) -> str:
    return urlsafe_b64encode(orjson.dumps(key)).decode().rstrip("=")


def read_cursor(cursor: str, key_type: type[Key]) -> Key:
    """What `write_cursor` was given: text, or a count such as a row's offset."""
    try:
        key = orjson.loads(urlsafe_b64decode(cursor + "=="))
    except ValueError:
        key = None
    if type(key) is key_type and (0 <= key < 2**31 if isinstance(key, int) else "\0" not in key):
        return key
    raise Invalid(
        "invalid_cursor", "This is not a cursor of this list. Pass the last page's 'next'.", field="cursor"
    )
