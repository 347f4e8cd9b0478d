"""What an Arrow stream says that it holds, checked before Polars sets memory aside for it.

A stream is a run of messages, each a header in the FlatBuffers format and then a body. Compression, and
columns of nulls, let a few bytes stand for any size. Polars has no call that reads the headers alone.
"""

import struct
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from whytree.problems import Invalid
from whytree.tables.formats.typed_columns import nested_column, unknown_type
from whytree.tables.limits import Limits

MARK = b"\xff\xff\xff\xff"  # begins each message

# The numbers of Arrow's Message.fbs and Schema.fbs.
SCHEMA, DICTIONARY, BATCH = 1, 2, 3
_NESTED_TYPES = frozenset([12, 13, 14, 16, 17, 21, 25, 26])
_OTHER_TYPES = {11: "interval", 22: "run-end encoded"}
_DECIMAL, _DECIMAL_BITS = 7, 128
# What a batch, and each column of it, takes beside its rows.
_CELLS_PER_BATCH, _CELLS_PER_ARRAY = 100, 25
_MOST_BYTES_REMEMBERED = 20_000


class FlatTable(NamedTuple):
    """Of FlatBuffers: its fields are found by their number."""

    data: bytes
    start: int

    def _read(self, code: str, at: int) -> int:
        if at < 0:  # which `struct` would count from the end
            raise struct.error("an offset points outside its header")
        number: int = struct.unpack_from(code, self.data, at)[0]
        return number

    def _place(self, field: int) -> int | None:
        offsets, own = self.start - self._read("<i", self.start), 4 + 2 * field
        offset = self._read("<H", offsets + own) if own < self._read("<H", offsets) else 0
        return self.start + offset if offset else None

    def _followed(self, at: int) -> "FlatTable":
        return FlatTable(self.data, at + self._read("<I", at))

    def has(self, field: int) -> bool:
        return self._place(field) is not None

    def number(self, field: int, code: str, default: int = 0) -> int:
        return default if (at := self._place(field)) is None else self._read(code, at)

    def table(self, field: int) -> "FlatTable":
        if (at := self._place(field)) is None:
            raise struct.error("a header lacks a part")
        return self._followed(at)

    def places(self, field: int, size: int) -> range:
        """Of the items of a vector."""
        if not self.has(field):
            return range(0)
        first = (start := self.table(field).start) + 4
        if (stop := first + size * self._read("<I", start)) > len(self.data):
            raise struct.error("a list is longer than its header")
        return range(first, stop, size)

    def tables(self, field: int) -> Iterator["FlatTable"]:
        return map(self._followed, self.places(field, 4))

    def content(self, field: int, size: int = 1) -> bytes:
        places = self.places(field, size)
        return self.data[places.start : places.stop]

    def pairs(self, field: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The first and the second numbers. One that is negative comes out huge."""
        content = self.content(field, 16)
        numbers = struct.unpack(f"<{len(content) // 8}Q", content)
        return numbers[::2], numbers[1::2]


def check_stream(content: bytes, limits: Limits) -> None:
    """Raises `struct.error` if it is not whole."""
    n_rows = n_cells = n_bytes = 0
    n_labels = Counter[int]()
    for place, (message, body) in enumerate(messages_in(content)):
        kind, header = message.number(1, "<B"), message.table(2)
        if (kind == SCHEMA) != (place == 0) or kind not in (SCHEMA, DICTIONARY, BATCH):
            raise struct.error("its messages are out of order")
        if kind == SCHEMA:
            limits.check_columns(len(header.places(1, 4)))
            (_remembered if len(header.data) <= _MOST_BYTES_REMEMBERED else _check_schema)(header)
            continue
        batch = header.table(1) if kind == DICTIONARY else header
        height, (lengths, _) = batch.number(0, "<Q"), batch.pairs(1)
        if set(lengths) - {height}:
            raise struct.error("its columns differ in length")
        if kind == DICTIONARY:
            n_labels[header.number(0, "<q")] += height
        else:
            limits.check_rows(n_rows := n_rows + height)
            n_cells += n_labels.total()  # Polars goes through the dictionaries again for each batch
        n_cells += _CELLS_PER_BATCH + len(lengths) * (_CELLS_PER_ARRAY + height)
        # A number's eight bytes are counted with its cell.
        n_bytes += max(_unpacked_size(batch, body) - 8 * len(lengths) * height, 0)
        limits.check_unpacked(n_bytes=n_bytes, n_cells=n_cells)


def messages_in(content: bytes | bytearray) -> Iterator[tuple[FlatTable, memoryview]]:
    at = 0
    while at < len(content):
        mark, size = struct.unpack_from("<4sI", content, at)
        if mark != MARK or (size == 0 and at + 8 < len(content)):
            raise struct.error("something else follows its end")
        if size == 0:
            return
        header, at = bytes(content[at + 8 : at + 8 + size]), at + 8 + size
        message = FlatTable(header, struct.unpack_from("<I", header)[0])
        if (stop := at + message.number(3, "<Q")) > len(content):
            raise struct.error("it is cut short")
        yield message, memoryview(content)[at:stop]
        at = stop


def _unpacked_size(batch: FlatTable, body: memoryview) -> int:
    starts, sizes = batch.pairs(2)
    if max(map(int.__add__, starts, sizes), default=0) > len(body):
        raise struct.error("a column lies outside its batch")
    if not batch.has(3):
        return sum(sizes)
    # A compressed buffer begins with its size unpacked, or with -1 if it was left as it is.
    stated = (struct.unpack_from("<q", body, at)[0] for at, size in zip(starts, sizes, strict=True) if size)
    return sum(sizes) + sum(size % 2**64 for size in stated if size != -1)


def _check_schema(schema: FlatTable) -> None:
    """For what Polars would meet with a panic, which names no column."""
    if schema.number(0, "<h"):
        raise struct.error("its numbers are big-endian")
    names, n_bytes = set[str](), 0
    for field in schema.tables(1):
        name, kind = field.content(0).decode(errors="replace"), field.number(2, "<B")
        if (n_bytes := n_bytes + len(name)) > len(schema.data):
            raise struct.error("its names overlap")
        if name in names:
            raise Invalid("malformed_file", f"Two columns are named '{name}'. Rename one.", field=name)
        if kind in _NESTED_TYPES or (field.places(5, 4) and kind not in _OTHER_TYPES):
            raise nested_column(name)
        if kind in _OTHER_TYPES:
            raise unknown_type(name, _OTHER_TYPES[kind])
        if kind == _DECIMAL and (n_bits := field.table(3).number(2, "<i", _DECIMAL_BITS)) > _DECIMAL_BITS:
            raise unknown_type(name, f"decimal{n_bits}")
        names.add(name)


_remembered = lru_cache(maxsize=32)(_check_schema)  # callers send the same columns again and again
