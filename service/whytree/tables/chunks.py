"""A typed frame as runs of rows in Parquet, so that a page or a batch needs only its own."""

import io
from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

_CELLS_PER_CHUNK = 2_000_000
_MOST_ROWS = 100_000


class Chunk(NamedTuple):
    first_row: int
    n_rows: int
    content: bytes


def to_chunks(frame: pl.DataFrame) -> list[Chunk]:
    """Columns are stored under their position, which Polars cannot take for a pattern."""
    numbered = frame.clone()
    numbered.columns = [str(position) for position in range(frame.width)]
    size = max(1, min(_MOST_ROWS, _CELLS_PER_CHUNK // frame.width))
    chunks = []
    for place, part in enumerate(numbered.iter_slices(size)):
        content = io.BytesIO()
        part.write_parquet(content)
        chunks.append(Chunk(place * size, part.height, content.getvalue()))
    return chunks


def from_chunk(content: bytes, positions: Mapping[str, int]) -> pl.DataFrame:
    """The columns at `positions`, under those names and in that order."""
    part = pl.read_parquet(content, columns=[str(position) for position in positions.values()])
    return pl.DataFrame({name: part.get_column(str(position)) for name, position in positions.items()})
