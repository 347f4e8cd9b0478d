"""Columns that a CSV reader may turn into Float64 at once, because typing their text would give the same.

Holding every cell as text takes several times the file's size. The first rows suggest columns; each
cell is then held to its column's pattern, and a column with any other cell is read as text after all.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import IO, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whytree.engine.model.arrays import Floats, Ints
from whytree.engine.threads import streamed
from whytree.tables.formats._usual_numbers import PADDING, read_usual
from whytree.tables.formats.unpacking import BLOCK_BYTES
from whytree.tables.layout.evidence import Row
from whytree.tables.spelling import MISSING
from whytree.tables.table import ReadOptions

# No leading zeros, and too few digits to lose any.
_WHOLE = r"-?(?:0|[1-9][0-9]{0,14})"
_DECIMAL = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?"
_BYTES_AT_ONCE = 2**22
_SURE_POINT = re.compile(r"-?(?:0\.[0-9]+|[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,}))")  # unlike that of 1.234


def plain_columns(sample: Sequence[Row], names: Sequence[str], options: ReadOptions) -> dict[int, str]:
    """The places of the columns whose first cells are plain numbers, each with its pattern."""
    markers = (marker.rpartition(":")[2].strip() for marker in options.missing)
    if options.decimal == "," or any(re.fullmatch(_DECIMAL, marker) for marker in markers):
        return {}
    patterns = {}
    for place, name in enumerate(names):
        cells = [row[place] for row in sample if place < len(row) and row[place] not in MISSING]
        pattern = _DECIMAL if any(map(_SURE_POINT.fullmatch, cells)) else _WHOLE
        if cells and name not in options.types and all(map(re.compile(pattern).fullmatch, cells)):
            patterns[place] = pattern
    # One column of decimals stays text, to show the typing step which mark this file uses.
    kept_as_text = next((place for place, pattern in patterns.items() if pattern == _DECIMAL), None)
    return {place: pattern for place, pattern in patterns.items() if place != kept_as_text}


class Numbers(NamedTuple):
    """`spelt` has any cells that their number would not give back, such as `1.50` and `?`."""

    values: pl.Series
    spelt: pl.Series | None


def read_numbers(
    body: IO[bytes], delimiter: str, shape: tuple[int, int], patterns: Mapping[int, str]
) -> dict[int, Numbers]:
    """Those of the columns in which every cell is a plain number or a gap. `body` has regular rows."""
    n_rows, width = shape
    slots, numbers = np.full(width, -1, dtype=np.int32), np.empty((len(patterns), n_rows))
    slots[list(patterns)] = np.arange(len(patterns))
    have_points = np.array([pattern == _DECIMAL for pattern in patterns.values()], dtype=np.uint8)

    def looked_at(left: tuple[NDArray[np.int64], bytes]) -> tuple[NDArray[np.int64], pl.DataFrame]:
        places, cells = left
        return places, _unusual(cells, delimiter, have_points[places // n_rows])

    failed, spelt = set[int](), []
    for places, found in streamed(looked_at, _left_unread(body, ord(delimiter), slots, have_points, numbers)):
        numbers.ravel()[places] = found["value"].to_numpy()
        failed.update(np.unique(places[~found["is_plain"].to_numpy()] // n_rows).tolist())
        slots[np.isin(slots, list(failed))] = -1
        spelt.append(found.select("spelt", place=places).drop_nulls())
    spellings = _by_slot(pl.concat(spelt), n_rows) if spelt else {}
    return {
        place: Numbers(pl.Series(numbers[slot], nan_to_null=True), spellings.get(slot))
        for slot, place in enumerate(patterns)
        if slot not in failed
    }


def _left_unread(
    body: IO[bytes], mark: int, slots: Ints, have_points: NDArray[np.uint8], numbers: Floats
) -> Iterator[tuple[NDArray[np.int64], bytes]]:
    """Reads the usual cells into `numbers`, and gives the others, many at a time, with their places there."""
    row, rest, places, cells = 0, b"", [], bytearray()
    for fresh in chain(iter(partial(body.read, BLOCK_BYTES), b""), [b"\n"]):
        block = b"".join([rest, fresh, PADDING])
        row, n_used, own_places, own_cells = read_usual(block, mark, slots, have_points, numbers, row)
        rest, is_done = block[n_used : -len(PADDING)], row == numbers.shape[1]
        places.append(own_places)
        cells += own_cells
        if len(cells) >= (1 if is_done else _BYTES_AT_ONCE):
            yield np.concatenate(places), bytes(cells)
            places, cells = [], bytearray()
        if is_done:
            return
    raise AssertionError("The rows were miscounted.")


def _unusual(cells: bytes, delimiter: str, have_points: NDArray[np.uint8]) -> pl.DataFrame:
    """For each: whether it `is_plain` all the same, its `value`, and how it is `spelt` if that gets lost."""
    cell, has_point = pl.col("cell"), pl.col("has_point")
    text = pl.read_csv(b"cell\n" + cells, separator=delimiter, infer_schema=False)
    value = cell.cast(pl.Float64, strict=False)
    is_decimal, is_whole = (
        pl.when(is_own).then(cell).str.contains(rf"^(?:{pattern}|\?)$")
        for is_own, pattern in ((has_point, _DECIMAL), (~has_point, _WHOLE))
    )
    # Writing a float is slow, and a final zero never comes back anyway.
    written_back = pl.when(has_point & ~cell.str.ends_with("0")).then(value).cast(pl.String)
    return (
        text.lazy()
        .with_columns(has_point=pl.Series(have_points).cast(pl.Boolean))
        .select(
            is_plain=pl.coalesce(is_decimal, is_whole, False),
            value=value,
            spelt=pl.when(cell.ne_missing(written_back)).then(cell),
        )
        .collect(engine="streaming")
    )


def _by_slot(spelt: pl.DataFrame, n_rows: int) -> dict[int, pl.Series]:
    """Whole columns, with null in the other rows."""
    slots, rows = np.divmod(spelt["place"].to_numpy(), n_rows)
    order, blank, columns = np.argsort(slots, kind="stable"), pl.Series([None], dtype=pl.String), {}
    texts = pl.concat([blank, spelt["spelt"]], rechunk=True)
    for own in filter(len, np.split(order, np.flatnonzero(np.diff(slots[order])) + 1)):
        index = np.zeros(n_rows, dtype=np.uint32)
        index[rows[own]] = own + 1
        columns[int(slots[own[0]])] = texts[pl.Series(index)]
    return columns
