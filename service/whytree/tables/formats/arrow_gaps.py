"""Gaps among categories. pandas leaves the key -1 under each, which Arrow allows and Polars refuses."""

import struct
from collections.abc import Iterator

import numpy as np

from whytree.problems import Invalid
from whytree.tables.formats.arrow_outline import BATCH, FlatTable, messages_in

# By the numbers of Arrow's Schema.fbs: null, and text or bytes with offsets. Other flat types have two.
_N_BUFFERS: dict[int | None, int] = {1: 0, 4: 3, 5: 3, 19: 3, 20: 3}
_VIEWS = (23, 24)


def with_gaps_zeroed(content: bytes) -> bytes:
    """The stream with the key 0 under each gap. `check_stream` must have passed it."""
    mended = bytearray(content)
    messages = messages_in(mended)
    fields = list(next(messages)[0].table(2).tables(1))
    for message, body in messages:
        try:
            if message.number(1, "<B") == BATCH:
                _zero_gaps(fields, message.table(2), body)
        except (ValueError, IndexError, TypeError) as error:
            raise struct.error("its columns do not fit their types") from error
    return bytes(mended)


def _zero_gaps(fields: list[FlatTable], batch: FlatTable, body: memoryview) -> None:
    buffers = [body[start : start + size] for start, size in zip(*batch.pairs(2), strict=True)]
    for field, first, n_rows, n_gaps in zip(
        fields, _first_buffers(fields, batch), *batch.pairs(1), strict=True
    ):
        if not (field.has(4) and n_gaps):
            continue
        if batch.has(3):
            name = field.content(0).decode(errors="replace")
            detail = f"Column '{name}' has gaps among its categories. Send the stream without compression."
            raise Invalid("malformed_file", detail, field=name)
        n_bits = field.table(4).table(1).number(0, "<i") if field.table(4).has(1) else 32
        is_known = np.unpackbits(np.frombuffer(buffers[first], np.uint8), bitorder="little")[:n_rows]
        np.frombuffer(buffers[first + 1], f"<i{n_bits // 8}", n_rows)[is_known == 0] = 0


def _first_buffers(fields: list[FlatTable], batch: FlatTable) -> Iterator[int]:
    n_more, first = np.frombuffer(batch.content(4, 8), "<i8").tolist(), 0
    for field in fields:
        yield first
        kind = None if field.has(4) else field.number(2, "<B")
        first += 2 + n_more.pop(0) if kind in _VIEWS else _N_BUFFERS.get(kind, 2)
