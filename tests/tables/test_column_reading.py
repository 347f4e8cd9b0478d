"""What a column's own cells, its name and the rest of its file say about how to read it."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from tests.tables.files import codes, parquet, read, refusal
from whytree.engine.model.columns import Column
from whytree.tables.binding.rows import CategoryCodes
from whytree.tables.date_spelling import full_year
from whytree.tables.inference.centuries import choose_last_year
from whytree.tables.inference.ids import looks_like_id
from whytree.tables.notation import Notation


def csv(**columns):
    return pl.DataFrame({name: list(map(str, cells)) for name, cells in columns.items()}).write_csv()


def column(cells, name="a", **options):
    return read(csv(**{name: cells}, other=["x"] * len(cells)), header_row=1, **options).frame[name].to_list()


SCATTERED = [n * n + 17 * n for n in range(100, 160)]


@pytest.mark.parametrize(
    ("name", "cells", "is_id"),
    [
        *(
            (name, SCATTERED, True)
            for name in ("customer_id", "CustomerID", "customerid", "ID_CLIENT", "Policy No.", "Kundennr")
        ),
        *(
            (name, SCATTERED, False)
            for name in ("amount", "paid", "price_index", "number_of_visits", "loan", "no of staff")
        ),
        ("Kunde", range(70_001, 70_061), True),
        ("salary", range(70_001, 70_061), False),
        ("year", range(1950, 2010), False),
        ("branch_id", [*range(12)] * 5, False),
    ],
)
def test_numbers_are_an_id_by_their_name_or_by_counting_upwards(name, cells, is_id):
    profile = read(csv(**{name: cells}, y=["x"] * 60)).columns[0]
    assert profile["looks_like_id"] == looks_like_id(profile | {"looks_like_id": False}, 60) == is_id


@pytest.mark.parametrize("marker", ["NA", "NULL", "N/A", "\\N"])
def test_a_marker_among_numbers_is_missing_among_text_too(marker):
    table = read(csv(n=[1, marker, 3], plan=["gold", "basic", marker]))
    assert (table.frame["plan"].to_list(), codes(table)) == (["gold", "basic", None], [])
    assert marker in table.read_as["missing"]


def test_na_stays_among_the_codes_of_countries_and_regions():
    table = read(
        csv(
            n=[1, "NA", 3],
            country=["ZA", "DE", "NA"],
            region=["EMEA", "APAC", "NA"],
            state=["TX", "CA", "NA"],
        )
    )
    assert table.frame.row(2) == (3, "NA", "NA", None)
    assert (table.read_as["missing"], table.read_as["column_missing"]) == (["", "?"], {"state": ["NA"]})


def test_a_word_stays_a_category_where_the_file_shows_no_such_marker():
    assert read(csv(n=[1, 2, ""], plan=["a", "b", "NA"])).frame["plan"][2] == "NA"
    assert read(csv(n=[1, 2, "none"], garage=["a", "b", "none"])).frame["garage"][2] == "none"


def test_a_bare_na_among_quoted_text_is_missing():
    assert read('"n","country"\n1,"ZA"\n2,NA\n').frame["country"].to_list() == ["ZA", None]
    assert read('"n","country"\n1,"ZA"\n2,"NA"\n').frame["country"].to_list() == ["ZA", "NA"]


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["Yes", "yes", "yes", "YES", "No", "No", "no"], {"yes", "No"}),
        (["yes", "yes", "Y", "true", "1", "no", "no", "N"], {"yes", "no"}),
        ([">50K", ">50K.", "<=50K", "<=50K."], {">50K", "<=50K"}),
        (["McDonald", "McDonald", "MCDONALD", "Köln", "Köln", "KÖLN"], {"McDonald", "Köln"}),
        ([*"M" * 20, *"F" * 20, "m"], {"M", "F"}),
        ([*"aA" * 20, *"b" * 20, "B", "a."], {"a", "A", "b", "B"}),
        (["AA", "Aa", "aa"] * 5, {"AA", "Aa", "aa"}),
        (["x7Kq2", "X7kQ2", "mW", "MW"], {"x7Kq2", "X7kQ2", "mW", "MW"}),
    ],
)
def test_spellings_are_one_category_unless_case_is_the_meaning(cells, categories):
    assert set(column(cells)) == categories
    assert column(cells, types={"a": "categorical"}) == cells
    declared = parquet(pl.DataFrame({"a": pl.Series(cells, dtype=pl.Categorical)}))
    assert set(read(declared).frame["a"]) == categories


@pytest.mark.parametrize(
    ("categories", "text", "found"),
    [
        (("no", "yes"), "true", "yes"),
        (("N", "Y"), "0", "N"),
        (("no", "unknown", "yes"), "1.0", "yes"),
        ((False, True), "Yes.", True),
        (("yes",), "true", "yes"),
        (("Yes", "no", "yes"), "Yes", "Yes"),
        (("Yes", "no", "yes"), "true", None),
        (("F", "M"), "false", None),
        (("0", "1", "2+"), "true", None),
        (("A", "a"), "a.", "a"),
        (("New York", "York"), "newyork.", "New York"),
        (("a b", "ab"), "AB.", None),
    ],
)
def test_a_yes_or_no_is_found_by_any_word_for_it(categories, text, found):
    code = CategoryCodes(Column("c", "categorical", categories)).find(text)
    assert (None if code is None else categories[int(code)]) == found


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("day", range(1940, 2006)),
        ("day", range(1970, 1996)),
        ("day", range(1995, 2031)),
        ("day", range(2003, 2026)),
        ("day", range(2027, 2033)),
        ("birth_date", range(1945, 1966)),
        ("DOB", range(1920, 1991)),
        ("DOB", [1935, 1950, 1962, 2024]),
        ("dateOfBirth", range(1927, 2027)),
        ("maturity", range(2030, 2061)),
        ("end_date", range(1980, 2000)),
    ],
)
def test_the_century_follows_from_the_column_and_the_present(name, years):
    last_year = choose_last_year({year % 100 for year in years}, (), name, 2026)
    assert [full_year(year % 100, last_year) for year in years] == list(years)


def test_a_century_that_cannot_be_told_is_asked_for():
    year = datetime.now(UTC).year + 25
    cells = [f"03/15/{year % 100}", f"15 Mar {year % 100}"]
    assert (column(cells), codes(read(csv(a=cells, b=[1, 2])))) == (cells, ["ambiguous_century"])
    assert "last_year" in refusal(csv(a=cells, b=[1, 2]), types={"a": "date"}).detail
    assert column(cells, last_year=year) == [datetime(year, 3, 15)] * 2
    assert column([*cells, f"03/15/{year - 99}"])[0] == datetime(year - 100, 3, 15)


def test_an_arff_date_with_two_digits_gets_its_century_in_the_same_way():
    content = '@relation r\n@attribute born date "yyMMdd"\n@data\n550315\n030102\n'
    assert read(content).frame["born"].to_list() == [datetime(1955, 3, 15), datetime(2003, 1, 2)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["<5", "7", "120", ">200"], [4, 7, 120, 201]),
        (["< 5", "7.5", "<=5", "≥200", "≤ 6"], [4.9, 7.5, 5, 200, 6]),
        (["<0,05", "1,5", ">1.000"], [0.04, 1.5, 1000.01]),
        (["<1%", "2.5%"], [0.009, 0.025]),
        ([*["<5"] * 300, "8", "30"], [*[4] * 300, 8, 30]),
    ],
)
def test_a_bound_is_the_nearest_value_that_meets_it(cells, values):
    assert column(cells) == values


def test_a_bound_is_never_taken_for_a_marker():
    assert column(["<1", "0", "7", "9"], missing=["a:0"]) == [0.9, None, 7, 9]


@pytest.mark.parametrize(
    "cells", [["<18", "18-30", ">65"], ["<5", ">=5"], ["0", "1", "2", ">2"], ["<18", "18", "19", "20 to 30"]]
)
def test_a_scale_with_bounds_stays_text(cells):
    assert column(cells * 3) == cells * 3


def test_a_bare_number_among_percentages_is_not_read_as_hundreds_of_percent():
    assert column(["5%", "7.5%", "20%", "0.1", "7.5"]) == [0.05, 0.075, 0.2, 0.1, None]


def test_a_marker_may_name_its_column():
    content = "income,kids,a:b,at,note\n0.0,0,0,12:00,kids:2\n5,2,1,13:00,x\n"
    table = read(content, missing=["income:0", "a:b:1", "12:00", "kids:2"])
    assert table.frame.rows() == [(None, 0, 0, None, None), (5, 2, None, timedelta(hours=13), "x")]
    notation = Notation.of(table.read_as)
    assert (notation.of_column("income").missing_numbers(), notation.of_column("kids").missing_numbers()) == (
        [0],
        [],
    )
    assert "'income'" in refusal(content, missing=["incme:0"]).detail


def test_a_marker_that_is_a_real_value_in_one_of_its_columns_must_name_them():
    content = "bmi,kids,debt\n0,0,-999\n22.5,1,-2000\n31.5,2,50\n-999,3,70\n"
    problem = refusal(content, missing=["0", "-999"])
    assert (problem.code, "`missing=bmi:0`" in problem.detail) == ("ambiguous_marker", True)
    assert read(content, missing=["*:0"]).frame.row(0) == (None, None, -999)
    assert read(content, missing=["-999"]).frame.null_count().row(0) == (1, 0, 1)
