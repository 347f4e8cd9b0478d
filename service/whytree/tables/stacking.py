"""Converting many short columns as a few long ones. A call to Polars costs as much as thousands of cells."""

from collections.abc import Callable, Iterator, Sequence

import polars as pl


def converted_together(
    columns: Sequence[pl.Series], convert: Callable[[pl.Series], pl.Series], cells_at_once: int
) -> Iterator[pl.Series]:
    """What `convert` makes of each column. They have one type and height, and it keeps every row in place."""
    height = len(columns[0])
    size = max(cells_at_once // max(height, 1), 1)
    for run in (columns[start : start + size] for start in range(0, len(columns), size)):
        joined = convert(pl.concat(run, rechunk=True))
        yield from (joined.slice(turn * height, height) for turn in range(len(run)))
