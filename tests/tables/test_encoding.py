from datetime import datetime
from math import nan

import numpy as np
import polars as pl
import pytest

from whytree.engine.model.columns import DAY, Column
from whytree.tables.binding.encoding import encode, encode_classes


def test_columns_are_described_from_the_rows_given():
    frame = pl.DataFrame({"*": ["é", "Z", None, "a"], "n": [1.0, None, 3.5, None], "b": [True] * 4})
    matrix = encode(frame, ["n", "*", "b"])
    assert matrix.columns == (
        Column("n", "numeric", has_gaps=True, low=1, high=3.5, step=0.1, spread=1.25),
        Column("*", "categorical", ("Z", "a", "é"), has_gaps=True),
        Column("b", "boolean", (False, True)),
    )
    np.testing.assert_array_equal(matrix.values, [[1, nan, 3.5, nan], [2, 0, nan, 1], [1] * 4])
    assert matrix.values.flags.c_contiguous


@pytest.mark.parametrize(
    ("values", "step"),
    [
        ([10.0, 200.0], 1),
        ([1.0] * 999 + [0.07], 0.01),
        ([1 / 3], 0),
        ([-1.7e308, 1.7e308], 1),
        ([datetime(1960, 1, 1)], DAY),
        ([datetime(2024, 1, 1, 0, 0, 1)], 1000),
    ],
)
def test_step_is_the_precision_recorded(values, step):
    series = pl.Series(values, dtype=pl.Float64 if isinstance(values[0], float) else pl.Datetime("ms"))
    (column,) = encode(series.to_frame("a"), ["a"]).columns
    assert column.step == step
    assert np.isfinite(column.spread)


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (["b", None, "a"], ("a", "b")),
        ([10.0, None, 2.5], (2.5, 10)),
        ([True, None, False], (False, True)),
        ([datetime(2024, 1, 2), None, datetime(2024, 1, 1)], ("2024-01-01", "2024-01-02")),
    ],
)
def test_class_labels_keep_their_type(values, labels):
    column, codes = encode_classes(pl.Series("^y$", values))
    assert (column.name, repr(column.categories)) == ("^y$", repr(labels))
    np.testing.assert_array_equal(codes, [1, nan, 0])
