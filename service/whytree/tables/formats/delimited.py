"""CSV and its relatives, from UTF-8 text to cells.

Polars reads a regular file where it lies. Any other file is first rewritten by Python's slower reader,
because Polars pads short rows without a warning, fails on `5" disk` and on a space before a quote, does not
end a line at a lone carriage return, and names no line in its errors.
"""

import csv
import mmap
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from whytree.problems import Invalid
from whytree.tables.formats.dialect import DELIMITERS, Dialect, first_lines, in_single_quotes
from whytree.tables.formats.plain_numbers import plain_columns
from whytree.tables.formats.regular_csv import RegularCsv
from whytree.tables.layout.body import table_of_grid
from whytree.tables.layout.evidence import N_HEAD_ROWS, Row, is_value
from whytree.tables.layout.grid import Lines
from whytree.tables.layout.header import find_header
from whytree.tables.layout.row_names import ROW_NAME, short_header
from whytree.tables.limits import Limits
from whytree.tables.table import Cells, ReadOptions

_MOST_HEAD_CHARACTERS = 2**20
_LONGEST_LINE = 2**24
_MOST_APOSTROPHES_TRIED = 1000
_SEP_LINE = re.compile(r'"?sep=([\t -!#-~])"?[,;\t]*\s*', re.IGNORECASE)


def read_delimited(
    path: Path, scratch: Path, options: ReadOptions, *, with_numbers: bool, keep_empty_rows: bool
) -> Cells:
    """`with_numbers` lets columns of plain numbers come as Float64."""
    stated = _SEP_LINE.fullmatch(next(_lines(path, 1), ""))
    first_line = max(options.header_row or 1, 2 if stated else 1)
    lines = first_lines(_lines(path, first_line), N_HEAD_ROWS, _MOST_HEAD_CHARACTERS)
    options = replace(options, delimiter=options.delimiter or (stated[1] if stated else None))
    dialect = _dialect(path, lines, first_line, options)
    head = list(dialect.rows(lines, first_line, strict=False))
    short = None if options.header_row == 0 else short_header(head, lines, dialect.delimiter)
    if short is not None:
        head[short] = head[short][0], [ROW_NAME, *head[short][1]]
    header = find_header(head, options)
    width = max(len(row) for _, row in head[header.place : max(header.body, header.place + 1)])
    options.limits.check_columns(width)
    sample = [row for _, row in head[header.body :]]
    is_numeric = with_numbers and dialect.delimiter in (*DELIMITERS, " ")
    numbers = plain_columns(sample, header.names(width), options) if is_numeric else {}
    grid = None
    if sample and dialect.is_plain:
        body_line = head[header.body][0]
        grid = RegularCsv(path, dialect.delimiter, width, body_line - 1).read_if_regular(
            numbers, options.limits
        )
    if grid is None:
        rows = dialect.rows(_lines(path, header.line), header.line, strict=True)
        rows = dialect.whole(islice(rows, header.body - header.place, None))
        source = RegularCsv(scratch / "regular", ",", width)
        numbered = _rewrite(rows, source, dialect.delimiter, options.limits, keep_empty_rows)
        grid = source.read(numbers, len(numbered.numbers))
    else:
        numbered = Lines.in_a_run(body_line, grid.frame.height)
    (frame, spellings), warnings = table_of_grid(
        grid, numbered, header, keep_all=options.keep_all, keep_empty_rows=keep_empty_rows
    )
    quote = {"quote": dialect.quote} if options.quote or dialect.quote == "'" else {}
    is_from_r = _quotes_text(lines[header.line - first_line :], dialect.delimiter)
    return Cells(
        frame,
        {"format": "csv", "delimiter": dialect.delimiter, **quote, **header.read_as()},
        [*dialect.warnings(lines, options), *warnings],
        has_bare_na=is_from_r and not _holds(path, b'"NA"'),
        spellings=spellings,
        row_names=frozenset([ROW_NAME] if short == header.place else []),
    )


def _dialect(path: Path, head: Sequence[str], first_line: int, options: ReadOptions) -> Dialect:
    """Single quotes may first appear far down, where only a cell with a space or a comma gets them."""
    usual = Dialect.of(head, first_line, options, options.quote or '"')
    if options.quote or not (quoting := _lines_with_apostrophes(path)):
        return usual
    single = Dialect.of(head, first_line, options, "'")
    pattern = in_single_quotes(" \t" if single.spacing else single.delimiter)
    if not any(cell["text"] is not None for cell in pattern.finditer(quoting)):
        return usual
    # One apostrophe may start a cell, and another end a later one.
    lines = [*head, *quoting.splitlines()]
    widths = [{len(row) for _, row in each.rows(lines, first_line, strict=False)} for each in (usual, single)]
    return usual if len(widths[0]) < len(widths[1]) and usual.delimiter == single.delimiter else single


def _lines_with_apostrophes(path: Path) -> str:
    found, end = list[bytes](), 0
    if path.stat().st_size:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            while len(found) < _MOST_APOSTROPHES_TRIED and (place := content.find(b"'", end)) >= 0:
                content.seek(content.rfind(b"\n", 0, place) + 1)
                found.append(content.readline()[: _MOST_HEAD_CHARACTERS // 16])
                end = content.tell()
    return b"".join(found).decode("utf-8-sig", errors="ignore")


def _quotes_text(lines: list[str], delimiter: str) -> bool:
    """Whether every cell of these lines is in quotes, or else NA or a value, as R writes a table."""
    bare = re.split(rf"[{re.escape(delimiter)}\r\n]", re.sub(r'"[^"]*"', "", "".join(lines)))
    return lines[0].startswith('"') and all(cell in ("", "NA") or is_value(cell) for cell in set(bare))


def _holds(path: Path, text: bytes) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(text) >= 0


def _lines(path: Path, first_line: int) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
            if len(line) == _LONGEST_LINE:
                detail = f"Line {number} is longer than {_LONGEST_LINE:,} characters. Is this a table?"
                raise Invalid("malformed_csv", detail)
            if number >= first_line:
                yield line


def _rewrite(
    rows: Iterable[tuple[int, Row]],
    target: RegularCsv,
    delimiter: str,
    limits: Limits,
    keep_blank_lines: bool,
) -> Lines:
    """Writes the rows with standard quoting and one width."""
    width, numbers, short_rows, n_added, n_blank = target.width, array("q"), [], 0, 0
    with target.path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=target.delimiter)
        for line, row in rows:
            if len(row) > width and "".join(row[width:]).strip():
                raise Invalid(
                    "row_too_long",
                    f"Line {line} has {len(row)} cells, but the first row has {width}. Quote cells that hold "
                    f"{delimiter!r}, or set `delimiter`, or `header_row` if the names are on a later line.",
                )
            if len(row) < width:
                if not "".join(row).strip():
                    n_blank += keep_blank_lines
                    continue
                short_rows.append(len(numbers) + n_blank)
            if n_blank or len(row) < width:
                n_added += n_blank * width + max(width - len(row), 0)
                limits.check_unpacked(n_cells=n_added)
            limits.check_rows(len(numbers) + n_blank + 1)
            if n_blank:
                writer.writerows([[""] * width] * n_blank)
                numbers.extend(range(line - n_blank, line))
                n_blank = 0
            writer.writerow([*row[:width], *[""] * (width - len(row))])
            numbers.append(line)
    return Lines(np.asarray(numbers), short_rows)
