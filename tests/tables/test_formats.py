import gzip
import json
import os
from datetime import date, datetime

import pandas as pd
import polars as pl
import pytest

from tests.api import calls
from tests.engine.samples import data_folder
from tests.tables.files import codes, parquet, read, refusal, xlsx

NAMES = ["town", "price", "rooms", "sold", "listed", "code", "y"]
ROWS = [
    ("Orléans", 1.25, 2, True, date(2024, 2, 1), "007", "high"),
    ("Le Mans", None, 3, False, date(2024, 3, 2), "012", "low"),
    (None, 0.1, 12, True, None, "120", "low"),
] * 3
FRAME = pl.DataFrame(ROWS, schema=NAMES, orient="row")
CSV = FRAME.write_csv()
ARFF_HEADER = """% Houses
@RELATION 'for sale'
@attribute town {Orléans, 'Le Mans', Unseen}
@attribute\tprice\tREAL
@attribute 'rooms' integer
@attribute sold{TRUE,FALSE}
@attribute listed date "dd/MM/yyyy"
@attribute code string
@attribute y {high,low}
@data
"""
ARFF_ROWS = """Orléans,1.25,2,TRUE,01/02/2024,007,high
'Le Mans',?,3,FALSE,02/03/2024,012,low
?,0.1,12,TRUE,?,120,low
"""
ARFF = ARFF_HEADER + ARFF_ROWS * 3
FILES = {
    "csv": CSV.encode(),
    "csv gzipped": gzip.compress(CSV.encode()),
    "csv with tabs, gzipped": gzip.compress(FRAME.write_csv(separator="\t").encode("utf-16")),
    "xlsx": xlsx(Empty=[], Houses=[NAMES, *ROWS]),
    "xlsx with a title": xlsx((2, 1), Houses=[["Houses"], [], NAMES, *ROWS]),
    "parquet": parquet(FRAME),
    "parquet with narrow types": parquet(
        FRAME.cast({"price": pl.Float32, "rooms": pl.UInt8, "y": pl.Categorical})
    ),
    "json": FRAME.write_json().encode(),
    "json in UTF-16": FRAME.write_json().encode("utf-16"),
    "jsonl": FRAME.write_ndjson().encode(),
    "jsonl gzipped": gzip.compress(FRAME.write_ndjson().encode("utf-8-sig")),
    "arff": ARFF.encode(),
    "arff from Windows": ARFF.replace("\n", "\r\n").encode("cp1252"),
}


@pytest.mark.parametrize("form", FILES)
def test_every_format_gives_the_same_table(form):
    table = read(FILES[form])
    assert table.frame.equals(FRAME.cast({"rooms": pl.Float64, "listed": pl.Datetime("ms")}))
    assert table.sha256 == read(CSV).sha256
    assert table.read_as["format"] == form.split()[0]


def test_every_format_trains_the_same_model(client):
    fingerprints = set()
    for form in ("csv", "csv gzipped", "xlsx", "parquet", "json", "jsonl", "arff"):
        model = form.replace(" ", "-")
        calls.succeeded(
            client.post("/train", data={"model": model, "target": "y"}, files={"file": FILES[form]})
        )
        fingerprints.add(client.get(f"/models/{model}/versions/1").json()["fingerprint"])
    assert len(fingerprints) == 1


def test_a_sheet_can_be_chosen(client):
    content = xlsx(First=[["a"], [1]], Second=[["b"], [2]])
    assert (read(content).frame.columns, codes(read(content))) == (["a"], ["other_sheets"])
    second = calls.upload(client, content, sheet="Second").json()
    assert (second["columns"][0]["name"], second["read_as"]["sheet"]) == ("b", "Second")
    assert "Did you mean 'Second'" in refusal(content, sheet="second").detail
    assert refusal(CSV, sheet="First").code == "unknown_sheet"


def test_a_sheet_counts_rows_as_the_spreadsheet_does():
    content = xlsx((2, 1), Houses=[["Houses"], NAMES, *ROWS])
    assert read(content).read_as["header_row"] == 4
    assert read(content, header_row=4).sha256 == read(CSV).sha256


def test_the_types_that_a_file_declares_win():
    table = read("@relation r\n@attribute grade {1,2}\n@attribute n integer\n@data\n1,2.5\n{0 2}\n")
    assert table.frame.rows() == [("1", 2.5), ("2", 0)]
    assert read(parquet(pl.DataFrame({"zip": ["10115"]}))).frame.rows() == [("10115",)]


def test_parquet_values_keep_their_meaning():
    frame = pl.DataFrame(
        {"*": [2**60 + 1, 1], "n": [float("nan"), 1.0], "m": [-999, 1], "at": [datetime(2024, 1, 1, 1)] * 2}
    )
    frame = frame.with_columns(pl.col("at").dt.replace_time_zone("Europe/Paris"))
    assert read(parquet(frame), missing=["-999"]).frame.row(0) == (
        str(2**60 + 1),
        None,
        None,
        datetime(2024, 1, 1),
    )


