"""Months, times, marks and codes: each reads alike in a file to store, a file to predict and JSON."""

import io
from datetime import datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tables.files import chosen, codes, parquet, read, xlsx
from whytree.engine.model.columns import LONGEST_TIME, show_time
from whytree.tables.binding.encoding import encode
from whytree.tables.binding.frames import bind_frame
from whytree.tables.binding.rows import RowBinder
from whytree.tables.parsing import to_text
from whytree.tables.spelling import widen
from whytree.tables.time_spelling import to_time

MARCH, MORNING = datetime(2021, 3, 1), datetime(2020, 10, 5, 9, 30)


def csv(cells, name="a"):
    return pl.DataFrame({name: cells, "other": ["x"] * len(cells)}).write_csv()


@pytest.mark.parametrize(
    ("cells", "values", "warnings"),
    [
        (
            ["2021-03", "2021/03", "03/2021", "Mar 2021", "March, 2021", "MAR2021", "2021M03", "2021 Mar"],
            [MARCH] * 8,
            [],
        ),
        (["Mar-21", "Apr-21"], [MARCH, datetime(2021, 4, 1)], ["two_digit_years"]),
        (["05OCT2020:09:30:00", "05oct2020:9:30", "05/Oct/2020:02:30:00 -0700"], [MORNING] * 3, []),
        (["05OCT20:09:30:00.000"], [MORNING], ["two_digit_years"]),
        (["1.5", ".", "...", "…", "---", "2"], [1.5, None, None, None, None, 2], []),
        (["1.5", "-", "\u2013", "--", "2"], [1.5, None, None, None, 2], ["dashes"]),
        (
            ["23.9*", "4 **", "5†", "6#", "7[2]", "8 (p)", "1.5"],
            [23.9, 4, 5, 6, 7, 8, 1.5],
            ["footnote_marks"],
        ),
        (["23,9*", "1,5"], [23.9, 1.5], ["footnote_marks"]),
        ([widen("12.5"), widen("-1,200"), widen("NA"), "3"], [12.5, -1200, None, 3], []),
        ([widen("2021-03-01")], [MARCH], []),
        ([widen("true"), "false"], [True, False], []),
        (["kept", widen("kept"), "kept", "B", widen("B"), "B", "b"], ["kept"] * 3 + ["B"] * 3 + ["b"], None),
        (["7:05", "07:05:00", "7:05 AM", "7:05a.m."], [timedelta(hours=7, minutes=5)] * 4, []),
        (
            ["12:00 AM", "12 PM", "11:59:59.5 pm"],
            [timedelta(), timedelta(hours=12), timedelta(seconds=86399.5)],
            [],
        ),
        (
            ["26:30", "1 day, 2:30:00", "1 days 02:30:00", "PT26.5H", "P1DT2H30M", "26h 30m"],
            [timedelta(hours=26.5)] * 6,
            [],
        ),
        (["-1:00", "-1 day, 23:00:00", "-1 days +23:00:00", "-PT3600S"], [timedelta(hours=-1)] * 4, []),
        (
            ["1:23.456", "1m 5s", "45s"],
            [timedelta(seconds=83.456), timedelta(seconds=65), timedelta(seconds=45)],
            [],
        ),
    ],
)
def test_a_spelling_is_read_alike_at_every_door(cells, values, warnings):
    table = read(csv(cells), header_row=1, header_rows=1)
    assert table.frame["a"].to_list() == values
    assert warnings is None or codes(table) == warnings
    trained = encode(table.frame, ["a"])
    by_json = RowBinder(trained.columns).bind([{"a": cell} for cell in cells])
    np.testing.assert_array_equal(by_json.values, trained.values)
    np.testing.assert_array_equal(
        bind_frame(pl.DataFrame({"a": cells}), trained.columns).values, trained.values
    )
    assert {each["code"] for _, each in by_json.cell_warnings} >= {*(warnings or ())} - {"two_digit_years"}


@pytest.mark.parametrize(
    ("name", "cells", "warning", "kind"),
    [
        ("season", ["2009-10", "2010-11", "2011-12"], "dates_as_text", "date"),
        ("day", ["Mar-01", "Mar-02", "Mar-03", "Apr-01"], "dates_as_text", "date"),
        ("finish", ["58:30", "1:02:10", "47:05"], "ambiguous_times", "time"),
        ("branch", ["01", "02", "07", "15"], "codes_as_text", "numeric"),
        ("birthday", ["0105", "1231"], "codes_as_text", "numeric"),
        ("clause", ["4.1", "4.10", "4.2", "12.3"] * 2, "codes_as_text", "numeric"),
    ],
)
def test_what_may_be_a_code_stays_text_unless_chosen_otherwise(name, cells, warning, kind):
    table = read(csv(cells, name))
    assert (table.frame[name].to_list(), codes(table)) == (cells, [warning])
    assert read(csv(cells, name), **chosen(table.warnings[0])).columns[0]["type"] == kind


@pytest.mark.parametrize(
    "cells",
    [
        ["20s", "30s", "40s"],
        ["5 m", "7 m"],
        ["1234-05", "4711-11"],
        ["+", "-", "--"],
        ["1:1", "2:1"],
        ["1:20", "1:40"] * 9 + ["1:80"],
    ],
)
def test_text_that_resembles_a_time_or_a_month_stays_text(cells):
    assert read(csv(cells), header_row=1).frame["a"].to_list() == cells


