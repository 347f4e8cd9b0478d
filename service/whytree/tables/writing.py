"""Tables on their way out, as CSV that is safe to open in a spreadsheet, as Arrow, or as JSON rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import LARGEST_EXACT_INTEGER, Label, spell
from whytree.tables.formats.arrow_outline import MARK
from whytree.tables.parsing import column_of, to_text
from whytree.tables.stacking import converted_together

_FORMULA = r"^(?:[\t\r]|\s*[=+\-@])"
_SIGNED_NUMBER = r"^[+-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?$"
# Signed amounts, telephone numbers and a lone dash. Without a letter, a cell can name no function or program.
_AMOUNT = r"0-9 \u00a0\u202f.,'\u2019%\p{Sc}"
_HARMLESS = rf"{_SIGNED_NUMBER}|^-[{_AMOUNT}]*$|^\+[{_AMOUNT}()/-]*$"
_END_OF_STREAM = MARK + bytes(4)  # a message of no length
_CHARACTERS_PER_PIECE, _CELLS_AT_ONCE = 2_000_000, 100_000


def frames_to_csv(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    """One CSV in pieces, from the chunks of a table. The first chunk gives the header."""
    places = count()

    def piece(frame: pl.DataFrame) -> bytes:
        lines = _lines(column_of(frame, name) for name in frame.columns)
        return lines if next(places) else _header(frame.columns) + lines

    return map(piece, frames)  # a generator would hold on to each frame while a slow client reads


def frames_to_arrow(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    """One Arrow stream in pieces, from frames with the same types, none of them categorical."""
    for place, frame in enumerate(frames):
        # Older readers do not know the string views that Polars would write.
        stream = frame.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
        end_of_schema = 8 + int.from_bytes(stream[4:8], "little")
        yield stream[end_of_schema if place else 0 : -len(_END_OF_STREAM)]
    yield _END_OF_STREAM


def rows_to_csv(header: Sequence[str], rows: Iterable[Sequence[Label | None]]) -> Iterator[bytes]:
    """One CSV in pieces, from rows of plain values."""
    yield _header(header)
    remaining = ([None if cell is None else spell(cell) for cell in row] for row in rows)
    while piece := _next_piece(remaining):
        yield _lines(pl.Series(cells, dtype=pl.String) for cells in zip(*piece, strict=True))


def _next_piece(rows: Iterator[list[str | None]]) -> list[list[str | None]]:
    piece, size = [], 0
    for row in rows:
        piece.append(row)
        if (size := size + 20 * len(row) + sum(map(len, filter(None, row)))) > _CHARACTERS_PER_PIECE:
            break
    return piece


def frame_to_rows(frame: pl.DataFrame) -> list[dict[str, Label | None]]:
    """Rows as the API writes them."""
    names, columns = frame.columns, frame.get_columns()
    cells = np.empty(frame.shape, dtype=object)
    if numeric := [place for place, series in enumerate(columns) if series.dtype.is_numeric()]:
        cells[:, numeric] = _shown(np.column_stack([columns[place].to_numpy() for place in numeric]))
    for place in set(range(len(names))).difference(numeric):
        series = column_of(frame, names[place])
        cells[:, place] = (to_text(series) if series.dtype.is_temporal() else series).to_list()
    return [dict(zip(names, row, strict=True)) for row in cells.tolist()]


def _shown(numbers: Floats) -> NDArray[np.object_]:
    """`show_number` for many, with None for NaN."""
    shown = numbers.astype(object)
    is_whole = (np.floor(numbers) == numbers) & (np.abs(numbers) <= LARGEST_EXACT_INTEGER)
    shown[is_whole] = numbers[is_whole].astype(np.int64)
    shown[np.isnan(numbers)] = None
    return shown


def _header(names: Sequence[str]) -> bytes:
    return _lines(_defused(pl.Series(names, dtype=pl.String)).to_frame().transpose(), defused=True)


def _lines(columns: Iterable[pl.Series], *, defused: bool = False) -> bytes:
    given = list(columns)
    texts = given if defused else _all_defused(given)
    cells = [series.alias(str(place)) for place, series in enumerate(texts)]
    return pl.DataFrame(cells).write_csv(include_header=False).encode()


def _all_defused(columns: list[pl.Series]) -> list[pl.Series]:
    groups = defaultdict(list)
    for place, series in enumerate(columns):
        groups[series.dtype].append(place)
    texts: dict[int, pl.Series] = {}
    for places in groups.values():
        alike = [columns[place] for place in places]
        texts.update(zip(places, converted_together(alike, _defused, _CELLS_AT_ONCE), strict=True))
    return [texts[place] for place in range(len(columns))]


def _defused(series: pl.Series) -> pl.Series:
    """Cells as text, with an apostrophe before any that a spreadsheet would run."""
    if series.dtype != pl.String:
        return to_text(series)
    is_formula = series.str.contains(_FORMULA) & ~series.str.contains(_HARMLESS)
    return ("'" + series).zip_with(is_formula, series) if is_formula.any() else series
