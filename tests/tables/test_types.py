from datetime import datetime
from math import inf, nan

import polars as pl
import pytest

from whytree.problems import Invalid
from whytree.tables.inference.table_typing import type_cells
from whytree.tables.table import Cells, ReadOptions


def typed(cells, *, beside=None, delimiter=",", facts=None, **options):
    frame = pl.DataFrame({"a": cells} | ({"b": beside} if beside else {}))
    read_as = {"delimiter": delimiter, "missing": ["", "?", *options.get("missing", ())]}
    return type_cells(Cells(frame, read_as, [], **(facts or {})), ReadOptions(**options))


def outcome(cells, **options):
    table = typed(cells, **options)
    return table.frame["a"].to_list(), [
        each["code"] for each in table.warnings if each["code"] != "id_column"
    ]


@pytest.mark.parametrize(
    ("cells", "numbers", "warned"),
    [
        (["12", "12.0", "+1.2E1", ".5"], [12, 12, 12, 0.5], []),
        (["1,5", "-2,25", "1,234", "1,5e3"], [1.5, -2.25, 1.234, 1500], []),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567], []),
        (["1.234,5", "1.234", "1.234.567"], [1234.5, 1234, 1234567], []),
        (["1 234,5", "1\u202f234", "1'234"], [1234.5, 1234, 1234], []),
        (["$5", "-$1,200.50", "($3)", "$-4", "$ (6)"], [5, -1200.5, -3, -4, -6], []),
        (["5,50 €", "\u22121.200 €", "7-"], [5.5, -1200, -7], []),
        (["$5", "6 EUR"], [5, 6], ["mixed_currencies"]),
        (["12%", "0.7 %", "-110%"], [0.12, 0.007, -1.1], ["percentages"]),
        (["1,234", "12"], [1234, 12], ["ambiguous_number"]),
        (["1.234", "12"], [1.234, 12], []),
        (["1", "NA", "n/a", "NULL", "NaN", "#DIV/0!", "#N/A"], [1, *[None] * 6], []),
        (["1", "inf", "-Infinity"], [1, None, None], ["infinite_values"]),
        ([1.0, inf, nan], [1, None, None], ["infinite_values"]),
        (["1", "2", "oops", "4", "5"], [1, 2, None, 4, 5], ["unreadable_cells"]),
        ([*map(str, range(30)), *["unknown"] * 20], [*range(30), *[None] * 20], ["unreadable_cells"]),
        ([*["1,234"] * 999, "0,5"], [*[1.234] * 999, 0.5], ["ambiguous_number"]),
        ([*["1.234"] * 99, "0,5"], [*[1234] * 99, 0.5], ["ambiguous_number"]),
        (["1,234", "0,5"] * 500, [1.234, 0.5] * 500, []),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, numbers, warned):
    assert outcome(cells) == (numbers, warned)


@pytest.mark.parametrize(
    ("options", "number", "warned"),
    [
        ({"decimal": ","}, 1.234, []),
        ({"decimal": "."}, 1234, []),
        ({"beside": ["2,5"]}, 1.234, []),
        ({"beside": ["2.5"]}, 1234, []),
        ({"delimiter": ";"}, 1.234, ["ambiguous_number"]),
    ],
)
def test_an_open_decimal_mark_is_settled_by_evidence_or_said_aloud(options, number, warned):
    assert outcome(["1,234"], **options) == ([number], warned)
    assert typed(["1,234"], **options).read_as["decimal"] == ("." if number == 1234 else ",")


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        *(
            (cell, datetime(2024, 12, 31))
            for cell in (
                *("2024/12/31", "31/12/2024", "12/31/2024", "31.12.2024", "31-Dec-2024", "31DEC2024"),
                *("December 31, 2024", "Tuesday, 31st December 2024"),
            )
        ),
        ("5/5/2024", datetime(2024, 5, 5)),
        ("12/31/2024 6:30 PM", datetime(2024, 12, 31, 18, 30)),
        ("12/31/2024, 12:05:09 am", datetime(2024, 12, 31, 0, 5, 9)),
        ("Tue, 31 Dec 2024 18:30:00 GMT", datetime(2024, 12, 31, 18, 30)),
        ("2024-12-31 18:30:00.25 +0100", datetime(2024, 12, 31, 17, 30, 0, 250_000)),
    ],
)
def test_dates_are_read_in_the_usual_spellings(cell, moment):
    assert outcome([cell, "NA", None, "2020-01-02"]) == ([moment, None, None, datetime(2020, 1, 2)], [])


def test_an_open_date_order_is_settled_by_evidence_or_asked_for():
    cells, february, january = ["01/02/2024"], [datetime(2024, 2, 1)], [datetime(2024, 1, 2)]
    assert outcome(cells) == (cells, ["ambiguous_dates"])
    assert outcome(cells, date_order="mdy") == (january, [])
    assert outcome(cells, beside=["13/02/2024"]) == (february, [])
    assert outcome(["01/02/24"], date_order="dmy") == (february, ["two_digit_years"])
    table = typed([*cells, "02/13/2024"])
    assert (table.frame["a"][0], table.read_as["columns"]) == (*january, {"a": {"date_order": "mdy"}})
    with pytest.raises(Invalid, match="date_order=dmy"):
        typed(cells, types={"a": "date"})


@pytest.mark.parametrize(
    ("cells", "warned"),
    [
        (["007", "12"], ["codes_as_text"]),
        (["9007199254740993", "12"], ["codes_as_text"]),
        (["0", "1", "2", "3+"] * 10, ["numbers_as_text"]),
        (["5 kg", "6.5 kg"], ["numbers_as_text"]),
        (["13/02/2024", "02/13/2024"], ["dates_as_text"]),
        (["1.2.10", "1.13.11"], ["dates_as_text"]),
        (["NA", "ZA"], ["possible_missing_marker"]),
        (["None", "Full"], ["possible_missing_marker"]),
        (["mW", "MW"], ["similar_categories"]),
        (["true", "false", "maybe"], []),
    ],
)
def test_what_is_not_a_quantity_stays_text(cells, warned):
    assert outcome(cells) == (cells, warned)


def test_dirty_cells_are_named_and_counted():
    table = typed([*map(str, range(500)), "12..5"])
    assert "'12..5' in row 500" in table.warnings[0]["message"]
    assert table.read_as["columns"] == {"a": {"blanked": 1}}


def test_a_numeric_marker_covers_its_other_spellings():
    assert (
        outcome(["-999.0", "1"], missing=["-999"])
        == outcome([-999.0, 1.0], missing=["-999"])
        == ([None, 1], [])
    )


def test_what_the_format_knows_is_not_guessed():
    assert outcome(["1", "2"], facts={"declared": {"a": "categorical"}}) == (["1", "2"], [])
    assert outcome(["1.234"], decimal=",", facts={"machine_written": {"a": None}}) == ([1.234], [])
    assert outcome([12.0, nan], types={"a": "categorical"}) == (["12", None], [])
    assert outcome(["TRUE", "False", "NA"]) == outcome([True, False, None]) == ([True, False, None], [])
