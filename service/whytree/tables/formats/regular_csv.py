"""A CSV file with standard quoting and rows of one width, which Polars can read where it lies.

Polars has no strict mode: it reads a short row or a blank line as missing values, so afterwards nobody can
warn of them. So the bytes are scanned first. Python's reader could check the same, but far more slowly.
"""

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from whytree.tables.formats.plain_numbers import read_numbers
from whytree.tables.formats.unpacking import BLOCK_BYTES
from whytree.tables.layout.grid import Grid, empty_rows
from whytree.tables.limits import Limits

_LONE_RETURN = re.compile(rb"\r(?!\n)")
_QUOTE, _RETURN, _NEWLINE = b'"\r\n'


@dataclass(frozen=True)
class RegularCsv:
    path: Path
    delimiter: str
    width: int
    n_lines_above: int = 0

    def read_if_regular(self, numbers: Mapping[int, str], limits: Limits) -> Grid | None:
        n_rows = self._count_regular_rows(limits)
        return None if n_rows is None else self.read(numbers, n_rows)

    def read(self, numbers: Mapping[int, str], n_rows: int) -> Grid:
        """The rows beneath the header. `numbers` is from `plain_columns`."""
        keys = [f"cell_{place}" for place in range(self.width)]
        text = pl.scan_csv(
            self.path,
            separator=self.delimiter,
            has_header=False,
            skip_lines=self.n_lines_above,
            schema=dict.fromkeys(keys, pl.String),
            n_rows=n_rows,
            raise_if_empty=False,
            glob=False,
        )
        others = [key for place, key in enumerate(keys) if place not in numbers]
        with ThreadPoolExecutor(1) as helper, self.path.open("rb") as file:
            texts = helper.submit(text.select(others).collect, engine="streaming")
            is_wanted = numbers and n_rows and self._go_to_body(file)
            found = read_numbers(file, self.delimiter, (n_rows, self.width), numbers) if is_wanted else {}
        columns = texts.result().to_dict() | {keys[place]: each.values for place, each in found.items()}
        if failed := [key for key in keys if key not in columns]:
            columns |= text.select(failed).collect(engine="streaming").to_dict()
        grid = pl.DataFrame([columns[key].alias(key) for key in keys])
        if found and len(empty_rows(grid)):  # as numbers, a row of `?` cannot be told from an empty one
            return Grid(text.collect(engine="streaming"))
        return Grid(
            grid, {keys[place]: each.spelt for place, each in found.items() if each.spelt is not None}
        )

    def _go_to_body(self, file: IO[bytes]) -> bool:
        """False if Polars would count the lines above it otherwise."""
        for line in (file.readline(BLOCK_BYTES) for _ in range(self.n_lines_above)):
            if _LONE_RETURN.search(line) or not line.endswith(b"\n"):
                return False
        if file.tell() == 0 and file.read(3) != b"\xef\xbb\xbf":
            file.seek(0)
        return True

    def _count_regular_rows(self, limits: Limits) -> int | None:
        """The rows beneath the header, less blank lines at the end; None if the file is not regular."""
        n_rows = 0
        with self.path.open("rb") as file:
            if not self._go_to_body(file):
                return None
            rest = b""
            while block := rest + (fresh := file.read(BLOCK_BYTES)):
                if not file.peek(1):
                    block = block.rstrip(b"\r\n") + b"\n"
                ends = self._ends_of_rows(block)
                if ends is None or not fresh:
                    return None
                n_rows += len(ends)
                limits.check_rows(n_rows)
                rest = block[ends[-1] + 1 :]
        return n_rows

    def _ends_of_rows(self, block: bytes) -> np.ndarray | None:
        """Where the block's complete rows end; None if it has none, or an irregular one. It starts a row."""
        codes, mark = np.frombuffer(block, np.uint8), ord(self.delimiter)
        is_mark, is_end = codes == mark, codes == _NEWLINE
        if b'"' in block:
            is_quote = codes == _QUOTE
            quotes = np.flatnonzero(is_quote[:-1])
            # Index -1 would be the block's end, so a quote that opens the block is passed over.
            before, after = codes[quotes[::2][quotes[::2] > 0] - 1], codes[quotes[1::2] + 1]
            if not np.isin(np.concatenate([before, after]), [mark, _QUOTE, _RETURN, _NEWLINE]).all():
                return None
            is_outside = ~np.logical_xor.accumulate(is_quote)
            is_mark &= is_outside
            is_end &= is_outside
        if b"\r" in block and ((codes[:-1] == _RETURN) & (codes[1:] != _NEWLINE)).any():
            return None
        ends = np.flatnonzero(is_end)
        if not len(ends):
            return None
        n_marks = np.add.reduceat(is_mark[: ends[-1] + 1], np.append(0, ends[:-1] + 1), dtype=np.int32)
        return ends if (n_marks == self.width - 1).all() else None
