"""One sheet of an xlsx workbook, as cells."""

import re
import zlib
from datetime import date, time, timedelta
from pathlib import Path
from typing import IO
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from whytree.problems import Invalid, listing, notice, suggestion
from whytree.tables.formats.header import N_HEAD_ROWS, find_header
from whytree.tables.formats.layout import Grid, table_of_grid
from whytree.tables.limits import Limits
from whytree.tables.spelling import as_text
from whytree.tables.table import Cells, ReadOptions

_REFERENCE = re.compile(r"([A-Z]{1,7})([0-9]+)")
_DAMAGE = (
    CalamineError,
    BadZipFile,
    zlib.error,
    expat.ExpatError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    LookupError,
)


def read_workbook(path: Path, options: ReadOptions, *, keep_empty_rows: bool) -> Cells:
    try:
        _check_size(path, options.limits)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheet, others = _choose_sheet(workbook, options.sheet)
            rows = sheet.to_python()
    except _DAMAGE as error:
        detail = f"The file cannot be read as an xlsx workbook ({error}). Save it again, or send CSV."
        raise Invalid("malformed_file", detail) from error
    top = (sheet.start or (0, 0))[0] + 1
    first_line = max(options.header_row or 0, top)
    rows = rows[first_line - top :]
    head = [(line, [*map(_text, row)]) for line, row in enumerate(rows[:N_HEAD_ROWS], first_line)]
    header = find_header(head, options.header_row)
    body = rows[header.place + bool(header.cells) :]
    options.limits.check_rows(len(body))
    names = header.names(sheet.width)
    columns, machine_written = {}, set()
    for place, name in enumerate(names):
        values = [row[place] for row in body]
        columns[f"cell_{place}"] = pl.Series([*map(_text, values)], dtype=pl.String)
        if not all(isinstance(value, str) for value in values):
            machine_written.add(name)
    (frame, _), warnings = table_of_grid(Grid(pl.DataFrame(columns)), header, keep_empty_rows=keep_empty_rows)
    if others:
        message = f"Sheet '{sheet.name}' was read. To read {listing(others)} instead, send `sheet`."
        warnings.append(notice("other_sheets", message))
    read_as = {"format": "xlsx", "sheet": sheet.name, "header_row": header.row_number}
    return Cells(frame, read_as, warnings, machine_written=frozenset(machine_written))


def _choose_sheet(workbook: CalamineWorkbook, asked: str | None) -> tuple[CalamineSheet, list[str]]:
    """The sheet, and if it was not asked for, the names of the others that hold something."""
    sheets = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if asked is not None:
        if asked not in (names := [each.name for each in sheets]):
            detail = f"The workbook has no sheet '{asked}'. {suggestion(asked, names)}"
            raise Invalid("unknown_sheet", detail, field="sheet")
        return workbook.get_sheet_by_name(asked), []
    visible = (workbook.get_sheet_by_name(s.name) for s in sheets if s.visible == SheetVisibleEnum.Visible)
    chosen, others = None, []
    for sheet in visible:
        if chosen is None and sheet.height > 1:
            chosen = sheet
        elif sheet.height > 1:
            others.append(sheet.name)
    if chosen is None:
        raise Invalid("no_rows", "The workbook has no rows of data on any visible sheet.")
    return chosen, others


def _text(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return str(value)
    return as_text(value, column="", row=0)


def _check_size(path: Path, limits: Limits) -> None:
    """Calamine lays a sheet out in full, so one far cell or one much used text can fill the memory."""
    with ZipFile(path) as archive:
        limits.check_unpacked(n_bytes=sum(part.file_size for part in archive.infolist()))
        text_lengths: list[int] = []
        for name in sorted(archive.namelist(), key=lambda name: "sharedstrings" not in name.lower()):
            if name.lower().endswith((".xml", ".rels")):
                with archive.open(name) as part:
                    _Measure(text_lengths, limits).run(part)
            elif name.lower().endswith("workbook.bin"):
                raise ValueError("it is a binary workbook")


class _Measure:
    """Follows one XML part. `si` is a shared text, `c` a cell, and `v` or `is` the cell's content."""

    def __init__(self, text_lengths: list[int], limits: Limits) -> None:
        self._text_lengths, self._limits = text_lengths, limits
        self._row = self._column = self._height = self._width = self._n_text_bytes = 0
        self._within, self._is_shared = "", False

    def run(self, part: IO[bytes]) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = self._start, self._characters
        parser.ParseFile(part)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._within = tag = tag.rpartition(":")[2]
        if tag == "si":
            self._text_lengths.append(0)
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        elif tag == "c":
            self._is_shared = attributes.get("t") == "s"
            self._column += 1
            if reference := _REFERENCE.fullmatch(attributes.get("r", "").upper()):
                self._row, self._column = int(reference[2]), 0
                for letter in reference[1]:
                    self._column = self._column * 26 + ord(letter) - ord("A") + 1
        elif tag in ("v", "is") and (self._row > self._height or self._column > self._width):
            self._height, self._width = max(self._height, self._row), max(self._width, self._column)
            self._limits.check_columns(self._width)
            self._limits.check_rows(self._height - N_HEAD_ROWS)
            self._limits.check_unpacked(n_cells=self._height * self._width)

    def _characters(self, text: str) -> None:
        if self._within == "t" and self._text_lengths and not self._row:
            self._text_lengths[-1] += len(text)
        elif self._within == "v" and self._is_shared and text.strip():
            self._n_text_bytes += self._text_lengths[int(text)]
            self._limits.check_unpacked(n_bytes=self._n_text_bytes)
