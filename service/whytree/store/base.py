"""What every table shares: constraint names, column types and ids."""

import secrets
import time
from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    DateTime,
    Dialect,
    Double,
    Integer,
    MetaData,
    Text,
    TypeDecorator,
)
from sqlalchemy.orm import DeclarativeBase, InstrumentedAttribute

# SQLite counts up only in a column declared INTEGER, which there has 64 bits anyway.
RowId = BigInteger().with_variant(Integer(), "sqlite")


class UtcTime(TypeDecorator[datetime]):
    """A moment, stored in UTC without a zone because SQLite has none."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        # Sorted by bytes, as on SQLite. Under a language's rules, lists and even ids would change order.
        str: Text().with_variant(Text(collation="C"), "postgresql"),
        float: Double,
        datetime: UtcTime,
    }
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )


def utc_now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    """24 hex digits that begin with the time, so that ids sort by age."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(5)}"


def time_of(key: str) -> datetime:
    """When the id was made."""
    return datetime.fromtimestamp(int(key[:14], 16) / 1e6, UTC)


def id_at(moment: datetime) -> str:
    """Below every id that is made from then on."""
    return f"{max(int(moment.timestamp() * 1e6), 0):014x}"


def within(key: InstrumentedAttribute[Any], first: str, last: str) -> ColumnElement[bool]:
    """PostgreSQL's BETWEEN cannot take the collation that each text comes with."""
    return (key >= first) & (key <= last)
