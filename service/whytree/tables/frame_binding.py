"""A whole frame as a model's cells. It reads each cell as `RowBinder` would."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.columns import Column
from whytree.tables.binding import Bound, CategoryCodes
from whytree.tables.encoding import as_floats
from whytree.tables.parsing import column_of, convert, to_text


class _Unseen(Mapping[tuple[int, int], object]):
    """Unseen values by (row, column), as a flag per row beside the column's own text."""

    def __init__(self, columns: dict[int, tuple[Flags, pl.Series]]) -> None:
        self._columns = columns

    def __getitem__(self, key: tuple[int, int]) -> object:
        row, index = key
        flags, cells = self._columns[index]
        if not (0 <= row < len(flags) and flags[row]):
            raise KeyError(key)
        return cells[int(row)]

    def __iter__(self) -> Iterator[tuple[int, int]]:
        for index, (flags, _) in self._columns.items():
            yield from ((int(row), index) for row in np.flatnonzero(flags))

    def __len__(self) -> int:
        return sum(int(np.count_nonzero(flags)) for flags, _ in self._columns.values())


def bind_frame(frame: pl.DataFrame, columns: Sequence[Column], *, first_row: int = 0) -> Bound:
    """Binds `read_cells`' text or a stored frame. For a chunk, errors count rows from `first_row`."""
    values = np.empty((len(columns), frame.height))
    unseen, absent, present = {}, [], set(frame.columns)
    for index, column in enumerate(columns):
        if column.name not in present:
            values[index] = np.nan
            absent.append(index)
            continue
        series = column_of(frame, column.name)
        if column.is_ordered:
            values[index] = as_floats(convert(series, column.type, name=column.name, first_row=first_row))
            continue
        cells = to_text(series)
        if (flags := _bind_categories(cells, column, values[index])).any():
            unseen[index] = (flags, cells)
    return Bound(values, _Unseen(unseen), {}, tuple(absent))


def _bind_categories(cells: pl.Series, column: Column, out: Floats) -> Flags:
    """Fills `out` with codes, and flags the rows whose category training never saw."""
    codes = CategoryCodes(column)
    found = dict(codes.exact)
    if codes.respelt:
        others = cells.filter(~cells.is_in(list(found))).unique()
        found |= {text: code for text in others if (code := codes.find(text)) is not None}
    places = cells.cast(pl.Enum(list(found)), strict=False).to_physical().cast(pl.Int64)
    out[:] = np.array([*found.values(), np.nan])[places.fill_null(-1).to_numpy()]
    flags: Flags = (places.is_null() & cells.is_not_null()).to_numpy()
    return flags
