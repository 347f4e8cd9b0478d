"""Reading a table: a stage for each format gives text cells, and one typing step serves them all."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from whytree.problems import Invalid
from whytree.tables.delimited import read_delimited
from whytree.tables.inference import type_cells
from whytree.tables.json_rows import cells_of_rows, read_json
from whytree.tables.parsing import column_of, tidy_cells
from whytree.tables.spelling import MISSING, tidy
from whytree.tables.table import Cells, Format, ReadOptions, Table

_READERS: dict[Format, Callable[[bytes, ReadOptions], Cells]] = {
    "csv": read_delimited,
    "json": lambda content, _: read_json(content),
}
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\{|\[\s*[\[\]{"0-9])')
_UNSUPPORTED_STARTS = {
    "a workbook or a zip archive": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "compressed": rb"\x1f\x8b|\x28\xb5\x2f\xfd",
    "Parquet": rb"PAR1[\x00-\x1f]",
    "ARFF": rb"(?:\s|%[^\n]*+)*+(?i:@relation)",
}


def read_table(path: Path, options: ReadOptions) -> Table:
    return type_cells(read_cells(path, options), options.types)


def table_from_rows(rows: Sequence[Any], options: ReadOptions) -> Table:
    return type_cells(cells_from_rows(rows, options), options.types)


def cells_from_rows(rows: Sequence[Any], options: ReadOptions) -> Cells:
    return _tidied(cells_of_rows(rows), options)


def read_cells(path: Path, options: ReadOptions) -> Cells:
    """The table as tidy text with null for missing, for when a model's types decide."""
    content = path.read_bytes()
    return _tidied(_READERS[options.format or _format_of(content)](content, options), options)


def _format_of(content: bytes) -> Format:
    for what, start in _UNSUPPORTED_STARTS.items():
        if re.match(start, content):
            raise Invalid("unsupported_format", f"The file is {what}. Send it as plain CSV or JSON rows.")
    return "json" if _JSON_START.match(content) else "csv"


def _tidied(cells: Cells, options: ReadOptions) -> Cells:
    if cells.frame.is_empty():
        raise Invalid("no_rows", "The table has no rows. Send at least one row with at least one column.")
    markers = list(dict.fromkeys([*MISSING, *map(tidy, options.missing)]))
    columns = {name: tidy_cells(column_of(cells.frame, name), markers) for name in cells.frame.columns}
    return Cells(pl.DataFrame(columns), {**cells.read_as, "missing": markers}, cells.warnings)
