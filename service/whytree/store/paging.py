"""Lists in pages. A cursor holds the last key shown, so rows that come or go shift nothing.

Items may be large, so they are read a few at a time, and a page ends early once it is enough work.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import orjson
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

from whytree.problems import Invalid
from whytree.workload import NS, expect

Item = TypeVar("Item")
Key = TypeVar("Key", int, str)

PAGE_SECONDS = 4
OF_BYTE = 120 * NS  # so a page has about 32 MB at most
_FIRST_BATCH, _LARGEST_BATCH, _BYTES_PER_BATCH = 16, 500, 2**21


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
    last: int | str | None = None
    if cursor is not None:
        last = read_cursor(cursor, int) if key.type.python_type is int else read_cursor(cursor, str)
    ordered = query.order_by(key.desc() if descending else key)

    def following(n_rows: int) -> Sequence[Item]:
        nonlocal last
        rest = ordered if last is None else ordered.where(key < last if descending else key > last)
        if rows := session.scalars(rest.limit(n_rows)).all():
            last = getattr(rows[-1], key.key)
        return rows

    rows = ((row, n_bytes * OF_BYTE) for row, n_bytes in in_batches(following, _n_bytes, most=limit + 1))
    items = filled(rows, limit)
    return Page(items, write_cursor(getattr(items[-1], key.key)) if next(rows, None) else None)


def in_batches(
    following: Callable[[int], Sequence[Item]], size_of: Callable[[Item], int], *, most: int
) -> Iterator[tuple[Item, int]]:
    """Up to `most` items with their bytes. `following(n)` gives the next n, or fewer at the end."""
    n_wanted = min(_FIRST_BATCH, most)
    while n_wanted:
        sizes = list(map(size_of, batch := following(n_wanted)))
        yield from zip(batch, sizes, strict=True)
        most = most - len(batch) if len(batch) == n_wanted else 0
        n_wanted = min(most, 8 * n_wanted, _LARGEST_BATCH, _BYTES_PER_BATCH // max([1, *sizes]) or 1)


def filled(weighed: Iterator[tuple[Item, float]], limit: int) -> list[Item]:
    """Takes a page's items, each of which comes with its seconds of work, and leaves the rest."""
    items, total = [], 0.0
    for item, seconds in weighed:
        items.append(item)
        expect(total := total + seconds)
        if len(items) == limit or total > PAGE_SECONDS:
            break
    return items


def _n_bytes(row: object) -> int:
    return len(orjson.dumps(vars(row), default=lambda _: None))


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
