"""Columns in which a file has real numbers or dates, and perhaps text that a person typed among them."""

import polars as pl

from whytree.tables.number_spelling import EITHER_WAY
from whytree.tables.parsing import narrowed, tidy_cells


def text_apart(cells: pl.Series, is_real: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """The cells, and their entry in `Cells.machine_written`.

    Beside the text `1.234`, which may be over a thousand, the real number 1.234 is spelt `1.2340`. That reads
    the same under either decimal mark.
    """
    if is_real.all() or (texts := cells.filter(~is_real & cells.str.contains(r"\d"))).is_empty():
        return cells, None
    texts = narrowed(tidy_cells(texts))
    if texts.str.contains(EITHER_WAY).any():
        cells = (cells + "0").zip_with(is_real & cells.str.contains(EITHER_WAY), cells)
    return cells, texts
