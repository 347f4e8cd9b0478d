"""CSV and its relatives, from bytes to text cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

import charset_normalizer
import clevercsv
import polars as pl

from whytree.problems import Invalid, Notice, listing, notice
from whytree.tables import spelling
from whytree.tables.table import Cells, ReadOptions

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DELIMITERS = [",", ";", "\t", "|"]
_N_SNIFFED_LINES = 100
_MOST_SNIFFED_CHARACTERS = 65_536
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


def read_delimited(content: bytes, options: ReadOptions) -> Cells:
    text, encoding = _decode(content, options.encoding)
    header_row = 1 if options.header_row is None else options.header_row
    above = re.match(rf"(?:[^\r\n]*+(?:\r\n?|\n|\Z)){{0,{max(header_row - 1, 0)}}}[\r\n]*", text)
    n_lines_above = len(re.findall(r"\r\n?|\n", above[0])) if above else 0
    text = text[above.end() if above else 0 :].rstrip("\r\n")
    if not text.strip():
        raise Invalid("no_rows", "The file has no rows. Send a header line and at least one row.")
    delimiter = options.delimiter or _sniff(text)
    warnings: list[Notice] = []
    grid = _split_plain(text, delimiter)
    if grid is None:
        grid = _split(_regularise(text, delimiter, n_lines_above, warnings), delimiter)
    grid = _without_trailing_separators(grid)
    header = grid.row(0) if header_row else [None] * grid.width
    frame = _without_empty_rows(grid.slice(1) if header_row else grid, warnings)
    frame.columns = _names(header, n_lines_above + 1)
    warnings.extend(_layout_doubts(frame, header, options))
    read_as = {"format": "csv", "encoding": encoding, "delimiter": delimiter, "header_row": header_row}
    return Cells(frame, read_as, warnings)


def _decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    if encoding is None:
        match = charset_normalizer.from_bytes(
            content, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False
        ).best()
        if match is None:
            detail = "The file is not UTF-8, UTF-16 or Windows-1252 text. Name its encoding in `encoding`."
            raise Invalid("unknown_encoding", detail, field="encoding")
        encoding = match.encoding
    try:
        text = content.decode(encoding)
        text.encode()  # UTF-7 and the escape codecs can yield lone surrogates
    except (LookupError, ValueError) as error:
        detail = f"The file cannot be read as '{encoding}' ({error}). Name another `encoding`."
        raise Invalid("unknown_encoding", detail, field="encoding") from error
    if "\0" in text:
        detail = "The file is not text. Save it as CSV, or name its encoding in `encoding`."
        raise Invalid("unsupported_format", detail)
    return text.removeprefix("\ufeff"), encoding


def _sniff(text: str) -> str:
    sample = "".join(islice(io.StringIO(text[:_MOST_SNIFFED_CHARACTERS], newline=""), _N_SNIFFED_LINES))
    first_line = sample.splitlines()[0]
    candidates = [delimiter for delimiter in _DELIMITERS if delimiter in first_line] or _DELIMITERS
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=candidates)
    return (dialect and dialect.delimiter) or candidates[0]


def _split(text: str, delimiter: str) -> pl.DataFrame:
    return pl.read_csv(text.encode(), separator=delimiter, has_header=False, infer_schema=False)


def _split_plain(text: str, delimiter: str) -> pl.DataFrame | None:
    """The cells, unless quotes or ragged rows call for `_regularise`: Polars passes over such faults."""
    if '"' in text or text.count("\r") != text.count("\r\n"):
        return None
    try:
        grid = _split(text, delimiter)
    except pl.exceptions.PolarsError:
        return None
    return grid if text.count(delimiter) == grid.height * (grid.width - 1) else None


def _regularise(text: str, delimiter: str, n_lines_above: int, warnings: list[Notice]) -> str:
    """The same rows with standard quoting and one width. Faults are reported with their line."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    regular = io.StringIO()
    writer = csv.writer(regular, delimiter=delimiter)
    width, short_lines, line = 0, [], n_lines_above + 1
    try:
        for row in reader:
            width = width or len(row)
            if any(row[width:]):
                raise Invalid(
                    "row_too_long",
                    f"Line {line} has {len(row)} cells, but the first row has {width}. Quote cells that hold "
                    f"{delimiter!r}, or set `delimiter`, or `header_row` if the names are on a later line.",
                )
            if row:
                if len(row) < width and any(row):
                    short_lines.append(line)
                writer.writerow(row[:width] + [""] * (width - len(row)))
            line = n_lines_above + reader.line_num + 1
    except csv.Error as error:
        detail = f"The row on line {line} cannot be read ({error}). Check that its quotes are closed."
        raise Invalid("malformed_csv", detail) from error
    if short_lines:
        message = (
            f"Some lines have fewer than {width} cells; the rest count as missing: {listing(short_lines)}."
        )
        warnings.append(notice("short_rows", message))
    return regular.getvalue()


def _without_trailing_separators(grid: pl.DataFrame) -> pl.DataFrame:
    width = grid.width
    while width > 1 and not grid.to_series(width - 1).str.len_bytes().sum():
        width -= 1
    return grid[:, :width]


def _without_empty_rows(frame: pl.DataFrame, warnings: list[Notice]) -> pl.DataFrame:
    kept = frame.filter(pl.any_horizontal(pl.all().str.len_bytes() > 0))
    if kept.height < frame.height:
        warnings.append(notice("empty_rows", f"Empty rows were left out: {frame.height - kept.height}."))
    return kept


def _names(header: Sequence[str | None], line: int) -> list[str]:
    names = [spelling.tidy(cell or "") or f"column_{place}" for place, cell in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise Invalid(
            "repeated_column",
            f"Line {line} names {listing(repeated)} more than once. Give each column its own name, "
            "or send `header_row=0` if the file has no header.",
        )
    return names


def _layout_doubts(frame: pl.DataFrame, header: Sequence[str | None], options: ReadOptions) -> list[Notice]:
    doubts = []
    if options.header_row is None and (
        numbers := [n for n in frame.columns if spelling.to_number(n) is not None]
    ):
        message = (
            f"The first row was taken as the header, though it holds {listing(numbers)}. "
            "If it is data, send `header_row=0`."
        )
        doubts.append(notice("header_looks_like_data", message))
    if options.header_row != 0:
        for name, cell in zip(frame.columns, header, strict=True):
            if not spelling.tidy(cell or ""):
                message = f"A column has no name and is called '{name}'. If it numbers the rows, `ignore` it."
                doubts.append(notice("unnamed_column", message, name))
    if frame.height and any(cell and _TOTAL.fullmatch(cell.strip()) for cell in frame.row(-1)):
        doubts.append(notice("totals_row", "The last row looks like totals. If so, remove it from the file."))
    return doubts
