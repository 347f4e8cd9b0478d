import csv
import io
from datetime import datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tables.files import table_from_rows
from whytree.problems import Problem
from whytree.tables.parsing import retype
from whytree.tables.reading import read_table
from whytree.tables.table import ReadOptions

CLEAN = "town,price,sold\nOrléans,1.5,true\nNîmes,,false\nParis,-3,true\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return read


def codes(table):
    return [warning["code"] for warning in table.warnings]


def test_each_of_the_four_types_is_found_and_profiled(read):
    table = read("n,c,b,d\n1,x,TRUE,2024-02-29\n2.5,?,false,2024-03-01T01:30+01:00\nNA,x,,\n")
    assert table.frame.rows() == [
        (1, "x", True, datetime(2024, 2, 29)),
        (2.5, None, False, datetime(2024, 3, 1, 0, 30)),
        (None, "x", None, None),
    ]
    number, text, _, date = table.columns
    assert [column["type"] for column in table.columns] == ["numeric", "categorical", "boolean", "date"]
    assert (number["min"], number["max"], number["missing"], number["whole"]) == (1, 2.5, 1, False)
    assert (text["distinct"], text["top"]) == (1, [{"value": "x", "count": 2}])
    assert (date["min"], date["max"]) == ("2024-02-29", "2024-03-01T00:30:00Z")
    assert table.warnings == []


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("é", "e\u0301"),
        *(CLEAN.replace(",", delimiter) for delimiter in (";", "\t", "|", " , ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n")),
        CLEAN.replace("Paris", ' "Paris"').replace(",,", ",?,"),
        CLEAN.replace("\n", ",\n"),
        "\n" + CLEAN + "\n\n",
        '{"rows": [{"town": "Orléans", "price": 1.5, "sold": true}, {"town": "Nîmes", "price": null, '
        '"sold": false}, {"town": "Paris", "price": "-3.0", "sold": "True"}]}',
    ],
)
def test_a_file_saved_another_way_is_the_same_table(read, content):
    table, clean = read(content), read(CLEAN)
    assert table.frame.equals(clean.frame)
    assert table.sha256 == clean.sha256
    assert table.warnings == []


def test_different_tables_have_different_hashes(read):
    texts = ["a\nx\nyz", "a\nxy\nz", "b\nx\nyz", "a\n1\n0", "a\ntrue\nfalse", "a\n?\n1", "a\n1\n?"]
    assert len({read(text).sha256 for text in texts}) == len(texts)


def test_overrides_decide_and_are_recorded(read):
    content = "Raport\nmiasto:kod:n\nŁódź:1:-999\nPłock:2:5\n".encode("cp1250")
    options = {"encoding": "cp1250", "delimiter": ":", "header_row": 2, "types": {"kod": "categorical"}}
    table = read(content, missing=["-999"], **options)
    assert table.frame.rows() == [("Łódź", "1", None), ("Płock", "2", 5)]
    assert table.read_as == table.read_as | {"format": "csv", "missing": ["", "?", "-999"], **options}
    assert read("1,2\n3,4", header_row=0).frame.to_dict(as_series=False) == {
        "column_1": [1, 3],
        "column_2": [2, 4],
    }


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("a,b\n007,x\n12,x", "codes_as_text"),
        ("a,b\n9007199254740993,x\n12,x", "codes_as_text"),
        ('[{"a": 123456789012345678901234567890}]', "codes_as_text"),
        ("a,b\n2023-02-28,x\n2023-02-29,x", "dates_as_text"),
        ("a,b\n5 kg,x\n6.5 kg,x", "numbers_as_text"),
        ("a,b\nyes,x\nYes,x", "merged_categories"),
        ("a,b\n>50K,x\n>50K.,x", "merged_categories"),
        ("a,b\nNA,x\nZA,x", "possible_missing_marker"),
        ("a,b\n" + "".join(f"k{n},{n}\n" for n in range(10)), "id_column"),
        ("a,b\nx,1\ny\nz,2", "short_rows"),
        ("a,b\nx,1\n,\nz,2", "empty_rows"),
        ("a,b\nx,1\ny,2\nTotal,3", "totals_row"),
        ("x,1.5\ny,2", "no_header"),
        (",b\nx,1", "unnamed_column"),
        ("a,b\n,1", "empty_column"),
        ('[{"a": "x", "b": 1}, {"a": "y"}]', "absent_key"),
    ],
)
def test_a_guess_draws_a_warning(read, content, code):
    table = read(content)
    assert codes(table) == [code]
    assert table.columns[0]["type"] == "categorical"


