"""Files, lists of dicts and data frames, made ready to send. No frame library is imported."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, time, timedelta
from decimal import Decimal
from math import isinf
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Protocol, TypeGuard
from uuid import UUID

from whytree.client.errors import WhytreeError
from whytree.client.options import Document


class Frame(Protocol):
    """A pandas or Polars DataFrame."""

    @property
    def columns(self) -> Any: ...


File = str | PathLike[str]
Row = Mapping[str, Any]
Table = File | Iterable[Row] | Frame


def is_file(table: object) -> TypeGuard[File]:
    return isinstance(table, str | PathLike)


@contextmanager
def as_file(table: Table) -> Iterator[tuple[IO[bytes], Document]]:
    """The table's bytes, and the options that they must be read with."""
    if is_file(table):
        with Path(table).expanduser().open("rb") as file:
            if file.seekable():
                yield file, {}
            else:  # a pipe has no length, and cannot be read again for a retry
                with _spooled(file) as copy:
                    yield copy, {}
    else:
        with _spooled(json.dumps(row).encode() + b"\n" for row in rows_of(table)) as lines:
            yield lines, {"format": "jsonl"}


@contextmanager
def _spooled(lines: Iterable[bytes]) -> Iterator[IO[bytes]]:
    with TemporaryFile() as file:
        file.writelines(lines)
        file.flush()
        yield file


def rows_of(table: Any) -> Iterator[Document]:
    if hasattr(table, "iter_rows"):
        rows = (zip(table.columns, cells, strict=True) for cells in table.iter_rows())
    elif hasattr(table, "itertuples"):
        names = list(table.columns)
        rows = (zip(names, cells, strict=True) for cells in table.itertuples(index=False, name=None))
    else:
        rows = (_items(row) for row in table)
    return map(_plain_row, rows)


def _items(row: object) -> Any:
    if not isinstance(row, Mapping):
        raise WhytreeError(
            "A table is a path, a list with one dict for each row, or a pandas or Polars DataFrame. "
            f"This one holds a {type(row).__name__} where a row should be."
        )
    return row.items()


def _plain_row(cells: Iterable[tuple[object, object]]) -> Document:
    row: Document = {}
    for key, value in cells:
        if (name := str(key)) in row:
            raise WhytreeError(f"Two columns are named '{name}'. Rename one.")
        row[name] = plain(value, f"Column '{name}'")
    return row


def plain(value: Any, where: str = "The request") -> Any:
    """The JSON value for a cell. NaN, NaT and pandas' NA are missing, and dates and times are ISO 8601."""
    if value is None or isinstance(value, str | int):
        return value
    kind = type(value).__name__
    is_numpy_scalar = getattr(value, "shape", None) == ()
    if kind == "NAType" or (
        (is_numpy_scalar or isinstance(value, float | Decimal | date)) and value != value
    ):
        return None
    if isinstance(value, float):
        return str(value) if isinf(value) else value  # JSON has no infinity; the service reads the word
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{'-' * (value.days < 0)}PT{abs(value).total_seconds():.3f}S"
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else plain(float(value))
    if isinstance(value, UUID) or kind == "datetime64":  # whose item() can be a bare count of nanoseconds
        return str(value)
    if is_numpy_scalar and kind not in ("timedelta64", "longdouble"):
        return plain(value.item(), where)
    raise WhytreeError(f"{where} holds a {kind}. Make it text, a number, a boolean, a date or a time.")
