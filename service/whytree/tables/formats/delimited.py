"""CSV and its relatives, from UTF-8 text to cells.

Polars reads a regular file where it lies. Any other file is first rewritten by Python's slower reader,
because Polars pads short rows without a warning, fails on `5" disk` and on a space before a quote, does not
end a line at a lone carriage return, and names no line in its errors.
"""

import csv
import mmap
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import clevercsv

from whytree.problems import Invalid, Notice, listing, notice
from whytree.tables.formats.header import N_HEAD_ROWS, Row, find_header, is_value
from whytree.tables.formats.layout import table_of_grid
from whytree.tables.formats.plain_numbers import plain_columns
from whytree.tables.formats.regular_csv import RegularCsv
from whytree.tables.limits import Limits
from whytree.tables.table import Cells, ReadOptions

_DELIMITERS = [",", ";", "\t", "|"]
_N_SNIFFED_LINES = 100
_MOST_SNIFFED_CHARACTERS = 65_536
_MOST_HEAD_CHARACTERS = 2**20
_LONGEST_LINE = 2**24
_SEP_LINE = re.compile(r'"?sep=([\t -!#-~])"?[,;\t]*\s*', re.IGNORECASE)


def read_delimited(
    path: Path, scratch: Path, options: ReadOptions, *, with_numbers: bool, keep_empty_rows: bool
) -> Cells:
    """`with_numbers` lets columns of plain numbers come as Float64."""
    stated = _SEP_LINE.fullmatch(next(_lines(path, 1), ""))
    first_line = max(options.header_row or 1, 2 if stated else 1)
    lines = _first(_lines(path, first_line), N_HEAD_ROWS, _MOST_HEAD_CHARACTERS)
    delimiter = options.delimiter or (stated[1] if stated else _sniff(lines))
    head = list(_rows(lines, delimiter, first_line, strict=False))
    header = find_header(head, options.header_row)
    width = len(head[header.place][1])
    options.limits.check_columns(width)
    n_names = 1 if header.cells else 0
    n_header_lines = head[header.place + 1][0] - header.line if header.place + 1 < len(head) else 1
    sample = [row for _, row in head[header.place + n_names :]]
    numbers = (
        plain_columns(sample, header.names(width), options)
        if with_numbers and delimiter in _DELIMITERS
        else {}
    )
    faults: list[Notice] = []
    source = RegularCsv(path, delimiter, width, header.line - 1, n_header_lines * n_names)
    grid = source.read_if_regular(numbers, options.limits) if len(sample) else None
    if grid is None:
        source = RegularCsv(scratch / "regular", delimiter, width)
        rows = _rows(_lines(path, header.line), delimiter, header.line, strict=True)
        faults = _rewrite(islice(rows, n_names, None), source, options.limits, keep_empty_rows)
        grid = source.read(numbers)
    (frame, spellings), warnings = table_of_grid(grid, header, keep_empty_rows=keep_empty_rows)
    read_as = {"format": "csv", "delimiter": delimiter, "header_row": header.row_number}
    has_bare_na = _quotes_text(lines[header.line - first_line :], delimiter) and not _holds(path, b'"NA"')
    return Cells(frame, read_as, [*faults, *warnings], has_bare_na=has_bare_na, spellings=spellings)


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


def _first(lines: Iterable[str], n_lines: int, n_characters: int) -> list[str]:
    """The first lines, not counting blank ones at the start."""
    taken: list[str] = []
    has_begun = False
    for line in lines:
        taken.append(line)
        has_begun = has_begun or not line.isspace()
        n_lines -= has_begun
        n_characters -= len(line)
        if n_lines == 0 or n_characters < 0:
            break
    return taken


def _sniff(head: list[str]) -> str:
    """The delimiter: a mark that is on every line, or else on half of them, or else on the first.

    CleverCSV only breaks ties. Given all marks, it splits a file of one column at a `;` in a single cell.
    """
    lines = _first(filter(str.strip, head), _N_SNIFFED_LINES, _MOST_SNIFFED_CHARACTERS)
    sample = "".join(lines)[:_MOST_SNIFFED_CHARACTERS]
    unquoted = [line for line in re.split(r"[\r\n]+", re.sub(r'"[^"]*"', "x", sample)) if line] or [""]
    candidates = (
        [mark for mark in _DELIMITERS if all(mark in line for line in unquoted)]
        or [mark for mark in _DELIMITERS if sum(mark in line for line in unquoted) * 2 >= len(unquoted)]
        or [mark for mark in _DELIMITERS if mark in unquoted[0]]
        or [","]  # a single column
    )
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=candidates) if len(candidates) > 1 else None
    return (dialect and dialect.delimiter) or candidates[0]


def _rows(
    lines: Iterable[str], delimiter: str, first_line: int, *, strict: bool
) -> Iterator[tuple[int, Row]]:
    """Each row, with the line on which it starts."""
    mark = re.escape(delimiter)
    padded = re.compile(rf'((?:^|{mark}) *+"(?:[^"]|"")*+") *(?={mark}|[\r\n]|$)')
    unpadded = (padded.sub(r"\1", line) if '" ' in line else line for line in lines)
    reader = csv.reader(unpadded, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for row in reader:
            yield line, row
            line = first_line + reader.line_num
    except csv.Error as error:
        detail = f"The row on line {line} cannot be read ({error}). Check that its quotes are closed."
        raise Invalid("malformed_csv", detail) from error


def _rewrite(
    rows: Iterable[tuple[int, Row]], target: RegularCsv, limits: Limits, keep_blank_lines: bool
) -> list[Notice]:
    """Writes the rows with standard quoting and one width."""
    width, short_lines, n_rows, n_added, n_blank = target.width, [], 0, 0, 0
    with target.path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=target.delimiter)
        for line, row in rows:
            if len(row) > width and "".join(row[width:]).strip():
                raise Invalid(
                    "row_too_long",
                    f"Line {line} has {len(row)} cells, but the first row has {width}. Quote cells that hold "
                    f"{target.delimiter!r}, or set `delimiter`, "
                    "or `header_row` if the names are on a later line.",
                )
            if len(row) < width:
                if not "".join(row).strip():
                    n_blank += keep_blank_lines
                    continue
                short_lines.append(line)
            if n_blank or len(row) < width:
                n_added += n_blank * width + max(width - len(row), 0)
                limits.check_unpacked(n_cells=n_added)
            n_rows += n_blank + 1
            limits.check_rows(n_rows)
            if n_blank:
                writer.writerows([[""] * width] * n_blank)
                n_blank = 0
            writer.writerow([*row[:width], *[""] * (width - len(row))])
    if not short_lines:
        return []
    message = f"Some lines have fewer than {width} cells; the rest count as missing: {listing(short_lines)}."
    return [notice("short_rows", message)]
