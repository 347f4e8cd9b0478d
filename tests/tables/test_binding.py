import subprocess
import sys
from math import nan

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tables.files import table_from_rows
from whytree.engine.model.columns import DAY, Column
from whytree.problems import Invalid
from whytree.tables.binding.frames import bind_frame
from whytree.tables.binding.rows import RowBinder
from whytree.tables.conventions import ParseContext
from whytree.tables.notation import Notation
from whytree.tables.number_spelling import WITH_COMMA, WITH_POINT
from whytree.tables.reading import cells_from_rows
from whytree.tables.table import ReadOptions

NUMBER = Column("n", "numeric")
DATE = Column("d", "date", step=DAY)
CODE = Column("^c$", "categorical", ("007", "1.0", "1.00", "2024-01-01 10:00", "42", "NA", "True", "é"))
FLAG = Column("*", "boolean", (False, True))
CLASSES = Column("k", "numeric", (0, 1, 2.5))

VALUES = st.one_of(
    st.sampled_from(
        [None, "", " ?", "NA", "nan", "inf", "1e999", "1_0", "\u0663", "TRUE", "e\u0301", "\x0c1"]
    ),
    st.sampled_from([*CODE.categories, 42, 42.0, 7, 1, 2.5, True, False, 10**400, "2024-01-01T10:00:00Z"]),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text("0124.e+- ", max_size=5),
    st.from_regex(
        r"(0000|0001|1969|2024|9999)-(01|02|12|13)-(01|29|31)"
        r"([T ](00|23|24):59(:(00|59|60)(\.[0-9]{1,9})?)?(Z|[+-]05(:?30)?)?)?",
        fullmatch=True,
    ),
)


def outcome(bind, *arguments):
    try:
        bound = bind(*arguments)
    except Invalid as refusal:
        return refusal.detail
    return np.where(np.isnan(bound.values), None, bound.values).tolist(), set(bound.unseen)


@pytest.mark.parametrize("column", [NUMBER, DATE, CODE, FLAG, CLASSES], ids=lambda column: column.name)
@given(values=st.lists(VALUES, min_size=1, max_size=4))
def test_rows_text_cells_and_stored_frames_bind_alike(column, values):
    rows = [{column.name: value} for value in values]
    cells = cells_from_rows(rows, ReadOptions()).frame
    expected = outcome(RowBinder([column]).bind, rows)
    assert outcome(bind_frame, cells, [column]) == expected
    # Typing forgets spellings, which only text categories and the wording of a refusal depend on.
    stored = table_from_rows(rows, ReadOptions())
    # Where it blanked what may be a category, the dataset is refused before it is bound.
    is_refused = not column.is_ordered and "blanked" in stored.read_as["columns"].get(column.name, {})
    if column is not CODE and not isinstance(expected, str) and not is_refused:
        assert outcome(bind_frame, stored.frame, [column]) == expected


PIECES = ["1", "234", "0", "999", ",", ".", " ", "'", "-", "\u2212", "$", "EUR", "%", "(", ")", "e", "inf"]
WRITTEN = st.one_of(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join),
    st.from_regex(WITH_POINT, fullmatch=True),
    st.from_regex(WITH_COMMA, fullmatch=True),
    st.from_regex(
        r"(1|02|12|13|31)[/.](1|02|13|Feb)[/.](24|2023)(,? (0|9|12|13):30(:15,5)?( [AP]M)?( UTC|-05)?)?",
        fullmatch=True,
    ),
)


@pytest.mark.parametrize(
    "notation", [Notation(), Notation(("", "?", "-999"), ",", "dmy"), Notation(("", "?", "1"), ".", "mdy")]
)
@given(text=WRITTEN)
def test_a_written_value_binds_alike_by_json_and_by_file(notation, text):
    for column in (NUMBER, DATE, CLASSES):
        rows = [{column.name: text}]
        cells = cells_from_rows(rows, ReadOptions()).frame
        assert outcome(bind_frame, cells, [column], ParseContext(notation)) == outcome(
            RowBinder([column], notation).bind, rows
        )