@pytest.mark.parametrize(
    ("name", "numbers"),
    [("BirthMonth", [1, 6, 11]), ("day_of_year", [7, 200]), ("Tag", [3, 30]), ("v1", range(1, 13))],
)
def test_days_and_months_lose_their_leading_zeros(name, numbers):
    table = read(csv([f"{number:02}" for number in numbers], name))
    assert (table.frame[name].to_list(), codes(table)) == (list(numbers), ["padded_numbers"])


def test_codes_with_final_zeros_stay_apart_where_the_reader_made_numbers_of_them():
    cells = ["4.1", "4.10", "4.2", "?"] * 3
    table = read("size,clause\n" + "".join(f"0.5,{cell}\n" for cell in cells))
    assert table.frame["clause"].to_list() == [None if cell == "?" else cell for cell in cells]


@pytest.mark.parametrize(
    ("cells", "warnings"),
    [
        (["4.5", "4.50", "3.99"] * 2, ["final_zeros"]),
        (["4.1", "4.10", "4.2"], ["final_zeros"]),
        (["3.9", "3.10", "3.11"], ["final_zeros"]),
        (["4.5", "4.50", "3.99"], []),
        (["4.10", "4.20"] * 2, []),
    ],
)
def test_amounts_with_final_zeros_are_numbers(cells, warnings):
    table = read(csv(cells))
    assert (table.frame["a"].to_list(), codes(table)) == ([*map(float, cells)], warnings)


def test_a_spreadsheets_day_numbers_draw_a_warning():
    cells = [str(45188 + 9 * n) for n in range(6)]
    (warning,) = read(csv(cells, "joined")).warnings
    assert (warning["code"], "2023-09-19" in warning["message"]) == ("day_numbers", True)
    assert codes(read(csv(cells, "salary"))) == codes(read(csv([*cells, "900"], "joined"))) == []


def test_what_may_be_a_score_is_a_time_unless_chosen_otherwise():
    table = read(content := csv(["28:25", "19:31"]))
    assert (table.columns[0]["type"], codes(table)) == ("time", ["times"])
    assert read(content, **chosen(table.warnings[0])).frame["a"].to_list() == ["28:25", "19:31"]


def test_a_dot_among_numbers_shows_that_it_is_missing_in_text_but_a_dash_does_not():
    assert read("n,a\n1,x\n.,.\n-,-\n").frame["a"].to_list() == ["x", None, "-"]


@given(
    times=st.lists(
        st.integers(-LONGEST_TIME, LONGEST_TIME) | st.integers(0, 3000).map(lambda n: n * 30_000), min_size=1
    )
)
def test_a_time_reads_back_from_how_it_is_shown(times):
    texts = to_text(pl.Series(times).cast(pl.Duration("ms"))).to_list()
    assert texts == [*map(show_time, times)]
    assert [*map(to_time, texts)] == times


def test_times_of_a_workbook_and_of_parquet_are_times():
    times = [time(7, 5), time(18, 30, 15)]
    clean = read("at\n7:05\n18:30:15\n")
    assert read(xlsx(data=[["at"], *([each] for each in times)])).sha256 == clean.sha256
    assert read(parquet(pl.DataFrame({"at": times}))).sha256 == clean.sha256


def saved_by_pandas(frame, **options):
    frame.to_parquet(content := io.BytesIO(), **options)
    return read(content.getvalue())


def test_an_index_of_pandas_is_a_column_only_if_it_has_a_name():
    frame = pd.DataFrame({"a": [1, 2, 3]}, index=[9, 4, 7])
    assert (saved_by_pandas(frame).frame.columns, codes(saved_by_pandas(frame))) == (["a"], ["row_names"])
    assert saved_by_pandas(frame.rename_axis("week")).frame.columns == ["a", "week"]
    years = pd.DataFrame({"a": [1, 2]}, index=pd.RangeIndex(1990, 2000, 5, name="year"))
    assert saved_by_pandas(years).frame.rows() == [(1990, 1), (1995, 2)]


def test_pandas_months_are_dates():
    frame = pd.DataFrame({"a": pd.period_range("2021-03", periods=2, freq="M")})
    assert saved_by_pandas(frame).frame["a"].to_list() == [MARCH, datetime(2021, 4, 1)]


def test_numbers_that_pandas_calls_categories_are_categories():
    table = saved_by_pandas(pd.DataFrame({"ward": pd.Categorical([12, 7, None]), "beds": [12, 7, 3]}))
    assert table.frame.rows() == [("12", 12), ("7", 7), (None, 3)]


@pytest.mark.parametrize("store_schema", [True, False])
def test_far_dates_in_int96_keep_their_year(store_schema):
    dates = [datetime(9999, 12, 31, 23, 59, 59), datetime(1, 1, 1), MORNING]
    frame = pd.DataFrame({"ends": np.array(dates, "datetime64[us]")})
    table = saved_by_pandas(frame, use_deprecated_int96_timestamps=True, store_schema=store_schema)
    assert table.frame["ends"].to_list() == dates


def test_nanoseconds_are_cut_to_milliseconds():
    frame = pd.DataFrame(
        {"at": pd.to_datetime(["1969-12-31 23:59:59.999999999", "2020-10-05 09:30:00.000999999"], utc=True)}
    )
    assert saved_by_pandas(frame).frame["at"].to_list() == [
        datetime(1969, 12, 31, 23, 59, 59, 999_000),
        MORNING,
    ]
