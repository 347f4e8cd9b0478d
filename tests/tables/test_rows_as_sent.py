"""Rows keep their places, and cells the text that they came with."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tables.files import read, xlsx
from whytree.tables.binding.stored_rows import StoredRows
from whytree.tables.chunks import originals_from_chunk
from whytree.tables.originals import keys_of_originals
from whytree.tables.parsing import to_text
from whytree.tables.reading import read_cells
from whytree.tables.table import ReadOptions


def stored(content, **options):
    table = read(content, **options)
    positions = {name: position for position, name in enumerate(table.frame.columns)}
    keys = [key for position in positions.values() for key in keys_of_originals(position)]
    return StoredRows(
        table.frame, originals_from_chunk(table.chunks[0].content, keys), positions, table.read_as, 0
    )


def texts(rows, name):
    return to_text(rows.sent()[name]).fill_null("").to_list()


@pytest.mark.parametrize(
    "content",
    [
        b"a,b\n1,x\n\n,\n2,y\n\n\n",
        b"a,b\n1,x\n,\n,\n2,y\n,\n",
        b"a\n1\n\n\n2\n\n",
        b"Report\n\na,b\n1,x\n\n\n2,y\n\nSource: the annual survey\n",
        b'{"a": 1}\n\n{}\n{"a": 2}\n\n',
        xlsx(sheet=[["a", "b"], [1, "x"], [], [], [2, "y"]]),
    ],
    ids=["blank lines", "commas", "one column", "title and note", "jsonl", "xlsx"],
)
def test_empty_rows_between_data_can_keep_their_places(content, tmp_path):
    (path := tmp_path / "table").write_bytes(content)
    assert read_cells(path, ReadOptions(), keep_empty_rows=True).frame["a"].to_list() == [
        "1",
        None,
        None,
        "2",
    ]


def test_every_cell_comes_back_as_it_was_sent():
    columns = {
        "ref": ["100001", "100002", "100003", "100004", "A100005"],
        "phone": ["+4420", "+4421", "4422", "", "?"],
        "day": ["31/12/2024", "2024-01-02", "1 Feb 2024", "", "NA"],
        "answer": ["Yes", "yes", " yes ", "NA", "no"],
        "first": ["1.5", "2.25", "3", "4", "5"],
        "price": ["1000.10", "2.5", "3.0", "?", "1e3"],
    }
    rows = stored(pl.DataFrame(columns).write_csv(quote_style="never"))
    assert {name: texts(rows, name) for name in columns} == columns
    assert rows.unreadable() == {"ref": {4: "A100005"}}
    assert rows.slice(3, 2).unreadable() == {"ref": {1: "A100005"}}


def test_nothing_is_kept_of_cells_that_typing_left_as_they_were():
    assert (
        stored("a,b,c,d\n1,0.5,x,2024-01-02\n,0.1234567890123456,,\n-3,7,y,2024-01-03\n").originals.width == 0
    )


def test_spellings_stay_with_their_rows_when_others_are_left_out():
    rows = stored("shop,a,b\nx,1.5,1.50\ny,2.5,2.25\nz,1,3.10\nTotal,5,6.85\n")
    assert texts(rows, "b") == ["1.50", "2.25", "3.10"]


@given(
    st.lists(
        st.from_regex(r"-?(0|[1-9][0-9]{0,16})(\.0{0,7}[0-9]{1,12})?(e-?[0-9])?", fullmatch=True), min_size=1
    )
)
def test_any_plain_number_comes_back_as_it_was_sent(cells):
    cells = ["0.5", *cells]
    rows = stored("a,b\n" + "".join(f"{cell},{cell}\n" for cell in cells))
    assert texts(rows, "a") == texts(rows, "b") == cells
