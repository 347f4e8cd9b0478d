import subprocess
import sys
from math import nan

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whytree.engine.model.columns import DAY, Column
from whytree.problems import Invalid
from whytree.tables.binding import RowBinder
from whytree.tables.frame_binding import bind_frame
from whytree.tables.json_rows import cells_of_rows
from whytree.tables.parsing import tidy_cells
from whytree.tables.reading import table_from_rows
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
@settings(derandomize=True, max_examples=100, deadline=None)
@given(values=st.lists(VALUES, min_size=1, max_size=4))
def test_rows_text_cells_and_stored_frames_bind_alike(column, values):
    rows = [{column.name: value} for value in values]
    cells = pl.DataFrame({column.name: tidy_cells(cells_of_rows(rows).frame.to_series().alias(""))})
    expected = outcome(RowBinder([column]).bind, rows)
    assert outcome(bind_frame, cells, [column]) == expected
    # Typing forgets spellings, which only text categories and the wording of a refusal depend on.
    if column is not CODE and not isinstance(expected, str):
        assert outcome(bind_frame, table_from_rows(rows, ReadOptions()).frame, [column]) == expected


@pytest.mark.parametrize(
    ("column", "spellings", "cell"),
    [
        (NUMBER, [42, 42.0, "42", " 4.2e1 "], 42),
        (NUMBER, [None, "", "?", "NA"], nan),
        (CODE, [42, 42.0, "42", "42.0"], 4),
        (CODE, [True, "TRUE", "True"], 6),
        (CODE, ["NA"], 5),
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
    "value", ["many", "1,5", True, nan, 10**400, [1], {}], ids=lambda value: str(value)[:9]
)
def test_what_is_no_number_is_refused_with_its_row_and_column(value):
    with pytest.raises(Invalid) as refusal:
        RowBinder([NUMBER]).bind([{"n": 1}, {"n": value}])
    assert [(error["field"], error["row"]) for error in refusal.value.errors] == [("n", 1)]


def test_a_chunk_reports_rows_of_the_whole_table():
    with pytest.raises(Invalid, match="Row 101"):
        bind_frame(pl.DataFrame({"n": ["1", "x"]}), [NUMBER], first_row=100)


def test_binding_rows_does_not_load_polars():
    script = "import sys, whytree.tables.binding; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
