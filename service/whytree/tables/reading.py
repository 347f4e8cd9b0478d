"""Reading a table: a stage for each format gives cells, and one typing step serves them all."""

import codecs
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from whytree.engine.threads import in_threads
from whytree.problems import Invalid
from whytree.scratch import scratch_folder
from whytree.tables.formats.arff_file import read_arff
from whytree.tables.formats.arrow import is_stream, read_arrow
from whytree.tables.formats.delimited import read_delimited
from whytree.tables.formats.json_rows import cells_of_rows, is_one_row, read_json, read_json_lines
from whytree.tables.formats.parquet import read_parquet
from whytree.tables.formats.typed_columns import cells_of_frame
from whytree.tables.formats.unpacking import BLOCK_BYTES, as_utf8, decompressed, start_of
from whytree.tables.formats.workbook import read_workbook
from whytree.tables.inference.markers import named_markers
from whytree.tables.inference.table_typing import type_cells
from whytree.tables.notation import Notation
from whytree.tables.number_spelling import to_number
from whytree.tables.parsing import FEW_CELLS, column_of, tidy_cells, to_text, with_columns, without_markers
from whytree.tables.spelling import MISSING, tidy
from whytree.tables.table import Cells, Format, ReadOptions, Table

# After a code fence or a comment it is still meant as JSON, whose parser names the fault best.
_JSON_START = re.compile(rb'(?:(?:```|//|/\*).*+\s*+)*+(?:\{|\[\s*[\[\]{"0-9])')
_ARFF_START = re.compile(rb"(?:\s|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)
_UNSUPPORTED_STARTS = {
    "an old or password-protected workbook": rb"\xd0\xcf\x11\xe0",
    "an Arrow or Feather file, and not an Arrow stream": rb"ARROW1\0\0",
    "compressed, but not once with gzip": rb"\x1f\x8b|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY",
}


def read_table(path: Path, options: ReadOptions) -> Table:
    return type_cells(read_cells(path, options, with_numbers=True), options)


def cells_from_rows(rows: Sequence[Any], options: ReadOptions) -> Cells:
    return _tidied(cells_of_rows(rows, options.limits), options)


def cells_from_columns(columns: Mapping[str, pl.Series], options: ReadOptions) -> Cells:
    """They are read as those of a Parquet file are."""
    return _tidied(cells_of_frame(pl.DataFrame(columns)), options)


def read_cells(
    path: Path, options: ReadOptions, *, with_numbers: bool = False, keep_empty_rows: bool = False
) -> Cells:
    """The table's tidy cells, with null for missing.

    Ask for a CSV file's plain numbers as Float64 only where no model's types will apply: to a model,
    `1.50` may be a category. With `keep_empty_rows`, those above the last row of data stay, all null.
    """
    with scratch_folder() as scratch:
        path = decompressed(path, scratch, options.limits)
        options.limits.check_unpacked(n_bytes=path.stat().st_size)
        format = options.format or _binary_format(start_of(path, 8))
        if format == "xlsx":
            cells = read_workbook(path, options, keep_empty_rows=keep_empty_rows)
        elif format == "parquet":
            cells = read_parquet(path, options.limits)
        elif format == "arrow":
            cells = read_arrow(path.read_bytes(), options.limits)
        else:
            cells = _read_text(path, scratch, options, with_numbers, keep_empty_rows)
    return _tidied(cells, options)


def cells_from_stream(content: bytes, options: ReadOptions) -> Cells:
    """`read_cells` for an Arrow stream, without the folders and files that would take longer than reading."""
    return _tidied(read_arrow(content, options.limits), options)


def _read_text(
    path: Path, scratch: Path, options: ReadOptions, with_numbers: bool, keep_empty_rows: bool
) -> Cells:
    path, encoding = as_utf8(path, scratch, options.encoding)
    format = options.format or _text_format(start_of(path, BLOCK_BYTES))
    if format in ("csv", "tsv"):
        if format == "tsv":
            options = replace(options, delimiter=options.delimiter or "\t")
        cells = read_delimited(
            path, scratch, options, with_numbers=with_numbers, keep_empty_rows=keep_empty_rows
        )
    elif format == "jsonl":
        cells = read_json_lines(path, options.limits, keep_empty_rows=keep_empty_rows)
    else:
        cells = {"json": read_json, "arff": read_arff}[format](path, options.limits)
    return replace(cells, read_as={**cells.read_as, "encoding": encoding})


def _binary_format(start: bytes) -> Format | None:
    for what, pattern in _UNSUPPORTED_STARTS.items():
        if re.match(pattern, start):
            raise Invalid("unsupported_format", f"The file is {what}. Send it as CSV, xlsx or Parquet.")
    if is_stream(start):
        return "arrow"
    if start.startswith(b"PK\x03\x04"):
        return "xlsx"
    return "parquet" if re.match(rb"PAR1[\x00-\x08\x0e-\x1f]", start) else None


def _text_format(start: bytes) -> Format:
    start = start.removeprefix(codecs.BOM_UTF8).lstrip()
    if _JSON_START.match(start):
        return "jsonl" if is_one_row(start.partition(b"\n")[0]) else "json"
    return "arff" if _ARFF_START.match(start) else "csv"


def _tidied(cells: Cells, options: ReadOptions) -> Cells:
    if options.sheet is not None and "sheet" not in cells.read_as:
        raise Invalid("unknown_sheet", "Only a workbook has sheets. Leave out `sheet`.", field="sheet")
    if cells.frame.is_empty():
        raise Invalid("no_rows", "The table has no rows. Send at least one row with at least one column.")
    names = {name: tidy(name) or name for name in cells.frame.columns}
    if len(set(names.values())) < len(names):  # only their spaces tell some apart
        names = {name: name for name in names}
    sent = cells.frame.clone()
    sent.columns = list(names.values())
    notation = named_markers(options.missing, sent)

    def tidy_column(name: str) -> tuple[pl.Series, bool]:
        markers = list(notation.of_column(name).missing)
        words = [marker for marker in markers if to_number(marker) is None]
        column = _tidy(column_of(sent, name), words)
        n_missing = column.null_count()
        column = _tidy(column, markers) if markers != words else column
        return column, column.null_count() > n_missing

    # Only a marker that the caller names can change a column of numbers.
    untidy = [
        name
        for name, dtype in zip(sent.columns, sent.dtypes, strict=True)
        if options.missing or type(dtype) is not pl.Float64
    ]
    tidied = dict(
        zip(untidy, (in_threads if sent.height > FEW_CELLS else map)(tidy_column, untidy), strict=True)
    )
    return replace(
        cells,
        frame=with_columns(sent, {name: column for name, (column, _) in tidied.items()}),
        marked=frozenset(name for name, (_, is_marked) in tidied.items() if is_marked),
        read_as={
            **cells.read_as,
            **({"keep_all": True} if options.keep_all else {}),
            **{key: value for key, value in notation.read_as().items() if value},
        },
        sent=sent,
        spellings={names[name]: texts for name, texts in cells.spellings.items()},
        declared={names[name]: kind for name, kind in cells.declared.items()},
        machine_written={
            names[name]: texts for name, texts in cells.machine_written.items() if name in names
        },
    )


def _tidy(column: pl.Series, markers: list[str]) -> pl.Series:
    if column.dtype == pl.String:
        return tidy_cells(column, markers)
    if column.dtype == pl.Float64 or len(markers) == len(MISSING):
        return without_markers(column, (), Notation(markers).missing_numbers())
    return column.set(to_text(column).is_in(markers).fill_null(False), None)
