"""Writing small tables in each format, and reading them back."""

import io
from pathlib import Path
from tempfile import NamedTemporaryFile

import pytest
import xlsxwriter

from whytree.api.common.uploads import ReadOptionsSchema
from whytree.problems import Problem
from whytree.tables.inference.table_typing import type_cells
from whytree.tables.reading import cells_from_rows, read_table
from whytree.tables.table import ReadOptions


def table_from_rows(rows, options):
    return type_cells(cells_from_rows(rows, options), options)


def read(content, **options):
    with NamedTemporaryFile() as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        return read_table(Path(file.name), ReadOptions(**options))


def refusal(content, **options):
    with pytest.raises(Problem) as raised:
        read(content, **options)
    return raised.value


def codes(table):
    return [warning["code"] for warning in table.warnings]


def xlsx(corner=(0, 0), far_cell=None, **sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yyyy"}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for place, row in enumerate(rows, corner[0]):
                sheet.write_row(place, corner[1], row)
            if far_cell:
                sheet.write(*far_cell, 1)
    return content.getvalue()


def parquet(frame):
    content = io.BytesIO()
    frame.write_parquet(content)
    return content.getvalue()


def chosen(warning, place=0):
    """The options for `read` that one of the warning's choices stands for."""
    option, value = (warning["choices"][place][key] for key in ("option", "value"))
    loaded = ReadOptionsSchema().load({option: [value] if option in ("type", "missing") else value})
    return {"types": dict([value.rsplit(":", 1)])} if option == "type" else loaded
