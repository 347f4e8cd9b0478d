"""Columns that spaces separate, and cells in single quotes."""

import csv
import io
import random
from datetime import datetime, timedelta

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tables.files import chosen, codes, read, refusal

CLEAN = "town,price,rooms\nLe Mans,1.5,2\nNice,,13\nParis,-3.25,3\nSaint Malo,10,1\nNice,7,2\n"
QUOTED = 'town price rooms\n"Le Mans" 1.5 2\nNice ? 13\nParis -3.25 3\n"Saint Malo" 10 1\nNice 7 2\n'
ALIGNED = """\
town          price  rooms
Le Mans        1.5       2
Nice                    13
Paris         -3.25      3
Saint Malo    10         1
Nice           7         2
"""
PROSE = "House prices, by town\nAgents of 3 offices reported.\nAll in thousands\n"


@pytest.mark.parametrize(
    ("content", "warnings"),
    [
        (QUOTED, []),
        (QUOTED.replace("?", ""), []),
        (QUOTED.replace("\n", " \r\n"), []),
        (QUOTED.replace(".", ","), []),
        (QUOTED.replace('"', "'"), ["single_quotes"]),
        (PROSE + QUOTED, ["title_rows"]),
        (QUOTED + "\nSource: the land registry of France\n", ["footnote_rows"]),
        (ALIGNED, []),
        (ALIGNED.replace(".", ","), []),
        ("".join(f"   {line}\n" for line in ALIGNED.splitlines()), []),
        (PROSE + ALIGNED, ["title_rows"]),
        (
            PROSE + "\n" + ALIGNED.replace("rooms\n", "rooms\n                EUR\n"),
            ["title_rows", "units_row"],
        ),
        (ALIGNED.replace("rooms\n", "rooms\n----------    -----  -----\n"), ["units_row"]),
        (ALIGNED + "\nThe agent in Nice gave no price.\n", ["footnote_rows"]),
        (ALIGNED.replace("Saint", "\n" + ALIGNED.splitlines()[0] + "\nSaint"), ["joined_blocks"]),
    ],
)
def test_spaces_separate_columns(content, warnings):
    table = read(content)
    assert (table.frame.rows(), table.frame.columns) == (read(CLEAN).frame.rows(), ["town", "price", "rooms"])
    assert (table.read_as["delimiter"], codes(table)) == (" ", warnings)
    assert read(content, delimiter=" ", header_row=table.read_as["header_row"]).sha256 == table.sha256


def test_the_fullest_rows_of_a_printed_frame_have_no_double_space():
    towns = ["Lima", "Rio de Janeiro", "Rome", "New York", "Lima", "Rio de Janeiro", "Lima"]
    moments = pd.date_range("2024-04-05 16:12:33", periods=7, freq="37h")
    frame = pd.DataFrame({"amount": [4881.54 - at for at in range(7)], "at": moments, "to": towns})
    assert read(frame.to_string(index=False)).frame.to_dict(as_series=False) == frame.to_dict("list")


@pytest.mark.parametrize("towns", [["New York", "Lyon", "San Jose"], ["New York", "San Jose"]])
def test_the_first_words_of_a_first_column_are_no_row_names(towns):
    frame = pd.DataFrame(
        {"city": towns * 6, "n": range(6 * len(towns)), "fate": ["kept", "left"] * 3 * len(towns)}
    )
    assert read(frame.to_string(index=False)).frame.to_dict(as_series=False) == frame.to_dict("list")


@given(seed=st.integers(0, 10**6))
def test_what_pandas_prints_reads_back(seed):
    draw, n_rows = random.Random(seed), random.Random(seed).randint(6, 40)
    makers = {
        "amount": lambda: round(draw.uniform(-500, 5000), 2),
        "n": lambda: draw.randrange(5),
        "a_rather_long_name": lambda: draw.randrange(10**6),
        "sex": lambda: draw.choice(["female", "male"]),
        "to": lambda: draw.choice(["New York", "Rome", "Rio de Janeiro", "Lima"]),
        "at": lambda: datetime(2024, 1, 1) + timedelta(seconds=draw.randrange(10**7)),
    }
    names = draw.sample(list(makers)[1:], draw.randint(2, 4))
    frame = pd.DataFrame({name: [makers[name]() for _ in range(n_rows)] for name in ["amount", *names]})
    for printed in (frame.to_string(), frame.to_string(index=False), frame.to_csv(sep=" ", index=False)):
        found = read(printed).frame.drop("column_1", strict=False)
        assert found.to_dict(as_series=False) == frame.to_dict("list"), printed