@pytest.mark.parametrize(
    ("content", "options", "code", "words"),
    [
        ("", {}, "no_rows", "no rows"),
        ("a,b\n", {}, "no_rows", "no rows"),
        (",,\n,,\n", {}, "no_rows", "no rows"),
        ("a,b\n1,2", {"header_row": 9}, "no_rows", "no rows"),
        ("a,b\n1,2\n1,2,3\n4\n", {}, "row_too_long", "Line 3"),
        ('a,b\n1,2\n"x,3\n4,5\n', {}, "malformed_csv", "line 3"),
        ('```json\n[\n {"a": 1}\n]\n```', {}, "malformed_json", "line 1"),
        ('// rows\n[{"a": 1}]', {}, "malformed_json", "line 1"),
        (b"PK\x03\x04rest", {}, "malformed_file", "workbook"),
        (b"a,b\n\0\0\0,1", {"encoding": "utf-8"}, "unsupported_format", "not text"),
        ("a\né", {"encoding": "ascii"}, "unknown_encoding", "ascii"),
        ("a\n1", {"encoding": "klingon"}, "unknown_encoding", "klingon"),
        ("a\n\\ud800", {"encoding": "unicode_escape"}, "unknown_encoding", "unicode_escape"),
        ("age\n1\nx", {"types": {"age": "numeric"}}, "invalid_value", "Row 1"),
        ("age\n1", {"types": {"Age": "numeric"}}, "unknown_column", "Did you mean 'age'"),
        ('{"rows": [{"a": NaN}]}', {}, "malformed_json", "JSON"),
        ('{"rows": [{"a": [1]}]}', {}, "invalid_value", "column 'a'"),
        ('[{"a": 1, "a": 2}]', {}, "repeated_key", "'a'"),
        ('{"rows": [1]}', {}, "invalid_rows", "Row 0"),
        ('{"rows": []}', {}, "no_rows", "no rows"),
        ('{"row": []}', {}, "unknown_field", "'rows'"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(read, content, options, code, words):
    with pytest.raises(Problem) as refusal:
        read(content, **options)
    assert refusal.value.code == code
    assert words in refusal.value.detail


def test_retyping_turns_codes_into_text_and_back():
    numbers = table_from_rows([{"*": 12}, {"*": 1.5}, {"*": None}], ReadOptions()).frame
    text = retype(numbers, {"*": "categorical", "elsewhere": "date"})
    assert text.rows() == [("12",), ("1.5",), (None,)]
    assert retype(text, {"*": "numeric"}).equals(numbers)
    with pytest.raises(Problem, match="'x' is not a number"):
        retype(pl.DataFrame({"a": ["1", "x"]}), {"a": "numeric"})


WORDS = st.text("xyé,;|\"' \n*^$", max_size=6).map(lambda middle: f"w{middle}w")


@given(
    rows=st.lists(st.tuples(WORDS, st.floats(allow_nan=False, allow_infinity=False), WORDS), min_size=1),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_random_table_reads_back(read, rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("*", "^.*$", "c"), *rows])
    table = read(text.getvalue(), types={"^.*$": "numeric"})
    assert table.frame.columns == ["*", "^.*$", "c"]
    assert table.frame.rows() == rows
