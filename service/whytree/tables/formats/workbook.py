"""One sheet of an xlsx workbook, as cells."""

import re
import zlib
from collections.abc import Sequence
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any
from xml.parsers import expat
from zipfile import BadZipFile

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from whytree.problems import Invalid, choice, listing, notice, suggestion
from whytree.tables.formats.mixed_columns import text_apart
from whytree.tables.formats.workbook_size import check_size
from whytree.tables.layout.body import table_of_grid
from whytree.tables.layout.evidence import N_HEAD_ROWS, Row, column, n_filled, value_columns
from whytree.tables.layout.grid import Grid, Lines
from whytree.tables.layout.header import find_header
from whytree.tables.limits import Limits
from whytree.tables.parsing import column_of
from whytree.tables.spelling import as_text
from whytree.tables.table import Cells, ReadOptions

Corner = tuple[int, int]

_MOST_SHEETS_OFFERED, _LONGEST_COVER = 10, 60
_NOTES_NAME = re.compile(
    r"(read ?me|cover( ?(sheet|page|note))?|notes?|info(rmation)?|about|(table of )?contents|instructions"
    r"|metadata|(data )?dictionary|codebook|legend)",
    re.IGNORECASE,
)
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
        check_size(path, options.limits)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheet, others = _choose_sheet(workbook, options.sheet)
            rows, merged = sheet.to_python(), sheet.merged_cell_ranges or []
    except _DAMAGE as error:
        detail = f"The file cannot be read as an xlsx workbook ({error}). Save it again, or send CSV."
        raise Invalid("malformed_file", detail) from error
    top, left = sheet.start or (0, 0)
    first_line = max(options.header_row or 0, top + 1)
    rows = rows[first_line - top - 1 :]
    head = [(line, [*map(_text, row)]) for line, row in enumerate(rows[:N_HEAD_ROWS], first_line)]
    header = find_header(head, options)
    body, body_line = rows[header.body :], first_line + header.body
    options.limits.check_rows(len(body))
    headings = _fill_merged(body, (body_line - 1, left), merged, options.limits)
    names = header.names(sheet.width)
    columns, machine_written = {}, {}
    for place, name in enumerate(names):
        values = [row[place] for row in body]
        cells = pl.Series([*map(_text, values)], dtype=pl.String)
        if any(is_real := [not isinstance(value, str) for value in values]):
            cells, machine_written[name] = text_apart(cells, pl.Series(is_real))
        columns[f"cell_{place}"] = cells
    (frame, _), warnings = table_of_grid(
        Grid(pl.DataFrame(columns)),
        Lines.in_a_run(body_line, len(body)),
        header,
        keep_all=options.keep_all,
        keep_empty_rows=keep_empty_rows,
    )
    if kept := [
        text for text in headings[:N_HEAD_ROWS] if frame.width and text in column_of(frame, frame.columns[0])
    ]:
        message = (
            f"Headings that span the table were taken as rows: {listing(kept)}. "
            "Remove them, or put each in a column beside its rows."
        )
        warnings.append(notice("section_headings", message))
    if others:
        message = f"Sheet '{sheet.name}' was read. To read {listing(others)} instead, send `sheet`."
        choices = [choice(f"Read '{name}'", "sheet", name) for name in others[:_MOST_SHEETS_OFFERED]]
        warnings.append(notice("other_sheets", message, choices=choices))
    read_as = {"format": "xlsx", "sheet": sheet.name, **header.read_as()}
    return Cells(frame, read_as, warnings, machine_written=machine_written)


def _choose_sheet(workbook: CalamineWorkbook, asked: str | None) -> tuple[CalamineSheet, list[str]]:
    """The sheet, and if it was not asked for, the names of the others that hold something."""
    sheets = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if asked is not None:
        if asked not in (names := [each.name for each in sheets]):
            detail = f"The workbook has no sheet '{asked}'. {suggestion(asked, names)}"
            raise Invalid("unknown_sheet", detail, field="sheet")
        return workbook.get_sheet_by_name(asked), []
    visible = (workbook.get_sheet_by_name(s.name) for s in sheets if s.visible == SheetVisibleEnum.Visible)
    chosen, names, is_note = None, [], True
    for sheet in visible:
        names += [sheet.name] * (sheet.height > 1)
        if sheet.height > 1 and is_note and (not (is_note := _is_note(sheet)) or chosen is None):
            chosen = sheet
    if chosen is None:
        raise Invalid("no_rows", "The workbook has no rows of data on any visible sheet.")
    return chosen, [name for name in names if name != chosen.name]


def _is_note(sheet: CalamineSheet) -> bool:
    """A cover has no column of values, and its cells are scattered, or a list of headings and their texts."""
    if _NOTES_NAME.fullmatch(sheet.name.strip().replace("_", " ")):
        return True
    if sheet.height > _LONGEST_COVER:
        return False
    written = ([*map(_text, row)] for row in sheet.to_python())
    rows: list[Row] = [row for row in written if any(row)]
    if any(len(column(rows, place)) * 2 > len(rows) for place in value_columns(rows[1:])):
        return False
    firsts = [next(filter(None, row)) for row in rows]
    is_list = max(map(n_filled, rows), default=0) <= 3 and len(set(firsts)) == len(firsts)
    return is_list or sum(map(n_filled, rows)) * 2 < len(rows) * sheet.width


def _fill_merged(
    body: list[list[Any]], corner: Corner, merged: Sequence[tuple[Corner, Corner]], limits: Limits
) -> list[str]:
    """Gives a merged cell's value to all that it spans, in place. `corner` is the body's in the sheet.

    What stands alone in its row is a heading or a note, and must still look like one. Those are returned.
    """
    n_cells, n_bytes, headings = 0, 0, []
    for (top, left), (bottom, right) in merged:
        top, bottom, left, right = top - corner[0], bottom - corner[0], left - corner[1], right - corner[1]
        if not (0 <= top < len(body) and 0 <= left < len(body[top])):
            continue
        rows, value = body[top : bottom + 1], body[top][left]
        width = len(body[top][left : right + 1])
        n_cells, n_bytes = n_cells + len(rows) * width, n_bytes + len(rows) * width * len(str(value))
        limits.check_unpacked(n_cells=n_cells, n_bytes=n_bytes)
        if width > 1 and body[top].count("") == len(body[top]) - 1:
            headings.append(_text(value))
        else:
            for row in rows:
                row[left : left + width] = [value] * width
    return headings


def _text(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return str(value)
    return as_text(value, column="", row=0)
