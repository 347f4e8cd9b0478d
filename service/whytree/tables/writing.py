"""Tables on their way out, as CSV that is safe to open in a spreadsheet, or as JSON rows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import polars as pl

from whytree.engine.model.columns import Label, show_number, spell
from whytree.tables.parsing import column_of, to_text, type_of

_FORMULA = r"^(?:[\t\r]|\s*[=+\-@])"
_SIGNED_NUMBER = r"^[+-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?$"
# Signed amounts, telephone numbers and a lone dash. Without a letter, a cell can name no function or program.
_AMOUNT = r"0-9 \u00a0\u202f.,'\u2019%\p{Sc}"
_HARMLESS = rf"{_SIGNED_NUMBER}|^-[{_AMOUNT}]*$|^\+[{_AMOUNT}()/-]*$"
_ROWS_PER_PIECE = 10_000


def frames_to_csv(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    """One CSV in pieces, from the chunks of a table. The first chunk gives the header."""
    for place, frame in enumerate(frames):
        if place == 0:
            yield _header(frame.columns)
        yield _lines(column_of(frame, name) for name in frame.columns)


def rows_to_csv(header: Sequence[str], rows: Iterable[Sequence[Label | None]]) -> Iterator[bytes]:
    """One CSV in pieces, from rows of plain values."""
    yield _header(header)
    remaining = iter(rows)
    while piece := list(islice(remaining, _ROWS_PER_PIECE)):
        yield _lines(
            pl.Series([None if cell is None else spell(cell) for cell in cells], dtype=pl.String)
            for cells in zip(*piece, strict=True)
        )


def frame_to_rows(frame: pl.DataFrame) -> list[dict[str, Label | None]]:
    """Rows as the API writes them."""
    columns = [_shown(column_of(frame, name)) for name in frame.columns]
    return [dict(zip(frame.columns, row, strict=True)) for row in zip(*columns, strict=True)]


def _shown(series: pl.Series) -> list[Label | None]:
    if type_of(series) == "numeric":
        return [None if number is None else show_number(number) for number in series]
    return (to_text(series) if type_of(series) == "date" else series).to_list()


def _header(names: Sequence[str]) -> bytes:
    return _lines(_defused(pl.Series(names, dtype=pl.String)).to_frame().transpose(), defused=True)


def _lines(columns: Iterable[pl.Series], *, defused: bool = False) -> bytes:
    cells = {str(place): series if defused else _defused(series) for place, series in enumerate(columns)}
    return pl.DataFrame(cells).write_csv(include_header=False).encode()


def _defused(series: pl.Series) -> pl.Series:
    """Cells as text, with an apostrophe before any that a spreadsheet would run."""
    if series.dtype != pl.String:
        return to_text(series)
    is_formula = series.str.contains(_FORMULA) & ~series.str.contains(_HARMLESS)
    return ("'" + series).zip_with(is_formula, series) if is_formula.any() else series