def test_a_key_that_comes_late_in_json_lines_is_a_column():
    table = read('{"a": 1}\n' * 10_001 + '{"a": 2, "b": 3}\n')
    assert table.frame.tail(2).rows() == [(1, None), (2, 3)]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (FILES["csv gzipped"][:-9], "gzip"),
        (FILES["xlsx"][:-99], "xlsx"),
        (FILES["parquet"][:-9], "Parquet"),
        (parquet(pl.DataFrame({"a": [[1]]})), "'a' holds lists"),
        (ARFF + "Lyon,1,2,TRUE,?,5%,low\n", "Line 20"),
        ('{"a": 1}\n\n{"a": \n', "Line 3"),
        (b"\xd0\xcf\x11\xe0rest", "old"),
    ],
    ids=range(7),
)
def test_a_damaged_file_is_refused_with_its_cause(content, words):
    assert words in refusal(content).detail


@pytest.mark.parametrize(
    "late",
    ["007", "9007199254740993", "1.234", '"1,5"', "NA", "?", "nan", "inf", "x", " 2 ", "-0", "1e3", '""'],
)
@pytest.mark.parametrize("usual", ["12", "0.5", "1.250"])
def test_numbers_read_directly_are_those_that_their_text_would_give(usual, late):
    content = "a,b,c\n" + f"1.5,{usual},2.5\n" * 250 + f"2,{late},3\n"
    # A marker that is a number keeps every column text until it is typed.
    direct, by_text = read(content), read(content, missing=["-999"])
    assert direct.read_as["decimal"] == by_text.read_as["decimal"]
    assert (direct.sha256, direct.warnings) == (by_text.sha256, by_text.warnings)


def published():
    if not os.environ.get("WHYTREE_TEST_DATA"):
        return {}
    return json.loads((data_folder() / "as-published/index.json").read_text())


@pytest.mark.real_tables
@pytest.mark.parametrize("name", published())
def test_real_files_load_as_they_were_published_and_train(client, name):
    facts, content = published()[name], (data_folder() / "as-published" / name).read_bytes()
    dataset = calls.upload(client, content, **({"missing": "NA"} if name == "Heart.csv" else {})).json()
    types = {each["name"]: each["type"] for each in dataset["columns"]}
    expected = {column.strip() or "column_1": kind for column, kind in facts["types"].items()}
    assert dataset["rows"] == facts["rows"]
    assert list(types) == list(expected)
    assert all(kind in (types[column], "id") for column, kind in expected.items())
    assert {each["name"]: each["missing"] for each in dataset["columns"] if each["missing"]} == facts[
        "missing"
    ]
    calls.train(client, target=facts["target"], dataset=dataset["id"], task=facts["task"])


@pytest.mark.real_tables
@pytest.mark.parametrize("name", published())
def test_the_ids_of_real_files_draw_a_warning(name):
    table = read((data_folder() / "as-published" / name).read_bytes())
    ids = [column or "column_1" for column, kind in published()[name]["types"].items() if kind == "id"]
    assert [warning["column"] for warning in table.warnings if warning["code"] == "id_column"] == ids


def test_row_numbers_and_numeric_ids_are_left_out():
    table = read(b",customerId,paid,y\n" + b"".join(b"%d,%d,%d,a\n" % (n, 7 * n, n) for n in range(12)))
    assert [column["looks_like_id"] for column in table.columns] == [True, True, False, False]
    assert [each["column"] for each in table.warnings if each["code"] == "id_column"] == [
        "column_1",
        "customerId",
    ]


@pytest.mark.parametrize(
    "reorder", [lambda frame: frame[frame["x"] > 2], lambda frame: frame.sample(frac=1, random_state=0)]
)
def test_the_index_that_pandas_writes_is_left_out_whatever_became_of_its_order(reorder):
    frame = reorder(pd.DataFrame({"x": [n % 7 for n in range(60)], "y": ["a"] * 30 + ["b"] * 30}))
    assert [column["looks_like_id"] for column in read(frame.to_csv()).columns] == [True, False, False]
    assert not read(frame.to_csv(header=False), header_row=0).columns[0]["looks_like_id"]


def as_json(rows):
    return json.dumps([dict(zip(rows[0], row, strict=True)) for row in rows[1:]])


@pytest.mark.parametrize("write", [lambda rows: xlsx(data=rows), as_json])
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            [["82.544", "0,77"], ["61.930", "2,33"], ["1.200", 1.234]],
            [(82544, 0.77), (61930, 2.33), (1200, 1.234)],
        ),
        ([["1,250", 1], ["2,5", 2], ["1.500", 3], [1.234, 4]], [(1.25, 1), (2.5, 2), (1500, 3), (1.234, 4)]),
        ([["1.250", 0.5], [2.5, 1.5], [1.234, 2.5]], [(1.25, 0.5), (2.5, 1.5), (1.234, 2.5)]),
    ],
)
def test_text_among_real_numbers_goes_by_its_own_decimal_mark(write, rows, expected):
    assert read(write([["a", "b"], *rows])).frame.rows() == expected


def test_text_among_real_dates_shows_its_own_order():
    days = read(xlsx(data=[["day"], ["01/02/2024"], ["25/02/2024"], [date(2024, 3, 4)]])).frame["day"]
    assert days.dt.date().to_list() == [date(2024, 2, 1), date(2024, 2, 25), date(2024, 3, 4)]


def test_a_zone_with_no_name_is_read():
    moments = pd.DataFrame({"at": pd.to_datetime(["2024-01-01T10:00+05:30"])})
    assert read(moments.to_parquet()).frame.rows() == [(datetime(2024, 1, 1, 4, 30),)]