@pytest.mark.parametrize(
    ("content", "names", "last"),
    [
        ('"a" "b"\n"1" 5.1 "x y"\n"2" 49 "z"\n', ["a", "b"], (49, "z")),
        ('"a"\n"1" 5.1\n"2" 49\n', ["a"], (49,)),
        (
            "             mpg cyl\nFord Pinto  21.0   6\nFiat X1 9 S 22.8  12\n",
            ["column_1", "mpg", "cyl"],
            ("Fiat X1 9 S", 22.8, 12),
        ),
        ("# made by a script\n# x y z\n0.5 1 2\n1.5 3 4\n", ["x", "y", "z"], (1.5, 3, 4)),
        (
            "#YY  WIND  GUST\n#yr  m/s   m/s\n2024  5.1   6.0\n2024 12.0  14.5\n",
            ["YY", "WIND", "GUST"],
            (2024, 12, 14.5),
        ),
        (
            "first name  age\nAnn          31\nBo            4\n\n(2 rows affected)\n",
            ["first name", "age"],
            ("Bo", 4),
        ),
        (
            "year  rain  sun\n" + "2020   1.5    3\n" * 300 + "2021   2.5    4  draft\n",
            ["year", "rain", "sun", "column_4"],
            (2021, 2.5, 4, "draft"),
        ),
        (
            "year  rain  sun\n2020   1.5    3\n2021   2.5    4\nSite closed\n",
            ["year", "rain", "sun"],
            (2021, 2.5, 4),
        ),
        ("1.5\t2\t3\n4\t\t5\t6\n7\t8\t9\n", ["column_1", "column_2", "column_3"], (7, 8, 9)),
    ],
)
def test_what_other_programs_print(content, names, last):
    table = read(content)
    assert (table.frame.columns, table.frame.row(-1)) == (names, last)


def test_a_tab_before_the_last_of_aligned_columns_is_a_space():
    table = read('18.0   8   307.0\t"ford pinto"\n15.5   6   98.00\t"fiat 128"\n9.0    4   ?    \t"vw"\n')
    assert table.frame.rows() == [(18, 8, 307, "ford pinto"), (15.5, 6, 98, "fiat 128"), (9, 4, None, "vw")]


def test_a_cell_that_outgrows_its_column_far_down_keeps_its_place():
    content = "  a    b    c\n" + "  1    2    3\n" * 300 + "  1 2222222222    3\n"
    assert read(content).frame.row(-1) == (1, 2222222222, 3)


def test_a_row_whose_missing_cell_has_no_place_is_refused():
    problem = refusal("a b c\n1 2 3\n4 5 6\n7 8 9\n1 2 3\n4 6\n")
    assert (problem.code, "Line 6" in problem.detail) == ("row_too_short", True)
    assert refusal("a b c\n" + "x y 1\n" * 9 + "x y z 2\nx y 3\n").code == "row_too_long"


def test_a_cell_past_the_readers_limit_is_refused():
    assert refusal(f"a b\n1 {'x' * 200_000}\n2 y\n").code == "malformed_csv"


@pytest.mark.parametrize(
    "content",
    [
        "town\nLe Mans\nSaint Malo\nNew York\n",
        "created at\n2024-01-05 10:00\n2024-01-06 11:30\n",
        "amount\n1 234\n5 678\n",
        "remark\nit was late\nfine\nnot as it was shown\n",
    ],
)
def test_one_column_with_spaces_stays_one(content):
    assert read(content).frame.shape == (content.count("\n") - 1, 1)


def test_wide_gaps_that_make_no_columns_draw_a_warning():
    assert "spaces" in codes(
        read("a  b\none two  three\nfour  five six seven eight\nn  1 2 3 4 5 6 7\nz y x  w\n")
    )


def test_two_words_on_every_line_are_two_columns_unless_chosen_otherwise():
    table = read(content := "full name\nAnn Lee\nBob Ray\n")
    assert (table.frame.columns, codes(table)) == (["full", "name"], ["spaces"])
    assert read(content, **chosen(table.warnings[0])).frame.columns == ["full name"]


@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_single_quotes_enclose_cells(delimiter, quoting):
    rows = [("x", n) for n in range(300)] + [(f"a{delimiter} b", 1), ("O'Brien", 2), ('5" disk', 3)]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quotechar="'", quoting=quoting).writerows([("name", "n"), *rows])
    assert read(text.getvalue()).frame.rows() == rows


def test_an_apostrophe_need_not_be_doubled():
    table = read(content := "name,n\n'O'Brien',1\n\"it's, 'so', then\",2\n'D\\'Arcy',3\n")
    assert table.frame["name"].to_list() == ["O'Brien", "it's, 'so', then", "D'Arcy"]
    assert read(content, **chosen(table.warnings[0])).frame["name"][0] == "'O'Brien'"


def test_apostrophes_in_two_cells_do_not_join_them():
    assert read("title,artist,year\n'Til Dawn,The Lovin',1985\nHelp,Us,1965\n").frame["year"].to_list() == [
        1985,
        1965,
    ]


def test_other_apostrophes_are_text():
    cells = ["'007", "'t Zand", "6'", "rock 'n' roll", "'=1+1"]
    table = read("a,b\n" + "".join(f"{cell},{cell}\n" for cell in cells))
    assert (table.frame["b"].to_list(), "quote" in table.read_as) == (cells, False)