def test_names_and_categories_match_loosely_only_where_one_fits():
    columns = [Column("Net Pay", "numeric"), Column("c", "categorical", ("AB", "New York", "ab"))]
    rows = [{"netpay ": 1, "C": value} for value in ("ab", "newyork", "Ab")]
    expected = ([[1, 1, 1], [2, 1, None]], {(2, 1)})
    assert (
        outcome(RowBinder(columns).bind, rows) == outcome(bind_frame, pl.DataFrame(rows), columns) == expected
    )
    assert RowBinder(columns).bind([{"netpay": 1, "NETPAY": 2, "c": "ab"}]).absent == {0: [0]}
    assert RowBinder([Column("a", "numeric"), Column("A", "numeric")]).bind([{"a": 1}]).absent == {0: [1]}


def test_infinity_is_missing_with_a_warning():
    bound = bind_frame(pl.DataFrame({"n": [np.inf, nan, 1]}), [NUMBER])
    np.testing.assert_array_equal(bound.values, [[nan, nan, 1]])
    assert [read_warning["code"] for read_warning in bound.read_warnings] == ["infinite_values"]
    assert RowBinder([NUMBER]).bind([{"n": "inf"}]).cell_warnings == [(0, *bound.read_warnings)]


@pytest.mark.parametrize(
    ("column", "spellings", "cell"),
    [
        (NUMBER, [42, 42.0, "42", " 4.2e1 "], 42),
        (NUMBER, [None, "", "?", "NA"], nan),
        (CODE, [42, 42.0, "42", "42.0"], 4),
        (CODE, [True, "TRUE", "True"], 6),
        (CODE, ["NA", "n a"], 5),
        (NUMBER, [1234.5, "1.234,5", "1 234,50 €"], 1234.5),
        (FLAG, [True, "TRUE", "true"], 1),
        (CLASSES, [2.5, "2.50"], 2),
        (DATE, ["1970-01-02", "1970-01-02T01:00+01:00", "1970-01-02 00:00:00.0009"], DAY),
    ],
)
def test_every_spelling_of_a_value_routes_alike(column, spellings, cell):
    rows = [{column.name: value} for value in spellings]
    for bound in (
        RowBinder([column]).bind(rows),
        bind_frame(table_from_rows(rows, ReadOptions()).frame, [column]),
    ):
        np.testing.assert_array_equal(bound.values, [[cell] * len(rows)])
        assert not bound.unseen


def test_unseen_and_absent_values_are_missing_and_reported():
    bound = RowBinder([NUMBER, CODE]).bind(
        [{"n": 1, "^c$": 7, "extra": []}, {"^c$": 1}, {"n": 2, "^c$": "é"}]
    )
    np.testing.assert_array_equal(bound.values, [[1, nan, 2], [nan, nan, 7]])
    assert bound.values.flags.c_contiguous
    assert (bound.unseen, bound.absent) == ({(0, 1): 7, (1, 1): 1}, {1: [0]})

    bound = bind_frame(pl.DataFrame({"^c$": ["é", "new", None]}), [NUMBER, CODE])
    np.testing.assert_array_equal(bound.values, [[nan] * 3, [7, nan, nan]])
    assert (dict(bound.unseen), bound.absent_columns) == ({(1, 1): "new"}, (0,))
    assert bound.unseen.get((0, 1)) is bound.unseen.get((1, 0)) is None


@pytest.mark.parametrize(
    "value", ["many", "1,5,", True, nan, 10**400, [1], {}], ids=lambda value: str(value)[:9]
)
def test_what_is_no_number_is_refused_with_its_row_and_column(value):
    with pytest.raises(Invalid) as refusal:
        RowBinder([NUMBER]).bind([{"n": 1}, {"n": value}])
    assert [(error["field"], error["row"]) for error in refusal.value.errors] == [("n", 1)]


def test_a_chunk_reports_rows_of_the_whole_table():
    with pytest.raises(Invalid, match="Row 101"):
        bind_frame(pl.DataFrame({"n": ["1", "x"]}), [NUMBER], first_row=100)


def test_binding_rows_does_not_load_polars():
    script = "import sys, whytree.tables.binding.rows; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
