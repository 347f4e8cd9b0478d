"""A last row that adds up the others."""

import re
from math import isclose

import polars as pl

from whytree.problems import Notice, choice, notice
from whytree.tables.layout.evidence import is_value
from whytree.tables.layout.grid import texts

_TOTAL = re.compile(r"(grand |sub)?totals?( \(.*\))?:?|(sum|summe|gesamt|totaal|totale):?", re.IGNORECASE)


def without_totals(grid: pl.DataFrame, warnings: list[Notice]) -> pl.DataFrame:
    """A last row is left out if it is labelled as totals, or not at all, and adds up the rows above."""
    if grid.height < 3:
        return grid
    last, above = dict(zip(grid.columns, texts(grid.tail(1))[0], strict=True)), grid.head(-1)
    words = {key: cell for key, cell in last.items() if cell and not is_value(cell)}
    is_labelled = any(
        _TOTAL.fullmatch(cell) and cell not in above[key].cast(pl.String) for key, cell in words.items()
    )
    if not is_labelled and (words or all(last.values())):
        return grid
    n_sums = sum(_ends_in_sum(grid[key]) for key, cell in last.items() if is_value(cell))
    if n_sums >= (1 if is_labelled else 2) and len(words) <= 1:
        message = "The last row adds up the others, and was left out. If it is data, send `keep_all=true`."
        warnings.append(notice("totals_row", message, choices=[choice("It is data", "keep_all", "true")]))
        return above
    if is_labelled or (n_sums and grid.height > 10):
        message = "The last row looks like totals, but was kept. If it is not data, remove it from the file."
        warnings.append(notice("totals_row", message))
    return grid


def _ends_in_sum(column: pl.Series) -> bool:
    readings = [column]
    if column.dtype == pl.String:
        readings = [column.str.replace_all(rf"[^-0-9{mark}]", "").str.replace(",", ".") for mark in ".,"]
    for reading in readings:
        numbers = reading.cast(pl.Float64, strict=False)
        terms, total = numbers.head(-1), numbers[-1]
        if total and (terms != 0).sum() > 1 and isclose(terms.sum(), total, rel_tol=1e-4):
            return True
    return False
