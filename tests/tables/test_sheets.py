"""Finding the table in a workbook."""

import io

import pytest
import xlsxwriter

from tests.tables.files import chosen, codes, read, refusal, xlsx
from whytree.tables.limits import Limits

ROWS = [["yard", "load", "fate"], *([["East", "West"][n // 4], n, ["kept", "left"][n % 2]] for n in range(8))]
CLEAN = xlsx(data=ROWS)


def merged(rows, *ranges, corner=(0, 0)):
    """Each range shows its first cell, and hides the others."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as workbook:
        sheet = workbook.add_worksheet()
        for place, row in enumerate(rows):
            sheet.write_row(corner[0] + place, corner[1], row)
        for top, left, bottom, right in ranges:
            ends = (top + corner[0], left + corner[1], bottom + corner[0], right + corner[1])
            sheet.merge_range(*ends, rows[top][left], workbook.add_format())
    return content.getvalue()


@pytest.mark.parametrize("corner", [(0, 0), (3, 2)])
def test_a_merged_cell_holds_for_every_row_that_it_spans(corner):
    table = read(merged(ROWS, (1, 0, 4, 0), (5, 0, 8, 0), corner=corner))
    assert (table.sha256, codes(table)) == (read(CLEAN).sha256, [])


def test_a_merged_cell_holds_across_columns_unless_it_is_a_note():
    rows = [["Counts by yard"], ["yard", "am", "pm"], ["East", 1, 2], ["West", 7], [], ["Source: the gate"]]
    table = read(merged(rows, (0, 0, 0, 2), (3, 1, 3, 2), (5, 0, 5, 2)))
    assert (table.frame.rows(), codes(table)) == (
        [("East", 1, 2), ("West", 7, 7)],
        ["title_rows", "footnote_rows"],
    )


def test_a_heading_across_the_table_draws_a_warning():
    assert codes(read(merged([*ROWS[:5], ["The west"], *ROWS[5:]], (5, 0, 5, 2)))) == ["section_headings"]


def test_merged_groups_name_their_columns():
    rows = [
        ["yard", "In", "", "Out", ""],
        ["", "am", "pm", "am", "pm"],
        ["East", 1, 2, 3, 4],
        ["West", 5, 6, 7, 8],
    ]
    table = read(merged(rows, (0, 0, 1, 0), (0, 1, 0, 2), (0, 3, 0, 4)))
    assert table.frame.columns == ["yard", "In am", "In pm", "Out am", "Out pm"]


def test_a_merged_text_counts_toward_the_limit_in_every_row():
    content = merged(
        [["a", "b"], *(["x" * 30_000, n] for n in range(1)), *(["", n] for n in range(99))], (1, 0, 100, 0)
    )
    assert refusal(content, limits=Limits(body_mb=1)).code == "table_too_large"


def beside(notes, gap=1):
    return [[*row, *[""] * gap, *notes.get(place, ())] for place, row in enumerate(ROWS)]


@pytest.mark.parametrize(
    "rows",
    [
        beside({0: ["Note: loads are in tonnes"]}),
        beside({2: ["mean", 3.5], 3: ["most", 7]}),
        beside({0: ["code", "meaning"], 1: ["kept", "still ours"], 2: ["left", "sold"]}),
        beside({5: ["ask the yard"]}, gap=0),
        [["see p. 2" if place == 1 else "", "", *row] for place, row in enumerate(ROWS)],
    ],
)
def test_notes_beside_a_table_are_left_out_unless_chosen_otherwise(rows):
    table = read(content := xlsx(data=rows))
    assert (table.sha256, codes(table)) == (read(CLEAN).sha256, ["side_notes"])
    assert read(content, **chosen(table.warnings[0])).frame.width > 3


@pytest.mark.parametrize("cells", [{2: ["old"], 7: ["new"]}, {1: [4], 2: [5]}])
def test_an_empty_column_may_part_the_tables_own(cells):
    assert read(xlsx(data=beside({0: ["age"], **cells}))).frame.columns == [*ROWS[0], "age"]


@pytest.mark.parametrize(
    "covers",
    [
        {"Start": [["Yard survey"], ["Made for the board."]]},
        {"Start": [["Title", "Yard survey"], ["Author", "The depot"], ["Issue", 2]]},
        {"Start": [["Yard survey"], [], ["", "", "", "Draft"], ["", "Draft"]]},
        {"Contents": [["No", "Sheet"], [1, "data"], [2, "other"]], "Read_me": [["a", "b"], ["a", "b"]]},
    ],
)
def test_a_cover_sheet_is_passed_over_unless_chosen(covers):
    table = read(content := xlsx(**covers, data=ROWS))
    assert (table.sha256, codes(table)) == (read(CLEAN).sha256, ["other_sheets"])
    assert read(content, **chosen(table.warnings[0])).read_as["sheet"] == next(iter(covers))


@pytest.mark.parametrize(
    "first",
    [
        [["a"], [1], [2]],
        [[f"review {n}"] for n in range(99)],
        [["sky", "play"], ["sun", "no"], ["sun", "yes"]],
    ],
)
def test_a_plain_table_is_no_cover(first):
    assert read(xlsx(first=first, data=ROWS)).read_as["sheet"] == "first"
