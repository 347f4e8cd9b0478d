"""A typed frame as runs of rows in Parquet, so that a page or a batch needs only its own."""

import io
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import polars as pl

from whytree.engine.threads import in_threads
from whytree.scratch import scratch_folder

_CELLS_PER_CHUNK = 2_000_000
_MOST_ROWS = 100_000
# Long texts could otherwise make a chunk larger than a database can return.
_MOST_BYTES = 64 * 2**20


class Chunk(NamedTuple):
    first_row: int
    n_rows: int
    content: bytes


def to_chunks(frame: pl.DataFrame, originals: pl.DataFrame | None = None) -> list[Chunk]:
    """Columns are stored under their position, which Polars cannot take for a pattern.

    The frame's `originals` are stored beside them, under their own names.
    """
    numbered = frame.clone()
    numbered.columns = [str(position) for position in range(frame.width)]
    if originals is not None:
        numbered = numbered.hstack(originals.get_columns())
    size = _rows_per_chunk(frame.width)

    def chunks(first_row: int, n_rows: int = size) -> list[Chunk]:
        part, content = numbered.slice(first_row, n_rows), io.BytesIO()
        # Zstandard would save a third of the space, at nearly three times the time.
        part.write_parquet(content, compression="lz4", statistics=False)
        if content.tell() <= _MOST_BYTES or part.height == 1:
            return [Chunk(first_row, part.height, content.getvalue())]
        content.close()
        half = part.height // 2
        return chunks(first_row, half) + chunks(first_row + half, part.height - half)

    return list(chain.from_iterable(in_threads(chunks, range(0, frame.height, size))))


def from_chunk(content: bytes, positions: Mapping[str, int]) -> pl.DataFrame:
    """The columns at `positions`, under those names and in that order."""
    part = pl.read_parquet(content, columns=[str(position) for position in positions.values()])
    return pl.DataFrame([part.get_column(str(position)).alias(name) for name, position in positions.items()])


def originals_from_chunk(content: bytes, keys: Iterable[str]) -> pl.DataFrame:
    """Those of the originals with these names that the chunk has."""
    stored = pl.read_parquet_schema(content)
    present = [key for key in keys if key in stored]
    return pl.read_parquet(content, columns=present) if present else pl.DataFrame()


def frames_to_parquet(frames: Iterable[pl.DataFrame]) -> IO[bytes]:
    """The parts of a table joined on disk, as one temporary Parquet file that is open at its start."""
    joined = TemporaryFile()  # noqa: SIM115 - the caller closes it
    with scratch_folder() as folder:
        paths: list[Path] = []
        for frame in frames:
            names = frame.columns
            for chunk in to_chunks(frame):
                paths.append(folder / str(len(paths)))
                paths[-1].write_bytes(chunk.content)
        named = {str(position): name for position, name in enumerate(names)}
        size = _rows_per_chunk(len(names))
        pl.scan_parquet(paths, glob=False).rename(named).sink_parquet(joined, row_group_size=size)
    joined.seek(0)
    return joined


def _rows_per_chunk(n_columns: int) -> int:
    return max(1, min(_MOST_ROWS, _CELLS_PER_CHUNK // n_columns))
